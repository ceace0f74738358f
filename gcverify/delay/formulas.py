"""Mean delays as SymPy expressions.

Equations and propositions are those of Lee, Tjuawinata and Kiah, "Reducing the Average Delay in
Gradient Coding". An argument that is left out becomes a positive symbol of the same name.
"""

from fractions import Fraction
from typing import Any, Literal

import sympy

from gcverify.codes.checking import check
from gcverify.codes.code import GradientCode
from gcverify.core.budget import DEFAULT_TIME_LIMIT
from gcverify.core.errors import InputError, Undecided, quoted
from gcverify.delay.closed_forms import reply_chances
from gcverify.delay.result import Rule
from gcverify.delay.rounds import NEVER_DECODES

Expression = Any
"""A SymPy expression or a Python number. Text is refused, because SymPy would execute it."""

_PARAMETERS = {
    "pareto": ("t0", "xi"),
    "exp": ("rate",),
    "shifted-exp": ("shift", "rate"),
    "weibull": ("scale", "shape"),
}


def delay_formula(
    code: GradientCode,
    family: Literal["pareto", "exp", "shifted-exp", "weibull"],
    *parameters: Expression,
    copies: Expression = 1,
    rule: Rule = "earliest",
    time_limit: float | None = None,
) -> Expression:
    """The mean delay of `code` with identical workers, wherever that mean is finite.

    >>> from gcverify import odd_cycle_code
    >>> delay_formula(odd_cycle_code(5), "shifted-exp", copies=sympy.Symbol("n1"))
    shift + 71/(60*n1*rate)
    """
    names = _PARAMETERS.get(family)
    if names is None or len(parameters) not in (0, len(names)):
        known = ", ".join(f"{name}({', '.join(keys)})" for name, keys in _PARAMETERS.items())
        raise InputError(f"closed forms are known for {known}")
    if rule not in ("earliest", "worst-case"):
        raise InputError(f"the rule must be earliest or worst-case, not {quoted(rule)}")
    values = _expressions(**dict(zip(names, parameters or [None] * len(names), strict=True)))
    [copies] = _expressions(copies=copies)
    result = check(
        code, 0, max_sets=0, time_limit=DEFAULT_TIME_LIMIT if time_limit is None else time_limit
    )
    if result.verdict == "refuted":
        raise InputError(NEVER_DECODES)
    if result.profile is None or result.stragglers is None:
        raise Undecided(result.reason)
    n = code.workers
    chances = reply_chances(result.profile)
    if rule == "worst-case":
        chances = [Fraction(count == n - result.stragglers) for count in range(n + 1)]
    terms = [
        sympy.Rational(chance) * _order_statistic(family, values, copies, count, n)
        for count, chance in enumerate(chances)
        if chance
    ]
    return sympy.Add(*terms)


def worst_case_formula(
    n: Expression = None, s: Expression = None, t0: Expression = None, xi: Expression = None
) -> Expression:
    """Equation (7): the mean wait for n − s of n Pareto workers. Finite if (s + 1)·xi > 1.

    >>> worst_case_formula()
    t0*gamma(n + 1)*gamma(s + 1 - 1/xi)/(gamma(s + 1)*gamma(n + 1 - 1/xi))
    """
    n, s, t0, xi = _expressions(n=n, s=s, t0=t0, xi=xi)
    gamma = sympy.gamma
    return t0 * gamma(s + 1 - 1 / xi) * gamma(n + 1) / (gamma(s + 1) * gamma(n + 1 - 1 / xi))


def repetition_formula(
    a: Expression = None,
    b: Expression = None,
    copies: Expression = None,
    t0: Expression = None,
    xi: Expression = None,
) -> Expression:
    """Equation (6): the mean wait for a − b + 1 distinct rows of a repeated (a, b) seed."""
    a, b, copies, t0, xi = _expressions(a=a, b=b, copies=copies, t0=t0, xi=xi)
    return worst_case_formula(a, b - 1, t0, copies * xi)


def worst_case_limit(
    share: Expression = None, t0: Expression = None, xi: Expression = None
) -> Expression:
    """Proposition 1: the limit of equation (7) as n grows, with each worker's `share` = w/k fixed.

    >>> worst_case_limit()
    t0/share**(1/xi)
    """
    share, t0, xi = _expressions(share=share, t0=t0, xi=xi)
    n = sympy.Dummy("n", positive=True)

    def asymptote(argument: Expression) -> Expression:
        """Γ(x + c) ~ Γ(x)·x^c."""
        offset, growing = sympy.expand(argument).as_independent(n, as_Add=True)
        return sympy.Function("G")(growing) * growing**offset

    formula = worst_case_formula(n, share * n - 1, t0, xi).replace(sympy.gamma, asymptote)
    return sympy.powsimp(sympy.expand_power_base(formula, force=True))


def repetition_limit(
    a: Expression = None, b: Expression = None, t0: Expression = None, xi: Expression = None
) -> Expression:
    """Proposition 2: the limit of equation (6) as the copies grow.

    >>> repetition_limit()
    t0
    """
    reciprocal = sympy.Dummy("reciprocal", positive=True)
    # The gamma function is continuous at b and a + 1, so the limit is the value there.
    return repetition_formula(a, b, 1 / reciprocal, t0, xi).subs(reciprocal, 0)


def _order_statistic(
    family: str, values: list[Expression], copies: Expression, m: int, n: int
) -> Expression:
    """The mean of the m-th of n times, each the least of `copies` draws."""
    if family == "pareto":
        return worst_case_formula(n, n - m, values[0], values[1] * copies)
    if family == "weibull":
        scale, shape = values
        minima = (
            (-1) ** (j - n + m - 1)
            * sympy.binomial(j - 1, n - m)
            * sympy.binomial(n, j)
            * (j * copies) ** (-1 / shape)
            for j in range(n - m + 1, n + 1)
        )
        return scale * sympy.gamma(1 + 1 / shape) * sympy.Add(*minima)
    shift = values[0] if family == "shifted-exp" else 0
    return shift + (sympy.harmonic(n) - sympy.harmonic(n - m)) / (values[-1] * copies)


def _expressions(**arguments: Expression) -> list[Expression]:
    expressions = []
    for name, value in arguments.items():
        if value is not None and not isinstance(value, int | float | Fraction | sympy.Expr):
            raise InputError(f"{name} must be a number or a SymPy expression, not {quoted(value)}")
        expressions.append(
            sympy.Symbol(name, positive=True)
            if value is None
            else sympy.sympify(value, strict=True)
        )
    return expressions
