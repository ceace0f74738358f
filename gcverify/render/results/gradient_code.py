"""A code that was built."""

from gcverify.codes.code import GradientCode, precision_of
from gcverify.render.codes import describe_matrix
from gcverify.render.description import Description, fields
from gcverify.render.matrix_figures import code_figures


def describe(code: GradientCode, name: str | None) -> Description:
    facts = [("matrix", describe_matrix(code, rounded=precision_of(code) is not None))]
    if code.stragglers is not None:
        facts.append(("stragglers", f"{code.stragglers} claimed, for `check` to prove"))
    data = fields(code, "workers parts load stragglers")
    return Description(
        "build", "built", name or "the code", data, facts, figures=code_figures(code), code=code
    )
