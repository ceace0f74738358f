"""A description as Markdown."""

import re
from collections.abc import Iterable, Sequence

from gcverify.render.description import Description, Listing
from gcverify.render.words import counted


def markdown(description: Description) -> str:
    sections = [
        "<!-- gcverify report, version 1 -->",
        f"# {_headline(description)}",
        _facts(description),
    ]
    for listing in description.listings:
        sections += [f"## {escaped(listing.title)}", _table(listing, listing.rows)]
    for figure in (draw() for draw in description.figures):
        text = "\n".join(["```text", *figure.lines, "```"])
        sections += [f"## {figure.title}", escaped(figure.caption), text]
    return "\n\n".join(filter(None, sections)) + "\n"


def brief_markdown(description: Description) -> str:
    """As much as the terminal shows."""
    sections = [f"**{_headline(description)}**", _facts(description)]
    for listing in description.listings:
        rows = listing.brief_rows
        sections += [f"*{escaped(listing.title)}*", _table(listing, rows)]
        if hidden := len(listing.rows) - len(rows):
            sections.append(f"... and {counted(hidden, 'more row')}: see `write_report`")
    return "\n\n".join(filter(None, sections))


def _headline(description: Description) -> str:
    return f"{description.verdict_in_words.capitalize()}: {escaped(description.headline)}"


def _facts(description: Description) -> str:
    facts = description.warnings_and_facts
    return "\n".join(
        f"- **{escaped(label.capitalize())}:** {escaped(text)}" for label, text in facts
    )


def _table(listing: Listing, rows: Sequence[Sequence[str]]) -> str:
    header, *body = (list(map(escaped, row)) for row in (listing.header, *rows))
    return markdown_table(header, body, listing.right_aligned)


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], right_aligned: Sequence[bool] = ()
) -> str:
    """The cells are Markdown already: users' text must have been `escaped`."""
    rule = ["---:" if right else "---" for right in right_aligned or [False] * len(header)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, rule, *rows))


def escaped(text: str) -> str:
    """Text that Markdown shows as it is, with no links, HTML, emphasis or mathematics."""
    one_line = re.sub(r"[\r\n]+", " ", text)
    return re.sub(r"[\\`*_\[\]<>|&#~$@!]|:(?=\S)|(?<=www)\.", r"\\\g<0>", one_line)
