"""Polynomials and rational functions in named parameters, over a cyclotomic field.

FLINT has no number fields, and SymPy's gcds and factoring over them are too slow for a code's
hundreds of minors. So the root of unity is one more of FLINT's variables, and gcds and factors are
put together from FLINT's own, over prime fields and Q.
"""
