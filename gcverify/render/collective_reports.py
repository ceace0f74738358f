"""The summary of any result about collectives, for `write_report`."""

from gcverify.collectives.fitting import NetworkFit
from gcverify.collectives.ranking import CollectiveRanking
from gcverify.collectives.results import ScheduleRangeResult, ScheduleResult
from gcverify.render.collectives import range_summary, schedule_summary
from gcverify.render.networks import fit_summary, ranking_summary
from gcverify.render.summary import Summary

CollectiveResult = ScheduleResult | ScheduleRangeResult | NetworkFit | CollectiveRanking


def collective_summary(name: str | None, result: CollectiveResult) -> Summary:
    if isinstance(result, ScheduleResult):
        return schedule_summary(name or result.name, result)
    if isinstance(result, ScheduleRangeResult):
        return range_summary(name or result.name, result)
    if isinstance(result, NetworkFit):
        return fit_summary(name or "the timings", result)
    return ranking_summary(result, result.crossovers())
