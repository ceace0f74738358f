"""Gradient codes: the matrix, its constructions, decoding and analysis."""
