"""Codes in floating point: judging rounded matrices, and the rounding error of any code."""
