"""A description as text for a terminal."""

import textwrap

from gcverify.render.description import Description
from gcverify.render.words import counted

_TERMINAL_WIDTH = 100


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
        shown = listing.brief_rows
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
