"""The search for a gradient code under a user's constraints."""
