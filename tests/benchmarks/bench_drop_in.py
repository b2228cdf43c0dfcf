"""Programs that use Boehm GC, on stock libgc and on the drop-in."""

from __future__ import annotations

import functools
from collections.abc import Callable

from benchmarks.harness import Benchmark, Goal, Sample, Setup
from end_to_end.runtimes.busy_programs import busy_workload
from workloads.programs import Workload, workload

MOST_TIME = {"w3m": 0.95, "nix": 1.0, "poke": 1.0}
MOST_MEMORY = 1.25
ROUNDS = {"guile": 300, "ecl": 150, "crystal": 150, "crystal-mt": 150}
FREEING = [
    f"{kind}-{pattern}"
    for kind in ("free", "uncollectable")
    for pattern in ("pairs", "table", "batches")
]


def compare(setup: Setup, name: str, description: str, make: Callable[[], Workload]) -> Benchmark:
    prepared = functools.cache(make)

    def run(**environment: str) -> Sample:
        return setup.measure(prepared().command, prepared().env | environment)

    drop_in = str(setup.build / "lib/autogc/boehm")
    goals = [Goal("drop-in", "wall", MOST_TIME.get(name, 1.0), ["stock"])]
    # Those loops have so small a heap that their memory mostly tells the size of the libraries.
    if name not in FREEING:
        goals.append(Goal("drop-in", "memory", MOST_MEMORY, ["stock"]))
    sides = {"stock": run, "drop-in": lambda: run(LD_LIBRARY_PATH=drop_in)}
    return Benchmark(name, description, sides=sides, goals=goals)


def in_language(setup: Setup, name: str) -> Workload:
    programs = setup.build / "tests/bin"
    # Guile compiles its program in the first run, which must not count for either side.
    first = busy_workload(name, 4, programs, setup.scratch)
    setup.measure(first.command, first.env)
    return busy_workload(name, 4 if setup.quick else ROUNDS[name], programs, setup.scratch)


def freeing(setup: Setup, name: str) -> Workload:
    count = 200_000 if setup.quick else 10_000_000
    return Workload(str(setup.program("bench_explicit_free")), [name, str(count)], {})


def benchmarks(setup: Setup) -> list[Benchmark]:
    groups = [
        (MOST_TIME, "Debian's {}, unmodified", lambda name: workload(name, setup.scratch)),
        (ROUNDS, "a busy program in {}", lambda name: in_language(setup, name)),
        (FREEING, "GC_free: {}", lambda name: freeing(setup, name)),
    ]
    return [
        compare(setup, name, description.format(name), functools.partial(make, name))
        for names, description, make in groups
        for name in names
    ]
