"""A campaign's result in words, and as a JSON object."""

import math

from gcverify.campaigns.result import CampaignResult, KeptFile
from gcverify.formats.files import display_name
from gcverify.formats.results import exact_text
from gcverify.render.summary import Listing, Summary, counted


def campaign_summary(name: str, result: CampaignResult) -> Summary:
    kept = result.results
    optimal = sum(each.status == "optimal" for each in kept)
    improved = sum(each.improved for each in kept)
    jobs = f"{result.searched:,} searched, {result.skipped:,} skipped, {result.remaining:,} left"
    facts = [("jobs", jobs), ("folder", display_name(result.folder))]
    if result.reason is not None:
        facts.append(("unfinished", f"{result.reason}; run it again to resume"))
    listings = []
    if result.failures:
        listings.append(Listing("Failures", ("job",), [(each,) for each in result.failures]))
    if kept:
        header = ("problem", "status", "objective", "lower bound", "improved", "file")
        rows = list(map(_row, sorted(kept, key=lambda each: not each.improved)))
        listings.append(Listing("Results", header, rows))
    headline = (
        f"{name} has {counted(len(kept), 'result')}: {optimal:,} optimal, {improved:,} improved"
    )
    return Summary("done" if result.status == "done" else "undecided", headline, facts, listings)


def _row(kept: KeptFile) -> tuple[str, ...]:
    is_rough = 1e-6 * kept.objective < kept.error < math.inf
    objective = f"{kept.objective:.6g}" + (f" ± {kept.error:.2g}" if is_rough else "")
    improved = "yes" if kept.improved else "no"
    problem = display_name(kept.problem)
    return problem, kept.status, objective, f"{kept.lower_bound:.6g}", improved, kept.file


def campaign_document(result: CampaignResult) -> dict[str, object]:
    return {
        "kind": "campaign-result",
        "version": 1,
        **vars(result),
        "folder": str(result.folder),
        "results": [
            {
                **vars(each),
                "objective": each.objective if each.objective < math.inf else None,
                "exact": exact_text(each.exact),
                "error": each.error if each.error < math.inf else None,
            }
            for each in result.results
        ],
    }
