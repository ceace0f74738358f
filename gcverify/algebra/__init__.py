"""Cyclotomic numbers, their grammar, and exact and modular linear algebra."""
