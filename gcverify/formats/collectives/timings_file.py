"""Measured times: the output of nccl-tests or of an MPI benchmark, or a table."""

import re
from dataclasses import astuple, replace
from typing import Any, cast

from gcverify.collectives.catalogue import algorithm_named
from gcverify.collectives.fitting import MAX_TIMINGS, POINT_TO_POINT, Timings
from gcverify.core.errors import InputError, quoted
from gcverify.formats.collectives.mpi_output import IMB_TITLE, OSU_TITLE, parse_imb, parse_osu
from gcverify.formats.collectives.nccl_output import nccl_header, parse_nccl, parse_nccl_json
from gcverify.formats.collectives.old_tables import TextTable, decode_text, parse_table
from gcverify.formats.collectives.timing_header import Header, mentions_a_quantity, parse_header
from gcverify.formats.collectives.timing_lines import NUMBER, SECONDS_IN, Line, point
from gcverify.formats.files import FilePath, naming, read_bytes
from gcverify.formats.json_text import parse_json

MAX_BYTES = 32 << 20
_LONGEST_LINE = 2_000

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_RATE_WORD = re.compile(r"bandwidth|throughput|bw\b|(?:b|bytes?|bits?)/s|bps", re.IGNORECASE)


def read_timings(
    path: FilePath,
    *,
    time_unit: str | None = None,
    ranks: int | None = None,
    algorithm: str | None = None,
) -> Timings:
    """Read the output of nccl-tests, OSU or the Intel MPI Benchmarks, or a table of times.

    Args:
        path: The file, or "-" for standard input.
        time_unit: "s", "ms", "us" or "ns", for a table whose header gives none. The default is "s".
        ranks: Picks the run on this many ranks from an Intel MPI file that has several.
        algorithm: Likewise picks the benchmark: a built-in name, or "point-to-point".

    Returns:
        The sizes and times, for `fit_network`.

    >>> read_timings("examples/collectives/times.csv").points[0]
    (8.0, 1.942e-05)
    """
    if time_unit is not None and time_unit not in SECONDS_IN:
        raise InputError(
            f"the time unit must be one of {', '.join(SECONDS_IN)}, not {quoted(time_unit)}"
        )
    with naming(path):
        content = read_bytes(path)
        if len(content) > MAX_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_BYTES >> 20} MiB")
        text = decode_text(content)
        lines = _lines(text)
        if any(map(nccl_header, lines)):
            timings = parse_nccl(lines)
        elif any(OSU_TITLE.search(line.text) for line in lines):
            timings = parse_osu(lines)
        elif "#repetitions" in text and any(IMB_TITLE.search(line.text) for line in lines):
            wanted = algorithm
            if algorithm and algorithm != POINT_TO_POINT:
                wanted = algorithm_named(algorithm).collective
            timings = parse_imb(lines, wanted, ranks)
        elif lines[0].text.startswith("{") and '"results"' in text:
            timings = parse_nccl_json(cast(dict[str, Any], parse_json(content)))
        else:
            return _table(text, lines, time_unit)
        if time_unit is not None:
            note = "the time unit given was not used, since the file states its own"
            timings = replace(timings, notes=(*timings.notes, note))
        return timings


def _lines(text: str) -> list[Line]:
    raw = re.split(r"\r\n?|\n", text)
    if len(raw) > 5 * MAX_TIMINGS:
        raise InputError(f"the file has more than the limit of {5 * MAX_TIMINGS:,} lines")
    # No row is long once its padding is gone, but a log line may be.
    trimmed = (line.strip() for line in raw)
    cut = (line if len(line) < _LONGEST_LINE else line[:_LONGEST_LINE] + "..." for line in trimmed)
    lines = [Line(number, _COLOUR.sub("", line).strip()) for number, line in enumerate(cut, 1)]
    lines = [line for line in lines if line.text.strip(',;|"`\t -:')]
    if not lines:
        raise InputError("the file is empty")
    return lines


def _table(text: str, lines: list[Line], given_unit: str | None) -> Timings:
    table = parse_table(text, lambda cell: bool(NUMBER.match(cell)))
    by_number = {line.number: line for line in lines}
    header = _header(table, lines, given_unit)
    size_column, size_unit, unit = astuple(header or Header())
    points = []
    for row in table.rows:
        line = by_number.get(row.line, Line(row.line, ""))
        cells = [cell for cell in row.cells if cell]
        if len(cells) != 2:
            raise line.error(
                f"a table has 2 columns, bytes and time, but this row has {len(cells)}"
            )
        size, time = cells[size_column], cells[1 - size_column]
        if _GROUPED.fullmatch(size) or (_GROUPED.fullmatch(time) and time not in line.text):
            raise line.error("a separator here could mark thousands or decimals; write 4096 or 4.1")
        points.append(point(f"line {row.line}", size, time, unit or given_unit or "s", size_unit))
    notes = [] if unit or given_unit else ["times were read as seconds; see --time-unit"]
    if header is None:
        notes.append("with no header, the first column was read as bytes")
    if size_unit != 1:
        notes.append(f"by the header, sizes were read in units of {size_unit:,} bytes")
    return Timings(tuple(points), notes=tuple(notes))


def _header(table: TextTable, lines: list[Line], given_unit: str | None) -> Header | None:
    """The nearest line above the data that is a header. It may be a comment."""
    for line in reversed([line for line in lines if line.number < table.rows[0].line]):
        header, is_comment = parse_header(line.text), line.text.startswith(("#", "%", "//"))
        if header is not None and not _RATE_WORD.search(line.text):
            if header.time_unit and given_unit not in (None, header.time_unit):
                raise line.error(f"the header says {header.time_unit}, but {given_unit} was given")
            return header
        names_columns = (
            not is_comment and table.header and all(cell in line.text for cell in table.header)
        )
        if _RATE_WORD.search(line.text) and (names_columns or "size" in line.text.lower()):
            raise line.error("the header names a bandwidth, but a fit needs times")
        if names_columns and mentions_a_quantity(line.text):
            raise line.error(
                "this header is not understood; write one such as 'size (KiB),time (us)'"
            )
    return None
