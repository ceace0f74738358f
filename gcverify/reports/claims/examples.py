"""The matrices printed by Lee, Tjuawinata and Kiah, and what their paper says of each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import combinations

from gcverify.codes.checking import CheckResult
from gcverify.codes.code import GradientCode
from gcverify.codes.constructions import reed_solomon_code
from gcverify.render.words import braced
from gcverify.reports.claims.claim import Claim, settled
from gcverify.reports.complete import complete_check
from gcverify.reports.pages import listed

EXACT = "exact linear algebra"
_WHOLE = "this matrix"
_MAX_SETS_SHOWN = 12


def _three_rows(first: str, second: str) -> list[list[int | str]]:
    return [[first, second, 0], [second, 0, first], [0, first, second]]


def _five_rows(alpha: str, beta: str) -> list[list[int | str]]:
    return [
        [alpha, 0, beta, 0, 0],
        [beta, 0, 0, alpha, 0],
        [0, alpha, 0, beta, 0],
        [0, beta, 0, 0, alpha],
        [0, 0, alpha, 0, beta],
    ]


EXAMPLE_1 = GradientCode(_three_rows("1 - 2*w6", "2 + 2*w6") + _three_rows("4 - 2*w6", "2*w6 - 1"))
EXAMPLE_3 = GradientCode(_three_rows("1 - w3", "2 + w3") * 2)
E_R = GradientCode(_five_rows("w5^4 - w5^2 - 2*w5 + 2", "-2*w5^4 - w5^3 + w5 + 2"))
E_STAR = GradientCode(
    [[2, 0, 1, 0, 0], [1, 0, 0, 1, 0], [0, 1, 0, 1, 0], [0, 1, 0, 0, -1], [0, 0, 1, 0, 2]]
)


def example_claims() -> Iterator[Claim]:
    one, three, e_r, e_star = (
        complete_check(code, max_sets=100) for code in (EXAMPLE_1, EXAMPLE_3, E_R, E_STAR)
    )
    yield _is_optimal("Example 1", "E", one, (6, 4, 3, 2))
    is_ones = adds_to_ones(EXAMPLE_1, dict.fromkeys((1, 2, 3), Fraction(1, 3)))
    statement = "The mean of the first three rows is the all-ones vector."
    yield settled("Example 1", statement, is_ones, "", EXACT, _WHOLE)
    yield _is_halbawis("Section II-A", "Example 1", EXAMPLE_1, 3)
    yield _has_sets("Example 2", "E", one, combinations(range(1, 7), 3), "all sets of three")
    finding = f"It tolerates {three.stragglers} stragglers."
    yield settled("Example 3", "E' has s = 4.", three.stragglers == 4, finding, EXACT, _WHOLE)
    yield _has_sets("Example 3", "E'", three, [(1, 2), (1, 3), (2, 3), (4, 5), (4, 6), (5, 6)])
    yield _is_optimal("Example 3", "E'", three, (6, 4, 3, 2))
    top = GradientCode(EXAMPLE_3.rows[:3])
    yield _is_optimal("Section III", "The top half of E'", complete_check(top), (3, 2, 3, 2))
    yield _is_halbawis("Section III", "The top half of E'", top, 1)
    yield _is_optimal("Section IV", "`E_R`", e_r, (5, 2, 5, 2))
    yield _is_halbawis("Section IV", "*Ours:* `E_R`, credited there to Raviv et al.,", E_R, 1)
    yield _has_sets("Section IV", "`E_R`", e_r, combinations(range(1, 6), 4), "all sets of four")
    yield _is_optimal("Section IV", "`E_*`", e_star, (5, 2, 5, 2))
    yield _has_sets("Section IV", "`E_*`", e_star, [(1, 3, 5), (2, 4, 5), (1, 2, 3, 4)])


def parameters(result: CheckResult) -> tuple[int, int, int, int]:
    """The paper's (n, s + 1, k, w)."""
    survives = 0 if result.stragglers is None else result.stragglers + 1
    return result.workers, survives, result.parts, result.load


def has_minimal_sets(result: CheckResult, stated: Iterable[Iterable[int]]) -> bool:
    """Workers count from 1 in `stated`, as in the paper."""
    wanted = {tuple(sorted(worker - 1 for worker in each)) for each in stated}
    return result.minimal_set_count == len(wanted) and set(result.minimal_sets or ()) == wanted


def adds_to_ones(code: GradientCode, weights: Mapping[int, Fraction | int]) -> bool:
    """Rows count from 1 in `weights`."""
    return all(
        sum(column[row - 1] * weight for row, weight in weights.items()) == 1
        for column in zip(*code.rows, strict=True)
    )


def _is_optimal(place: str, name: str, result: CheckResult, stated: tuple[int, ...]) -> Claim:
    statement = f"{name} is an optimal code with (n, s + 1, k, w) = {stated}."
    is_true = bool(result.optimal) and parameters(result) == stated
    return settled(place, statement, is_true, f"It has {parameters(result)}.", EXACT, _WHOLE)


def _has_sets(
    place: str, name: str, result: CheckResult, sets: Iterable[tuple[int, ...]], words: str = ""
) -> Claim:
    stated = list(sets)
    words = words or listed(braced(worker - 1 for worker in each) for each in stated)
    found = result.minimal_sets or ()
    shown = f": {listed(map(braced, found))}" if len(found) <= _MAX_SETS_SHOWN else ""
    statement = f"The minimal decodable sets of {name} are {words}."
    finding = f"There are {result.minimal_set_count}{shown}."
    return settled(place, statement, has_minimal_sets(result, stated), finding, EXACT, _WHOLE)


def _is_halbawis(place: str, name: str, code: GradientCode, stragglers: int) -> Claim:
    built = reed_solomon_code(code.workers, stragglers, parts=code.parts)
    statement = f"{name} comes from Halbawi et al.'s construction."
    is_same = Counter(built.rows) == Counter(code.rows)
    return settled(place, statement, is_same, "", "exact comparison, up to row order", _WHOLE)
