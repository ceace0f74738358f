"""Encoders and a decoder together give the sum of the gradients, as early as is possible."""

import random
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import gcverify as gc
from gcverify.training.blocks import BlockTracker
from gcverify.training.tracking import PlainTracker
from tests.conftest import EXAMPLES

needs_torch = pytest.mark.skipif(find_spec("torch") is None, reason="torch is an optional extra")

SCHEMES = {
    "real": lambda: gc.best_code(10, 3),
    "complex": lambda: gc.best_code(14, 7),
    "classical core": lambda: gc.direct_sum([gc.cyclic_mds_code(13, 7), gc.fractional_code(8, 7)]),
    "pencils": lambda: gc.best_code(69, 46),
    "rounded": lambda: gc.GradientCode(gc.cyclic_mds_code(7, 2, real=True).to_numpy()),
    "idle worker": lambda: gc.GradientCode([[2, 2], [0, 0], [-3, -3]]),
    "order": lambda: gc.staircase_order(6, 3),
}


def messages(scheme, gradients):
    return [
        (worker, task, reply)
        for worker in range(scheme.workers)
        for task, reply in gc.Encoder(scheme, worker).replies(gradients.__getitem__)
    ]


def decoded(decoder, arrivals):
    number = decoder.start_round()
    for worker, task, reply in arrivals:
        decoder.add(worker, reply, round=number, task=task)
    return decoder.gradient()


@pytest.mark.parametrize("shape", [(), (5,), (2, 3)])
@pytest.mark.parametrize("name", SCHEMES)
def test_the_gradient_is_the_sum(name, shape):
    scheme = SCHEMES[name]()
    parts = scheme.tasks if name == "order" else scheme.parts
    gradients = np.random.default_rng(0).normal(size=(parts, *shape))
    arrivals, decoder = messages(scheme, gradients), gc.Decoder(scheme, shape)
    before = [reply.copy() for *_, reply in arrivals]
    for seed in range(4):
        gradient = decoded(decoder, random.Random(seed).sample(arrivals, len(arrivals)))
        assert gradient.shape == shape
        assert gradient == pytest.approx(gradients.sum(axis=0), abs=1e-9)
    assert all((old == new).all() for old, (*_, new) in zip(before, arrivals, strict=True))


def random_code(generator):
    n, k = generator.randint(2, 8), generator.randint(1, 5)
    entries = generator.choice([[0, 0, 1], [0, 0, 1, -1, 2], [0, 0, 1, "w3", "1/2"]])
    rows = [generator.choices(entries, k=k) for _ in range(n)]
    code = gc.GradientCode([*rows, [1] * k])
    if generator.random() < 0.5:
        code = gc.direct_sum([code, gc.cyclic_code(4, 1)])
    return gc.repeat_code(code, generator.randint(1, 2), widen=generator.randint(1, 2))


@pytest.mark.parametrize("seed", range(100))
def test_the_fast_tracker_agrees_with_the_plain_one(seed):
    generator = random.Random(seed)
    code = random_code(generator)
    fast, plain = BlockTracker(code), PlainTracker(code)
    for _ in range(3):
        fast.reset(), plain.reset()
        kept = set()
        for worker in generator.sample(range(code.workers), code.workers):
            kept |= {worker} if fast.add(worker) else set()
            plain.add(worker)
            assert fast.done == plain.done
            if fast.done:
                break
        weights, amplification = fast.weights()
        assert weights.keys() <= kept
        rows = code.to_numpy()[list(weights)]
        assert list(weights.values()) @ rows == pytest.approx(np.ones(code.parts))
        assert amplification == pytest.approx((np.abs(list(weights.values())) @ abs(rows)).max())


def test_a_packed_reply_is_the_complex_combination():
    code = gc.best_code(7, 3)
    gradients = np.random.default_rng(0).normal(size=(7, 4)).astype(np.float32)
    encoder = gc.Encoder(code, 0)
    reply = encoder.encode(gradients[list(encoder.parts)])
    expected = code.to_numpy()[0] @ (gradients[:, :2] + 1j * gradients[:, 2:])
    assert (reply.dtype, reply.nbytes) == (np.float32, gradients[0].nbytes)
    assert reply == pytest.approx([*expected.real, *expected.imag], abs=1e-5)


def test_stale_repeated_and_late_replies_are_ignored():
    decoder, wrong = gc.Decoder(gc.GradientCode([[1, 0], [0, 1]] * 2), 1), np.array([np.nan])
    first, second = 0, 1
    assert not decoder.add(first, wrong, round=0)
    assert decoder.start_round(5) == 5
    assert not decoder.add(second, wrong, round=0)
    assert not decoder.add(np.int64(first), np.array([1.0]), round=5)
    assert not decoder.add(first, wrong, round=5)
    assert decoder.add(second, np.array([2.0]), round=5)
    assert all(decoder.add(worker, wrong, round=5) for worker in range(4))
    assert decoder.gradient() == decoder.gradient() == 3
    with pytest.raises(gc.InputError, match="next round must be from 6"):
        decoder.start_round(5)


def test_an_order_stops_at_its_target():
    order = gc.cyclic_order(4, 2, target=3)
    decoder = gc.Decoder(order, ())
    assert decoded(decoder, messages(order, 10.0 ** np.arange(4))) == 111
    assert decoder.tasks == (0, 1, 2)


def test_a_dtype_that_the_code_would_swamp_gives_a_warning():
    code = gc.cyclic_mds_code(64, 32)
    arrivals = messages(code, np.ones((64, 2), np.float32))
    with pytest.warns(RuntimeWarning, match="float32"):
        decoded(gc.Decoder(code, 2), arrivals)


CODE, ORDER, ONE = gc.best_code(7, 3), gc.cyclic_order(3, 2), np.ones(2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gc.Decoder([[1]], 2), "GradientCode or a TaskOrder"),
        (lambda: gc.Decoder(CODE, -1), "shape"),
        (lambda: gc.Decoder(gc.GradientCode([[1, 2]]), 2), "no round could end"),
        (lambda: gc.Decoder(gc.GradientCode([[1, 0]]), 2), "no round could end"),
        (lambda: gc.Decoder(gc.TaskOrder([[0]], tasks=2), 2), "no round could end"),
        (lambda: gc.Decoder(CODE, 2).gradient(), "yet"),
        (lambda: gc.Decoder(CODE, 2).add(7, ONE, round=0), "from 0 to 6"),
        (lambda: gc.Decoder(CODE, 2).add(0, ONE, round=1), "round of a reply"),
        (lambda: gc.Decoder(CODE, 3).add(0, ONE, round=0), r"\(2,\), not \(4,\)"),
        (lambda: gc.Decoder(CODE, 2).add(0, [1, 1], round=0), "NumPy array"),
        (lambda: gc.Decoder(CODE, 2).add(0, ONE, round=0, task=0), "has no task"),
        (lambda: gc.Decoder(ORDER, 2).add(0, ONE, round=0), "needs its `task`"),
        (lambda: gc.Decoder(ORDER, 2).add(0, ONE, round=0, task=2), "not in the list"),
        (lambda: gc.Encoder(CODE, 0).encode([ONE] * 3), "needs 4 gradients"),
        (lambda: gc.Encoder(CODE, 0).encode([ONE] * 7), "given more"),
        (lambda: gc.Encoder(CODE, 0).encode([ONE, ONE[:1]]), "differ in shape"),
        (lambda: gc.Encoder(CODE, 0).encode([1j * ONE] * 4), "real arrays"),
        (lambda: gc.Encoder(ORDER, 0).encode([ONE] * 2), "use `replies`"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(gc.InputError, match=cause):
        call()


@needs_torch
@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
@pytest.mark.parametrize("name", ["real", "complex", "order"])
@pytest.mark.filterwarnings("ignore:this code magnifies")
def test_tensors_keep_their_type(name, dtype):
    import torch

    scheme, dtype = SCHEMES[name](), getattr(torch, dtype)
    gradients = torch.randn(scheme.workers, 3, 3, generator=torch.Generator().manual_seed(0))
    gradient = decoded(gc.Decoder(scheme, (3, 3)), messages(scheme, gradients.to(dtype)))
    assert (gradient.dtype, gradient.shape) == (dtype, (3, 3))
    error = (gradient - gradients.to(dtype).double().sum(dim=0)).abs().max()
    assert error < 100 * torch.finfo(dtype).eps


@needs_torch
@pytest.mark.parametrize("options", [[], ["--task-order"]])
def test_the_torch_example(options):
    command = [sys.executable, EXAMPLES / "train_with_torch.py", "--rounds", "10", *options]
    output = subprocess.check_output(command, text=True, timeout=300)
    assert "worker 2 is dead" in output
    assert float(output.split()[-1]) < 1e-9
