"""The statements of the sources, each put to a test. Only what they state is typed here."""
