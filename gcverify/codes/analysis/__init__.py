"""Finds the decodable sets of a code. docs/method.md explains the steps and why they are exact."""
