"""Certificates that no (a, b) seed needs fewer replies than a bound.

`checking`, `counting` and `families` are the checker. The other modules write evidence for it.
Throughout, a set of workers is a bit mask, and z = a − b is the number of zeros in a column.
"""

KIND = "seed-bound-certificate"
VERSION = 1
MAX_WORKERS = 16
LETTERS = "ABCDEFGHIJKLMNOP"
"""A relabelling is a word, whose i-th letter is the new place of worker i."""
