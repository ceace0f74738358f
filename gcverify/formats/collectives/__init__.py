"""Schedules, networks, topologies and the output of benchmarks."""
