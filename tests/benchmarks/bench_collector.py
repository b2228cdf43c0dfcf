"""The collector against Boehm GC. The workloads are in collector/, one source for both."""

from __future__ import annotations

import functools
import json
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import Benchmark, Goal, Sample, Setup

MEMORY_GOAL = 1.25
GROWTH_GOAL = 13
LOADS = {
    "owns-malloc": "500,000 short-lived objects that each own 16 KiB of malloc memory",
    "slow-destructors": "2 M short-lived objects whose destructors compute for a while",
    "fibers": "50 M allocations beside 10,000 idle fibers",
    "root-range": "100 M allocations beside 1,000 MiB of registered roots",
    "deep-stack": "70 M allocations below 70 MB of stack",
    "hash-map": "8 M changes to a hash map with 2 M keys",
}
LARGE_HEAPS = {
    "cache": "a hash table with 1 GiB live, replaced three times over",
    "lists": "1 GiB live in lists under a table, replaced twice over, beside short-lived lists",
}
# Marker threads do not always pay in a program with one thread, so Boehm runs both ways.
BOEHM = ("Boehm", "Boehm, one marker")


def side(
    setup: Setup, program: str | Path, *words: str, environment: dict[str, str] | None = None
) -> Callable[[], Sample]:
    def run() -> Sample:
        quick = ["--quick"] if setup.quick else []
        sample = setup.measure([setup.program(program), *words, *quick], environment)
        assert isinstance(sample.answer, bytes)
        own_figures = json.loads(sample.answer)
        answer = own_figures.pop("answer")
        return Sample({**sample.figures, **own_figures}, answer)

    return run


def drop_in(setup: Setup) -> dict[str, str]:
    return {"LD_LIBRARY_PATH": str(setup.build / "lib/autogc/boehm")}


def against_boehm(
    setup: Setup,
    name: str,
    description: str,
    words: list[str],
    goals: dict[str, dict[str, float]],
) -> Benchmark:
    """`goals` has, for each kind of zone to run, the highest ratio of each figure."""
    kinds = {
        "barriered": side(setup, "bench_libauto", *words, "--barriers"),
        "plain": side(setup, "bench_libauto", *words),
        "drop-in": side(
            setup, "bench_boehm", *words, "--parallel-markers", environment=drop_in(setup)
        ),
    }
    sides = {zone: kinds[zone] for zone in goals}
    sides[BOEHM[0]] = side(setup, "bench_boehm", *words, "--parallel-markers")
    if "--two-threads" not in words:
        sides[BOEHM[1]] = side(setup, "bench_boehm", *words, environment={"GC_MARKERS": "1"})
    peers = [peer for peer in BOEHM if peer in sides]
    return Benchmark(
        name,
        description,
        sides,
        [
            Goal(zone, figure, at_most, peers, best_by="wall" if figure == "memory" else figure)
            for zone, ratios in goals.items()
            if ratios
            for figure, at_most in {**ratios, "memory": MEMORY_GOAL}.items()
        ],
    )


def with_go(setup: Setup, benchmark: Benchmark) -> Benchmark:
    """Adds go/NAME.go, which has only the full size, as one more side."""
    if setup.quick or shutil.which("go") is None:
        return replace(benchmark, description=f"{benchmark.description} (without Go)")

    @functools.cache
    def built() -> Path:
        program = setup.scratch / f"{benchmark.name}-go"
        source = Path(__file__).with_name("go") / f"{benchmark.name}.go"
        setup.measure(["go", "build", "-o", program, source])
        return program

    return replace(benchmark, sides={**benchmark.sides, "Go": lambda: side(setup, built())()})


def large_heap(setup: Setup, name: str) -> Benchmark:
    without_barriers = {"wall": 0.95, "pause": 1 / 40}
    goals = {
        "barriered": {"wall": 0.7, "pause": 1 / 100},
        "plain": without_barriers,
        "drop-in": without_barriers,
    }
    benchmark = against_boehm(setup, name, LARGE_HEAPS[name], [name], goals)
    # A program that allows the collector no thread gets none from either library.
    alone = "drop-in, one marker"
    run_alone = side(setup, "bench_boehm", name, environment={**drop_in(setup), "GC_MARKERS": "1"})
    idle = side(setup, "bench_libauto", "no-collector")
    return replace(
        benchmark,
        sides={**benchmark.sides, alone: run_alone, "no collector": lambda: Sample(idle().figures)},
        goals=[
            *benchmark.goals,
            *(Goal(alone, figure, most, [BOEHM[1]]) for figure, most in without_barriers.items()),
        ],
    )


def allocation(setup: Setup) -> Benchmark:
    words = ("allocation", "--barriers")
    return Benchmark(
        "allocation",
        "200 M short-lived blocks of 32 bytes, and what the allocation log costs",
        {
            "barriered": side(setup, "bench_libauto", *words),
            "log switched off": side(setup, "bench_libauto", *words, "--log-was-on"),
            "log on": side(setup, "bench_libauto", *words, environment={"AUTO_ALLOC_LOG": "1"}),
            "plain": side(setup, "bench_libauto", "allocation"),
            BOEHM[1]: side(setup, "bench_boehm", "allocation", environment={"GC_MARKERS": "1"}),
        },
        [Goal("log switched off", "wall", 1.01, ["barriered"])],
    )


def history(setup: Setup) -> Benchmark:
    words = ("interpreter", "--barriers")
    return Benchmark(
        "history",
        "the example interpreter with the store log, and with a quarantine",
        {
            "barriered": side(setup, "bench_libauto", *words),
            "store log": side(setup, "bench_libauto", *words, environment={"AUTO_STORE_LOG": "1"}),
            "quarantine": side(
                setup, "bench_libauto", *words, environment={"AUTO_QUARANTINE": "64M"}
            ),
        },
        [Goal("store log", "wall", 3, ["barriered"])],
    )


def with_growth(benchmark: Benchmark, tenth: Benchmark, zones: list[str]) -> Benchmark:
    """Adds the goal that ten times the load takes little more than ten times as long."""

    def smaller(zone: str) -> Callable[[], Sample]:
        return lambda: Sample(tenth.sides[zone]().figures)  # Its answer is another.

    return replace(
        benchmark,
        sides={**benchmark.sides, **{f"{zone}, a tenth": smaller(zone) for zone in zones}},
        goals=[
            *benchmark.goals,
            *(Goal(zone, "wall", GROWTH_GOAL, [f"{zone}, a tenth"]) for zone in zones),
        ],
    )


def loads(setup: Setup) -> list[Benchmark]:
    found = []
    goals = {"barriered": {"wall": 1.0}, "plain": {"wall": 1.0}}
    for name, description in LOADS.items():
        whole = against_boehm(setup, f"load-{name}", description, [name], goals)
        tenth = against_boehm(
            setup, f"load-{name}-tenth", "a tenth of that", [name, "--tenth"], goals
        )
        found += [with_growth(whole, tenth, list(goals)), tenth]
    whole, tenth = (
        Benchmark(
            "load-weak-map",
            "1 M entries of a WeakMap, then generational collections",
            {"barriered": side(setup, "bench_libauto", "weak-map", "--barriers", *size)},
        )
        for size in ([], ["--tenth"])
    )
    return [*found, with_growth(whole, tenth, ["barriered"])]


def benchmarks(setup: Setup) -> list[Benchmark]:
    trees = [
        against_boehm(
            setup,
            workload + suffix,
            f"{description}, {threads}",
            [workload, *words],
            {"barriered": {"wall": barriered_goal}, "plain": {"wall": 0.8}},
        )
        for workload, description in [
            ("gcbench", "GCBench, five rounds"),
            ("binary-trees", "binary-trees of depth 19"),
        ]
        for suffix, threads, words, barriered_goal in [
            ("", "one thread", [], 0.6),
            ("-2", "two threads", ["--two-threads"], 0.5),
        ]
    ]
    others = [
        against_boehm(setup, name, description, [name], goals)
        for name, description, goals in [
            (
                "full-collection",
                "one full collection of 10 M live blocks",
                {"plain": {"collection": 0.5}},
            ),
            (
                "interpreter",
                "the example interpreter: search, sort and a persistent tree",
                {"barriered": {"wall": 0.7}, "plain": {}},
            ),
        ]
    ]
    large = [large_heap(setup, "cache"), with_go(setup, large_heap(setup, "lists"))]
    return [*trees, *large, *others, allocation(setup), history(setup), *loads(setup)]
