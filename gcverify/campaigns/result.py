"""What a campaign returns."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal

from gcverify.search.control import Status


@dataclass(frozen=True, kw_only=True)
class KeptFile:
    """The best seed or order for one problem, as verified by this campaign."""

    file: str
    """Its name in the folder of results."""
    problem: str
    status: Status
    objective: float
    exact: Fraction | None
    error: float
    lower_bound: float
    run: str
    improved: bool
    """Whether this call made the file, or bettered its scheme or its bound."""


@dataclass(frozen=True, kw_only=True)
class CampaignResult:
    """How far a campaign has come. Each of its `jobs` is searched, skipped or remaining."""

    status: Literal["done", "unfinished"]
    reason: str | None
    """Why it is unfinished."""
    folder: Path
    jobs: int
    searched: int
    skipped: int
    """Finished by an earlier call, or with nothing left to improve."""
    remaining: int
    """These run next time. Failed jobs are among them."""
    failures: tuple[str, ...]
    results: tuple[KeptFile, ...]
    """Each has the `file`, `problem`, `status`, `objective`, `exact`, `error` and `lower_bound`,
    the `run` that found it, and whether it was `improved`."""
