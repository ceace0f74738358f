"""The page that states and proves the theorems for b = 2 and b = a − 2.

SymPy checks each identity before it is printed, and `check` confirms both constructions.
"""

import math
from fractions import Fraction
from typing import Any

import sympy

from gcverify.codes.checking import check
from gcverify.codes.combinations import beside_blocks
from gcverify.core.budget import Budget
from gcverify.reports.pages import GRADIENT_PAPER, Page, decimal
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.theorems import theorem_bound, theorem_core

_SIZES = (5, 7, 9, 15, 23, 63)


def theorems_page() -> Page:
    page = Page("theorems.md", "Two families of best seeds")
    page.paragraph(
        f"The setting is that of {GRADIENT_PAPER}. An (a, b) *seed* is an a × a matrix with at "
        "most b non-zero entries in each row, such that the all-ones vector is in the span of any "
        "a − b + 1 rows. Rows are workers and columns are parts. A set of rows *decodes* if it "
        "spans the all-ones vector. Such a set has a non-zero entry in every column. So each "
        "column has at least b non-zero entries and, by counting, each row and each column has "
        "exactly b."
    )
    page.paragraph(
        "Let the workers' times be independent and identically distributed. At any time, each "
        "worker is then late with one chance q. Write R(q) for the chance that the others decode. "
        "The mean delay is the integral of 1 − R over time, and the expected number of replies is "
        "(a + 1)·∫(1 − R) dq. So a seed with the greatest R(q) at every q is best by both "
        "measures, for every distribution. Both theorems below find such a seed over the "
        "rationals, and show that no seed over any field does better."
    )
    _add_load_two(page)
    _add_two_zeros(page)
    _add_values(page)
    return page


def _add_load_two(page: Page) -> None:
    x, y, p, q, scale = sympy.symbols("x y p q lambda")
    length = sympy.Symbol("L", integer=True, positive=True)

    def cycle(size: Any) -> Any:
        return x**size + (-y) ** size

    step = sympy.Matrix([[p, q], [p, 0]])
    _require(step.charpoly(scale).as_expr(), scale**2 - p * scale - p * q)
    _require(cycle(length) * cycle(2) - cycle(length + 2), x**2 * y**2 * cycle(length - 2))
    _require(cycle(2) ** 3 - cycle(3) ** 2, x**2 * y**2 * (3 * x**2 + 2 * x * y + 3 * y**2))
    _require((step**2).trace().subs(p, 1 - q), 1 - q**2)
    _require((step**3).trace(), p**3 + 3 * p**2 * q)
    page.heading("Load 2")
    page.paragraph(
        "**Theorem.** Let a ≥ 3 be odd. Among (a, 2) seeds, R(q) is greatest at every q for the "
        "direct sum of (a − 3)/2 all-ones 2 × 2 blocks and one (3, 2) seed, such as the matrix "
        "with the rows (0, 1, 2), (−1, 0, 1) and (−2, −1, 0)."
    )
    page.paragraph(
        "*Proof.* Draw each worker as a vertex, and each part as an edge between its two holders. "
        "Every vertex has degree 2, so the graph is a union of disjoint cycles, each of length "
        "L ≥ 2. A set that decodes holds every part, so it touches every edge. Let Z(L) be the "
        "chance that the workers who have replied touch every edge of a cycle of length L. Then "
        "R is at most the product of Z over the cycles."
    )
    page.paragraph(
        "Put p = 1 − q. Every edge is touched when no two neighbours are both late, so Z(L) is the "
        "trace of the L-th power of the matrix with the rows (p, q) and (p, 0). Its eigenvalues "
        "solve λ² = pλ + pq. Call them x and −y; then x ≥ y ≥ 0, and Z(L) = x^L + (−y)^L ≥ 0 for "
        "every L ≥ 0. Expanding gives"
    )
    page.paragraph(
        "    Z(L)·Z(2) − Z(L + 2) = x²y²·Z(L − 2) ≥ 0    for L ≥ 2,\n"
        "    Z(2)³ − Z(3)² = x²y²·(3x² + 2xy + 3y²) ≥ 0."
    )
    page.paragraph(
        "By the first, cutting a cycle of length L + 2 into cycles of lengths L and 2 does not "
        "lower the product. So all cycles may be taken to have length 2 or 3. Since a is odd, an "
        "odd number have length 3. By the second, any two of those may be replaced by three of "
        "length 2. Hence R ≤ Z(3)·Z(2)^((a − 3)/2). In the stated seed a block decodes when "
        "either of its workers has replied, with chance 1 − q² = Z(2). The (3, 2) seed decodes "
        "when two of its three have, with chance p³ + 3p²q = Z(3). So it attains the bound. ∎"
    )


def _add_two_zeros(page: Page) -> None:
    h = sympy.Symbol("h", integer=True, positive=True)
    pairs = sympy.expand_func(sympy.binomial(2 * h + 1, 2) - 2 * sympy.binomial(h, 2))
    _require(pairs, (h + 1) ** 2 - 1)
    page.heading("Load a − 2")
    page.paragraph(
        "**Theorem.** Let a = 2h + 1 ≥ 3. In an (a, a − 2) seed at most h·(h − 1) pairs of workers "
        "decode, and some seed has that many. It has the greatest R(q) at every q, and it needs "
        "2 + ((h + 1)² − 1)/C(a, 2) replies on average."
    )
    page.paragraph(
        "*Proof.* Any three workers decode. No single one does, since each row has two zeros. So "
        "R(q) and the expected replies depend only on the number of pairs that decode, and more "
        "is better. No row is zero or a multiple of the all-ones vector. Call two rows *parallel* "
        "if one is a non-zero multiple of the other plus a multiple of the all-ones vector. That "
        "is an equivalence relation, and a pair decodes just when its rows are parallel but not "
        "proportional."
    )
    page.paragraph(
        "No two rows are proportional. For suppose that u and v were. Any third row w decodes "
        "with them, hence with u alone, so every row is parallel to u. The two zeros of a row are "
        "then all the columns in which u takes some one value. Every column is a zero of some row, "
        "so u takes each of its values exactly twice, and a would be even."
    )
    page.paragraph(
        "So any two parallel rows decode, and therefore share no zero. Each row has two zeros "
        "among 2h + 1 columns, so a class of parallel rows has at most h members. Classes of sizes "
        "c₁, c₂, … give ΣC(cᵢ, 2) pairs. Moving a row from one class to another that is at least "
        "as large raises that sum, so it is greatest for the sizes h, h and 1, where it is "
        "h·(h − 1). The other C(a, 2) − h·(h − 1) = (h + 1)² − 1 pairs need a third reply."
    )
    page.paragraph(
        "To attain it, take as rows the functions x − i and y − i for i = 0, …, h − 1, and "
        "x + y − (2h − 1). Take as columns their values at the 2h − 1 points (0, 0), (1, 0), "
        "(1, 1), (2, 1), …, (h − 1, h − 1) of a staircase, and at (h, h − 1) and (0, 2h − 1). Each "
        "function vanishes at exactly two of these points. No three of the functions vanish "
        "together anywhere in the plane, so any three combine to the constant 1. So do any two "
        "from the same family, which makes h·(h − 1) pairs. ∎"
    )


def _add_values(page: Page) -> None:
    page.heading("Values")
    page.paragraph(
        "SymPy checked the identities above when this page was made. `check` counted the "
        "decodable sets of each seed below, and found the expected replies that the theorems give."
    )
    rows = [(a, _value(a, 2), a - 1, _value(a, a - 2), 3) for a in _SIZES]
    page.table(("a", "best (a, 2) seed", "MDS", "best (a, a − 2) seed", "MDS"), rows)


def _value(a: int, b: int) -> str:
    core, bound = theorem_core(a, b), theorem_bound(Objective(a, b, None, Budget()))
    assert core is not None
    result = check(beside_blocks(core, b, a), b - 1, max_sets=0)
    stated = 2 + Fraction((a // 2 + 1) ** 2 - 1, math.comb(a, 2)) if b > 2 else bound
    if not (
        result.verdict == "holds" and result.optimal and result.expected_replies == bound == stated
    ):
        raise AssertionError(f"the ({a}, {b}) seed does not meet its theorem")
    return decimal(float(bound))


def _require(left: Any, right: Any) -> None:
    if sympy.simplify(sympy.expand(left - right)) != 0:
        raise AssertionError(f"{left} is not {right}")
