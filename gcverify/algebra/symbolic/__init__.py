"""Polynomials and rational functions in named parameters, over a cyclotomic field.

FLINT has no number fields, and SymPy's gcds over them take minutes at the degrees of a code's
minors. So the root of unity is one more of FLINT's variables, and gcds and factors are put
together from FLINT's own, over prime fields and Q.
"""
