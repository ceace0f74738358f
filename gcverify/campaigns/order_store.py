"""The best task orders in a folder. Each is scored again here before it counts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from gcverify.campaigns.facts import bound_facts, facts_under, run_name
from gcverify.campaigns.jobs import OrderCase
from gcverify.campaigns.result import KeptFile
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted
from gcverify.delay.model import Trace, resolve_model
from gcverify.delay.result import Delay
from gcverify.delay.workers import Workers
from gcverify.formats.codes.order_file import KIND, VERSION, order_from_document
from gcverify.formats.files import naming, read_bytes, write_text
from gcverify.formats.json_text import format_json, parse_json
from gcverify.formats.results import exact_text, from_one
from gcverify.orders.order import TaskOrder
from gcverify.search.control import Status
from gcverify.search.orders import verdict
from gcverify.search.orders.result import BoundSource
from gcverify.search.orders.scoring import Scorer
from gcverify.search.orders.states import fits_in_a_table
from gcverify.search.orders.times import Times

# Fixed, so that all orders for a problem are sampled on the same trials, in every campaign.
_SCORING_EFFORT, _SCORING_SEED = 16.0, 0


@dataclass(frozen=True, kw_only=True)
class OrderClaim:
    status: Status
    recipe: str
    lower_bound: float
    bound_source: BoundSource
    bound_confirmed: bool
    bound_recipe: str


@dataclass(frozen=True)
class _Holding:
    order: TaskOrder
    delay: Delay
    claim: OrderClaim

    @property
    def rank(self) -> tuple[bool, object]:
        mean = self.delay.mean if self.delay.exact is None else self.delay.exact
        return self.claim.status != "optimal", mean


def order_file_text(
    order: TaskOrder, delay: Delay, claim: OrderClaim, problem: dict[str, str]
) -> str:
    score = {
        "objective": delay.mean if delay.mean < math.inf else None,
        "exact": exact_text(delay.exact),
        "error": delay.error if delay.error < math.inf else None,
        "method": delay.method,
    }
    head = {"kind": KIND, "version": VERSION, "tasks": order.tasks, "target": order.target}
    orders = list(map(from_one, order.orders))
    return format_json({**head, "campaign": {**problem, **score, **vars(claim)}, "orders": orders})


class OrderStore:
    def __init__(self, folder: Path, budget: Budget) -> None:
        self._folder, self._budget = folder, budget
        self._cases: dict[str, OrderCase] = {}
        self._held: dict[str, _Holding] = {}
        self._improved: set[str] = set()

    def load(self, case: OrderCase) -> None:
        name, path = case.file_name, self._folder / case.file_name
        if self._cases.setdefault(name, case) is case and path.exists():
            with naming(path):
                self._held[name] = self._verified(case, read_bytes(path))

    def is_settled(self, case: OrderCase) -> bool:
        holding = self._held.get(case.file_name)
        return holding is not None and holding.claim.status == "optimal"

    def keep(self, case: OrderCase, content: bytes) -> str:
        """Verify a worker's result, and return the name of the file that is at least as good."""
        name, new = case.file_name, self._verified(case, content)
        old = self._held.get(name)
        best = new if old is None else _merged(old, new)
        if best != old:
            problem = {"model": case.model_name, "fingerprint": case.fingerprint}
            text = order_file_text(best.order, best.delay, best.claim, problem)
            write_text(self._folder / name, text)
            self._held[name] = best
            self._improved.add(name)
        return name

    def kept(self) -> Iterator[KeptFile]:
        for name, case in self._cases.items():
            if holding := self._held.get(name):
                yield KeptFile(
                    file=name,
                    problem=str(case),
                    status=holding.claim.status,
                    objective=holding.delay.mean,
                    exact=holding.delay.exact,
                    error=holding.delay.error,
                    lower_bound=holding.claim.lower_bound,
                    run=holding.claim.recipe,
                    improved=name in self._improved,
                )

    def _verified(self, case: OrderCase, content: bytes) -> _Holding:
        document = parse_json(content)
        facts = facts_under(document, "campaign")
        order, problem = order_from_document(document, False), case.problem
        sizes = (tuple(map(len, order.orders)), order.tasks, order.target)
        is_other = facts.get("fingerprint", case.fingerprint) != case.fingerprint
        if is_other or sizes != (problem.loads, problem.tasks, problem.target):
            raise InputError(f"it is for another problem than the {case}")
        if not problem.is_reached_by(order.orders):
            raise InputError("the order cannot reach its target")
        delay = self._score(case, order)
        value, source, is_confirmed, bound_run = bound_facts(facts, get_args(BoundSource))
        is_optimal = facts.get("status") == "optimal"
        if verdict.never_repeats(order.orders, order.target) and delay.mean < math.inf:
            value, source, is_optimal = delay.mean, "no-repeats", True
        elif is_optimal:
            is_stated = facts.get("exact") == exact_text(delay.exact)
            is_optimal = is_stated and verdict.Bound(value, source, True).is_met_by(delay)
        claim = OrderClaim(
            status="optimal" if is_optimal else "best-found",
            recipe=run_name(facts, "recipe"),
            lower_bound=value,
            bound_source=source,
            bound_confirmed=is_confirmed,
            bound_recipe=bound_run,
        )
        _require_consistent(claim, delay)
        return _Holding(order, delay, claim)

    def _score(self, case: OrderCase, order: TaskOrder) -> Delay:
        problem, model = case.problem, resolve_model(case.model)
        times = model if isinstance(model, Trace) else Workers(model.of_workers(problem.workers))
        is_small = fits_in_a_table(problem.core, Times(times, max(problem.loads)))
        scorer = Scorer(problem, model, is_small, _SCORING_EFFORT, _SCORING_SEED)
        self._budget.poll()
        # A deadline would cut the trials short, and the scores could then not be compared.
        return scorer.of_lists(order.orders, Budget.unlimited())


def _require_consistent(claim: OrderClaim, delay: Delay) -> None:
    if verdict.Bound(claim.lower_bound, claim.bound_source).is_refuted_by(delay):
        raise InputError(
            f"an order with the mean {delay.mean} contradicts the lower bound "
            f"{claim.lower_bound} of the run {quoted(claim.bound_recipe)}"
        )


def _merged(old: _Holding, new: _Holding) -> _Holding:
    """The better order and the better bound, which may come from different runs. Ties stay put."""
    _require_consistent(old.claim, new.delay)
    _require_consistent(new.claim, old.delay)
    best = min(old, new, key=lambda each: each.rank)
    bound = max(
        (old.claim, new.claim),
        key=lambda each: (each.status == "optimal", each.lower_bound, each.bound_confirmed),
    )
    return replace(best, claim=replace(bound, status=best.claim.status, recipe=best.claim.recipe))
