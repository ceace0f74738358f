"""`generate_reports`: computes every page, draws its plots, and only then writes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from gcverify.core.budget import ProgressCallback
from gcverify.core.errors import InputError, Interrupted, quoted
from gcverify.formats.files import STANDARD_INPUT, FilePath
from gcverify.reports.claims.claim import Claim
from gcverify.reports.claims.page import claims_page, judge_claims
from gcverify.reports.collectives import collectives_page
from gcverify.reports.computing import Computer
from gcverify.reports.drawing import shrink
from gcverify.reports.figures import compute_figures
from gcverify.reports.folder import INDEX, fill, require_usable
from gcverify.reports.orders import orders_page
from gcverify.reports.pages import Page
from gcverify.reports.seeds import seeds_page
from gcverify.reports.stored_orders import scored_cases

_CONTENTS = {
    "claims.md": "The statements of the two papers and the slides, each with a verdict.",
    "seeds.md": "The best gradient-code seeds known, their bounds, and two figures redrawn.",
    "orders.md": "Optimal task orders, beside the published ones and the lower bound.",
    "collectives.md": "Derived costs, their lower bounds, and where the fastest one changes.",
}


@dataclass(frozen=True)
class Reports:
    """The `files` that were written, relative to `folder`, and the `claims` of each source."""

    folder: Path
    files: tuple[str, ...]
    claims: Mapping[str, tuple[Claim, ...]]


def generate_reports(
    folder: FilePath = "reports",
    *,
    time_limit: float | None = None,
    progress: ProgressCallback | None = None,
) -> Reports:
    """Write the reports on claims, seeds, orders and collectives into `folder`, as Markdown.

    Every value is computed afresh, from the package's stored seeds and orders where it needs them,
    and the text is the same on every run. Earlier reports are replaced, and nothing is deleted. A
    file of the user's that is in the way raises `InputError`. If `time_limit` runs out, `Undecided`
    is raised and nothing is written.
    """
    if not isinstance(folder, str | os.PathLike) or folder in ("", STANDARD_INPUT):
        raise InputError(f"the reports need the name of a folder, not {quoted(folder)}")
    computer = Computer(time_limit, progress)
    folder = Path(folder)
    require_usable(folder, (INDEX, *_CONTENTS))
    try:
        figures, cases = compute_figures(computer), scored_cases(computer)
        claims = judge_claims(figures, cases, computer)
        pages = (
            _index_page(),
            claims_page(claims),
            seeds_page(figures, computer),
            orders_page(cases),
            collectives_page(computer),
        )
        files = _rendered(pages, computer)
    except Interrupted:
        # Its partial result belongs to an inner call, and would mean nothing to our caller.
        raise KeyboardInterrupt from None
    fill(folder, files)
    return Reports(folder, tuple(files), claims)


def _index_page() -> Page:
    page = Page(INDEX, "Reports")
    page.paragraph(
        "`gcverify report` computes these pages from the code and from the seeds and orders that "
        "ship with it. Every linked matrix or order can be given to `gcverify check` and "
        "`gcverify delay`."
    )
    rows = ((f"[{Path(name).stem}]({name})", text) for name, text in _CONTENTS.items())
    page.table(("report", "contents"), rows)
    return page


def _rendered(pages: Sequence[Page], computer: Computer) -> dict[str, bytes]:
    files = {page.name: page.markdown().encode() for page in pages}
    with TemporaryDirectory() as scratch:
        for page in pages:
            for name, write in page.attachments.items():
                computer.begin(f"making the plots and files of {page.name}")
                draft = Path(scratch, Path(name).name)
                write(draft)
                if draft.suffix == ".png":
                    shrink(draft)
                files[name] = draft.read_bytes()
    return files
