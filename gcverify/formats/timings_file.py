"""Measured times: the printed output of nccl-tests or an OSU benchmark, or a table."""

import csv
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from gcverify.collectives.fitting import MAX_TIMINGS, Timings
from gcverify.collectives.goals import find_collective
from gcverify.errors import InputError, quoted
from gcverify.formats.files import FilePath, naming, read_bytes
from gcverify.formats.nccl_output import is_nccl_header, parse_nccl
from gcverify.formats.timing_lines import NUMBER, SECONDS_IN, Line, point, time_unit_in

MAX_BYTES = 32 << 20
_LONGEST_LINE = 2_000

# What mpirun --tag-output, srun --label and a terminal add to each line.
_DECORATION = re.compile(r"^(?:\[\d+,\d+\]<std(?:out|err)>:|\s*\d+: )|\x1b\[[0-9;]*m")
_OSU_TITLE = re.compile(r"#\s*OSU\s+\S+\s+(.*?)\s*\bTest\b")
_OSU_SIZES_PER_RANK = ("scatter", "gather", "allgather", "all-to-all")
_SIZE_WORD = re.compile(r"size|byte|length|^[kmg]i?b$|^b$|^n$", re.IGNORECASE)
_TIME_WORD = re.compile(r"time|latency|duration|^t$", re.IGNORECASE)
_RATE_WORD = re.compile(r"bandwidth|throughput|bw\b|(?:b|bytes?|bits?)/s|bps", re.IGNORECASE)
_SIZE_UNIT = re.compile(r"(?<![a-z])(?:([kmg])(i?)b(?:ytes?)?|(kilo|mega|giga)bytes?)(?![a-z])")


def read_timings(path: FilePath, *, time_unit: str | None = None) -> Timings:
    """Read the output of nccl-tests or an OSU benchmark, or a table of bytes and times.

    `time_unit` ("s", "ms", "us" or "ns") is for a table whose header gives none. The default is
    seconds. "-" is standard input.
    """
    if time_unit is not None and time_unit not in SECONDS_IN:
        raise InputError(
            f"the time unit must be one of {', '.join(SECONDS_IN)}, not {quoted(time_unit)}"
        )
    with naming(path):
        lines = _lines(read_bytes(path))
        if any(is_nccl_header(line.text) for line in lines):
            timings = parse_nccl(lines)
        elif any(_OSU_TITLE.match(line.text) for line in lines):
            timings = _osu(lines)
        else:
            return _table(lines, time_unit)
        if time_unit is not None:
            note = "the time unit given was not used, since the file states its own"
            timings = replace(timings, notes=(*timings.notes, note))
        return timings


def _lines(content: bytes) -> list[Line]:
    if len(content) > MAX_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    raw = text.splitlines()
    if len(raw) > 5 * MAX_TIMINGS:
        raise InputError(f"the file has more than the limit of {5 * MAX_TIMINGS:,} lines")
    # No row is long once its padding is gone, but a log line may be.
    trimmed = (line.strip() for line in raw)
    cut = (line if len(line) < _LONGEST_LINE else line[:_LONGEST_LINE] + "..." for line in trimmed)
    lines = [Line(number, _DECORATION.sub("", line).strip()) for number, line in enumerate(cut, 1)]
    lines = [line for line in lines if line.text.strip(',;|"`\t -:')]
    if not lines:
        raise InputError("the file is empty")
    return lines


def _osu(lines: list[Line]) -> Timings:
    titles = [(line, match[1]) for line in lines if (match := _OSU_TITLE.match(line.text))]
    first, title = titles[0]
    for line, other in titles:
        if other != title:
            raise line.error("a different benchmark starts here; give one benchmark a file")
    subject = title.removesuffix("Latency").replace("Personalized Exchange", "").strip()
    collective = find_collective(subject)
    if not title.endswith("Latency") or (subject and collective is None):
        raise first.error(
            f"the OSU test {quoted(title)} cannot be fitted; run osu_latency or a blocking "
            "collective such as osu_allreduce"
        )
    points, unit, width = [], "us", None
    for line in lines[lines.index(first) :]:
        cells = line.text.split()
        if line.text.startswith("#") and "Size" in line.text:
            unit, width = time_unit_in(line.text) or unit, None
        elif cells[0].isdecimal():
            width = width or max(2, len(cells))
            if len(cells) < width:
                raise line.error("the row is cut short")
            points.append(point(line, cells[0], cells[1], unit))
    per_rank = collective in _OSU_SIZES_PER_RANK
    return Timings(tuple(points), collective, sizes_per_rank=per_rank, source="osu")


def _table(lines: list[Line], given_unit: str | None) -> Timings:
    rows = list(_rows(lines))
    start = next((index for index, row in enumerate(rows) if _is_data(*row)), None)
    if start is None:
        raise InputError(
            "no measurements found; the file should be the output of nccl-tests or an OSU "
            "benchmark, or two columns of bytes and times"
        )
    size_column, size_unit, unit = 0, 1, None
    if start:
        size_column, size_unit, unit = _header(*rows[start - 1])
    if unit and given_unit not in (None, unit):
        raise rows[start - 1][0].error(f"the header says {unit}, but {given_unit} was given")
    points = []
    for line, cells in rows[start:]:
        if line.text.startswith("#"):
            continue
        if len(cells) != 2:
            raise line.error(
                f"a table has 2 columns, bytes and time, but this row has {len(cells)}"
            )
        size, time = cells[size_column], cells[1 - size_column]
        if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", size):
            raise line.error(f"the size {quoted(size)} is ambiguous; drop the separator")
        if re.fullmatch(r"(?:0|[0-9]{4,}),[0-9]+|[0-9]+,(?![0-9]{3}$)[0-9eE+-]+", time):
            time = time.replace(",", ".")  # A comma that cannot be separating thousands.
        points.append(point(line, size, time, unit or given_unit or "s", size_unit))
    notes = () if unit or given_unit else ("times were read as seconds; see --time-unit",)
    return Timings(tuple(points), notes=notes)


def _rows(lines: list[Line]) -> Iterator[tuple[Line, list[str]]]:
    for line in lines:
        text = line.text.lstrip("#")
        separator = next((mark for mark in ";\t|," if mark in text), None)
        if separator is None:
            cells = re.split(r"\s+(?![\s(\[])", text.strip())  # "time (us)" is one cell.
        else:
            try:
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                raise line.error("the row is not valid CSV") from None
        yield line, [cell.strip() for cell in cells if cell.strip()]


def _is_data(line: Line, cells: list[str]) -> bool:
    """Anything that starts like a number counts, so that a damaged first row is not a title."""
    return not line.text.startswith("#") and bool(cells) and bool(NUMBER.match(cells[0]))


def _header(line: Line, cells: list[str]) -> tuple[int, int, str | None]:
    """The column of sizes, the bytes in their unit, and the unit of time if one is named."""
    if _RATE_WORD.search(line.text):
        raise line.error("the header names a bandwidth, but a fit needs times")
    swapped = len(cells) == 2 and bool(
        _SIZE_WORD.search(cells[1]) or _TIME_WORD.search(cells[0]) or time_unit_in(cells[0])
    )
    size_unit = 1
    if match := _SIZE_UNIT.search(line.text.lower()):
        base = 1024 if match[2] else 1000
        size_unit = base ** ("kmg".index((match[1] or match[3])[0]) + 1)
    return int(swapped and not _SIZE_WORD.search(cells[0])), size_unit, time_unit_in(line.text)
