"""Reads a certificate's shape. Whether it is right is for `verification` to say."""

from dataclasses import dataclass
from typing import Any

from gcverify.algebra.grammar import EntryParser
from gcverify.algebra.number import Cyclotomic
from gcverify.certificates import KIND, STATEMENT_KEYS, VERSION
from gcverify.codes.code import GradientCode, parse_code
from gcverify.core.budget import Budget
from gcverify.core.errors import InputError, quoted
from gcverify.formats.json_text import parse_json, require_format


@dataclass(frozen=True)
class WitnessedSet:
    """A set of workers, with the numbers that prove that it decodes, or that it does not."""

    workers: list[int]
    numbers: list[Cyclotomic]


@dataclass(frozen=True)
class BlockEvidence:
    """Workers and parts count from 1, as in the file."""

    parts: list[int]
    groups: list[list[int]]
    decodable: list[WitnessedSet]
    undecodable: list[WitnessedSet]


@dataclass(frozen=True)
class Certificate:
    code: GradientCode
    statement: dict[str, object]
    blocks: list[BlockEvidence]


def parse_certificate(content: bytes, budget: Budget) -> Certificate:
    document = parse_json(content)
    if not isinstance(document, dict) or "kind" not in document:
        raise InputError("not a certificate; `gcverify check --certificate` writes one")
    require_format(document, KIND, VERSION)
    keys = ("kind", "version", "statement", "rows", "blocks")
    is_first_version = float(document.get("version", 1)) == 1
    _, _, statement, rows, blocks, *_ = _fields(
        document, keys if is_first_version else (*keys, "field"), "the certificate"
    )
    _fields(statement, STATEMENT_KEYS, "the statement")
    reader = _BlockReader(budget)
    return Certificate(
        parse_code(rows, budget, field=document.get("field")).exactly(),
        statement,
        [reader.block(block, f"block {i}") for i, block in enumerate(_list(blocks, "blocks"), 1)],
    )


class _BlockReader:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._parser = EntryParser(budget)
        self._parsed: dict[str, Cyclotomic] = {}

    def block(self, value: object, place: str) -> BlockEvidence:
        keys = ("parts", "groups", "decodable", "undecodable")
        parts, groups, decodable, undecodable = _fields(value, keys, place)
        return BlockEvidence(
            _integers(parts, f"{place}, parts"),
            [_integers(group, f"{place}, groups") for group in _list(groups, f"{place}, groups")],
            self._sets(decodable, "coefficients", f"{place}, decodable set"),
            self._sets(undecodable, "witness", f"{place}, undecodable set"),
        )

    def _sets(self, value: object, key: str, kind: str) -> list[WitnessedSet]:
        records = _list(value, f"{kind}s")
        sets = []
        for index, record in enumerate(records):
            self._budget.poll(index / len(records))
            place = f"{kind} {index + 1}"
            workers, entries = _fields(record, ("workers", key), place)
            numbers = [self._number(entry, place) for entry in _list(entries, f"{place}, {key}")]
            sets.append(WitnessedSet(_integers(workers, f"{place}, workers"), numbers))
        return sets

    def _number(self, entry: object, place: str) -> Cyclotomic:
        if type(entry) not in (int, str):
            raise InputError(f"{place}: {quoted(entry)} is not a number")
        text = str(entry)
        if text not in self._parsed:
            try:
                self._parsed[text] = self._parser.parse(text)
            except InputError as error:
                raise InputError(f"{place} ({quoted(text)}): {error}") from None
        return self._parsed[text]


def _fields(value: object, keys: tuple[str, ...], place: str) -> list[Any]:
    """The values of `keys`. Any other key is refused, since it would pass as verified."""
    if not isinstance(value, dict):
        raise InputError(f"{place} must be an object, not {quoted(value)}")
    for key in (*keys, *value):
        if (key in keys) != (key in value):
            fault = "lacks the key" if key in keys else "has the unknown key"
            raise InputError(f"{place} {fault} {quoted(key)}")
    return [value[key] for key in keys]


def _list(value: object, place: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{place}: expected a list, not {quoted(value)}")
    return value


def _integers(value: object, place: str) -> list[int]:
    numbers = _list(value, place)
    if not all(type(number) is int for number in numbers):
        raise InputError(f"{place}: expected a list of whole numbers")
    return numbers
