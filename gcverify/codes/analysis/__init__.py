"""Finds the decodable sets of a code. docs/methods/checking.md explains why that is exact."""
