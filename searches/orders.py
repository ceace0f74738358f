"""Searches for the task orders of the reports, and stores them in the package.

Run `python searches/orders.py`. The seed and the work are fixed, so every run writes the same file.
"""

from pathlib import Path

import gcverify as gc
from gcverify.formats.files import write_text
from gcverify.formats.json_text import format_json
from gcverify.formats.results import from_one
from gcverify.reports.order_cases import Case, all_cases
from gcverify.reports.stored_orders import FILE_NAME, KIND, VERSION

STORE = Path(__file__).parent.parent / "gcverify" / "reports" / FILE_NAME
SEED = 1
WORK_FOR_A_PROOF = 20
WORK_WITHOUT_HOPE_OF_PROOF = 3
MAX_PLACES_FOR_A_PROOF = 18


def solve(case: Case) -> dict[str, object]:
    is_provable = case.workers * case.load <= MAX_PLACES_FOR_A_PROOF
    work = WORK_FOR_A_PROOF if is_provable else WORK_WITHOUT_HOPE_OF_PROOF
    result = gc.search_order(
        case.workers, case.load, case.model, target=case.target, seed=SEED, work=work
    )
    published = [each for each in result.baselines if each.name.startswith(("cyclic", "staircase"))]
    placed = min(published, key=lambda each: each.delay.mean).order
    assert placed is not None
    print(*case, result.status, f"{result.objective:.6f}", flush=True)
    return {
        **case._asdict(),
        "seed": SEED,
        "work": work,
        "status": result.status,
        "lower_bound": result.lower_bound,
        "bound_source": result.bound_source,
        "bound_confirmed": result.bound_confirmed,
        "orders": list(map(from_one, result.order.orders)),
        "placed": list(map(from_one, placed.orders)),
    }


if __name__ == "__main__":
    results = [solve(case) for case in all_cases()]
    write_text(STORE, format_json({"kind": KIND, "version": VERSION, "results": results}))
