"""A network that was fitted to measured times."""

from gcverify.collectives.fitting import POINT_TO_POINT, NetworkFit
from gcverify.formats.collectives.network_file import network_fields
from gcverify.render.collectives import bytes_text, duration_text
from gcverify.render.description import Description, Listing, fields
from gcverify.render.words import counted


def describe(fit: NetworkFit, name: str | None) -> Description:
    alpha, beta = fit.network.alpha, fit.network.beta
    bandwidth = f", or {1e-9 / beta:.4g} GB/s" if beta else ""
    facts = [
        ("alpha", f"{alpha:.4g} s, or {duration_text(alpha)}"),
        ("beta", f"{beta:.4g} s a byte{bandwidth}"),
        ("assumed", assumption(fit)),
        ("method", "least squares on relative errors, so that every size weighs the same"),
        ("error", f"{fit.median_error:.1%} at the median, {fit.worst_error:.1%} at worst"),
        *(("note", note) for note in fit.notes if note not in fit.warnings),
    ]
    rows = [
        (
            bytes_text(size),
            duration_text(measured),
            duration_text(fitted),
            f"{fitted / measured - 1:+.1%}",
        )
        for size, measured, fitted in fit.points
    ]
    header = "bytes", "measured", "fitted", "error"
    listing = Listing("Times", header, rows, whole=len(rows) <= 40)
    headline = f"fitted {counted(len(rows), 'size')} of {name or 'the timings'}"
    return Description(
        "collective-fit", "done", headline, _data(fit), facts, [listing], warnings=fit.warnings
    )


def _data(fit: NetworkFit) -> dict[str, object]:
    keys = "bytes", "measured", "fitted"
    return {
        "verdict": "done",
        **network_fields(fit.network),
        "p": fit.ranks,
        "method": "least squares on relative errors",
        **fields(fit, "algorithm source median_error worst_error notes"),
        "points": [dict(zip(keys, point, strict=True)) for point in fit.points],
    }


def assumption(fit: NetworkFit) -> str:
    if fit.algorithm == POINT_TO_POINT:
        return "single messages from point to point"
    return f"{fit.algorithm} on {fit.ranks} ranks"
