"""Debian's own programs, on stock libgc and on the drop-in."""

from __future__ import annotations

import functools

from benchmarks.harness import Benchmark, Goal, Sample, Setup
from workloads.programs import workload

MOST_TIME = {"w3m": 0.95, "nix": 1.0, "poke": 1.0}
MOST_MEMORY = 1.25


def compare(setup: Setup, name: str) -> Benchmark:
    prepared = functools.cache(lambda: workload(name, setup.scratch))

    def run(**environment: str) -> Sample:
        return setup.measure(prepared().command, prepared().env | environment)

    drop_in = str(setup.build / "lib/autogc/boehm")
    return Benchmark(
        name,
        f"Debian's {name}, unmodified",
        sides={"stock": run, "drop-in": lambda: run(LD_LIBRARY_PATH=drop_in)},
        goals=[
            Goal("drop-in", "wall", MOST_TIME[name], ["stock"]),
            Goal("drop-in", "memory", MOST_MEMORY, ["stock"]),
        ],
    )


def benchmarks(setup: Setup) -> list[Benchmark]:
    return [compare(setup, name) for name in MOST_TIME]
