"""Traces: wide, with a column per worker, or long, with a row per (round, worker, time)."""

import math
import re
from collections.abc import Sequence

import numpy as np

from gcverify.core.errors import InputError, quoted
from gcverify.delay.distributions import Floats
from gcverify.delay.model import MAX_TRACE_TIME, Trace
from gcverify.formats.files import FilePath, naming
from gcverify.formats.text.documents import PlainText, read_document
from gcverify.formats.text.tables import (
    FAILURE,
    Row,
    TextTable,
    counts_up,
    parse_table,
    without_columns,
)
from gcverify.formats.traces.trace_labels import (
    find_clock,
    starts_like_a_long_trace,
    starts_with_labels,
)

MAX_TRACE_CELLS = 50_000_000
_NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]+)([eE][+-]?[0-9]+)?")
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "infinity"}
_NUMBERED = r"([ _]?(id|idx|no|num|number|index|#))?"
_ROUND = re.compile(
    r"((global[ _]?)?(round|iter(ation)?|itr|step|batch|epoch|trial|run)|index|idx|id|row"
    r"|unnamed: 0|)" + _NUMBERED
)
# As numpy.savetxt writes one.
_COMMENTED_HEADER = re.compile(r"(?im)^# *(?=(round|iter(ation)?|step)[,;\t ]\S.*\n *[0-9])")
_TIME = re.compile(r"(seconds?|secs?|time|duration|latency|elapsed|delay|ms)(?![a-z])")
_WORKER = re.compile(
    r"((global|local)[ _]?)?(worker|node|host|rank|machine|server|gpu|device|client|proc(ess)?)"
    r"([ _]?name)?" + _NUMBERED
)


def read_trace(path: FilePath, *, transpose: bool = False, variable: str | None = None) -> Trace:
    """Read measured times: wide, with a column per worker, or long. An empty cell never replied.

    With `transpose`, a wide trace has a row per worker. `variable` picks an array of a .mat or
    .npz file.
    """
    with naming(path):
        return trace_from_document(read_document(path, variable), transpose)


def trace_from_document(document: object, transpose: bool = False) -> Trace:
    if transpose:
        return Trace(_trace(document, may_be_long=False).times.T)
    return _trace(document, may_be_long=True)


def _trace(document: object, *, may_be_long: bool) -> Trace:
    if isinstance(document, np.ndarray) and document.shape[1] != 3:
        return _without_bare_labels(Trace(document).times, has_header=False)
    if isinstance(document, PlainText):
        table = parse_table(_COMMENTED_HEADER.sub("", document, count=1), _is_time)
    else:
        table = _listed_table(document.tolist() if isinstance(document, np.ndarray) else document)
    if table.is_indented and table.header is None:
        raise InputError(
            "column 1 is empty; fill it with nan if it is a worker that never replied, "
            "and otherwise remove it"
        )
    columns = _long_columns(table) if may_be_long else None
    if columns is not None:
        return Trace(_long_times(table.rows, *columns))
    if isinstance(document, PlainText) or table.header:
        return _wide_trace(table)
    return _without_bare_labels(_times(table.rows, 0), has_header=False)


def _listed_table(document: object) -> TextTable:
    header = None
    if isinstance(document, list) and document and all(isinstance(r, dict) for r in document):
        header = list(dict.fromkeys(key for record in document for key in record))
        if len(header) * len(document) > MAX_TRACE_CELLS:
            raise InputError(f"the trace has more than {MAX_TRACE_CELLS:,} cells")
        document = [[record.get(key) for key in header] for record in document]
    if not isinstance(document, list) or not all(isinstance(row, list) and row for row in document):
        raise InputError("a trace in JSON is a list of rounds, each a list of times")
    if len(set(map(len, document))) != 1:
        raise InputError("every round needs a time, or null, for each worker")
    cells = [[str(v).strip() if type(v) in (int, str) else quoted(v) for v in r] for r in document]
    return TextTable(header, [Row(*row) for row in enumerate(cells, 1)])


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_time(cell: str) -> bool:
    return _is_number(cell) or cell.lower() in _MISSING


def _time(row: Row, column: int) -> float:
    cell = row.cells[column]
    if _is_number(cell):
        if 0 <= (time := float(cell)) <= MAX_TRACE_TIME:
            return time
        fault = "is negative" if time < 0 else "is too large"
    elif cell.lower() in _MISSING:
        return math.inf
    else:
        fault = "is not a number"
    place = row.columns[column] if row.columns else column
    raise InputError(f"line {row.line}, column {place + 1}: the time {quoted(cell)} {fault}")


def _times(rows: list[Row], first: int) -> Floats:
    return np.array([[_time(row, at) for at in range(first, len(row.cells))] for row in rows])


def _first_three_columns(rows: list[Row]) -> Floats:
    """NaN where a cell is no number."""
    cells = (row.cells[:3] for row in rows)
    return np.array([[float(c) if _is_number(c) else math.nan for c in row] for row in cells])


def _wide_trace(table: TextTable) -> Trace:
    header, rows = table.header, table.rows
    if header is None and len(rows) > 1 and _numbers_the_workers(rows):
        header, rows = rows[0].cells, rows[1:]
    width = len(rows[0].cells)
    is_by_round = header and header[0] and _ROUND.fullmatch(header[0].lower())
    if is_by_round and width == 3 and 2 * len({row.cells[0] for row in rows}) <= len(rows):
        raise InputError("the rounds repeat, as in a long trace; name the workers' column 'worker'")
    names_workers = header is not None and len({re.sub("[0-9]+", "0", n) for n in header}) == 1
    if not names_workers:
        _refuse_if_long(_first_three_columns(rows))
    rows = without_columns(TextTable(header, rows), _is_label, _is_time).rows
    first = int(len(rows[0].cells) == width > 1 and _has_index(header, rows))
    times = _times(rows, first)
    if names_workers:
        return Trace(times)
    places = (rows[0].columns or range(width))[first:]
    return _without_bare_labels(times, has_header=header is not None, places=places)


def _refuse_if_long(table: Floats) -> None:
    if starts_like_a_long_trace(table):
        raise InputError(
            "columns 1 and 2 repeat, as in a long trace; name the columns round, worker and seconds"
        )


def _without_bare_labels(times: Floats, *, has_header: bool, places: Sequence[int] = ()) -> Trace:
    """For columns that no name vouches for. `places` says where they stand in the file."""
    places = places or range(times.shape[1])
    if not has_header:
        _refuse_if_long(times)
        doubt = "the first row may number the workers; add a header of names, or remove that row"
        times = times[int(starts_with_labels(times, doubt)) :]
    doubt = f"column {places[0] + 1} counts up like rounds; name it 'round', or remove it"
    if starts_with_labels(times.T, doubt):
        times, places = times[:, 1:], places[1:]
    if (clock := find_clock(times)) is not None:
        raise InputError(
            f"column {places[clock] + 1} rises in every round, like a clock; name it 'timestamp', "
            "or if all are workers, name them alike, as in w1, w2"
        )
    return Trace(times)


def _is_label(name: str) -> bool:
    is_stamp = name in ("timestamp", "date", "datetime")
    return is_stamp or bool(_ROUND.fullmatch(name) or _WORKER.fullmatch(name))


def _numbers_the_workers(rows: list[Row]) -> bool:
    """Whether the first row is a header such as `0,1,2` or `round,1,2,3`, and cannot be times."""
    corner, *rest = rows[0].cells
    if not _is_time(corner) and _is_label(corner.lower()) and all(map(str.isdigit, rest)):
        return len(set(rest)) == len(rest) > 1
    if not corner and counts_up(rest) and len(rest) > 1:
        index = [row.cells[0] for row in rows[1:]]
        return all(map(str.isdigit, index)) and (counts_up(index) or len(rest) > 4)
    if len(rest) < 1 or not counts_up([corner, *rest]):
        return False
    below = [cell for row in rows[1:] for cell in row.cells]
    return "0" not in below if corner == "0" else len(rest) > 3 and not any(map(str.isdigit, below))


def _has_index(header: list[str] | None, rows: list[Row]) -> bool:
    firsts = [row.cells[0] for row in rows]
    if len(rows) > 1 and not any(_is_time(cell) or FAILURE.fullmatch(cell) for cell in firsts):
        return True
    has_whole_times = any(cell.isdigit() for row in rows for cell in row.cells[1:])
    return header is None and counts_up(firsts) and len(rows) > (9 if has_whole_times else 4)


def _long_columns(table: TextTable) -> tuple[int, int, int] | None:
    """The columns of the round, the worker and the time, if the table is long."""
    if table.header is None:
        if len(table.rows[0].cells) != 3:
            return None
        labels = [tuple(row.cells[:2]) for row in table.rows]
        rounds, workers = (len(set(column)) for column in zip(*labels, strict=True))
        is_grid = (
            len(set(labels)) == len(labels) >= max(4, 0.7 * rounds * workers)
            and min(rounds, workers) > 1
        )
        is_whole = all(
            not _is_number(cell) or float(cell).is_integer() for pair in labels for cell in pair
        )
        if (is_grid and is_whole) or starts_like_a_long_trace(_first_three_columns(table.rows)):
            return 0, 1, 2
        return None
    names = [name.lower() for name in table.header]
    of_worker = [column for column, name in enumerate(names) if _WORKER.fullmatch(name)]
    if len(of_worker) > 1 and len(set(map(names.__getitem__, of_worker))) == len(of_worker):
        # Such as both host and rank: the one that tells more workers apart.
        of_worker.sort(key=lambda column: -len({row.cells[column] for row in table.rows}))
    elif len(of_worker) != 1:
        return None
    of_round = [column for column, name in enumerate(names) if _ROUND.fullmatch(name)]
    of_time = sorted({*range(len(names))} - {*of_round, *of_worker})
    if len(of_time) > 1:
        of_time = [c for c in of_time if any(_is_number(row.cells[c]) for row in table.rows)]
    if len(of_time) > 1:
        of_time = [column for column in of_time if _TIME.match(names[column])]
    of_time = [c for c in of_time if not re.search(r"(?<![a-z])(start|end|stamp)|stamp$", names[c])]
    if not of_round or len(of_time) != 1:
        raise InputError(
            "a long trace needs the columns round and worker, and one column of times; "
            "a wide one with a row per worker needs `fit --transpose`"
        )
    return of_round[-1], of_worker[0], of_time[0]


def _long_times(rows: list[Row], of_round: int, of_worker: int, of_time: int) -> np.ndarray:
    def places(labels: set[str]) -> dict[str, int]:
        return {label: place for place, label in enumerate(sorted(labels, key=_natural_order))}

    rounds = places({row.cells[of_round] for row in rows})
    workers = places(_with_silent_workers({row.cells[of_worker] for row in rows}))
    if len(rounds) * len(workers) > MAX_TRACE_CELLS:
        raise InputError(f"the trace has more than {MAX_TRACE_CELLS:,} rounds times workers")
    times = np.full((len(rounds), len(workers)), np.nan)
    for row in rows:
        round_label, worker = row.cells[of_round], row.cells[of_worker]
        if not (round_label and worker):
            raise InputError(f"line {row.line}: the round or the worker is missing")
        if not np.isnan(times[rounds[round_label], workers[worker]]):
            raise InputError(
                f"line {row.line}: worker {quoted(worker)} has a second time "
                f"in round {quoted(round_label)}"
            )
        times[rounds[round_label], workers[worker]] = _time(row, of_time)
    return times


def _with_silent_workers(labels: set[str]) -> set[str]:
    """A few gaps in a numbering from 0 or 1 are workers that never replied."""
    first = int("0" not in labels)
    numbering = [str(number) for number in range(first, first + len(labels) * 4 // 3)]
    if not labels <= set(numbering):
        return labels
    return set(numbering[: max(map(int, labels)) - first + 1])


def _natural_order(label: str) -> list[tuple[float, str]]:
    """node2 before node10."""
    pieces = [label] if _is_number(label) else re.findall(r"[0-9]+|[^0-9]+", label)
    return [(float(piece) if _is_number(piece) else math.inf, piece) for piece in pieces]
