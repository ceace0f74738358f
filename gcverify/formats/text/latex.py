"""Reads a LaTeX matrix, as it is pasted from a paper."""

import re

from gcverify.algebra.expressions import MAX_NESTING
from gcverify.algebra.grammar import looks_like_entry
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted
from gcverify.formats.text.literals import transposed_rows

_BEGIN = re.compile(r"\\begin\s*\{((?:[pbBvV]?(?:small)?matrix|array|tabular)\*?)\}")
_COLUMN_SPECIFICATION = re.compile(r"\s*(?:\[[a-z]\]\s*)?\{(?:[^{}]|\{[^{}]*\})*\}")
_DECORATION = re.compile(
    r"\\(?:[hv]?phantom|color|cline|[hv]space|label)\s*\{[^{}]*\}|\\[,;:! ]|[~$]"
    r"|\\(?:left|right|[bB]igg?[lr]?|q?quad|h(?:dash)?line|(?:top|mid|bottom)rule|displaystyle"
    r"|math(?:rm|bf|it|sf|tt)|text(?:rm|bf|it)?|boldsymbol|bm|rm)(?![A-Za-z])"
)
_OPERATOR = r"[-+*]|\\(?:cdot|times|circ|o(?:times|plus|dot))"
_MATRIX_NAME = r"\{?\b[A-Z](?![A-Za-z])\}?(?:[_^](?:\{[^{}]*\}|\w))*"
_SUBSCRIPT = re.compile(r"^_(?:\{[^{}]*\}|\w)")
_TRANSPOSITION = re.compile(r"[\s{}]*+\^[\s{]*+(T|t|\\top|\\intercal)\}*")
_FUNCTION = (
    r"\\([dt]?frac|sqrt|otimes|omega|zeta|overline|(wide)?bar|Re|Im|exp|operatorname)(?![a-z])"
)
_TOKEN = re.compile(r"\\[A-Za-z]+|\S")
_WORDS = {
    r"\cdot": "*",
    r"\times": "*",
    r"\imath": " i ",
    r"\jmath": " i ",
    r"\pi": " pi ",
    r"\cos": " cos",
    r"\sin": " sin",
    r"\tan": " tan",
    r"\exp": " exp",
    "i": " i ",
    "j": " i ",
    "[": "(",
    "]": ")",
}
_ROOTS = (r"\omega", r"\zeta", r"\xi", "w", "ω", "ζ")
_LONGEST_CELL = 1_000_000


def latex_rows(text: str, budget: Budget) -> list[list[str]] | None:
    """The entries in the grammar of files, or None if `text` holds no LaTeX matrix."""
    if "\\begin" not in text:
        return None
    before, *rest = _BEGIN.split(re.sub(r"(?m)(?<!\\)%.*$", "", text))
    if len(rest) != 2:
        raise InputError(
            f"expected one LaTeX matrix, such as a pmatrix, but found {len(rest) // 2}"
        )
    name, (body, ended, after) = rest[0], rest[1].partition(rf"\end{{{rest[0]}}}")
    if not ended:
        raise InputError(rf"\end{{{name}}} is missing")
    if name in ("array", "tabular") and (columns := _COLUMN_SPECIFICATION.match(body)):
        body = body[columns.end() :]
    elif name.endswith("*"):
        body = re.sub(r"^\s*\[[lcr]\]", "", body)
    factor = _factor(before)
    rows = []
    lines = (_DECORATION.sub(" ", line) for line in re.split(r"\\\\(?:\[[^\]\n]*\])?|\\cr\b", body))
    for number, line in enumerate(filter(str.strip, lines), 1):
        budget.poll()
        row = []
        for column, cell in enumerate(line.split("&"), 1):
            try:
                entry = _Cell(cell).text()
            except InputError as error:
                place = f"row {number}, column {column} ({quoted(cell.strip())})"
                raise InputError(f"{place}: {error}") from None
            row.append(f"({factor})*({entry})" if factor else entry)
        rows.append(row)
    after = re.split(r"\$|\\\]|\n\s*\n", after[:200])[0]  # The formula ends there.
    after = _SUBSCRIPT.sub("", _DECORATION.sub("", after).lstrip(")] \n"))
    if transposition := _TRANSPOSITION.match(after):
        rows, after = transposed_rows(rows), after[transposition.end() :].lstrip(")] \n")
    power = re.sub(r"[\s{}]", "", after)
    if re.match(rf"['^/]|{_OPERATOR}", power) or re.match(rf" *{_MATRIX_NAME}", after):
        raise InputError(f"cannot apply {quoted(power, 12)} to the matrix; write out the result")
    return rows


def _factor(before: str) -> str:
    """The number that multiplies the whole matrix, if one stands before it."""
    last = re.split(r"=|\$|&|\\\[|\\\(|\\begin\{[^{}]*\}|\n\s*\n", before[-1_000:])[-1]
    last = _DECORATION.sub(" ", last).strip().rstrip("([ \n")
    is_operand = re.search(rf"{_MATRIX_NAME}\W*({_OPERATOR})$", last) or (
        "=" in before and re.fullmatch(_MATRIX_NAME, last)
    )
    last = last.removesuffix(r"\cdot").strip()
    try:
        factor = "-1" if last == "-" else _Cell(last).text()
    except InputError:
        factor = ""
    if looks_like_entry(factor):
        return factor
    if is_operand or re.search(_FUNCTION, last.rpartition("\n")[2]):
        raise InputError(f"cannot apply {quoted(last)} to the matrix; write out the result")
    return ""


class _Cell:
    def __init__(self, cell: str) -> None:
        if len(cell) > _LONGEST_CELL:
            raise InputError(f"the entry is longer than the limit of {_LONGEST_CELL:,} characters")
        if re.search(r"(?<![_^0-9])[0-9]++\s++[0-9]", re.sub(r"\\[dt]?frac\s*\d\s+\d", "", cell)):
            raise InputError("two numbers stand side by side; is a & or a \\\\ missing?")
        self._tokens = _TOKEN.findall(cell)[::-1]

    def text(self) -> str:
        text = self._sequence(0)
        if self._tokens:
            raise InputError("a '}' has no '{'")
        return text.strip()

    def _sequence(self, depth: int) -> str:
        pieces = []
        while self._tokens and self._tokens[-1] != "}":
            pieces.append(self._item(depth))
        return "".join(pieces)

    def _accept(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._tokens.pop())

    def _argument(self, depth: int, *, whole_number: bool = False) -> str:
        if not self._tokens:
            raise InputError("the entry ends too early")
        if self._accept("{"):
            text = self._sequence(depth + 1)
            if not self._accept("}"):
                raise InputError("a '}' is missing")
            return text
        text = self._item(depth + 1)
        if whole_number and text.isdigit() and self._tokens and self._tokens[-1].isdigit():
            raise InputError("put braces around a subscript or an exponent of several digits")
        return text

    def _item(self, depth: int) -> str:
        if depth > MAX_NESTING:
            raise InputError(f"the entry is nested more than {MAX_NESTING} deep")
        if self._tokens[-1] == "{":
            text = self._argument(depth).strip()
            # Braces around one sign or letter, as in {-}1 and \mathrm{e}^x, group nothing.
            if text == "e":
                return self._power_of_e(depth)
            return text if text in ("", "+", "-", ".") else f"({text})"
        token = self._tokens.pop()
        if token[-1].isdigit() and self._tokens[-1:] in ([r"\frac"], [r"\tfrac"], [r"\dfrac"]):
            raise InputError(r"this could be a mixed number or a product; write + or \cdot")
        if token in (r"\frac", r"\dfrac", r"\tfrac", r"\nicefrac", r"\sfrac"):
            return f"(({self._argument(depth)})/({self._argument(depth)}))"
        if token == r"\sqrt" and self._tokens[-1:] != ["["]:
            return f"(sqrt({self._argument(depth)}))"
        if token == "^":
            return f"^({self._argument(depth, whole_number=True)})"
        if token == "e":
            return self._power_of_e(depth)
        if token in _ROOTS:
            power = self._argument(depth, whole_number=True) if self._accept("^") else None
            if not self._accept("_"):
                raise InputError(rf"{token} needs its order, as in \omega_6 for exp(2 pi i/6)")
            root = f"(w{self._argument(depth, whole_number=True)})"
            return root if power is None else f"({root}^({power}))"
        if "dots" in token:
            raise InputError("dots stand for entries that were left out; write them all")
        if token.startswith("\\") and token not in _WORDS:
            raise InputError(f"cannot read the LaTeX command {quoted(token)}")
        return _WORDS.get(token, token)

    def _power_of_e(self, depth: int) -> str:
        return f"(exp({self._argument(depth)}))" if self._accept("^") else "e"
