"""Trains a regression on a local Dask cluster with injected delays, and times the waits.

    python examples/train_with_dask.py [--rounds N] [--seed N] [--json]

It needs the `cluster` extra. See docs/training.md.
"""

import argparse
import json
import logging
import time
from dataclasses import asdict, dataclass

import numpy as np
from distributed import Client, Scheduler, SpecCluster, Worker, as_completed

import gcverify as gc

WORKERS, STRAGGLERS = 7, 2
SAMPLES_PER_PART, FEATURES, STEP = 40, 5, 0.5
# A reply takes a fixed time for each part, and then an exponential delay.
SECONDS_PER_PART, MEAN_DELAY = 0.01, 0.2
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Outcome:
    """Waits are means, in seconds."""

    scheme: str
    predicted: float
    replayed: float
    measured: float
    interval: float
    replies: float
    gradient_error: float
    first_loss: float
    last_loss: float


def gradient(part, weights):
    features, targets = part
    return features.T @ (features @ weights - targets) / (WORKERS * SAMPLES_PER_PART)


def loss(parts, weights):
    return float(np.mean([(features @ weights - targets) ** 2 for features, targets in parts]))


def reply(share, weights, seconds):
    """On a worker: one combination of the gradients of the parts that it holds."""
    time.sleep(seconds)
    encoder, parts = share
    return encoder.encode(gradient(part, weights) for part in parts)


def decoded_gradient(client, decoder, shares, weights, delays):
    """The full gradient from the first replies that suffice, and how many those were."""
    number = decoder.start_round()
    futures = client.map(reply, shares, [weights] * WORKERS, delays.tolist(), pure=False)
    arrivals, count = as_completed(futures), 0
    while not decoder.done:
        future, count = next(arrivals), count + 1
        decoder.add(futures.index(future), future.result(), round=number)
    return decoder.gradient(), count


def train(client, name, code, parts, straggling):
    decoder = gc.Decoder(code, FEATURES)
    # Each worker is sent its own parts once, and its tasks then run where those are.
    shares = [
        client.submit(
            list, [gc.Encoder(code, i), [parts[j] for j in held]], workers=[i], pure=False
        )
        for i, held in enumerate(code.assignment)
    ]
    shift = code.load * SECONDS_PER_PART
    delays = shift + straggling
    weights = np.zeros(FEATURES)
    first_loss = loss(parts, weights)
    decoded_gradient(client, decoder, shares, weights, np.zeros(WORKERS))  # Warms up, untimed.
    waits, counts, errors = [], [], []
    for round_delays in delays:
        started = time.perf_counter()
        decoded, count = decoded_gradient(client, decoder, shares, weights, round_delays)
        waits.append(time.perf_counter() - started)
        counts.append(count)
        pieces = np.array([gradient(part, weights) for part in parts])
        # The sum tends to zero as training converges, so the error is relative to its terms.
        errors.append(np.abs(decoded - pieces.sum(axis=0)).max() / np.abs(pieces).max())
        if not errors[-1] <= TOLERANCE:
            raise SystemExit(f"{name}: the decoded gradient is off by {errors[-1]:.1e}")
        weights = weights - STEP * decoded
    return Outcome(
        scheme=name,
        predicted=gc.evaluate_delay(code, f"shifted-exp({shift:g}, {1 / MEAN_DELAY:g})").mean,
        replayed=gc.evaluate_delay(code, gc.Trace(delays)).mean,
        measured=float(np.mean(waits)),
        interval=float(1.96 * np.std(waits, ddof=1) / np.sqrt(len(waits))),
        replies=float(np.mean(counts)),
        gradient_error=float(max(errors)),
        first_loss=first_loss,
        last_loss=loss(parts, weights),
    )


def local_cluster():
    """Unlike `LocalCluster`, this can give Dask's HTTP ports an address without a dashboard."""
    loopback = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # Spare threads, so that a straggler from one round does not hold up the next.
    worker = {"cls": Worker, "options": {**loopback, "nthreads": 16, "memory_limit": 0}}
    return SpecCluster(
        scheduler={"cls": Scheduler, "options": {**loopback, "port": 0}},
        workers=dict.fromkeys(range(WORKERS), worker),
        silence_logs=logging.ERROR,
    )


def show(outcomes):
    print(
        "Mean wait for a gradient, in ms. Replayed: the delays that were drawn, with no overhead."
    )
    print("scheme     predicted  replayed   measured  overhead  replies  gradient error  loss")
    for each in outcomes:
        measured = f"{1e3 * each.measured:.0f} ± {1e3 * each.interval:.0f}"
        print(
            f"{each.scheme:<10} {1e3 * each.predicted:9.0f} {1e3 * each.replayed:9.0f} "
            f"{measured:>10} {1e3 * (each.measured - each.replayed):9.0f} "
            f"{each.replies:8.2f} {each.gradient_error:15.0e}  "
            f"{each.first_loss:.3g} to {each.last_loss:.3g}"
        )
    print(f"In every round the decoded gradient equalled the full one, within {TOLERANCE:g}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=60, help="rounds for each scheme")
    parser.add_argument("--seed", type=int, default=0, help="fixes the data and the delays")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    if options.rounds < 2 or options.seed < 0:
        parser.error("--rounds must be 2 or more, and --seed 0 or more")

    random = np.random.default_rng(options.seed)
    features = random.normal(size=(WORKERS, SAMPLES_PER_PART, FEATURES))
    noise = random.normal(scale=0.1, size=(WORKERS, SAMPLES_PER_PART))
    parts = list(zip(features, features @ random.normal(size=FEATURES) + noise, strict=True))
    straggling = random.exponential(MEAN_DELAY, size=(options.rounds, WORKERS))
    schemes = {
        "uncoded": gc.GradientCode(np.eye(WORKERS, dtype=int)),
        "MDS": gc.cyclic_mds_code(WORKERS, STRAGGLERS),
        "best seed": gc.best_code(WORKERS, STRAGGLERS),
    }
    with local_cluster() as cluster, Client(cluster) as client:
        client.wait_for_workers(WORKERS)
        outcomes = [train(client, name, code, parts, straggling) for name, code in schemes.items()]
    if options.json:
        print(json.dumps({"version": 1, "schemes": list(map(asdict, outcomes))}))
    else:
        show(outcomes)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
