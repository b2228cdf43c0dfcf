"""Questions about a whole heap like a real program's, which inspector/application.cpp builds.

They are timed against T, as in bench_inspector.py, and against themselves on a tenth of that heap.
"""

from __future__ import annotations

import functools
import subprocess
from collections.abc import Callable
from pathlib import Path

from benchmarks.bench_collector import GROWTH_GOAL
from benchmarks.bench_inspector import Sides
from benchmarks.harness import (
    TIME_LIMIT_SECONDS,
    Benchmark,
    BenchmarkError,
    Goal,
    Sample,
    Setup,
)

RULES = '[[rule]]\nname = "no records"\ntype = "Record"\nmax_count = 0\n'
# For each side: its command, a text that its answer must have, and its goal in T.
COMMANDS = {
    "refs": ("refs {far}", "Record", 0.2),
    "types": ("types", "Record", 0.4),
    "top": ("top", "g_application", 0.8),
    "roots --type": ("roots --type Record", "g_application", 0.8),
    "snapshot": ("snapshot {scratch}/heap.snapshot", "blocks", 1),
    "audit": ("audit --rules {scratch}/rules.toml", "FAIL", 0.8),
    "audit --html": ("audit --rules {scratch}/rules.toml --html {scratch}/audit.html", "FAIL", 1.5),
    "cut": ("cut {far}", "Record", 1),
    "memory": ("memory", "live", 1),
    "blocks --where": ("blocks --type Record --where related=={far}", "Record", 1),
    "report": ("report {scratch}/report.html", "report.html", 1),
}
STOP_GOAL = 0.2


class Application:
    def __init__(self, sides: Sides, blocks: int) -> None:
        self.sides = sides
        self.setup = sides.setup
        self.blocks = blocks
        self.program = self.setup.program("bench_application")
        self.autogc = self.setup.build / "bin/autogc"

    @functools.cached_property
    def core(self) -> tuple[Path, str]:
        (self.setup.scratch / "rules.toml").write_text(RULES)
        path = self.setup.scratch / f"application-{self.blocks}.core"
        core = self.sides.debuggers.make_core(self.program, path, [self.blocks])
        return path, hex(core.names["far"])

    def ask(self, name: str, *source: str | Path, far: str = "") -> Sample:
        command, expected, _ = COMMANDS[name]
        words = [word.format(far=far, scratch=self.setup.scratch) for word in command.split()]
        status = 1 if expected == "FAIL" else 0
        sample = self.setup.measure([self.autogc, *words, *source], status=status)
        assert isinstance(sample.answer, bytes)
        if expected not in sample.answer.decode():
            raise BenchmarkError(f"{name} does not say {expected}:\n{sample.answer.decode()}")
        return Sample({figure: sample.figures[figure] for figure in ("wall", "cpu")})

    def on_core(self, name: str) -> Callable[[], Sample]:
        return lambda: self.ask(name, "--core", self.core[0], far=self.core[1])

    def stop_by_pid(self) -> Sample:
        """The longest gap that the program itself sees while `top` is asked about it."""
        command: list[str | Path] = [self.program, str(self.blocks), "wait"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            assert child.stdout is not None
            next(line for line in child.stdout if line.startswith(b"ready="))
            self.ask("top", "--pid", str(child.pid))
            return Sample({"wall": float(child.communicate(timeout=TIME_LIMIT_SECONDS)[0])})


def benchmarks(setup: Setup) -> list[Benchmark]:
    sides = Sides(setup)
    whole, tenth = Application(sides, sides.blocks), Application(sides, sides.blocks // 10)
    return [
        Benchmark(
            "application",
            f"{whole.blocks:,} blocks in containers, with 300 polymorphic types and random links",
            {
                "T": sides.boehm,
                **{name: whole.on_core(name) for name in COMMANDS},
                "stopped by --pid": whole.stop_by_pid,
                **{f"{name}, a tenth": tenth.on_core(name) for name in COMMANDS},
            },
            [
                *(Goal(name, "wall", goal, ["T"]) for name, (_, _, goal) in COMMANDS.items()),
                Goal("stopped by --pid", "wall", STOP_GOAL, ["T"]),
                *(Goal(name, "wall", GROWTH_GOAL, [f"{name}, a tenth"]) for name in COMMANDS),
            ],
        )
    ]
