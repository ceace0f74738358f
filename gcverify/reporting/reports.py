"""`write_report`: the Markdown of `--report`, from Python."""

from gcverify.certificates.verification import Verification
from gcverify.codes.checking import CheckResult
from gcverify.codes.decoding import Decoding
from gcverify.formats.files import FilePath, write_text
from gcverify.reporting.codes import check_summary, decoding_summary, verification_summary
from gcverify.reporting.summary import markdown


def write_report(
    result: CheckResult | Decoding | Verification, path: FilePath, *, name: str | None = None
) -> None:
    """Write a result as Markdown, calling the code or the certificate `name`."""
    if isinstance(result, CheckResult):
        summary = check_summary(name or "the code", result, figures=True)
    elif isinstance(result, Decoding):
        summary = decoding_summary(name or "the code", result)
    else:
        summary = verification_summary(name or "the file", result)
    write_text(path, markdown(summary))
