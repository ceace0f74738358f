"""What a plan is asked for, besides the workers' times and the network."""

from collections.abc import Mapping
from dataclasses import dataclass

from gcverify.codes.code import GradientCode
from gcverify.orders.order import TaskOrder
from gcverify.planning.constraints import Constraints

SMALL_LOAD = 8


@dataclass(frozen=True)
class Request:
    load: int
    target: int
    own: Mapping[str, GradientCode | TaskOrder]
    constraints: Constraints
    counts_communication: bool
    work: float
    seed: int

    @property
    def work_a_load(self) -> float:
        return self.work / max(self.load - 1, 1)

    def is_searched(self, load: int) -> bool:
        """Late places are seldom reached, so most long lists only extend a shorter searched one."""
        return load <= SMALL_LOAD or load == self.load or load.bit_count() == 1
