"""Certificates: `writing` makes them, and the other modules check them without its help."""

KIND = "gradient-code-certificate"
VERSION = 2
"""Version 2 adds "field". A certificate without it is written as version 1."""
MAX_SETS_SPELLED_OUT = 1_000
STATEMENT_KEYS = (
    "workers",
    "parts",
    "load",
    "stragglers",
    "optimal",
    "profile",
    "expected_replies",
    "minimal_set_count",
    "minimal_set_sizes",
    "minimal_sets",
)
