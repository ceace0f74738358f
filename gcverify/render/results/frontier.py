"""The trade-off among guaranteed stragglers, load, and replies or delay."""

from gcverify.render.description import Description, Listing, fields
from gcverify.render.results.code_search_result import QUANTITIES, value_text
from gcverify.render.words import counted
from gcverify.search.codes.result import Frontier

_KEYS = "stragglers objective exact method error lower_bound status engine loads"


def describe(frontier: Frontier, name: str | None) -> Description:
    quantity = QUANTITIES[frontier.codes[0].minimised]
    rows = [
        (
            str(each.stragglers),
            str(each.code.load),
            value_text(each.objective, each.error),
            "met" if each.status == "optimal" else f"{each.lower_bound:.4g}",
            each.engine,
        )
        for each in frontier.codes
    ]
    header = ("stragglers", "load", quantity, "lower bound", "found by")
    points = [{**fields(each, _KEYS), "load": each.code.load} for each in frontier.codes]
    return Description(
        "frontier",
        "best-found",
        f"{counted(len(rows), 'code')} that no other beats in stragglers, load and {quantity}",
        {"frontier": points, "minimised": frontier.codes[0].minimised},
        [("next", "search with -s and -r from a row, and -o, to write that code")],
        [Listing("Frontier", header, rows, whole=True)],
        warnings=frontier.warnings,
    )
