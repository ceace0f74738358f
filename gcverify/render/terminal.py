"""A description as text for a terminal."""

import textwrap

from gcverify.render.description import Description
from gcverify.render.words import counted

_TERMINAL_WIDTH = 100
_TERMINAL_ROWS = 14
_TERMINAL_CELL = 400


def terminal_body(description: Description) -> str:
    """Everything below the headline."""
    lines, facts = [], description.warnings_and_facts
    width = max((len(label) for label, _ in facts), default=0)
    for label, text in facts:
        lines += textwrap.wrap(
            text,
            _TERMINAL_WIDTH,
            initial_indent=f"  {label:<{width}}  ",
            subsequent_indent=" " * (width + 4),
            break_long_words=False,
            break_on_hyphens=False,
        )
    for listing in description.listings:
        shown = listing.rows
        if not listing.whole:
            shown = [tuple(map(_clipped, row)) for row in shown[:_TERMINAL_ROWS]]
        widths = [max(map(len, column)) for column in zip(listing.header, *shown, strict=True)]
        lines += ["", f"  {listing.title}"]
        for row in (listing.header, *shown):
            cells = (
                cell.rjust(width) if is_right else cell.ljust(width)
                for cell, width, is_right in zip(row, widths, listing.right_aligned, strict=True)
            )
            lines.append(("    " + "  ".join(cells)).rstrip())
        if hidden := len(listing.rows) - len(shown):
            lines.append(f"    ... and {counted(hidden, 'more row')}: see --json or --report")
    return "\n".join(lines)


def _clipped(cell: str) -> str:
    if len(cell) <= _TERMINAL_CELL:
        return cell
    return f"{cell[:60]}... ({len(cell):,} characters: see --json or --report)"
