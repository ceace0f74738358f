"""The best seeds in a folder, in the format of the atlas. Each is checked here before it counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, get_args

from gcverify.atlas.entries import file_name
from gcverify.campaigns.facts import bound_facts, facts_under, run_name
from gcverify.campaigns.jobs import Cell, Job
from gcverify.campaigns.result import KeptFile
from gcverify.codes.checking import check
from gcverify.codes.code import GradientCode
from gcverify.codes.combinations import beside_blocks
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, Undecided, quoted
from gcverify.formats.codes.code_file import KIND, VERSION, code_from_document, written_rows
from gcverify.formats.files import naming, read_bytes, write_text
from gcverify.formats.json_text import format_json, parse_json
from gcverify.formats.results import exact_text
from gcverify.search.control import Status
from gcverify.search.seeds.formula_bound import formula_bound
from gcverify.search.seeds.objective import Objective
from gcverify.search.seeds.result import BoundSource

# Another machine's quadrature may differ in the last digits, which the formula's margin covers.
_FORMULA_SLACK = 1e-12


class Bound(NamedTuple):
    lower_bound: float
    bound_source: str
    bound_confirmed: bool
    bound_recipe: str


@dataclass(frozen=True)
class Seed:
    code: GradientCode
    value: Fraction
    recipe: str

    @cached_property
    def is_real(self) -> bool:
        return all(complex(entry).imag == 0 for row in self.code.rows for entry in row)


@dataclass(frozen=True)
class _Holding:
    best: Seed
    real: Seed | None
    """The best real one, which may be `best` itself."""
    bound: Bound

    def status_of(self, seed: Seed) -> Status:
        is_met = seed.value == self.best.value and self.bound.lower_bound == float(seed.value)
        return "optimal" if is_met else "best-found"

    def files(self, cell: Cell) -> dict[str, Seed]:
        """The real one is first, so that a kill cannot lose it as a complex one takes its place."""
        files = {}
        if self.real is not None and self.real is not self.best:
            files[file_name(cell.a, cell.b, True)] = self.real
        return files | {file_name(cell.a, cell.b, False): self.best}


def seed_file_text(seed: Seed, bound: Bound, status: Status) -> str:
    facts = {"status": status, "exact": exact_text(seed.value), "recipe": seed.recipe}
    head = {"kind": KIND, "version": VERSION, "stragglers": seed.code.load - 1}
    return format_json({**head, "atlas": facts | bound._asdict(), "rows": written_rows(seed.code)})


class SeedStore:
    def __init__(self, folder: Path, budget: Budget) -> None:
        self._folder, self._budget = folder, budget
        self._held: dict[Cell, _Holding] = {}
        self._spread: set[GradientCode] = set()
        self._improved: set[str] = set()

    def load(self, cell: Cell) -> None:
        holding = None
        for real in (False, True):
            path = self._folder / file_name(cell.a, cell.b, real)
            if path.exists():
                with naming(path):
                    holding = _merged(holding, *self._verified(cell, read_bytes(path)))
        if holding is not None:
            self._held[cell] = holding
            self._write(cell, holding)  # A kill may have come between the cell's two files.

    def is_settled(self, cell: Cell, job: Job) -> bool:
        """Whether the job could improve nothing."""
        holding = self._held.get(cell)
        if holding is None:
            return False
        if job.only_if_complex and holding.best.is_real:
            return True
        bound = holding.bound
        if job.confirm and bound.bound_source != "formula" and not bound.bound_confirmed:
            return False
        seed = holding.real if job.real else holding.best
        return seed is not None and holding.status_of(seed) == "optimal"

    def keep(self, cell: Cell, job: Job, content: bytes) -> str:
        """Verify a worker's result, and return the name of the file that is at least as good."""
        seed, bound = self._verified(cell, content)
        if job.real and not seed.is_real:
            raise InputError("the seed is not real")
        self._offer(cell, seed, bound)
        return file_name(cell.a, cell.b, job.real and not self._held[cell].best.is_real)

    def spread_cores(self) -> None:
        """A seed beside an all-ones block may beat the one that is held for that size."""
        for cell in sorted(self._held, key=lambda cell: cell.a):
            smaller = self._held.get(Cell(cell.a - cell.b, cell.b))
            for core in (smaller.best, smaller.real) if smaller else ():
                if core is not None and core.code not in self._spread:
                    code = beside_blocks(core.code, cell.b, cell.a)
                    recipe = f"({cell.a - cell.b}, {cell.b}) and a block"
                    seed = Seed(code, self._checked_value(cell, code), recipe)
                    with naming(self._folder / file_name(cell.a, cell.b, False)):
                        self._offer(cell, seed, self._held[cell].bound)
                    self._spread.add(core.code)

    def kept(self) -> Iterator[KeptFile]:
        for cell in sorted(self._held, key=lambda cell: (cell.a, cell.b)):
            holding = self._held[cell]
            for name, seed in reversed(holding.files(cell).items()):
                yield KeptFile(
                    file=name,
                    problem=f"{cell}" + ("" if seed is holding.best else ", real"),
                    status=holding.status_of(seed),
                    objective=float(seed.value),
                    exact=seed.value,
                    error=0.0,
                    lower_bound=holding.bound.lower_bound,
                    run=seed.recipe,
                    improved=name in self._improved,
                )

    def _offer(self, cell: Cell, seed: Seed, bound: Bound) -> None:
        holding = _merged(self._held.get(cell), seed, bound)
        self._write(cell, holding)
        self._held[cell] = holding

    def _write(self, cell: Cell, holding: _Holding) -> None:
        files = holding.files(cell)
        for name, seed in files.items():
            path = self._folder / name
            text = seed_file_text(seed, holding.bound, holding.status_of(seed))
            if not path.exists() or parse_json(read_bytes(path)) != parse_json(text.encode()):
                write_text(path, text)
                self._improved.add(name)
        if len(files) == 1:
            (self._folder / file_name(cell.a, cell.b, True)).unlink(missing_ok=True)

    def _verified(self, cell: Cell, content: bytes) -> tuple[Seed, Bound]:
        document = parse_json(content)
        facts = facts_under(document, "atlas")
        code = code_from_document(document, False, self._budget).exactly()
        value = self._checked_value(cell, code)
        if facts.get("exact") != exact_text(value):
            raise InputError(
                f"its expected replies are {exact_text(value)}, not {quoted(facts.get('exact'))}"
            )
        bound = Bound(*bound_facts(facts, get_args(BoundSource)))
        if bound.bound_source == "formula":
            proved = formula_bound(Objective(cell.a, cell.b, None, self._budget), self._budget)
            slack = _FORMULA_SLACK * (proved < value and bound.lower_bound < float(value))
            if bound.lower_bound > float(proved) * (1 + slack):
                raise InputError(f"the formula does not give the bound {bound.lower_bound}")
        return Seed(code, value, run_name(facts, "recipe")), bound

    def _checked_value(self, cell: Cell, code: GradientCode) -> Fraction:
        if (code.workers, code.parts, code.load) == (cell.a, cell.a, cell.b):
            self._budget.poll()
            result = check(code, cell.b - 1, max_sets=0, time_limit=self._budget.remaining)
            if result.verdict != "refuted" and result.expected_replies is None:
                raise Undecided(f"the check of {cell} did not finish: {result.reason}")
            if result.verdict == "holds" and result.optimal and result.expected_replies:
                return result.expected_replies
        raise InputError(f"the matrix fails its check as a ({cell.a}, {cell.b}) seed")


def _merged(old: _Holding | None, seed: Seed, bound: Bound) -> _Holding:
    """The better seed and the better bound, which may come from different runs. Ties stay put."""
    seeds = [seed] if old is None else [old.best, *filter(None, [old.real]), seed]
    seeds.sort(key=lambda each: (each.value, not each.is_real, each.code.field_order > 1))
    bounds = [bound] if old is None else [old.bound, bound]
    bound = max(bounds, key=lambda each: (each.lower_bound, each.bound_confirmed))
    if bound.lower_bound > float(seeds[0].value):
        raise InputError(
            f"a seed with {seeds[0].value} expected replies contradicts the lower bound "
            f"{bound.lower_bound} of the run {quoted(bound.bound_recipe)}"
        )
    return _Holding(seeds[0], next((each for each in seeds if each.is_real), None), bound)
