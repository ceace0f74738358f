"""`verify_certificate`: confirm a certificate without trusting the code that wrote it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from gcverify.certificates.reading import parse_certificate
from gcverify.certificates.steps import StepFailed, Verifier
from gcverify.codes.code import GradientCode, has_same_matrix, matrix_in_any_field, precision_of
from gcverify.core.budget import Budget, ProgressCallback
from gcverify.core.errors import Undecided
from gcverify.core.notebook import Displayed
from gcverify.formats.files import FilePath, naming, read_bytes


@dataclass(frozen=True, kw_only=True)
class Verification(Displayed):
    """The verdict on a certificate.

    Attributes:
        verdict: "holds" only if every step passed, and the claim of the given code is true.
        statement: What the certificate proves, as it stands in the file. None unless it is valid.
        failed_step: The step that failed. It is "claim" if a valid certificate refutes the claim.
        reason: Why the verdict is not "holds".
        claimed_stragglers: The claim of the code that a valid certificate was held against.
        field: The field over which a valid certificate's statement is proved, such as GF(7).

    >>> Verification(verdict="undecided", reason="time ran out").statement is None
    True
    """

    verdict: Literal["holds", "refuted", "undecided"]
    statement: Mapping[str, object] | None = None
    failed_step: str | None = None
    reason: str | None = None
    claimed_stragglers: int | None = None
    field: str | None = None


def verify_certificate(
    path: FilePath,
    *,
    code: GradientCode | None = None,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Verification:
    """Check a certificate by multiplying, adding and comparing, with no use of `check`.

    Args:
        path: A file from `write_certificate`.
        code: If given, the certificate must be about this matrix, and bear out its claim.
        time_limit: Seconds after which the verdict is "undecided". The default is 600.
        progress: A function to call with a `Progress` now and then.

    Returns:
        The verdict, with what the certificate proves or the step at which it fails.

    >>> import tempfile, gcverify as gc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gc.write_certificate(gc.fractional_code(4, 1), f"{folder}/proof.json")
    ...     result = verify_certificate(f"{folder}/proof.json")
    >>> result.verdict, result.statement["stragglers"]
    ('holds', 1)
    """
    if code is not None:
        matrix_in_any_field(code)
    budget = Budget(time_limit, progress)
    budget.stage = "reading the certificate"
    try:
        with naming(path):
            certificate = parse_certificate(read_bytes(path), budget)
        if code is not None and precision_of(code) is not None:
            # Only for decimals: the verification itself must not load the analysis.
            from gcverify.codes.checking import require_exact

            require_exact(code, budget)
        if code is not None and not has_same_matrix(code, certificate.code):
            raise StepFailed("matrix", "the certificate is about a different matrix or field")
        Verifier(certificate, budget).run()
    except StepFailed as failure:
        return Verification(verdict="refuted", failed_step=failure.step, reason=str(failure))
    except Undecided as stop:
        return Verification(verdict="undecided", reason=str(stop))
    result = _judge_claim(certificate.statement, None if code is None else code.stragglers)
    return replace(result, field=certificate.code.field)


def _judge_claim(statement: Mapping[str, object], claim: int | None) -> Verification:
    valid = Verification(verdict="holds", statement=statement, claimed_stragglers=claim)
    tolerated = statement["stragglers"]
    if claim is None or (isinstance(tolerated, int) and claim <= tolerated):
        return valid
    truth = "never decodes" if tolerated is None else f"tolerates {tolerated}"
    reason = f"the code claims to tolerate {claim}, but the certificate proves that it {truth}"
    return replace(valid, verdict="refuted", failed_step="claim", reason=reason)
