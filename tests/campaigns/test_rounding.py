"""A campaign warns of a seed that it keeps, if that decodes badly in floating point."""

import gcverify as gc
from tests.campaigns.test_keeping import run, seed_file  # noqa: F401

RECIPE = "[runs.one]\ncells = [[3, 2]]\nwork = 1"


def test_a_fragile_seed_is_named_when_it_is_written(run):  # noqa: F811
    big = 10**6
    fragile = gc.GradientCode([[big, 1, 0], [1 - big, 0, 1], [0, 1 - big, -big]], stragglers=1)
    assert run(RECIPE, seed_file(fragile)).warnings == (
        "3-2.json: decoding in float32 can have a relative error of 1.2e-01",
    )
    assert run(RECIPE).warnings == ()
