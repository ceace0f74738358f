"""What a campaign is made of: runs of jobs, each of which is one repeatable search."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

from gcverify.delay.model import Trace
from gcverify.search.orders.problem import Problem


@dataclass(frozen=True)
class Cell:
    a: int
    b: int

    def __str__(self) -> str:
        return f"seed ({self.a}, {self.b})"


@dataclass(frozen=True, eq=False)
class OrderCase:
    problem: Problem
    model: str | Trace
    model_name: str
    """As the recipe gives it."""

    @cached_property
    def fingerprint(self) -> str:
        """It follows the model's content, so a changed trace never inherits a proof."""
        if isinstance(self.model, Trace):
            times = self.model.times.astype("<f8").tobytes()
        else:
            times = "".join(self.model.split()).encode()
        sizes = (self.problem.loads, self.problem.tasks, self.problem.target)
        return hashlib.sha256(repr(sizes).encode() + times).hexdigest()[:16]

    @property
    def file_name(self) -> str:
        return f"order-{self.problem.workers}-{max(self.problem.loads)}-{self.fingerprint}.json"

    def __str__(self) -> str:
        problem = self.problem
        loads = problem.loads[:1] if len(set(problem.loads)) == 1 else problem.loads
        tasks = "" if problem.tasks == problem.workers else f" of {problem.tasks}"
        return (
            f"order n={problem.workers} r={','.join(map(str, loads))} k={problem.target}{tasks}, "
            f"{self.model_name}"
        )


@dataclass(frozen=True, kw_only=True)
class Job:
    subject: Cell | OrderCase
    run: str
    seed: int
    work: float
    real: bool = False
    confirm: bool = False
    only_if_complex: bool = False
    """An earlier run searches this cell freely, so a real best seed leaves nothing to do."""

    @property
    def key(self) -> str:
        """Jobs with one key give one result, whichever run they are in."""
        subject = self.subject
        name = f"{subject.a}-{subject.b}" if isinstance(subject, Cell) else subject.fingerprint
        flags = " real" * self.real + " confirm" * self.confirm
        return f"{name} seed={self.seed} work={self.work!r}{flags}"

    def __str__(self) -> str:
        return f"run {self.run}, {self.subject}, random seed {self.seed}"
