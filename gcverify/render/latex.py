"""A description as LaTeX tables. The file compiles by itself, and a paper can `\\input` it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from gcverify.render.description import Description, Figure, Formula, Listing, clipped

_ROWS_ON_A_PAGE = 40
_LONGEST_UNBROKEN_CELL = 60
_WIDEST_FIGURE = 2_000
_OPENING = r"""% gcverify report, version 1
% Compile this file by itself, or \input it. It needs no package; graphicx shrinks wide tables.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\gcverifyend{}
\else
  \documentclass{article}\usepackage{graphicx}\def\gcverifyend{\end{document}}\begin{document}
\fi
\providecommand{\gcverifyfit}[1]{\par\smallskip\noindent
  \sbox0{\renewcommand{\arraystretch}{1.15}#1}%
  \ifdim\wd0>\linewidth \ifdefined\resizebox \sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi
  \usebox0\par}"""
_GREEK = ("alpha", "beta", "gamma", "zeta", "mu", "xi", "pi", "sigma", "omega")
_CHARACTERS = {
    **{character: "\\" + character for character in "#%&_"},
    **{character: f"{{{character}}}" for character in "[]*"},  # They could extend a `\\`.
    **{character: f"${character}$" for character in "<>|"},
    "$": r"$\$$",
    "{": r"$\{$",
    "}": r"$\}$",
    "\\": r"$\backslash$",
    "~": r"$\sim$",
    "^": r"\^{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": r"\textendash{}",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "←": r"$\leftarrow$",
    "→": r"$\rightarrow$",
    "·": r"\makebox[.525em]{$\cdot$}",
    "■": r"\makebox[.525em]{\rule{.7em}{.7em}}",
    "□": r"\makebox[.525em]{\frame{\rule{0pt}{.7em}\hspace{.7em}}}",
    **{unicodedata.lookup(f"greek small letter {name}"): f"$\\{name}$" for name in _GREEK},
}
# ASCII, and the Latin letters that LaTeX's default fonts have.
_PRINTABLE = re.compile(r"[ -~À-ÏÑ-Ýß-ïñ-ýÿ]")


def latex(description: Description) -> str:
    verdict = description.verdict_in_words.capitalize()
    facts = [
        (escaped(label.capitalize()), escaped(text))
        for label, text in description.warnings_and_facts
    ]
    blocks = [_OPENING, rf"\bigskip\noindent\textbf{{{verdict}:}} {escaped(description.headline)}"]
    blocks += _tables(r"@{}lp{.75\linewidth}@{}", None, facts, _ROWS_ON_A_PAGE // 4)
    for listing in description.listings:
        blocks += [_heading(listing.title), *_listing(listing)]
    for figure in (draw() for draw in description.figures):
        blocks += [f"{_heading(figure.title)} {escaped(figure.caption)}", *_figure(figure)]
    return "\n\n".join([*blocks, r"\gcverifyend"]) + "\n"


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is. A character that it has no font for is given by number."""
    pieces = (
        _CHARACTERS.get(each) or (each if _PRINTABLE.match(each) else f"(U+{ord(each):04X})")
        for each in re.sub(r"\s", " ", text)
    )
    return re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", "".join(pieces))


def _heading(title: str) -> str:
    return rf"\bigskip\noindent\textbf{{{escaped(title)}.}}\nopagebreak{{}}"


def _listing(listing: Listing) -> Iterator[str]:
    longest = [max(map(len, cells)) for cells in zip(listing.header, *listing.rows, strict=True)]
    is_long = [length > _LONGEST_UNBROKEN_CELL for length in longest]
    columns = "".join(
        r"p{.7\linewidth}" if long else "r" if right else "l"
        for long, right in zip(is_long, listing.right_aligned, strict=True)
    )
    rows = [list(map(_cell, row)) for row in listing.rows]
    height = _ROWS_ON_A_PAGE // (8 if any(is_long) else 1)
    return _tables(columns, list(map(escaped, listing.header)), rows, height)


def _cell(text: str) -> str:
    if isinstance(text, Formula) and clipped(text) == text:
        return f"${text.latex()}$"
    return re.sub(r"^-(?=[0-9])", "$-$", escaped(clipped(text)))


def _figure(figure: Figure) -> Iterator[str]:
    if max(map(len, figure.lines), default=0) > _WIDEST_FIGURE and not figure.is_list:
        yield "It is too wide for a page: see a Markdown report."
    elif figure.latex is not None:
        yield rf"\gcverifyfit{{${figure.latex()}$}}"
    elif figure.is_list:
        yield "{\\raggedright\n" + "\n".join(map(escaped, figure.lines)) + "\\par}"
    else:
        rows = [[r"\ttfamily " + escaped(line).replace(" ", "~")] for line in figure.lines]
        yield from _tables("@{}l@{}", None, rows, _ROWS_ON_A_PAGE)


def _tables(
    columns: str, header: Sequence[str] | None, rows: Sequence[Sequence[str]], height: int
) -> Iterator[str]:
    """A tabular cannot break across pages, so a long table is several."""
    for start in range(0, len(rows), height):
        lines = [" & ".join(row) + r" \\" for row in rows[start : start + height]]
        if header is not None:
            lines = [r"\hline", " & ".join(header) + r" \\", r"\hline", *lines, r"\hline"]
        body = "\n".join([rf"\begin{{tabular}}{{{columns}}}", *lines, r"\end{tabular}"])
        yield f"\\gcverifyfit{{%\n{body}}}"
