"""One description of a result, which renders for the terminal and as Markdown."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

_TERMINAL_WIDTH = 100
_TERMINAL_ROWS = 14
_TERMINAL_CELL = 400


@dataclass(frozen=True)
class Listing:
    """A table. The terminal shows the start of a long one, unless it is wanted `whole`."""

    title: str
    header: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    whole: bool = False


@dataclass(frozen=True)
class Figure:
    """Preformatted text of our own making, for Markdown only."""

    title: str
    caption: str
    lines: list[str]


@dataclass(frozen=True)
class Summary:
    """All strings are plain text, and are escaped when rendered."""

    verdict: str
    headline: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def terminal_body(summary: Summary) -> str:
    """Everything below the headline."""
    lines = []
    width = max((len(label) for label, _ in summary.facts), default=0)
    for label, text in summary.facts:
        lines += textwrap.wrap(
            text,
            _TERMINAL_WIDTH,
            initial_indent=f"  {label:<{width}}  ",
            subsequent_indent=" " * (width + 4),
            break_long_words=False,
            break_on_hyphens=False,
        )
    for listing in summary.listings:
        shown = listing.rows
        if not listing.whole:
            shown = [tuple(map(_clipped, row)) for row in shown[:_TERMINAL_ROWS]]
        widths = [max(map(len, column)) for column in zip(listing.header, *shown, strict=True)]
        lines += ["", f"  {listing.title}"]
        for row in (listing.header, *shown):
            cells = (
                cell.rjust(width) if is_right else cell.ljust(width)
                for cell, width, is_right in zip(row, widths, _right_aligned(listing), strict=True)
            )
            lines.append(("    " + "  ".join(cells)).rstrip())
        if hidden := len(listing.rows) - len(shown):
            lines.append(f"    ... and {counted(hidden, 'more row')}: see --json or --report")
    return "\n".join(lines)


def markdown(summary: Summary) -> str:
    sections = [
        "<!-- gcverify report, version 1 -->",
        f"# {summary.verdict.capitalize()}: {escaped(summary.headline)}",
        "\n".join(f"- **{label.capitalize()}:** {escaped(text)}" for label, text in summary.facts),
    ]
    for listing in summary.listings:
        header, *rows = (
            "| " + " | ".join(map(escaped, row)) + " |" for row in (listing.header, *listing.rows)
        )
        rule = "|" + "".join(" ---: |" if right else " --- |" for right in _right_aligned(listing))
        sections += [f"## {listing.title}", "\n".join([header, rule, *rows])]
    for figure in summary.figures:
        text = "\n".join(["```text", *figure.lines, "```"])
        sections += [f"## {figure.title}", escaped(figure.caption), text]
    return "\n\n".join(filter(None, sections)) + "\n"


def escaped(text: str) -> str:
    """Text that Markdown shows as it is, with no links, HTML, emphasis or mathematics."""
    one_line = re.sub(r"[\r\n]+", " ", text)
    return re.sub(r"[\\`*_\[\]<>|&#~$@!]|:(?=\S)|(?<=www)\.", r"\\\g<0>", one_line)


def _right_aligned(listing: Listing) -> list[bool]:
    """Columns of short numbers are; those of words and long expressions are not."""
    columns = zip(*listing.rows[:_TERMINAL_ROWS], strict=True) if listing.rows else listing.header
    return [
        all(len(cell) <= 24 and not re.search(r"[a-df-z]{2}", cell) for cell in column)
        for column in columns
    ]


def _clipped(cell: str) -> str:
    if len(cell) <= _TERMINAL_CELL:
        return cell
    return f"{cell[:60]}... ({len(cell):,} characters: see --json or --report)"
