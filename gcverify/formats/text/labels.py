"""Labels that share their cell with a number, as in "ada: 3, 1" and "step 7, 1.5"."""

import re

from gcverify.core.errors import InputError, quoted
from gcverify.formats.text.table import Subject, Table, whole_numbers

_NAME_AND_COLON = re.compile(r"([\w.-]++(?: [0-9]++)?:)(?: ++(.*))?")
_BEFORE_A_NUMBER = re.compile(r"[ :=>→]")
_CLOCK = re.compile(r"(?<![0-9:])[0-9][0-9]?(:[0-9][0-9]){1,2}(\.[0-9]++)?$")


def join_numbered_labels(rows: list[list[str]], subject: Subject) -> None:
    """In a log, "step 7" or "worker 7:" before each row is one label."""
    noun = rows[-1][0] if rows else ""
    if noun and subject.is_label_name(noun.lower()):
        labelled = [row for row in rows if row[0] == noun and row[2:]]
        numbers = whole_numbers(row[1].removesuffix(":") for row in labelled) or []
        if numbers[1:] and numbers == sorted(set(numbers)):
            for row, number in zip(labelled, numbers, strict=True):
                row[:2] = [f"{noun} {number}"]


def split_labels_at_colons(rows: list[list[str]], subject: Subject) -> None:
    """In "ada: 3, 1" the 3 is data. In "rank: 3, 1" it is not, since every row has that word."""
    matches = [_NAME_AND_COLON.fullmatch(row[0]) for row in rows]
    names = [match[1] for match in matches if match]
    # A header that fits the rows as they are shows that the labels are whole.
    is_settled = not subject.is_ragged and any(
        row[0] and subject.is_label_name(row[0].lower()) and len(row) == len(rows[-1])
        for row in rows
    )
    if names and matches[-1] and len(set(names)) == len(names) and not is_settled:
        for row, match in zip(rows, matches, strict=True):
            if match and match[2]:
                row[:1] = match.groups()


def refuse_data_in_labels(table: Table, subject: Subject) -> None:
    """A number that ends a label may be data, unless it is whole and tells the rows apart."""
    names, doubtful = set(), []
    for line, label in zip(table.lines, table.column(0), strict=True):
        *words, number = filter(None, ["0", *_BEFORE_A_NUMBER.split(label)])
        is_apart = words[1:] and subject.is_number(number) and not _CLOCK.search(label[-30:])
        is_whole = whole_numbers([number]) is not None and "." not in number
        if is_apart and not (is_whole and subject.is_label_name(words[-1].lower())):
            doubtful.append((line, label, is_whole))
        names.add((*words, "" if is_apart else number))
    are_needless = len(names) == len(table.rows) <= 2 * len(doubtful)
    for line, label, is_whole in doubtful:
        if are_needless or not is_whole:
            raise InputError(
                f"line {line}: the number in {quoted(label)} may be data or part of a label; "
                f"separate it as the other cells are, or give --label-column {table.indent + 1}"
            )
