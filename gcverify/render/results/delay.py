"""One scheme's delay."""

from gcverify.delay.comparison import DelayComparison
from gcverify.delay.result import Delay
from gcverify.render.description import Description
from gcverify.render.results import delay_comparison


def describe(delay: Delay, name: str | None) -> Description:
    return delay_comparison.describe(DelayComparison(results=[(name or "the scheme", delay)]), None)
