"""`collective best` on topologies, and `collective check` as schedules grow."""

import itertools
import json
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import networkx as nx

from benchmarks.measuring import GCVERIFY, duration, print_header, print_row, run_command
from gcverify.collectives.catalogue import builtin_schedule
from gcverify.collectives.checking import check_schedule
from gcverify.collectives.network import Network
from gcverify.collectives.ranking import rank_collective
from gcverify.formats.collectives.schedule_file import write_schedule

SHARED_XML = Path(__file__).parent.parent.parent / "shared" / "data" / "msccl"

# Imported by name because the tests carry no types.
oracle = import_module("tests.collectives.oracle")
programs = import_module("tests.collectives.programs")


def cpu_time(work: Callable[[], object]) -> float:
    return timeit.timeit(work, timer=time.process_time, number=1)


def show_check(case: str, *arguments: str) -> None:
    run = run_command([*GCVERIFY, "collective", "check", *arguments, "--json"])
    messages = json.loads(run.output)["messages"]
    each = f"{run.cpu_seconds / messages * 1e6:.3g} µs" if messages > 10_000 else ""
    print_row(case, f"{messages:,}", duration(run.cpu_seconds), each, f"{run.megabytes:.0f} MB")


def fat_tree(nodes: int) -> nx.Graph:
    """Nodes of 8 linked ranks and one adapter, under leaf switches for 8 nodes and 4 spines."""
    graph = nx.Graph()
    for node in range(nodes):
        ranks, adapter, leaf = range(8 * node, 8 * node + 8), f"nic{node}", f"leaf{node // 8}"
        graph.add_edges_from(itertools.combinations(ranks, 2), latency=1e-6, bandwidth=2e11)
        graph.add_edges_from(((rank, adapter) for rank in ranks), latency=2e-6, bandwidth=3e10)
        graph.add_edge(adapter, leaf, latency=5e-6, bandwidth=1.25e10)
        graph.add_edges_from(((leaf, f"spine{at}") for at in range(4)), latency=5e-6, beta=4e-11)
    return graph


def show_rankings(path: Path) -> None:
    print_header(
        "`collective best allreduce`, p = 512", "CPU time", "peak memory", "beside the first"
    )
    usual = ["--alpha", "5us", "--beta", "100Gbit/s"]
    torus = nx.convert_node_labels_to_integers(nx.grid_graph([8, 8, 8], periodic=True))
    cases = {"a port for each rank": usual, "64 nodes": [*usual, "--nodes", "64"]}
    graphs = {"fat tree": fat_tree(64), "8 × 8 × 8 torus": torus, "line": nx.path_graph(512)}
    for index, (case, graph) in enumerate(graphs.items()):
        nx.write_graphml(graph, file := path.with_name(f"{index}.graphml"))
        cases[case] = [*usual, "--topology", str(file)]
    best = [*GCVERIFY, "collective", "best", "allreduce", "-p", "512", "--bytes", "400MB"]
    runs = {case: run_command([*best, *options]) for case, options in cases.items()}
    first = next(iter(runs.values())).cpu_seconds
    for case, run in runs.items():
        print_row(
            case,
            duration(run.cpu_seconds),
            f"{run.megabytes:.0f} MB",
            f"{run.cpu_seconds / first:.1f}",
        )
    print()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "schedule"
        show_rankings(path)
        print_header("`collective check`", "messages", "CPU time", "per message", "peak memory")
        for p in (128, 512, 2048):
            show_check(f"ring-allreduce, p = {p}", "ring-allreduce", "-p", str(p))
        write_schedule(builtin_schedule("ring-allreduce", 512), path)
        show_check("the same from JSON, p = 512", str(path))
        for case, text in (
            ("the same from MSCCL XML, p = 128", programs.ring_allreduce(128)),
            ("the same from MSCCL XML, p = 512", programs.ring_allreduce(512)),
            ("the same in two blocks a rank, p = 512", programs.two_block_ring_allreduce(512)),
            ("one MSCCL step with a `cnt` of 2,000,000", programs.long_broadcast(2_000_000)),
        ):
            path.write_text(text)
            show_check(case, str(path))
    if files := sorted(SHARED_XML.glob("*.xml"), key=lambda file: file.stat().st_size):
        show_check(f"largest of {len(files)} real MSCCL files", str(files[-1]))

    print()
    print_header("in process", "gcverify", "baseline", "baseline / gcverify")
    schedule = builtin_schedule("ring-allreduce", 128)
    fast = cpu_time(partial(check_schedule, schedule))
    plain = cpu_time(partial(oracle.rounds_are_right, schedule))
    baseline = f"whole multisets: {duration(plain)}"
    print_row("check ring-allreduce, p = 128", duration(fast), baseline, f"{plain / fast:.0f}")
    importing = run_command([sys.executable, "-c", "import sympy"]).cpu_seconds
    for p in (300, 4096):
        ranking = cpu_time(partial(rank_collective, "allreduce", p, 1e8, Network(1e-5, 1e-10)))
        baseline = f"`import sympy`: {duration(importing)}"
        print_row(
            f"rank allreduce, p = {p}", duration(ranking), baseline, f"{importing / ranking:.2g}"
        )


if __name__ == "__main__":
    main()
