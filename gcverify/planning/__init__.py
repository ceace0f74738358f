"""Choosing how to run an iteration."""
