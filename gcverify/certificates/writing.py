"""Writes what `check` found, with a witness for every minimal and every maximal set."""

from collections.abc import Iterable

from gcverify.algebra.elimination import scaled
from gcverify.algebra.field import ZERO, Element, SparseRow
from gcverify.algebra.grammar import MAX_DIGITS
from gcverify.algebra.number import unwrap
from gcverify.certificates import KIND, MAX_SETS_SPELLED_OUT, STATEMENT_KEYS
from gcverify.codes.analysis.analysis import Analysis
from gcverify.codes.analysis.blocks import Block
from gcverify.codes.analysis.plain_walk import Fatal, walk_plain
from gcverify.codes.analysis.tableau import Tableau, find_tableau
from gcverify.codes.checking import require_exact, run_analysis
from gcverify.codes.code import GradientCode, matrix_in_any_field
from gcverify.codes.solving import find_witness
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import Undecided
from gcverify.formats.codes.code_file import version_and_domain, written_entry, written_rows
from gcverify.formats.files import MAX_FILE_BYTES, FilePath, write_text
from gcverify.formats.json_text import format_json
from gcverify.formats.results import exact_text, from_one

MAX_WITNESS_NUMBERS = 500_000


def write_certificate(
    code: GradientCode,
    path: FilePath,
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> None:
    """Write a file from which `verify_certificate` can confirm all that `check` says of `code`.

    It states exactly how many stragglers are tolerated, so it settles any claim, true or false.

    Args:
        code: A code with exact entries and no parameters.
        path: The JSON file to write.
        time_limit: Seconds. The default is 600.
        progress: A function to call with a `Progress` now and then.

    Raises:
        Undecided: If the file would be too large or time runs out. Nothing is written then.

    >>> import tempfile, gcverify as gc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_certificate(gc.fractional_code(4, 1), f"{folder}/proof.json")
    ...     gc.verify_certificate(f"{folder}/proof.json").verdict
    'holds'
    """
    budget = Budget(time_limit, progress)
    require_exact(code, budget)
    analysis = Analysis(matrix_in_any_field(code).table, MAX_SETS_SPELLED_OUT, budget, None)
    result = run_analysis(code, None, analysis, budget)
    if result.reason is not None or result.minimal_set_count is None:
        raise Undecided(result.reason)
    statement = {key: getattr(result, key) for key in STATEMENT_KEYS}
    statement |= {key: list(statement[key]) for key in ("profile", "minimal_set_sizes")}
    statement["expected_replies"] = exact_text(result.expected_replies)
    statement["minimal_sets"] = list(map(from_one, result.minimal_sets or ()))
    if result.minimal_set_count > MAX_SETS_SPELLED_OUT:
        statement["minimal_sets"] = None
    budget.stage = "finding the certificate's witnesses"
    writer = _WitnessWriter(code.field_order)
    if result.minimal_set_count:
        _require_few_numbers(sum(tally.members_of_minimal_sets() for tally in analysis.tallies))
        blocks = sorted((tally.block for tally in analysis.tallies), key=lambda b: b.columns)
        evidence = [_block_evidence(block, writer, budget) for block in blocks]
    else:
        evidence = [_evidence_that_nothing_decodes(code, writer, budget)]
    document = {"statement": statement, "rows": written_rows(code), "blocks": evidence}
    text = format_json({"kind": KIND, **version_and_domain(code), **document})
    _require_few_characters(len(text))
    write_text(path, text)


class _WitnessWriter:
    """Turns witnesses into JSON, and stops once the file could not be read back."""

    def __init__(self, order: int) -> None:
        self._order = order
        self._numbers = self._characters = 0

    def write(self, vector: Iterable[Element]) -> list[int | str]:
        entries = [written_entry(value, self._order) for value in vector]
        texts = [entry for entry in entries if isinstance(entry, str)]
        self._numbers += len(entries) - entries.count(0)
        self._characters += 3 * len(entries) + sum(map(len, texts))
        _require_few_numbers(self._numbers)
        _require_few_characters(self._characters)
        if any(len(text) > MAX_DIGITS for text in texts):
            raise Undecided(
                f"the certificate would be too large: a number has over {MAX_DIGITS:,} digits"
            )
        return entries


def _require_few_numbers(count: int) -> None:
    if count > MAX_WITNESS_NUMBERS:
        raise Undecided(
            f"the certificate would be too large: its witnesses have at least {count:,} numbers, "
            f"and the limit is {MAX_WITNESS_NUMBERS:,}"
        )


def _require_few_characters(count: int) -> None:
    if count > MAX_FILE_BYTES:
        raise Undecided(f"the certificate would be too large: over {MAX_FILE_BYTES >> 20} MiB")


def _block_evidence(block: Block, writer: _WitnessWriter, budget: Budget) -> dict[str, object]:
    tableau = find_tableau(block, budget, track_parts=True)
    if tableau is None:
        raise AssertionError("a block of a code that decodes does not decode")
    leaders = from_one(group[0] for group in block.groups)
    parts = sorted(part for column in block.columns for part in column)
    decodable, undecodable = [], []
    for leaf in walk_plain(tableau, budget):
        if not isinstance(leaf, Fatal):
            if leaf.is_minimal:
                groups = sorted(leaf.included)
                coefficients = writer.write(leaf.coefficients[group] for group in groups)
                decodable.append(([leaders[group] for group in groups], coefficients))
        elif (witness := _maximal_witness(tableau, leaf, budget)) is not None:
            by_part = {block.columns[column][0]: value for column, value in witness.items()}
            workers = [leader for group, leader in enumerate(leaders) if group not in leaf.excluded]
            undecodable.append((workers, writer.write(by_part.get(part, ZERO) for part in parts)))
    return {
        "parts": from_one(parts),
        "groups": [from_one(group) for group in block.groups],
        "decodable": [{"workers": w, "coefficients": c} for w, c in sorted(decodable)],
        "undecodable": [{"workers": w, "witness": x} for w, x in sorted(undecodable)],
    }


def _maximal_witness(tableau: Tableau, leaf: Fatal, budget: Budget) -> SparseRow | None:
    """The leaf's witness, unless it also serves a larger set, which has a leaf of its own."""
    block, first = tableau.block, tableau.target + 1
    witness = {column - first: value for column, value in leaf.row.items() if column >= first}
    for group in leaf.excluded:
        row = block.rows[group]
        reply = sum((row[column] * witness[column] for column in row.keys() & witness), ZERO)
        if not reply % block.field.modulus:
            return None
    return scaled(block.field, witness, block.field.inverse(leaf.row[tableau.target], budget))


def _evidence_that_nothing_decodes(
    code: GradientCode, writer: _WitnessWriter, budget: Budget
) -> dict[str, object]:
    table = matrix_in_any_field(code).table
    busy = [worker for worker, row in enumerate(table.grid) if any(row)]
    witness = writer.write(map(unwrap, find_witness(table, busy, budget)))
    return {
        "parts": from_one(range(code.parts)),
        "groups": [[worker] for worker in from_one(busy)],
        "decodable": [],
        "undecodable": [{"workers": from_one(busy), "witness": witness}],
    }
