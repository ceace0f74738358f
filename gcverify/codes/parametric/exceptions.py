"""The values of the parameters at which a family's verdict is not the generic one."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from gcverify.algebra.symbolic.factoring import Factorizer
from gcverify.algebra.symbolic.ring import common_denominator
from gcverify.codes.parametric.minors import Minors
from gcverify.core.bitsets import positions_in
from gcverify.core.budget import Budget


@dataclass(frozen=True)
class Exceptions:
    """Irreducible polynomials, as text. The second and third lists are parts of the first."""

    polynomials: tuple[str, ...]
    undefined: tuple[str, ...]
    unconfirmed: tuple[str, ...]


def find_exceptions(minors: Minors, claim: int | None, budget: Budget) -> Exceptions:
    """Where the verdict on `claim` changes, or with no claim, the number of stragglers."""
    budget.stage = "finding the exceptional values"
    search = _Search(minors, budget)
    tolerated = minors.fewest_fatal(minors.generic) - 1
    to_lose = tolerated if claim is None else claim
    to_gain = tolerated + 1 if claim is None else claim
    if 0 <= to_lose <= tolerated:
        search.where_lost(to_lose)
    if to_gain > tolerated:
        search.where_gained(to_gain)
    return search.result()


class _Search:
    """An irreducible polynomial is a number here: its place in the factorizer's list."""

    def __init__(self, minors: Minors, budget: Budget) -> None:
        self._minors, self._ring, self._budget = minors, minors.ring, budget
        self._factorizer = Factorizer(minors.ring, budget)
        self._factored: dict[int, Counter[int]] = {}
        self._undefined = {f for d in minors.denominators for f in self._factorizer.factors(d)}
        self._confirmed: set[int] = set()
        self._listed = set(self._undefined)
        # With several parameters, the verdict can also change on just a part of a factor's zeros.
        used = {
            index
            for column in minors.columns
            for entry in column.values()
            for index, degree in enumerate(entry.degrees()[:-1])
            if degree > 0
        }
        self._has_several = len(used) > 1

    def result(self) -> Exceptions:
        def texts(factors: set[int]) -> tuple[str, ...]:
            monic = map(self._factorizer.irreducibles.__getitem__, factors)
            written = [
                (self._ring.degree(p), self._ring.text(p * common_denominator(p))) for p in monic
            ]
            return tuple(text for _, text in sorted(written, key=lambda p: (p[0], len(p[1]), p[1])))

        unconfirmed = self._listed - self._confirmed - self._undefined
        return Exceptions(texts(self._listed), texts(self._undefined), texts(unconfirmed))

    def _factors(self, basis: int) -> Counter[int]:
        if basis not in self._factored:
            self._factored[basis] = self._factorizer.factors(self._minors.generic[basis])
        return self._factored[basis]

    def _confirm(self, factor: int) -> None:
        self._confirmed.add(factor)
        self._listed.add(factor)

    def _fewest_fatal_at(self, factor: int) -> int:
        return self._minors.fewest_fatal(self._minors.modulo(self._factorizer.irreducibles[factor]))

    def where_lost(self, stragglers: int) -> None:
        """List the factors where so many stragglers, generically tolerated, no longer are."""
        minors = self._minors
        vanishing: dict[int, set[int]] = defaultdict(set)
        for done, basis in enumerate(sorted(minors.generic, key=lambda b: len(minors.generic[b]))):
            self._budget.poll(done / len(minors.generic))
            for factor in self._factors(basis):
                vanishing[factor].add(basis)
        poles = self._poles_of_minimal_sets()
        for factor in set().union(*poles.values()) - self._listed:
            lost = vanishing[factor]
            # A smaller fatal set can only show in a basis next to one that is lost.
            nearby = {b ^ 1 << w | minors.ones for b in lost for w in positions_in(b)} - lost
            sizes = (
                minors.fatal_size(b, minors.generic, lost) for b in nearby if b in minors.generic
            )
            if min(sizes, default=stragglers + 1) <= stragglers or (
                len(lost) == len(minors.generic) and self._fewest_fatal_at(factor) <= stragglers
            ):
                self._confirm(factor)
        if self._has_several:
            self._cover(poles, stragglers)

    def _poles_of_minimal_sets(self) -> dict[int, set[int]]:
        """The factors of the denominators of each minimal set's coefficients, by Cramer's rule."""
        minors = self._minors
        poles: dict[int, set[int]] = {}
        for basis in minors.generic:
            self._budget.poll()
            if not basis & minors.ones:
                swapped = {1 << w: basis ^ 1 << w | minors.ones for w in positions_in(basis)}
                used = {w: other for w, other in swapped.items() if other in minors.generic}
                own = self._factors(basis)
                poles[sum(used)] = {f for b in used.values() for f in own - self._factors(b)}
        return poles

    def _cover(self, poles: dict[int, set[int]], stragglers: int) -> None:
        """List enough poles that, off their zeros, any stragglers leave a set that decodes."""
        waiting, seen = [0], {0}
        while waiting:
            self._budget.poll()
            absent = waiting.pop()
            usable = [workers for workers in poles if not workers & absent]
            chosen = next((workers for workers in usable if poles[workers] <= self._listed), None)
            if chosen is None:
                chosen = min(usable, key=lambda workers: len(poles[workers] - self._listed))
                self._listed |= poles[chosen]
            if absent.bit_count() < stragglers:
                larger = {absent | 1 << worker for worker in positions_in(chosen)} - seen
                seen |= larger
                waiting += sorted(larger)

    def where_gained(self, stragglers: int) -> None:
        """List the factors where so many stragglers, generically not tolerated, come to be."""
        minors = self._minors
        if min(map(len, minors.columns)) - 1 <= stragglers:
            return  # Whatever the values, so few workers hold one part.
        # Where the minor of one of these bases is not zero, its fatal set is still fatal.
        fatal = [
            basis
            for basis in sorted(minors.generic, key=lambda basis: len(minors.generic[basis]))
            if basis & minors.ones and minors.fatal_size(basis, minors.generic) <= stragglers
        ]
        common = self._factors(fatal[0]).keys() - self._undefined - self._confirmed
        for basis in fatal:
            common = common and common & self._factors(basis).keys()
        for factor in common:
            if self._fewest_fatal_at(factor) > stragglers:
                self._confirm(factor)
        if self._has_several:
            self._listed |= min((self._doubts(basis, stragglers) for basis in fatal), key=len)

    def _doubts(self, basis: int, stragglers: int) -> set[int]:
        """The minor's unlisted factors, but for those that leave a part with too few holders."""

        def fewest_holders(factor: int) -> int:
            divisor = self._factorizer.irreducibles[factor]
            return min(
                sum(bool(self._ring.remainder(entry, divisor)) for entry in column.values()) - 1
                for column in self._minors.columns
            )

        return {
            f for f in self._factors(basis).keys() - self._listed if fewest_holders(f) > stragglers
        }
