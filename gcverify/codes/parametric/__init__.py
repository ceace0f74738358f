"""Codes whose entries depend on parameters. docs/methods/parameters.md has the proofs."""
