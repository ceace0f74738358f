"""How far a campaign has come."""

import math

from gcverify.campaigns.result import CampaignResult, KeptFile
from gcverify.formats.files import display_name
from gcverify.render.description import Description, Listing
from gcverify.render.words import counted


def describe(result: CampaignResult, name: str | None) -> Description:
    name, kept = name or "the recipe", result.results
    proved = sum(each.status == "optimal" for each in kept)
    improved = sum(each.improved for each in kept)
    jobs = f"{result.searched:,} searched, {result.skipped:,} skipped, {result.remaining:,} left"
    facts = [("jobs", jobs), ("folder", display_name(result.folder))]
    if result.atlas is not None:
        facts.append(("atlas", display_name(result.atlas)))
    if result.reason is not None:
        facts.append(("unfinished", f"{result.reason}; run it again to resume"))
    listings = []
    if result.failures:
        listings.append(Listing("Failures", ("job",), [(each,) for each in result.failures]))
    if kept:
        header = ("problem", "status", "objective", "lower bound", "engine", "improved", "file")
        rows = list(map(_row, sorted(kept, key=lambda each: not each.improved)))
        listings.append(Listing("Results", header, rows))
    headline = (
        f"{name} has {counted(len(kept), 'result')}: {proved:,} proved best, {improved:,} improved"
    )
    if result.atlas is not None and not kept:
        headline = f"{name} has its results in an atlas"
    verdict = "done" if result.status == "done" else "undecided"
    data = vars(result) | {
        "folder": str(result.folder),
        "atlas": result.atlas and str(result.atlas),
    }
    return Description(
        "campaign", verdict, headline, data, facts, listings, warnings=list(result.warnings)
    )


def _row(kept: KeptFile) -> tuple[str, ...]:
    is_rough = 1e-6 * kept.objective < kept.error < math.inf
    objective = f"{kept.objective:.6g}" + (f" ± {kept.error:.2g}" if is_rough else "")
    improved = "yes" if kept.improved else "no"
    status = "proved best" if kept.status == "optimal" else kept.status
    problem = display_name(kept.problem)
    bound, engine = f"{kept.lower_bound:.6g}", kept.engine or "not recorded"
    return problem, status, objective, bound, engine, improved, kept.file
