"""`write_report`: the Markdown of `--report`, from Python."""

from gcverify.campaigns.result import CampaignResult
from gcverify.certificates.verification import Verification
from gcverify.codes.checking import CheckResult
from gcverify.codes.decoding import Decoding
from gcverify.codes.repair import Repair
from gcverify.delay.fitting import Fit
from gcverify.delay.result import Delay
from gcverify.formats.files import FilePath, write_text
from gcverify.orders.checking import OrderCheckResult
from gcverify.planning.result import Plan
from gcverify.render.campaigns import campaign_summary
from gcverify.render.codes import check_summary, decoding_summary, verification_summary
from gcverify.render.collective_reports import CollectiveResult, collective_summary
from gcverify.render.delays import delay_summary
from gcverify.render.fits import fit_summary
from gcverify.render.floats import repair_summary
from gcverify.render.order_search import order_search_summary
from gcverify.render.orders import order_summary
from gcverify.render.plans import plan_summary
from gcverify.render.seeds import seed_summary
from gcverify.render.summary import markdown
from gcverify.search.orders.result import OrderSearchResult
from gcverify.search.seeds.result import SeedResult

Result = (
    CheckResult
    | OrderCheckResult
    | Decoding
    | Verification
    | Delay
    | Repair
    | Fit
    | CollectiveResult
    | SeedResult
    | OrderSearchResult
    | Plan
    | CampaignResult
)


def write_report(result: Result, path: FilePath, *, name: str | None = None) -> None:
    """Write a result as Markdown, calling the code, order or certificate `name`."""
    if isinstance(result, CheckResult):
        summary = check_summary(name or "the code", result, figures=True)
    elif isinstance(result, OrderCheckResult):
        summary = order_summary(name or "the order", result)
    elif isinstance(result, Delay):
        summary = delay_summary([(name or "the scheme", result)])
    elif isinstance(result, CollectiveResult):
        summary = collective_summary(name, result)
    elif isinstance(result, Repair):
        summary = repair_summary(name or "the code", result)
    elif isinstance(result, Fit):
        summary = fit_summary(name or "the trace", result)
    elif isinstance(result, SeedResult):
        summary = seed_summary(result)
    elif isinstance(result, OrderSearchResult):
        summary = order_search_summary(result)
    elif isinstance(result, Plan):
        summary = plan_summary(result)
    elif isinstance(result, CampaignResult):
        summary = campaign_summary(name or "the recipe", result)
    elif isinstance(result, Decoding):
        summary = decoding_summary(name or "the code", result)
    else:
        summary = verification_summary(name or "the file", result)
    write_text(path, markdown(summary))
