"""The printed output of nccl-tests, whose columns vary with the version and the collective."""

import re

from gcverify.collectives.fitting import Timings
from gcverify.collectives.goals import find_collective
from gcverify.core.errors import InputError, quoted
from gcverify.formats.collectives.timing_lines import NUMBER, Line, point

_TITLE = re.compile(r"#\s*Collective test starting:\s*(\w+?)_perf")
_RANK = re.compile(r"#\s*Rank\s+([0-9]{1,9})\s(?:\s*Group\s+([0-9]{1,9}))?")
_ROW_START = re.compile(r"[0-9]+\s+[0-9]+\s")
_NEEDED = {"size", "time", "algbw", "busbw"}
_ROUNDING = 0.005  # Bandwidths are printed with two decimals.


def is_nccl_header(text: str) -> bool:
    return text.startswith("#") and set(text[1:].split()) >= _NEEDED


def parse_nccl(lines: list[Line]) -> Timings:
    """Takes the first time of each row, which is the out-of-place one."""
    header = next(line for line in lines if is_nccl_header(line.text))
    columns = header.text[1:].split()
    points, rows, broken = [], [], []
    for line in lines[lines.index(header) :]:
        cells = line.text.split()
        if is_nccl_header(line.text) and line.text[1:].split() != columns:
            raise line.error("a different benchmark starts here; give one benchmark a file")
        if not _ROW_START.match(line.text):
            continue
        row = _named_cells(columns, cells)
        if not all(NUMBER.fullmatch(row.get(name, "")) for name in _NEEDED):
            broken.append(line.number)
        elif float(row["size"]) or float(row["time"]):
            points.append(point(line, row["size"], row["time"], "us"))
            rows.append((line, row))
    if not rows:
        raise header.error("no complete row of measurements follows this header")

    notes = []
    if broken:
        notes.append(f"rows that are cut or garbled were left out, first at line {broken[0]}")
    if wrong := [line.number for line, row in rows if row.get("#wrong", "0") not in ("0", "N/A")]:
        notes.append(f"the benchmark reports wrong results, first at line {wrong[0]}")
    ratio = _bus_ratio(rows)
    ranks = _listed_ranks(lines)
    titles = {match[1] for line in lines if (match := _TITLE.match(line.text))}
    if len(titles) > 1:
        raise InputError(f"the file holds {len(titles)} different benchmarks; give one a file")
    if titles:
        collective = find_collective(title := titles.pop())
        if collective is None and title != "sendrecv":
            raise InputError(f"the benchmark {quoted(title)} has no built-in algorithm to fit")
    else:
        collective = _likely_collective(rows[0][1], ratio, ranks)
        notes.append(
            f"the file does not name its benchmark; its columns suggest {collective or 'sendrecv'}"
        )
    likely = _likely_ranks(collective, ratio)
    return Timings(tuple(points), collective, ranks, False, likely, "nccl-tests", tuple(notes))


def _named_cells(columns: list[str], cells: list[str]) -> dict[str, str]:
    """The first cell under each name, or nothing if cells are missing and could be misread."""
    if "redop" in columns[: len(cells)] and NUMBER.fullmatch(cells[at := columns.index("redop")]):
        cells = [*cells[:at], "none", *cells[at:]]  # The column was left blank.
    if len(cells) < len(columns):
        return {}
    return dict(reversed(list(zip(columns, cells, strict=False))))


def _listed_ranks(lines: list[Line]) -> int | None:
    """Ranks are listed in order, so a list that was shortened in the middle still ends right."""
    listed = [match for line in lines if (match := _RANK.match(line.text))]
    if not listed or any(int(match[2] or 0) for match in listed):
        return None
    numbers = [int(match[1]) for match in listed]
    ends = {
        last for last, following in zip(numbers, [*numbers[1:], 0], strict=True) if not following
    }
    if len(ends) > 1:
        raise InputError("the file holds runs on different numbers of ranks; give one a file")
    return max(numbers) + 1


def _bus_ratio(rows: list[tuple[Line, dict[str, str]]]) -> tuple[float, float] | None:
    """Bounds on busbw / algbw, which depends on the collective and on p alone."""
    low, high = 0.0, float("inf")
    for line, row in rows:
        algorithm, bus = float(row["algbw"]), float(row["busbw"])
        if algorithm >= 0.1:
            # Twice the rounding leaves room for the last digit of large figures.
            low = max(low, (bus - 2 * _ROUNDING) / (algorithm + 2 * _ROUNDING))
            high = min(high, (bus + 2 * _ROUNDING) / (algorithm - 2 * _ROUNDING))
            if low > high:
                raise line.error(
                    "busbw / algbw changes here, as if another collective or another number of "
                    "ranks began; give one benchmark a file"
                )
    return (low, high) if low > 0 else None


def _likely_collective(
    row: dict[str, str], ratio: tuple[float, float] | None, ranks: int | None
) -> str | None:
    adds = row.get("redop", "none") != "none"
    below_one = ratio is not None and ratio[1] < 1
    if row.get("root", "-1") != "-1":
        return "reduce" if adds else "scatter" if below_one else "broadcast"
    if not adds:
        return "allgather"  # All-to-all prints the same columns, and its assumed cost is the same.
    if below_one:
        return "reduce-scatter"
    is_one = ratio is not None and ratio[0] <= 1
    return None if is_one and ranks not in (None, 2) else "allreduce"


def _likely_ranks(collective: str | None, ratio: tuple[float, float] | None) -> int | None:
    """The only p for which the ratio is (p − 1)/p, or twice that for an allreduce."""
    if ratio is None or collective in (None, "broadcast", "reduce"):
        return None
    low, high = (bound / (2 if collective == "allreduce" else 1) for bound in ratio)
    if high >= 1:
        return None
    fewest, most = int(1 / (1 - low)) + 1, int(1 / (1 - high))
    return fewest if fewest == most else None
