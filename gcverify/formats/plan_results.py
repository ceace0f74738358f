"""A plan as a JSON object, in which infinity is null."""

import math

from gcverify.formats.results import exact_text
from gcverify.planning.result import Plan, PlanOption


def plan_document(plan: Plan) -> dict[str, object]:
    return {
        "kind": "plan-result",
        "version": 1,
        "workers": plan.workers,
        "load": plan.load,
        "target": plan.target,
        "bytes": plan.size,
        "network": vars(plan.network),
        "options": list(map(_option_document, plan.options)),
        "tied": [option.name for option in plan.tied],
        "redundancy_pays": plan.redundancy_pays,
        "winners": [
            {"bytes": size, "name": winner.name, "mean": _finite(winner.curve[place][0])}
            for place, (size, winner) in enumerate(zip(plan.sizes, plan.winners, strict=True))
        ],
        "rounds_scored": plan.rounds_scored,
        "assumptions": list(plan.assumptions),
        "warnings": list(plan.warnings),
        "reason": plan.reason,
    }


def _option_document(option: PlanOption) -> dict[str, object]:
    return {
        "name": option.name,
        "kind": option.kind,
        "load": option.load,
        "route": option.route,
        "mean": _finite(option.mean),
        "error": _finite(option.error),
        "method": option.method,
        "p99": _finite(option.p99),
        "p99_error": _finite(option.p99_error),
        "wait": _finite(option.wait.mean),
        "wait_exact": exact_text(option.wait.exact),
        "wait_error": _finite(option.wait.error),
        "wait_method": option.wait.method,
        "combine": option.combine,
        "send_back": option.send_back,
        "collective": option.collective,
        "messages": option.messages,
        "message_bytes": option.message_bytes,
        "shares": option.shares and list(map(exact_text, option.shares)),
        "warnings": list(option.warnings),
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
