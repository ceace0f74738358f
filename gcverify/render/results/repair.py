"""An exact code that was found near a rounded one."""

from gcverify.codes.repair import Repair
from gcverify.render.codes import describe_matrix
from gcverify.render.description import Description
from gcverify.render.words import counted

_METHODS = {
    "unchanged": "the matrix was exact already",
    "recognised": "its entries were recognised as small fractions",
    "solved": "each column was solved exactly from the rounded null space",
}


def describe(result: Repair, name: str | None) -> Description:
    name = name or "the code"
    data = {key: value for key, value in vars(result).items() if key != "code"}
    if result.code is None or result.method is None:
        facts = [("reason", str(result.reason))]
        return Description("repair", result.verdict, f"{name} was not repaired", data, facts)
    facts = [
        ("matrix", describe_matrix(result.code) + ", with the same support"),
        ("method", _METHODS[result.method]),
        ("moved", f"{result.moved:.2g} at most, or {result.moved_relative:.2g} of a row's largest"),
    ]
    if result.same_profile is not None:
        change = "as many" if result.same_profile else "NOT as many"
        facts.append(("decodable sets", f"{change} of each size as before"))
    tolerated = counted(result.stragglers or 0, "straggler")
    headline = f"{name} was repaired, and is proved in exact arithmetic to tolerate {tolerated}"
    return Description("repair", result.verdict, headline, data, facts, code=result.code)
