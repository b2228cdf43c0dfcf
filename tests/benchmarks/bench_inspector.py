"""The inspector against T, the time of one full Boehm collection of the same heap with one marker.

The heaps are built by inspector/heaps.c and inspector/containers.cpp.
"""

from __future__ import annotations

import functools
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from benchmarks import bench_collector
from benchmarks.harness import Benchmark, BenchmarkError, Goal, Sample, Setup

BYTES_A_BLOCK_GOAL = 48
BYTES_A_CHUNK_GOAL = 64
OVERLAY_SECONDS_GOAL = 5
# Each shape's size in words, relative to the tree's. The array adds a word for each four-word
# block.
SHAPES = {"list": 1.0, "array": 1.25, "threads": 1.0}
MALLOC_SHAPES = {"malloc": "in a tree", "containers": "in standard containers"}


class Sides:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.blocks = 20_000 if setup.quick else 10_000_000
        self.program = setup.program("bench_heaps")
        self.core = functools.cache(self._make_core)

    @functools.cached_property
    def debuggers(self) -> ModuleType:
        # The harness reads this variable when it is imported.
        os.environ["AUTOGC_BUILD_DIR"] = str(self.setup.build)
        from end_to_end import harness

        return harness

    def _make_core(self, shape: str) -> tuple[Path, str]:
        path = self.setup.scratch / f"{shape}.core"
        if shape == "containers":
            program = self.setup.program("bench_containers")
            core = self.debuggers.make_core(program, path, [self.blocks])
        else:
            core = self.debuggers.make_core(self.program, path, [shape, self.blocks])
        return path, hex(core.names["far"])

    def words(self, shape: str, command: str) -> list[str | Path]:
        core, block = self.core(shape)
        operands = [block] if command == "roots" else []
        return [self.setup.build / "bin/autogc", command, *operands, "--core", core]

    @staticmethod
    def check(answer: str) -> None:
        if not re.search(r"\bnode\b", answer) or "unreachable" in answer or "unknown" in answer:
            raise BenchmarkError(f"the answer names no node, or no root:\n{answer}")

    def boehm(self) -> Sample:
        one_marker = {"GC_MARKERS": "1"}
        run = bench_collector.side(
            self.setup, "bench_boehm", "full-collection", environment=one_marker
        )
        return Sample({"wall": run().figures["collection"]})

    def on_core(self, shape: str, command: str) -> Callable[[], Sample]:
        def run() -> Sample:
            sample = self.setup.measure(self.words(shape, command))
            assert isinstance(sample.answer, bytes)
            self.check(sample.answer.decode())
            return Sample({name: sample.figures[name] for name in ("wall", "cpu")})

        return run

    def own_memory(self, shape: str) -> Sample:
        """The kernel's peak counts the mapped core too, so anonymous memory is sampled instead."""
        peak = 0
        with subprocess.Popen(self.words(shape, "roots"), stdout=subprocess.DEVNULL) as child:
            while child.poll() is None:
                for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                    if line.startswith("RssAnon:"):
                        peak = max(peak, int(line.split()[1]) * 1024)
                time.sleep(0.001)
        if child.returncode != 0:
            raise BenchmarkError(f"roots ended with status {child.returncode}")
        return Sample({"memory": peak})

    def live(self, front_end: str) -> Callable[[], Sample]:
        commands = {
            "wall": "roots {far}",
            "later roots": "roots {another}",
            "refs": "refs {another}",
            "block": "block {far}",
        }

        def run() -> Sample:
            figures = {}
            with self.debuggers.launch(front_end, self.program, ["tree", self.blocks]) as stop:
                for figure, command in commands.items():
                    start = time.perf_counter()
                    answer = stop.text(command)
                    figures[figure] = time.perf_counter() - start
                    self.check(answer)
            return Sample(figures)

        return run


def benchmarks(setup: Setup) -> list[Benchmark]:
    sides = Sides(setup)
    live_goals = {"wall": 1, "later roots": 0.2, "refs": 0.01, "block": 0.01}
    budget = f"{BYTES_A_BLOCK_GOAL} bytes a block"
    chunk_budget = f"{BYTES_A_CHUNK_GOAL} bytes a chunk"
    seconds = f"{OVERLAY_SECONDS_GOAL} s"
    return [
        Benchmark(
            "inspector",
            f"a tree of {sides.blocks:,} blocks, each also pointing at a random one",
            {
                "T": sides.boehm,
                "roots on a core": sides.on_core("tree", "roots"),
                "top on a core": sides.on_core("tree", "top"),
                "roots in LLDB": sides.live("lldb"),
                "roots in GDB": sides.live("gdb"),
                "roots, beyond the core": lambda: sides.own_memory("tree"),
                budget: lambda: Sample({"memory": BYTES_A_BLOCK_GOAL * sides.blocks}),
            },
            [
                Goal("roots on a core", "wall", 0.7, ["T"]),
                Goal("top on a core", "wall", 2, ["T"]),
                *(
                    Goal(f"roots in {debugger}", figure, at_most, ["T"], peer_figure="wall")
                    for debugger in ("LLDB", "GDB")
                    for figure, at_most in live_goals.items()
                ),
                Goal("roots, beyond the core", "memory", 1, [budget]),
            ],
        ),
        Benchmark(
            "inspector-shapes",
            "the first roots on a core of one long list, one huge array, and 1,000 threads",
            {shape: sides.on_core(shape, "roots") for shape in ("tree", *SHAPES)},
            [Goal(shape, "wall", 2 * words, ["tree"]) for shape, words in SHAPES.items()],
        ),
        *(
            Benchmark(
                f"inspector-{shape}",
                f"roots on a core, for a root among {sides.blocks:,} malloc chunks {where}",
                {
                    "roots": sides.on_core(shape, "roots"),
                    "roots, beyond the core": functools.partial(sides.own_memory, shape),
                    seconds: lambda: Sample({"wall": OVERLAY_SECONDS_GOAL}),
                    chunk_budget: lambda: Sample({"memory": BYTES_A_CHUNK_GOAL * sides.blocks}),
                },
                [
                    Goal("roots", "wall", 1, [seconds]),
                    Goal("roots, beyond the core", "memory", 1, [chunk_budget]),
                ],
            )
            for shape, where in MALLOC_SHAPES.items()
        ),
    ]
