"""Trains a small network with torch.distributed, on workers that straggle. One of them is killed.

    python examples/train_with_torch.py [--rounds N] [--task-order]

It needs the `torch` extra. See docs/training.md.
"""

import argparse
import multiprocessing
import os
import queue
import random
import sys
import tempfile
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

import gcverify as gc

WORKERS, STRAGGLERS, VICTIM = 7, 3, 2
MASTER = WORKERS
FEATURES, HIDDEN, SAMPLES_PER_PART, STEP = 4, 9, 32, 0.3
SIZE = FEATURES * HIDDEN + HIDDEN
MEAN_DELAY, TOLERANCE = 0.03, 1e-9
STOP = torch.full([SIZE], torch.nan, dtype=torch.float64)


def loss_of(part, weights):
    """This part's share of the loss of a network with one hidden layer."""
    generator = torch.Generator().manual_seed(part)
    features = torch.randn(SAMPLES_PER_PART, FEATURES, generator=generator, dtype=weights.dtype)
    hidden = torch.tanh(features @ weights[HIDDEN:].reshape(FEATURES, HIDDEN))
    return ((hidden @ weights[:HIDDEN] - features.sum(dim=1).sin()) ** 2).mean() / WORKERS


def gradient_of(part, weights):
    weights = weights.detach().requires_grad_()
    return torch.autograd.grad(loss_of(part, weights), weights)[0]


def join(rank, rendezvous):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    dist.init_process_group("gloo", init_method=rendezvous, rank=rank, world_size=WORKERS + 1)


def receive(size, source):
    message = torch.empty(size, dtype=torch.float64)
    dist.recv(message, source)
    return message


def work(worker, scheme, rendezvous):
    join(worker, rendezvous)
    encoder = gc.Encoder(scheme, worker)

    def slow_gradient(part):
        time.sleep(delay / len(encoder.parts))
        return gradient_of(part, weights)

    while not (weights := receive(SIZE, MASTER)).isnan().all():
        delay = random.expovariate(1 / MEAN_DELAY)
        for _, reply in encoder.replies(slow_gradient):
            dist.send(reply, MASTER)
    dist.destroy_process_group()


def serve(worker, scheme, size, inbox, arrivals):
    """On the master, a thread for each worker, so that a slow or dead one holds up no other."""
    tasks = scheme.orders[worker] if isinstance(scheme, gc.TaskOrder) else [None]
    try:
        while True:
            number, weights = inbox.get()
            if inbox.empty():  # A straggler skips the rounds that it has missed.
                dist.send(weights, worker)
                if weights is STOP:
                    return
                for task in tasks:
                    arrivals.put((worker, receive(size, worker), number, task))
    except RuntimeError:
        print(f"worker {worker} is dead", flush=True)


def train(scheme, weights, rounds, processes):
    decoder = gc.Decoder(scheme, SIZE)
    arrivals, inboxes = queue.SimpleQueue(), [queue.SimpleQueue() for _ in range(WORKERS)]
    threads = [
        threading.Thread(
            target=serve, args=(w, scheme, *decoder.reply_shape, inbox, arrivals), daemon=True
        )
        for w, inbox in enumerate(inboxes)
    ]
    for thread in threads:
        thread.start()
    for number in range(rounds):
        decoder.start_round(number)
        for inbox in inboxes:
            inbox.put((number, weights))
        if number == rounds // 2:
            processes[VICTIM].kill()
        while not decoder.done:
            worker, reply, its_round, task = arrivals.get(timeout=60)
            decoder.add(worker, reply, round=its_round, task=task)
        weights = weights - STEP * decoder.gradient()
    for inbox, thread in zip(inboxes, threads, strict=True):
        inbox.put((rounds, STOP))
        thread.join()
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--task-order", action="store_true", help="use an order, not a code")
    options = parser.parse_args()
    scheme = gc.best_code(WORKERS, STRAGGLERS)
    if options.task_order:
        scheme = gc.staircase_order(WORKERS, STRAGGLERS + 1)
    generator = torch.Generator().manual_seed(WORKERS)
    start = 0.3 * torch.randn(SIZE, generator=generator, dtype=torch.float64)

    with tempfile.TemporaryDirectory() as folder:
        rendezvous = Path(folder, "rendezvous").as_uri()
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["torch"])
        processes = [
            context.Process(target=work, args=(worker, scheme, rendezvous), daemon=True)
            for worker in range(WORKERS)
        ]
        for process in processes:
            process.start()
        join(MASTER, rendezvous)
        coded = train(scheme, start, options.rounds, processes)
        dist.destroy_process_group()

    uncoded = start
    for _ in range(options.rounds):
        uncoded = uncoded - STEP * sum(gradient_of(part, uncoded) for part in range(WORKERS))
    first, last = (sum(loss_of(part, w) for part in range(WORKERS)) for w in (start, coded))
    difference = (coded - uncoded).abs().max()
    print(f"the loss went from {first:.4f} to {last:.4f} in {options.rounds} rounds")
    print(f"the weights differ from those of uncoded training by {difference:.0e}")
    sys.exit(0 if difference <= TOLERANCE else "that is more than rounding explains")


if __name__ == "__main__":
    main()
