"""Reads the column order and the units from the header of a table of sizes and times.

A line is a header only if all its words make up one label for sizes and one for times. A title or
a comment that happens to contain "us" or "GB" must not change the units.
"""

import re
from dataclasses import dataclass

_SIZE_WORDS = {"size", "sizes", "length", "len", "n", "msg", "message", "payload", "buffer", "in"}
_TIME_WORDS = {"time", "times", "t", "latency", "lat", "duration", "elapsed", "in"}
_TIME_WORDS |= {"avg", "average", "mean", "median", "min", "max", "wall"}
_BYTES_IN = {"b": 1, "byte": 1, "nbyte": 1} | {
    name: base**power
    for power, prefix in enumerate(("kilo", "mega", "giga"), 1)
    for name, base in (
        (f"{prefix[0]}b", 1000),
        (f"{prefix[0]}byte", 1000),
        (f"{prefix}byte", 1000),
        (f"{prefix[0]}ib", 1024),
    )
}
_TIME_UNITS = {
    name: f"{letter}s"
    for letter, prefix in (("", ""), ("m", "milli"), ("u", "micro"), ("n", "nano"))
    for name in (f"{letter}s", f"{letter}sec", f"{prefix}sec", f"{prefix}second")
}
_UNREAD_UNITS = {"bit", "bits", "kbit", "mbit", "gbit", "k", "m", "g", "elements", "count"}
_VOCABULARY = {*_SIZE_WORDS, *_TIME_WORDS, *_BYTES_IN, *_TIME_UNITS} - {"in", "b", "n", "s", "t"}


@dataclass(frozen=True)
class Header:
    size_column: int = 0
    size_unit: int = 1
    time_unit: str | None = None


def parse_header(text: str) -> Header | None:
    words = _words(text)
    readings = []
    for cut in range(1, len(words)):
        for column, (size, time) in enumerate(
            [(words[:cut], words[cut:]), (words[cut:], words[:cut])]
        ):
            sizes = {_BYTES_IN.get(word) for word in size if word not in _SIZE_WORDS} or {1}
            times = {_TIME_UNITS.get(word, "") for word in time if word not in _TIME_WORDS}
            if len(sizes) == 1 and (unit := sizes.pop()) and len(times) <= 1 and "" not in times:
                readings.append(Header(column, unit, min(times, default=None)))
    return readings[0] if readings else None


def units_of_chosen(size_name: str, time_name: str) -> Header | None:
    """For columns that the user chose, whose names may hold any other words as well."""
    size, time = _words(size_name), _words(time_name)
    sizes = {_BYTES_IN[word] for word in size if word in _BYTES_IN} or {1}
    times = {_TIME_UNITS[word] for word in time if word in _TIME_UNITS}
    if len(sizes) > 1 or len(times) > 1 or not _UNREAD_UNITS.isdisjoint(size):
        return None
    return Header(0, sizes.pop(), min(times, default=None))


def mentions_a_quantity(text: str) -> bool:
    return not _VOCABULARY.isdisjoint(_words(text))


def _words(text: str) -> list[str]:
    """Split at anything but letters and digits, and inside camelCase. Plural units are singular."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", re.sub("[µμ]", "u", text))
    words = re.findall(r"[^\W_]+", spaced.lower())[:20]
    return [re.sub(r"(byte|sec|second)s$", r"\1", word) for word in words]
