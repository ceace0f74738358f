"""The schemes that the order found is set beside."""

from collections.abc import Callable

from gcverify.core.budget import Budget
from gcverify.search.control import Search
from gcverify.search.orders import starts
from gcverify.search.orders.large import LargeSearch
from gcverify.search.orders.problem import Lists, Problem
from gcverify.search.orders.result import OrderBaseline
from gcverify.search.orders.scoring import Scorer
from gcverify.search.orders.seating import Seating
from gcverify.search.orders.small import SmallSearch
from gcverify.search.orders.times import Times

_SHARE_FOR_SEATING = 0.015
_MAX_TRIES = 5_040


class Baselines:
    def __init__(self, problem: Problem, times: Times, search: Search) -> None:
        self._problem, self._search = problem, search
        self._seating = Seating(problem, times)
        self._lists = {} if problem.placement is None else {"given": problem.placement}
        for name in starts.ODD_STEPS:
            self._lists[name] = starts.stepping_lists(problem, name, range(problem.workers))
        for name in starts.ODD_STEPS:
            self._lists[f"{name}-placed"] = self._seating.interleaved(name)
        self._lists["random"] = starts.random_lists(problem, search.random("random order"))
        self._lists["no-redundancy"] = starts.lists_without_redundancy(problem)

    @property
    def candidates(self) -> list[Lists]:
        """Those that the search could return, and so must not lose to."""
        problem = self._problem
        return [
            lists
            for lists in dict.fromkeys(self._lists.values())
            if tuple(map(len, lists)) == problem.loads
            and problem.is_reached_by(lists)
            and problem.allows(lists)
        ]

    def seat_workers(self, engine: SmallSearch | LargeSearch, effort: float) -> None:
        tries = min(_MAX_TRIES, int(_SHARE_FOR_SEATING * effort / engine.work_of_judging))
        for name in starts.ODD_STEPS:
            generator = self._search.random("seating", name)
            found = self._seating.best(name, engine.glance, tries, generator)
            found = list(dict.fromkeys(found))
            best = found[0] if len(found) == 1 else min(found, key=engine.judge)
            self._lists[f"{name}-placed"] = best

    def scored(
        self, scorer: Scorer, budget: Budget, poll: Callable[[], None]
    ) -> list[OrderBaseline]:
        """Orders that miss the target are left out, as is a code that the loads cannot carry."""
        rows: dict[str, OrderBaseline] = {}
        for name, lists in self._lists.items():
            poll()
            if self._problem.is_reached_by(lists):
                delay = scorer.of_lists(lists, budget)
                rows[name] = OrderBaseline(name, self._problem.order(lists), delay)
            # The workers may be best placed as they are numbered.
            numbered = rows.get(name.removesuffix("-placed"))
            if numbered and (name not in rows or numbered.delay.mean < rows[name].delay.mean):
                rows[name] = OrderBaseline(name, numbered.order, numbered.delay)
        others = {
            "gradient-code": scorer.of_gradient_code(budget),
            "fractional-code": scorer.of_fractional_code(self._seating.ranked, budget),
            "no-repeats": scorer.without_repeats(budget),
        }
        return [*rows.values(), *(OrderBaseline(n, None, d) for n, d in others.items() if d)]
