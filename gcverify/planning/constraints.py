"""What rules an option out: a rack that it needs, or rounding that it amplifies too much."""

from dataclasses import dataclass

from gcverify.codes.code import GradientCode
from gcverify.codes.decoding import decode
from gcverify.codes.numerical.dtypes import FloatType
from gcverify.codes.numerical.survival import dtype_objection
from gcverify.codes.racks import Racks
from gcverify.core.budget import Budget
from gcverify.core.errors import Undecided
from gcverify.orders.checking import needed_rack
from gcverify.orders.order import TaskOrder
from gcverify.planning.candidates import Candidate

_SHARE_OF_TIME_FOR_A_PROOF = 0.1


@dataclass(frozen=True)
class Constraints:
    racks: Racks
    dtype: FloatType | None

    @property
    def rack_names(self) -> list[str] | None:
        """By worker."""
        names = {worker: name for name, own in self.racks.items() for worker in own}
        return [names[worker] for worker in sorted(names)] or None

    def to_rounding(self, scheme: GradientCode | TaskOrder, budget: Budget) -> str | None:
        """The objection in words, or None."""
        if self.dtype is None or isinstance(scheme, TaskOrder):
            return None
        try:
            return dtype_objection(scheme, self.dtype, budget.portion(_SHARE_OF_TIME_FOR_A_PROOF))
        except Undecided:
            return f"not proved in time to work in {self.dtype.name}"

    def to_racks(self, candidate: Candidate) -> str | None:
        scheme, spared = candidate.scheme, candidate.stragglers or 0
        racks = {name: own for name, own in self.racks.items() if len(own) > spared}
        if isinstance(scheme, TaskOrder):
            rack = needed_rack(scheme.orders, scheme.target, self.racks) if racks else None
            return None if rack is None else f"needs rack {rack}"
        others = {name: sorted({*range(scheme.workers)} - {*own}) for name, own in racks.items()}
        # The quick test comes first, since most large codes fail it.
        for name, replied in others.items():
            if not scheme.can_decode(replied):
                return f"needs rack {name}"
        for name, replied in others.items():
            if decode(scheme, replied).verdict != "holds":
                return f"not proved to do without rack {name}"
        return None
