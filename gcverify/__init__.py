"""Exact verification of gradient codes.

The names exported here are the public API, and the modules below are internal. Each name loads
on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gcverify.algebra.grammar import parse_number
    from gcverify.algebra.number import Cyclotomic
    from gcverify.atlas.best import best_code
    from gcverify.atlas.entries import AtlasEntry, atlas_entry
    from gcverify.budget import Progress
    from gcverify.campaigns.campaign import run_campaign
    from gcverify.campaigns.result import CampaignResult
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
    from gcverify.collectives.catalogue import builtin_schedule, builtin_schedule_names
    from gcverify.collectives.checking import check_schedule, check_schedule_range
    from gcverify.collectives.cost import CollectiveCost, LinkConflicts
    from gcverify.collectives.faults import ScheduleFault
    from gcverify.collectives.fitting import NetworkFit, Timings, fit_network
    from gcverify.collectives.msccl.program import MscclProgram
    from gcverify.collectives.network import Network
    from gcverify.collectives.ranking import (
        CollectiveRanking,
        Crossover,
        TimedAlgorithm,
        rank_collective,
    )
    from gcverify.collectives.results import ScheduleRangeResult, ScheduleResult
    from gcverify.collectives.schedule import Message, Schedule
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
    from gcverify.formats.network_file import read_network, write_network
    from gcverify.formats.order_file import write_order
    from gcverify.formats.schedule_file import read_schedule, write_schedule
    from gcverify.formats.schemes import read_code, read_order
    from gcverify.formats.timings_file import read_timings
    from gcverify.formats.trace_file import read_trace
    from gcverify.orders.checking import OrderCheckResult, check_order
    from gcverify.orders.order import TaskOrder, cyclic_order, staircase_order
    from gcverify.planning.planner import plan_iteration
    from gcverify.planning.result import Plan, PlanOption
    from gcverify.publishing.claims.claim import Claim
    from gcverify.publishing.generation import Reports, generate_reports
    from gcverify.reporting.delay_plots import plot_delays, plot_sweeps
    from gcverify.reporting.fits import plot_fit
    from gcverify.reporting.networks import plot_network_fit, plot_ranking
    from gcverify.reporting.plans import plot_plan
    from gcverify.reporting.reports import write_report
    from gcverify.search.orders.result import OrderBaseline, OrderSearchResult
    from gcverify.search.orders.search import search_order
    from gcverify.search.seeds.result import ScoredSeed, SeedResult
    from gcverify.search.seeds.search import search_seed

__all__ = [
    "Amplification",
    "Approximation",
    "AtlasEntry",
    "CampaignResult",
    "CheckResult",
    "Claim",
    "CollectiveCost",
    "CollectiveRanking",
    "Counterexample",
    "Crossover",
    "Cyclotomic",
    "Decoding",
    "Delay",
    "Fit",
    "FittedDistribution",
    "GradientCode",
    "InputError",
    "Interrupted",
    "LeastSquaresLoss",
    "LinkConflicts",
    "Margin",
    "Message",
    "MscclProgram",
    "Network",
    "NetworkFit",
    "OrderBaseline",
    "OrderCheckResult",
    "OrderSearchResult",
    "Plan",
    "PlanOption",
    "Progress",
    "Repair",
    "Reports",
    "Sample",
    "Schedule",
    "ScheduleFault",
    "ScheduleRangeResult",
    "ScheduleResult",
    "ScoredSeed",
    "SeedResult",
    "TaskOrder",
    "TimedAlgorithm",
    "Timings",
    "Trace",
    "Undecided",
    "Verification",
    "approximation_errors",
    "atlas_entry",
    "best_code",
    "builtin_schedule",
    "builtin_schedule_names",
    "check",
    "check_order",
    "check_schedule",
    "check_schedule_range",
    "circulant_code",
    "cyclic_code",
    "cyclic_mds_code",
    "cyclic_order",
    "decode",
    "delay_formula",
    "direct_sum",
    "evaluate_delay",
    "export_code",
    "fit_network",
    "fit_trace",
    "fractional_code",
    "generate_reports",
    "odd_cycle_code",
    "parse_number",
    "plan_iteration",
    "plot_delays",
    "plot_fit",
    "plot_network_fit",
    "plot_plan",
    "plot_ranking",
    "plot_sweeps",
    "rank_collective",
    "read_code",
    "read_model",
    "read_network",
    "read_order",
    "read_schedule",
    "read_timings",
    "read_trace",
    "reed_solomon_code",
    "repair",
    "repeat_code",
    "repetition_formula",
    "repetition_limit",
    "run_campaign",
    "search_order",
    "search_seed",
    "staircase_order",
    "sweep_delay",
    "verify_certificate",
    "worst_amplification",
    "worst_case_formula",
    "worst_case_limit",
    "write_certificate",
    "write_code",
    "write_model",
    "write_network",
    "write_order",
    "write_report",
    "write_schedule",
]

_NAMES_BY_MODULE = {
    "algebra.grammar": ("parse_number",),
    "algebra.number": ("Cyclotomic",),
    "atlas.best": ("best_code",),
    "atlas.entries": ("AtlasEntry", "atlas_entry"),
    "budget": ("Progress",),
    "campaigns.campaign": ("run_campaign",),
    "campaigns.result": ("CampaignResult",),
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
    "collectives.catalogue": ("builtin_schedule", "builtin_schedule_names"),
    "collectives.checking": ("check_schedule", "check_schedule_range"),
    "collectives.cost": ("CollectiveCost", "LinkConflicts"),
    "collectives.faults": ("ScheduleFault",),
    "collectives.fitting": ("NetworkFit", "Timings", "fit_network"),
    "collectives.msccl.program": ("MscclProgram",),
    "collectives.network": ("Network",),
    "collectives.ranking": ("CollectiveRanking", "Crossover", "TimedAlgorithm", "rank_collective"),
    "collectives.results": ("ScheduleRangeResult", "ScheduleResult"),
    "collectives.schedule": ("Message", "Schedule"),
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
    "formats.network_file": ("read_network", "write_network"),
    "formats.order_file": ("write_order",),
    "formats.schedule_file": ("read_schedule", "write_schedule"),
    "formats.schemes": ("read_code", "read_order"),
    "formats.timings_file": ("read_timings",),
    "formats.trace_file": ("read_trace",),
    "orders.checking": ("OrderCheckResult", "check_order"),
    "orders.order": ("TaskOrder", "cyclic_order", "staircase_order"),
    "planning.planner": ("plan_iteration",),
    "planning.result": ("Plan", "PlanOption"),
    "publishing.claims.claim": ("Claim",),
    "publishing.generation": ("Reports", "generate_reports"),
    "reporting.delay_plots": ("plot_delays", "plot_sweeps"),
    "reporting.fits": ("plot_fit",),
    "reporting.networks": ("plot_network_fit", "plot_ranking"),
    "reporting.plans": ("plot_plan",),
    "reporting.reports": ("write_report",),
    "search.orders.result": ("OrderBaseline", "OrderSearchResult"),
    "search.orders.search": ("search_order",),
    "search.seeds.result": ("ScoredSeed", "SeedResult"),
    "search.seeds.search": ("search_seed",),
}

if not TYPE_CHECKING:  # Type checkers would take any misspelt name for a lazy one.

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"gcverify.{module}"), name)
        raise AttributeError(f"module 'gcverify' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
