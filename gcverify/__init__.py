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
    from gcverify.codes.evidence import Approximation, Margin, Sample
    from gcverify.codes.numerical.stability import (
        Amplification,
        LeastSquaresLoss,
        approximation_errors,
        worst_amplification,
    )
    from gcverify.codes.repair import Repair, repair
    from gcverify.delay.evaluation import evaluate_delay
    from gcverify.delay.fitting import Fit, FittedDistribution, fit_trace
    from gcverify.delay.formulas import (
        delay_formula,
        repetition_formula,
        repetition_limit,
        worst_case_formula,
        worst_case_limit,
    )
    from gcverify.delay.model import Trace
    from gcverify.delay.result import Delay
    from gcverify.delay.sweeps import sweep_delay
    from gcverify.errors import InputError, Interrupted, Undecided
    from gcverify.formats.code_file import write_code
    from gcverify.formats.export import export_code
    from gcverify.formats.model_file import read_model, write_model
    from gcverify.formats.order_file import write_order
    from gcverify.formats.schemes import read_code, read_order
    from gcverify.formats.trace_file import read_trace
    from gcverify.orders.checking import OrderCheckResult, check_order
    from gcverify.orders.order import TaskOrder, cyclic_order, staircase_order
    from gcverify.reporting.delay_plots import plot_delays, plot_sweeps
    from gcverify.reporting.fits import plot_fit
    from gcverify.reporting.reports import write_report

__all__ = [
    "Amplification",
    "Approximation",
    "CheckResult",
    "Counterexample",
    "Cyclotomic",
    "Decoding",
    "Delay",
    "Fit",
    "FittedDistribution",
    "GradientCode",
    "InputError",
    "Interrupted",
    "LeastSquaresLoss",
    "Margin",
    "OrderCheckResult",
    "Progress",
    "Repair",
    "Sample",
    "TaskOrder",
    "Trace",
    "Undecided",
    "Verification",
    "approximation_errors",
    "check",
    "check_order",
    "circulant_code",
    "cyclic_code",
    "cyclic_mds_code",
    "cyclic_order",
    "decode",
    "delay_formula",
    "direct_sum",
    "evaluate_delay",
    "export_code",
    "fit_trace",
    "fractional_code",
    "odd_cycle_code",
    "parse_number",
    "plot_delays",
    "plot_fit",
    "plot_sweeps",
    "read_code",
    "read_model",
    "read_order",
    "read_trace",
    "reed_solomon_code",
    "repair",
    "repeat_code",
    "repetition_formula",
    "repetition_limit",
    "staircase_order",
    "sweep_delay",
    "verify_certificate",
    "worst_amplification",
    "worst_case_formula",
    "worst_case_limit",
    "write_certificate",
    "write_code",
    "write_model",
    "write_order",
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
    "codes.evidence": ("Approximation", "Margin", "Sample"),
    "codes.numerical.stability": (
        "Amplification",
        "LeastSquaresLoss",
        "approximation_errors",
        "worst_amplification",
    ),
    "codes.repair": ("Repair", "repair"),
    "delay.evaluation": ("evaluate_delay",),
    "delay.fitting": ("Fit", "FittedDistribution", "fit_trace"),
    "delay.formulas": (
        "delay_formula",
        "repetition_formula",
        "repetition_limit",
        "worst_case_formula",
        "worst_case_limit",
    ),
    "delay.model": ("Trace",),
    "delay.result": ("Delay",),
    "delay.sweeps": ("sweep_delay",),
    "errors": ("InputError", "Interrupted", "Undecided"),
    "formats.code_file": ("write_code",),
    "formats.export": ("export_code",),
    "formats.model_file": ("read_model", "write_model"),
    "formats.order_file": ("write_order",),
    "formats.schemes": ("read_code", "read_order"),
    "formats.trace_file": ("read_trace",),
    "orders.checking": ("OrderCheckResult", "check_order"),
    "orders.order": ("TaskOrder", "cyclic_order", "staircase_order"),
    "reporting.delay_plots": ("plot_delays", "plot_sweeps"),
    "reporting.fits": ("plot_fit",),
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
