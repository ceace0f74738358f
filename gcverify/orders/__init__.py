"""Task orders: each worker computes a list of tasks in turn, and sends every result."""
