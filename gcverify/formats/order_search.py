"""The result of an order search as a JSON object. Tasks count from 1, and infinity is null."""

import math

from gcverify.formats.results import delay_document, from_one
from gcverify.search.orders.result import OrderBaseline, OrderSearchResult

_KEYS_OF_A_DELAY = ("exact", "method", "error", "trials", "messages", "messages_error")


def order_search_document(result: OrderSearchResult) -> dict[str, object]:
    order, delay = result.order, delay_document(result.delay)
    return {
        "kind": "order-search-result",
        "version": 1,
        "status": result.status,
        "optimal_for": result.optimal_for,
        "objective": delay["mean"],
        **{key: delay[key] for key in _KEYS_OF_A_DELAY},
        "lower_bound": None if result.lower_bound == math.inf else result.lower_bound,
        "bound_source": result.bound_source,
        "bound_confirmed": result.bound_confirmed,
        "workers": order.workers,
        "tasks": order.tasks,
        "target": order.target,
        "orders": list(map(from_one, order.orders)),
        "baselines": list(map(_baseline_document, result.baselines)),
        "rounds_searched": result.rounds_searched,
        "rounds_held_out": result.rounds_held_out,
        "work": result.work,
        "warnings": list(result.warnings),
    }


def _baseline_document(baseline: OrderBaseline) -> dict[str, object]:
    delay = delay_document(baseline.delay)
    return {
        "name": baseline.name,
        **{key: delay[key] for key in ("mean", *_KEYS_OF_A_DELAY, "warnings")},
        "orders": baseline.order and list(map(from_one, baseline.order.orders)),
    }
