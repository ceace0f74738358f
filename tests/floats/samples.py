"""Codes as floating-point programs make them."""

import numpy as np
import pytest

import gcverify as gc
from tests.conftest import ROOT

SHARED = ROOT.parent / "shared" / "data" / "matrices"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


def float_cyclic(n, s, seed=0):
    generator = np.random.default_rng(seed)
    checks = generator.standard_normal((s, n))
    checks[:, -1] = -checks[:, :-1].sum(axis=1)
    matrix = np.zeros((n, n))
    for row in range(n):
        held = (row + np.arange(s + 1)) % n
        matrix[row, held] = [1, *-np.linalg.solve(checks[:, held[1:]], checks[:, held[0]])]
    return matrix


def noisy_circulant(n, s, noise=1e-15):
    matrix = gc.circulant_code(n, s).to_numpy()
    return matrix + noise * np.random.default_rng(n).standard_normal((n, n))


def saved(matrix, form):
    return gc.GradientCode([[form % entry for entry in row] for row in matrix])
