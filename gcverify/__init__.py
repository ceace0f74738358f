"""Exact verification of gradient codes.

The names exported here are the public API, and the modules below are internal. Each name loads
on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gcverify.algebra.grammar import parse_number
    from gcverify.algebra.number import Cyclotomic
    from gcverify.budget import Progress
    from gcverify.certificates.verification import Verification, verify_certificate
    from gcverify.certificates.writing import write_certificate
    from gcverify.codes.checking import CheckResult, Counterexample, check
    from gcverify.codes.code import GradientCode
    from gcverify.codes.combinations import direct_sum, repeat_code
    from gcverify.codes.constructions import (
        circulant_code,
        cyclic_code,
        cyclic_mds_code,
        fractional_code,
        odd_cycle_code,
        reed_solomon_code,
    )
    from gcverify.codes.decoding import Decoding, decode
    from gcverify.errors import InputError, Interrupted, Undecided
    from gcverify.formats.code_file import read_code, write_code
    from gcverify.reporting.reports import write_report

__all__ = [
    "CheckResult",
    "Counterexample",
    "Cyclotomic",
    "Decoding",
    "GradientCode",
    "InputError",
    "Interrupted",
    "Progress",
    "Undecided",
    "Verification",
    "check",
    "circulant_code",
    "cyclic_code",
    "cyclic_mds_code",
    "decode",
    "direct_sum",
    "fractional_code",
    "odd_cycle_code",
    "parse_number",
    "read_code",
    "reed_solomon_code",
    "repeat_code",
    "verify_certificate",
    "write_certificate",
    "write_code",
    "write_report",
]

_NAMES_BY_MODULE = {
    "algebra.grammar": ("parse_number",),
    "algebra.number": ("Cyclotomic",),
    "budget": ("Progress",),
    "certificates.verification": ("Verification", "verify_certificate"),
    "certificates.writing": ("write_certificate",),
    "codes.checking": ("CheckResult", "Counterexample", "check"),
    "codes.code": ("GradientCode",),
    "codes.combinations": ("direct_sum", "repeat_code"),
    "codes.constructions": (
        "circulant_code",
        "cyclic_code",
        "cyclic_mds_code",
        "fractional_code",
        "odd_cycle_code",
        "reed_solomon_code",
    ),
    "codes.decoding": ("Decoding", "decode"),
    "errors": ("InputError", "Interrupted", "Undecided"),
    "formats.code_file": ("read_code", "write_code"),
    "reporting.reports": ("write_report",),
}

if not TYPE_CHECKING:  # Type checkers would take any misspelt name for a lazy one.

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"gcverify.{module}"), name)
        raise AttributeError(f"module 'gcverify' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
