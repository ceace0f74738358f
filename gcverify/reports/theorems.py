"""The page of theorems on seeds, with the proofs for b = 2 and b = a − 2.

SymPy checks each identity before it is printed, and `check` confirms the constructions.
"""

import math
from fractions import Fraction
from typing import Any

import sympy

from gcverify.codes.checking import check
from gcverify.codes.code import GradientCode
from gcverify.codes.combinations import beside_blocks
from gcverify.codes.constructions import comb_code, rank_two_code
from gcverify.core.budget import Budget
from gcverify.reports.general_bounds import add_bundle_bound, add_covering_bounds
from gcverify.reports.load_three import add_load_three
from gcverify.reports.pages import GRADIENT_PAPER, Page, decimal, listed
from gcverify.search.seeds.formula_bound import formula_bound
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.theorems import theorem_core

_SIZES = (7, 13, 19, 25, 61)
_ZEROS_OF_COMBS, _LARGEST_COMB = (3, 4, 5, 6), 40
_FALLING = "replies, and delay under a density that never rises"


def theorems_page() -> Page:
    page = Page("theorems.md", "Theorems on seeds")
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
        "worker is then late with one chance q. Put p = 1 − q, and write R(q) for the chance that "
        "the others decode. The mean delay is the integral of 1 − R over time, and the expected "
        "number of replies is (a + 1)·∫(1 − R) dq. Put z = a − b, and let U(m) count the sets of m "
        "workers that do not decode. Then 1 − R = ΣU(m)·p^m·q^(a − m), so both measures rise with "
        "every U(m). A direct sum of seeds of one load is a seed, and its R is the product of "
        "theirs."
    )
    page.paragraph(
        "Each bound below holds for seeds over any field, and each seed is over the rationals. "
        "They compare a × a seeds only, not codes with more parts than workers."
    )
    page.table(
        ("load b", "result", "for which measures"),
        [
            ("2 or a − 2, with a odd", "the best seed", "all"),
            ("3, with a ≡ 1 (mod 3)", "the best seed", _FALLING),
            ("3, with a ≡ 2 (mod 3)", "a bound", _FALLING),
            ("any", "a bound, met if b or a − b divides a", "all"),
            ("above a/2", "a bound, often met if b is near a", "all"),
        ],
    )
    _add_load_two(page)
    _add_two_zeros(page)
    add_covering_bounds(page)
    add_bundle_bound(page)
    _add_best_combs(page)
    add_load_three(page)
    _add_values(page)
    return page


def _add_load_two(page: Page) -> None:
    x, y, p, q, scale = sympy.symbols("x y p q lambda")
    length = sympy.Symbol("L", integer=True, positive=True)

    def cycle(size: Any) -> Any:
        return x**size + (-y) ** size

    step = sympy.Matrix([[p, q], [p, 0]])
    require_equal(step.charpoly(scale).as_expr(), scale**2 - p * scale - p * q)
    require_equal(cycle(length) * cycle(2) - cycle(length + 2), x**2 * y**2 * cycle(length - 2))
    require_equal(cycle(2) ** 3 - cycle(3) ** 2, x**2 * y**2 * (3 * x**2 + 2 * x * y + 3 * y**2))
    require_equal((step**2).trace().subs(p, 1 - q), 1 - q**2)
    require_equal((step**3).trace(), p**3 + 3 * p**2 * q)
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
        "Every edge is touched when no two neighbours are both late, so Z(L) is the trace of the "
        "L-th power of the matrix with the rows (p, q) and (p, 0). Its eigenvalues solve λ² = pλ "
        "+ pq. Call them x and −y. Then x − y = p and xy = pq, so x ≥ y ≥ 0. Thus Z(L) = x^L + "
        "(−y)^L, and we put Z(0) = 2 and Z(1) = p to match. Expanding gives"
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
    require_equal(pairs, (h + 1) ** 2 - 1)
    page.heading("Load a − 2")
    page.paragraph(
        "**Theorem.** Let a = 2h + 1 ≥ 3. In an (a, a − 2) seed at most h·(h − 1) pairs of "
        "workers decode, and some seed has that many. Such a seed has the greatest R(q) at every "
        "q, and it needs 2 + ((h + 1)² − 1)/C(a, 2) replies on average."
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
        "with them, hence with u alone, so w = cu + d with c ≠ 0. The two zeros of w are then all "
        "the columns in which u equals −d/c, and the zeros of u and v are those in which u is 0. "
        "Every column is a zero of some row, so u takes each of its values exactly twice, and a "
        "would be even."
    )
    page.paragraph(
        "So any two parallel rows decode, and therefore share no zero. Each row has two zeros "
        "among 2h + 1 columns, so a class of parallel rows has at most h members. Classes of "
        "sizes c₁, c₂, … give ΣC(cᵢ, 2) pairs. While two classes have under h rows each, moving a "
        "row from the smaller to the larger raises that sum. So it is greatest for the sizes h, h "
        "and 1, where it is h·(h − 1). The other C(a, 2) − h·(h − 1) = (h + 1)² − 1 pairs need a "
        "third reply."
    )
    page.paragraph(
        "To attain it, take as rows the functions x − i and y − j for i, j = 0, …, h − 1, and x + "
        "y − (2h − 1). Take as columns their values at the 2h points (0, 0), (1, 0), (1, 1), (2, "
        "1), …, (h, h − 1) of a staircase, and at (0, 2h − 1). Each function vanishes at exactly "
        "two of these points. Two functions of one family differ by a non-zero constant, so they "
        "decode, which makes h·(h − 1) pairs. Three rows with no such pair are x − i, y − j and "
        "the last. The first two less the last make 2h − 1 − i − j > 0, so they decode too. ∎"
    )


def _add_best_combs(page: Page) -> None:
    rows = []
    for zeros in _ZEROS_OF_COMBS:
        sizes = [a for a in range(2 * zeros, _LARGEST_COMB + 1) if a % zeros]
        unproved = [a for a in sizes if not _comb_is_best(a, a - zeros)]
        rows.append((f"a − {zeros}", listed(unproved)))
    page.paragraph(
        f"For these loads `check` finds that the comb has the expected replies of the bound, for "
        f"every a from 2z to {_LARGEST_COMB} that z does not divide, with the exceptions shown."
    )
    page.table(("load", "except for a ="), rows)


def _comb_is_best(a: int, b: int) -> bool:
    comb, bound = comb_code(a, b), formula_bound(Objective(a, b, None, Budget()), Budget())
    return comb is not None and _expected_replies(comb, b) == bound


def _add_values(page: Page) -> None:
    page.heading("Values")
    page.paragraph(
        "SymPy checked the identities for loads 2 and a − 2 when this page was made. `check` "
        "counted the decodable sets of each seed below, and found the expected replies that the "
        "theorems give. An MDS seed needs a − b + 1."
    )
    x = sympy.Symbol("q")
    pair, cycle = sympy.Poly(1 - x**2), sympy.Poly(1 - 3 * x**2 + 2 * x**3)
    block, core = sympy.Poly(1 - x**3), sympy.Poly(1 - 4 * x**3 + 3 * x**4)

    def replies(a: int, chance: Any) -> Fraction:
        return Fraction(str((a + 1) * (1 - chance).integrate().eval(1)))

    rows = [
        (
            a,
            _value(a, 2, theorem_core(a, 2), replies(a, cycle * pair ** ((a - 3) // 2))),
            _value(a, 3, rank_two_code(4, 3), replies(a, core * block ** ((a - 4) // 3))),
            _value(
                a,
                a - 2,
                theorem_core(a, a - 2),
                2 + Fraction((a // 2 + 1) ** 2 - 1, math.comb(a, 2)),
            ),
        )
        for a in _SIZES
    ]
    page.table(("a", "best (a, 2) seed", "best (a, 3) seed", "best (a, a − 2) seed"), rows)


def _value(a: int, b: int, core: GradientCode | None, stated: Fraction) -> str:
    assert core is not None
    bound = formula_bound(Objective(a, b, None, Budget()), Budget())
    if not _expected_replies(beside_blocks(core, b, a), b) == bound == stated:
        raise AssertionError(f"the ({a}, {b}) seed does not meet its theorem")
    return decimal(float(bound))


def _expected_replies(seed: GradientCode, load: int) -> Fraction | None:
    result = check(seed, load - 1, max_sets=0)
    if not (result.verdict == "holds" and result.optimal):
        raise AssertionError(f"a matrix of {seed.workers} workers is not a seed of load {load}")
    return result.expected_replies


def require_equal(left: Any, right: Any) -> None:
    if sympy.simplify(sympy.expand(left - right)) != 0:
        raise AssertionError(f"{left} is not {right}")
