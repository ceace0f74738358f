"""A table of sizes and times."""

import re
from dataclasses import astuple, replace

from gcverify.collectives.fitting import MAX_TIMINGS, Timings
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError
from gcverify.core.reading import dimensions
from gcverify.formats.collectives.timing_header import (
    Header,
    mentions_a_quantity,
    parse_header,
    units_of_chosen,
)
from gcverify.formats.collectives.timing_lines import Line, point
from gcverify.formats.json_text import parse_json, without_remarks
from gcverify.formats.text.columns import data_columns
from gcverify.formats.text.layout import TableLayout
from gcverify.formats.text.reader import listed_table, read_table
from gcverify.formats.text.table import Subject, Table

_TIMES = Subject(max_cells=50 * MAX_TIMINGS)
_GROUPED = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_RATE_WORD = re.compile(r"bandwidth|throughput|bw\b|(?:b|bytes?|bits?)/s|bps", re.IGNORECASE)


def parse_timing_table(
    text: str, lines: list[Line], given_unit: str | None, layout: TableLayout, budget: Budget
) -> Timings:
    if re.match(r"\s*\[\s*[\[{]", without_remarks(text)):
        table, above, noun = listed_table(parse_json(text), _TIMES, layout), [], "row"
    else:
        table, noun = read_table(text, _TIMES, layout, budget), "line"
        above = [line for line in lines if line.number < table.lines[0]]
    columns = _two_columns(table, layout, noun)
    header = None if layout.header is False else _header(table, columns, above, layout)
    size_column, size_unit, unit = astuple(header or Header())
    if unit and given_unit not in (None, unit):
        raise InputError(f"the header says {unit}, but {given_unit} was given")
    points = []
    for number, row in zip(table.lines, table.rows, strict=True):
        place, size, time = (
            f"{noun} {number}",
            row[columns[size_column]],
            row[columns[~size_column]],
        )
        if size_unit == 1 and _GROUPED.fullmatch(size):
            raise InputError(f"{place}: a separator in a size could mark thousands; write 4096")
        points.append(point(place, size, time, unit or given_unit or "s", size_unit))
    notes = [] if unit or given_unit else ["times were read as seconds; see --time-unit"]
    if header is None:
        notes.append("with no header, the first column was read as bytes")
    if size_unit != 1:
        notes.append(f"by the header, sizes were read in units of {size_unit:,} bytes")
    reading = table.reading(dimensions(time=len(points)))
    return Timings(tuple(points), notes=tuple(notes), reading=reading)


def _two_columns(table: Table, layout: TableLayout, noun: str) -> list[int]:
    filled = [column for column in range(table.width) if any(table.column(column))]
    if len(filled) == 2 and layout.columns is None and layout.label_column is None:
        # Both are data, even if one is named as a summary, such as "mean".
        layout = replace(layout, columns=[table.indent + column for column in filled])
    columns = [column for column in data_columns(table, _TIMES, layout)[1] if column in filled]
    if len(columns) != 2:
        advice = "; choose them with --columns SIZE,TIME" if len(columns) > 2 else ""
        raise InputError(
            f"{noun} {table.lines[0]}: a table has 2 columns, bytes and time, but this one has "
            f"{len(columns)}{advice}"
        )
    return columns


def _header(
    table: Table, columns: list[int], above: list[Line], layout: TableLayout
) -> Header | None:
    """The nearest line above the data that names a size and a time. It may be a comment."""
    names = [table.header[column] for column in columns] if table.header else []
    for line in reversed(above or [Line(1, " ".join(names))]):
        is_names = bool(names) and all(name in line.text for name in names)
        text = " ".join(names) if is_names else line.text
        if _RATE_WORD.search(text):
            if is_names or "size" in text.lower():
                raise line.error("the header names a bandwidth, but a fit needs times")
        elif (header := parse_header(text)) or (
            is_names and layout.columns and (header := units_of_chosen(*names))
        ):
            return header
        elif is_names and mentions_a_quantity(text):
            raise line.error(
                "this header is not understood; write one such as 'size (KiB),time (us)', or name "
                "the columns with --columns SIZE,TIME"
            )
    return None
