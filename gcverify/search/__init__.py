"""Anytime searches for seeds and task orders."""
