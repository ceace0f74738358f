"""A description as Markdown."""

import re
from collections.abc import Iterable, Sequence

from gcverify.render.description import Description


def markdown(description: Description) -> str:
    facts = description.warnings_and_facts
    sections = [
        "<!-- gcverify report, version 1 -->",
        f"# {description.verdict_in_words.capitalize()}: {escaped(description.headline)}",
        "\n".join(f"- **{label.capitalize()}:** {escaped(text)}" for label, text in facts),
    ]
    for listing in description.listings:
        header, *rows = (list(map(escaped, row)) for row in (listing.header, *listing.rows))
        sections += [f"## {listing.title}", markdown_table(header, rows, listing.right_aligned)]
    for figure in (draw() for draw in description.figures):
        text = "\n".join(["```text", *figure.lines, "```"])
        sections += [f"## {figure.title}", escaped(figure.caption), text]
    return "\n\n".join(filter(None, sections)) + "\n"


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
