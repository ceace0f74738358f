"""Replays a certificate of a seed's bound. docs/methods/seed-certificates.md has the argument.

Each record is the first columns of a support, and is either extended by one more or refuted. Its
*weight* is the number of labelled beginnings that it stands for. The supports that are ruled out
are counted, and must come to the number that there are.
"""

import math
from collections import defaultdict
from fractions import Fraction
from typing import Any

from gcverify.certificates.evidence import (
    ProvedBound,
    StepFailed,
    read_fields,
    read_fraction,
    read_integers,
    read_list,
)
from gcverify.certificates.seeds import KIND, LETTERS, MAX_WORKERS, VERSION
from gcverify.certificates.seeds.counting import SupportCount, alike_workers
from gcverify.certificates.seeds.families import Costs, subsets_of, with_subsets
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted, require_integer
from gcverify.formats.json_text import require_format, whole

Columns = tuple[int, ...]
MAX_OPEN_CASES = 1_000
"""Each takes memory, so a short file could otherwise fill it."""


def check_seed_bound(document: dict[str, Any], budget: Budget) -> ProvedBound:
    require_format(document, KIND, VERSION)
    keys = ("kind", "version", "statement", "supports")
    _, _, statement, records = read_fields(document, keys, "the certificate")
    keys = ("workers", "load", "objective", "lower_bound")
    a, b, objective, bound = read_fields(statement, keys, "the statement")
    a = require_integer("the statement's workers", whole(a), 1, MAX_WORKERS)
    b = require_integer("the statement's load", whole(b), 1, a)
    if objective != "replies":
        raise InputError(f'the statement\'s objective must be "replies", not {quoted(objective)}')
    bound = read_fraction(bound, "the statement's lower_bound")
    if not 0 <= bound <= a:
        raise InputError(f"the statement's lower_bound must be from 0 to {a}")
    budget.stage = "replaying the certificate"
    supports = Replay(a, a - b, bound, budget).run(read_list(records, "supports"))
    facts = (
        ("bound", f"no ({a}, {b}) seed needs fewer than {bound} replies on average"),
        (
            "among",
            f"all {a} x {a} matrices, over any field, with at most {b} non-zeros a row, "
            f"in which any {a - b + 1} rows decode",
        ),
        ("supports", f"all {supports:,} patterns of zeros are ruled out"),
    )
    return ProvedBound(bound, dict(zip(keys, (a, b, objective, str(bound)), strict=True)), facts)


class Replay:
    def __init__(self, workers: int, zeros: int, bound: Fraction, budget: Budget) -> None:
        self._workers, self._zeros, self._budget = workers, zeros, budget
        self._costs = Costs(workers, zeros, bound)
        self._count = SupportCount(workers, zeros, budget)
        self._weights: defaultdict[Columns, Fraction] = defaultdict(Fraction, {(): Fraction(1)})
        self._ruled_out, self._share_done = Fraction(0), 0.0

    def run(self, records: list[Any]) -> int:
        """The number of supports, once all are ruled out."""
        for number, record in enumerate(self._budget.polling(records), 1):
            self._share_done = (number - 1) / len(records)
            try:
                self._replay(record, f"support {number}")
            except StepFailed as failure:
                raise StepFailed(failure.step, f"support {number}: {failure}") from None
        total = self._count.completions([self._zeros] * self._workers)
        if self._ruled_out != total:
            reason = f"it rules out {math.floor(self._ruled_out):,} of the {total:,} supports"
            raise StepFailed("counting", reason)
        return total

    def _replay(self, record: object, place: str) -> None:
        is_refuted = isinstance(record, dict) and "refutation" in record
        keys = ("columns", "refutation") if is_refuted else ("columns", "worker", "next")
        listed, *evidence = read_fields(record, keys, place)
        columns = tuple(read_integers(listed, f"{place}, columns"))
        if columns not in self._weights:
            raise StepFailed("relabelling", "no earlier record leads to these columns")
        weight, left = self._weights.pop(columns), self._count.zeros_left(columns)
        if is_refuted:
            self._refute(columns, read_list(evidence[0], f"{place}, refutation"), place)
            self._ruled_out += weight * self._count.completions(left)
            return
        worker = require_integer(f"{place}, worker", whole(evidence[0]), 1, self._workers) - 1
        if left[worker] <= 0:
            raise StepFailed("extension", f"worker {worker + 1} has no zero left")
        # Columns can be reordered, so the next has this worker's zero in a known share of cases.
        weight *= Fraction(self._workers - len(columns), left[worker])
        self._extend(columns, worker, weight, read_list(evidence[1], f"{place}, next"), place)

    def _extend(
        self, columns: Columns, worker: int, weight: Fraction, entries: list[Any], place: str
    ) -> None:
        left = self._count.zeros_left(columns)
        classes = alike_workers(self._workers, columns, 1 << worker)
        undecodable = with_subsets(columns)
        seen, ruled_out = set(), 0
        for entry in entries:
            self._budget.poll(self._share_done)
            column, word = entry if isinstance(entry, list) and len(entry) == 2 else (entry, None)
            column = self._read_set(column, f"{place}, next")
            if not isinstance(word, str | None):
                raise InputError(f"{place}, next: expected a word, not {quoted(word)}")
            if column.bit_count() != self._zeros or not column >> worker & 1:
                reason = f"{column} is not {self._zeros} workers who include worker {worker + 1}"
                raise StepFailed("extension", reason)
            taken = tuple((column & each).bit_count() for each in classes)
            if taken in seen:
                raise StepFailed("extension", f"the column {column} is like an earlier one")
            seen.add(taken)
            ways = math.prod(map(math.comb, map(int.bit_count, classes), taken))
            if word is not None:
                self._weights[self._relabelled((*columns, column), word)] += weight * ways
                continue
            after = tuple([zeros - (column >> each & 1) for each, zeros in enumerate(left)])
            if not self._costs.rule_out(undecodable, column, after):
                raise StepFailed("cost", f"the column {column} does not force the bound")
            ruled_out += ways * self._count.completions(after)
        self._ruled_out += weight * ruled_out

    def _relabelled(self, columns: Columns, word: str) -> Columns:
        if "".join(sorted(word)) != LETTERS[: self._workers]:
            raise StepFailed("relabelling", f"{quoted(word)} is no permutation of the workers")
        moves = [(1 << old, 1 << LETTERS.index(new)) for old, new in enumerate(word)]
        return tuple(sorted(sum([new for old, new in moves if old & each]) for each in columns))

    def _refute(self, columns: Columns, steps: list[Any], place: str) -> None:
        """A set splits a case in two: it decodes, then it does not. Terms close a case."""
        cases = [(with_subsets(columns), frozenset[int]())]
        for number, step in enumerate(steps, 1):
            self._budget.poll(self._share_done)
            if not cases:
                raise StepFailed("cases", f"step {number} comes after the last case")
            undecodable, decodable = cases.pop()
            where = f"{place}, step {number}"
            if isinstance(step, list):
                terms = [read_integers(term, where) for term in step]
                if not all(terms):
                    raise InputError(f"{where}: a term is empty")
                if not self._costs.exceed_the_limit(undecodable, decodable, terms):
                    raise StepFailed("cost", f"step {number} does not reach the bound")
            else:
                members = self._read_set(step, where)
                cases.append((undecodable | subsets_of(members), decodable))
                cases.append((undecodable, decodable | {members}))
                if len(cases) > MAX_OPEN_CASES:
                    raise InputError(f"{where}: at most {MAX_OPEN_CASES:,} cases can be open")
        if cases:
            raise StepFailed("cases", "the refutation leaves a case open")

    def _read_set(self, value: object, place: str) -> int:
        members = value if type(value) is int else whole(value)
        if type(members) is not int or not 0 <= members < 1 << self._workers:
            raise InputError(f"{place}: {quoted(value)} is not a set of {self._workers} workers")
        return members
