"""Who computes what under a plan's winner: in words, and as a table."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from gcverify.codes.code import GradientCode
from gcverify.formats.files import FilePath, write_text
from gcverify.planning.result import Plan
from gcverify.render.description import Listing

_NUMBERS = ("no", "a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_TEAMS = {1: "lone worker", 2: "pair", 3: "triple"}
_MAX_CLAUSES = 4
_MAX_LISTED, _LONGEST_RUN_LISTED = 8, 3


def write_assignment(plan: Plan, path: FilePath) -> None:
    """Write who computes what under a plan's winner, as a CSV table with a row per worker.

    Its columns are `worker`, `name`, `parts` in the order of computing, the `share` of the data
    that they make up, and for a code their `coefficients`. Workers and parts count from 1.

    Args:
        plan: The result of `plan_iteration`.
        path: The file to write.

    >>> import gcverify as gc, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_assignment(gc.plan_iteration(2, 1, "exp(1)"), f"{folder}/table.csv")
    ...     print(pathlib.Path(folder, "table.csv").read_text(), end="")
    worker,name,parts,share
    1,worker 1,1,0.5
    2,worker 2,2,0.5
    """
    listing, text = assignment_listing(plan), io.StringIO()
    # A spreadsheet would run a cell that starts like a formula.
    rows = (
        [f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell for cell in row]
        for row in listing.rows
    )
    csv.writer(text, lineterminator="\n").writerows([listing.header, *rows])
    write_text(path, text.getvalue())


def assignment_listing(plan: Plan) -> Listing:
    scheme, rows = plan.best.scheme, []
    total = scheme.parts if isinstance(scheme, GradientCode) else scheme.tasks
    entries = scheme.rows if isinstance(scheme, GradientCode) else None
    for worker, (name, parts) in enumerate(zip(_names(plan), plan.best.assignment, strict=True)):
        row = [str(worker + 1), name, " ".join(str(part + 1) for part in parts)]
        row.append(f"{len(set(parts)) / total:.6g}")
        if entries:
            row.append(f"[{'; '.join(str(entries[worker][part]) for part in parts)}]")
        rows.append(tuple(row))
    header = ("worker", "name", "parts", "share", "coefficients")
    return Listing(f"Who computes what in {plan.best.name}", header[: len(rows[0])], rows)


def winner_in_words(plan: Plan) -> str:
    """Such as "ten pairs and a triple; rank 2 and rank 18 hold parts 3 and 4; ..."."""
    best, alike = plan.best, dict[Fraction | tuple[int, ...], list[str]]()
    holdings: Sequence[Fraction | tuple[int, ...]] = best.shares or best.assignment
    for name, own in zip(_names(plan), holdings, strict=True):
        alike.setdefault(own, []).append(name)
    clauses = []
    for own, names in alike.items():
        who, s = _listed(names), "s" * (len(names) == 1)
        if not own:
            clauses.append(f"{who} get{s} nothing")
        elif not isinstance(own, tuple):
            parts = f"{float(own):.4g} part{'s' * (own != 1)}"
            who = "every worker" if len(alike) == 1 else who
            each = " each" * (len(alike) > 1 < len(names))
            clauses.append(f"{who} compute{'s' * (not each)} {parts}{each}")
        else:
            parts = f"part{'s' * (len(own) > 1)} {_listed([str(part + 1) for part in own])}"
            if len(own) > _LONGEST_RUN_LISTED and own == tuple(range(own[0], own[-1] + 1)):
                parts = f"parts {own[0] + 1} to {own[-1] + 1}"
            is_turn = not isinstance(best.scheme, GradientCode)
            in_turn = " in turn" * (is_turn and len(own) > 1)
            clauses.append(f"{who} {'compute' if is_turn else 'hold'}{s} {parts}{in_turn}")
    if len(clauses) > _MAX_CLAUSES:
        clauses[_MAX_CLAUSES - 1 :] = ["and so on"]
    return "; ".join([_teams(best.assignment) if best.kind != "uncoded" else "no copies", *clauses])


def _names(plan: Plan) -> list[str]:
    if plan.worker_names is None:
        return [f"worker {worker + 1}" for worker in range(plan.workers)]
    return [f'worker "{name}"' if name.isdigit() else name for name in plan.worker_names]


def _teams(assignment: Sequence[Sequence[int]]) -> str:
    """The sizes of the teams: a team shares no part with the other workers."""
    import networkx

    graph = networkx.Graph((w, ~part) for w, parts in enumerate(assignment) for part in parts)
    sizes = Counter(
        sum(node >= 0 for node in team) for team in networkx.connected_components(graph)
    )
    phrases = []
    for size, count in sorted(sizes.items()):
        number, s = _NUMBERS[count] if count < len(_NUMBERS) else count, "s" * (count > 1)
        phrases.append(
            f"{number} {_TEAMS[size]}{s}" if size in _TEAMS else f"{number} team{s} of {size}"
        )
    return _listed(phrases)


def _listed(items: Sequence[str]) -> str:
    if len(items) > _MAX_LISTED:
        items = [*items[: _MAX_LISTED - 1], f"{len(items) - _MAX_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
