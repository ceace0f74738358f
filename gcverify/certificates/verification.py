"""`verify_certificate`: confirm a certificate without trusting the code that wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from gcverify.certificates.reading import parse_certificate
from gcverify.certificates.steps import StepFailed, Verifier
from gcverify.codes.code import GradientCode, precision_of
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import Undecided
from gcverify.formats.files import FilePath, naming, read_bytes


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The verdict on a certificate: "holds" only if every step passed."""

    verdict: Literal["holds", "refuted", "undecided"]
    statement: Mapping[str, object] | None = None
    """What was proved, as it stands in the file. None unless the verdict is "holds"."""
    failed_step: str | None = None
    reason: str | None = None


def verify_certificate(
    path: FilePath,
    *,
    code: GradientCode | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Verification:
    """Check the certificate at `path`, and, if `code` is given, that it is about that matrix."""
    budget = Budget(time_limit, progress)
    budget.stage = "reading the certificate"
    try:
        with naming(path):
            certificate = parse_certificate(read_bytes(path), budget)
        if code is not None and precision_of(code) is not None:
            # Only for decimals: the verification itself must not load the analysis.
            from gcverify.codes.checking import require_exact

            require_exact(code, budget)
        if code is not None and code.rows != certificate.code.rows:
            raise StepFailed("matrix", "the certificate is about a different matrix")
        Verifier(certificate, budget).run()
    except StepFailed as failure:
        return Verification(verdict="refuted", failed_step=failure.step, reason=str(failure))
    except Undecided as stop:
        return Verification(verdict="undecided", reason=str(stop))
    return Verification(verdict="holds", statement=certificate.statement)
