"""Runs CP-SAT reproducibly, and says plainly what it found."""

import threading
from dataclasses import dataclass
from typing import Literal

from ortools.sat.python import cp_model

_SECONDS_BETWEEN_LOOKS = 0.05
Answer = Literal["optimal", "feasible", "infeasible", "unknown"]
_ANSWERS: dict[str, Answer] = {
    "OPTIMAL": "optimal",
    "FEASIBLE": "feasible",
    "INFEASIBLE": "infeasible",
    "UNKNOWN": "unknown",
}


@dataclass(frozen=True)
class Solved:
    answer: Answer
    solver: cp_model.CpSolver
    work: float


def solve(
    model: cp_model.CpModel,
    work: float,
    seed: int,
    stopped: threading.Event,
    listener: cp_model.CpSolverSolutionCallback | None = None,
    /,
    **parameters: object,
) -> Solved:
    """One solver thread, for `work` deterministic seconds. Call it from `Search.in_parallel`.

    Presolve has been reported to give false proofs (or-tools 5274 and 5293), so confirm a bound
    with `cp_model_presolve=False` before calling it confirmed.
    """
    solver = cp_model.CpSolver()
    settings = {
        "num_workers": 1,
        "max_deterministic_time": work,
        "random_seed": seed % 2**31,
        "catch_sigint_signal": False,
        **parameters,
    }
    for name, value in settings.items():
        setattr(solver.parameters, name, value)
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(_SECONDS_BETWEEN_LOOKS):
            if stopped.is_set():
                solver.stop_search()

    threading.Thread(target=watch, daemon=True).start()
    try:
        status = solver.status_name(solver.solve(model, listener))
    finally:
        is_over.set()
    if status not in _ANSWERS:
        raise AssertionError(f"CP-SAT answered {status}: {model.validate()}")
    return Solved(_ANSWERS[status], solver, solver.response_proto.deterministic_time)
