"""Runs the sides of a benchmark in turn, and reports their medians against its goals.

A file bench_TOPIC.py in this folder adds benchmarks by defining
`benchmarks(setup: Setup) -> list[Benchmark]`, which must itself be quick: costly preparation
belongs in a side's first call, with `setup.scratch` for files.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

TIME_LIMIT_SECONDS = 1800


class BenchmarkError(Exception):
    """A side failed, or gave a different answer from its peers."""


@dataclass(frozen=True)
class Sample:
    """One run. A figure is in bytes if its name has "memory" in it, else in seconds."""

    figures: dict[str, float]
    answer: object = None  # Every run of a benchmark must give the same answer, if it gives one.


@dataclass(frozen=True)
class Setup:
    build: Path
    scratch: Path  # Removed when the run ends.
    quick: bool  # Use small sizes: only the answers matter.

    def program(self, name: str | Path) -> Path:
        """A test program by its name, or any other by its absolute path."""
        return self.build / "tests" / "bin" / name

    def measure(
        self,
        command: Sequence[str | Path],
        environment: Mapping[str, str] | None = None,
        status: int = 0,
    ) -> Sample:
        """Runs `command`, which must end with `status`. The answer is its output."""
        # A stray AUTO_STRESS or GC_MARKERS in the caller's shell must not change a result.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("AUTO_", "GC_"))}
        with tempfile.NamedTemporaryFile(dir=self.scratch) as report:
            limited = ["timeout", "--kill-after=5", str(TIME_LIMIT_SECONDS)]
            done = subprocess.run(
                [*limited, self.program("bench_measure"), report.name, *command],
                env={**inherited, **(environment or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
            if done.returncode != status:
                raise BenchmarkError(
                    f"{' '.join(map(str, command))} ended with status {done.returncode}\n"
                    + done.stderr.decode(errors="replace")[-2000:]
                )
            return Sample(json.load(report), done.stdout)


@dataclass(frozen=True)
class Goal:
    """The median `figure` of `side`, over that of its peer, should be `at_most` this."""

    side: str
    figure: str
    at_most: float
    # The sides that run the peer, each set up differently. We compare with the one whose `best_by`
    # figure is lowest.
    peers: Sequence[str]
    peer_figure: str | None = None  # The peer's figure to compare with, if not `figure`.
    best_by: str = "wall"


@dataclass(frozen=True)
class Benchmark:
    name: str
    description: str
    sides: Mapping[str, Callable[[], Sample]]
    goals: Sequence[Goal] = field(default_factory=list)


Medians = dict[str, dict[str, float]]


def run_sides(benchmark: Benchmark, runs: int) -> Medians:
    """Alternates the sides, so that a slow spell of the machine falls on all of them."""
    samples: dict[str, list[Sample]] = {side: [] for side in benchmark.sides}
    first: tuple[str, object] | None = None
    for _ in range(runs):
        for side, run in benchmark.sides.items():
            sample = run()
            samples[side].append(sample)
            if sample.answer is None:
                continue
            first = first or (side, sample.answer)
            if sample.answer != first[1]:
                raise BenchmarkError(
                    f"{side} answered {sample.answer!r:.200}, but {first[0]} {first[1]!r:.200}"
                )
    return {
        side: {name: statistics.median(s.figures[name] for s in taken) for name in taken[0].figures}
        for side, taken in samples.items()
    }


def ratio(goal: Goal, medians: Medians) -> tuple[float, str]:
    """The goal's ratio, and the peer that it is against."""
    peer = min(goal.peers, key=lambda name: medians[name].get(goal.best_by, 0))
    return medians[goal.side][goal.figure] / medians[peer][goal.peer_figure or goal.figure], peer


def format_figure(name: str, value: float) -> str:
    if "memory" in name:
        return f"{value / 2**20:.1f} MiB"
    return f"{value:.3f} s" if value >= 0.1 else f"{value * 1000:.2f} ms"


def format_medians(medians: Medians) -> list[str]:
    names = list(dict.fromkeys(name for figures in medians.values() for name in figures))
    rows = [["", *names]] + [
        [side, *(format_figure(name, figures[name]) if name in figures else "" for name in names)]
        for side, figures in medians.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [
        row[0].ljust(widths[0]) + "".join(c.rjust(w + 3) for c, w in zip(row[1:], widths[1:]))
        for row in rows
    ]


def format_goal(goal: Goal, medians: Medians) -> str:
    value, peer = ratio(goal, medians)
    verdict = "met   " if value <= goal.at_most else "MISSED"
    return f"{verdict} {goal.side}, {goal.figure}: {value:.3f} of {peer} (goal {goal.at_most:g})"
