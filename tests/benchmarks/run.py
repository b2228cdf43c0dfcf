"""Runs the benchmarks, each beside its peer, and prints medians and ratios.

The exit status is 1 if a benchmark failed or gave a wrong answer. A missed goal is only reported.
"""

from __future__ import annotations

import argparse
import fnmatch
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path[0] = str(FOLDER.parent)
sys.dont_write_bytecode = True

from benchmarks import harness  # noqa: E402


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("names", nargs="*", help="benchmarks to run, or patterns; default: all")
    parser.add_argument("--list", action="store_true", help="list the benchmarks")
    parser.add_argument("--runs", type=int, help="runs of each side (5; 1 with --quick)")
    parser.add_argument("--quick", action="store_true", help="small sizes: only check the answers")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the medians here")
    arguments = parser.parse_intermixed_args()
    if arguments.runs is None:
        arguments.runs = 1 if arguments.quick else 5
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def choose(setup: harness.Setup, patterns: list[str]) -> list[harness.Benchmark]:
    known = [
        benchmark
        for file in sorted(FOLDER.glob("bench_*.py"))
        for benchmark in importlib.import_module(f"benchmarks.{file.stem}").benchmarks(setup)
    ]
    names = [benchmark.name for benchmark in known]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            sys.exit(f"no benchmark is called {pattern}; there are: {', '.join(names)}")
    return [b for b in known if any(fnmatch.fnmatch(b.name, p) for p in patterns or ["*"])]


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "a CPU")
    return f"{len(os.sched_getaffinity(0))} cores of {model}, Linux {os.uname().release}"


def run_all(benchmarks: list[harness.Benchmark], arguments: argparse.Namespace) -> int:
    print(f"{describe_machine()}; medians of {arguments.runs}")
    results = {}
    for benchmark in benchmarks:
        print(f"\n{benchmark.name}: {benchmark.description}", flush=True)
        try:
            medians = results[benchmark.name] = harness.run_sides(benchmark, arguments.runs)
        except harness.BenchmarkError as error:
            print(f"  FAILED: {error}", flush=True)
            continue
        lines = harness.format_medians(medians)
        if not arguments.quick:
            lines += [harness.format_goal(goal, medians) for goal in benchmark.goals]
        print("\n".join(f"  {line}" for line in lines), flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    return 0 if len(results) == len(benchmarks) else 1


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(prefix="autogc-bench-") as scratch:
        setup = harness.Setup(arguments.build.resolve(), Path(scratch), arguments.quick)
        benchmarks = choose(setup, arguments.names)
        if arguments.list:
            for benchmark in benchmarks:
                print(f"{benchmark.name:24} {benchmark.description}")
            return 0
        if not setup.program("bench_measure").exists():
            sys.exit(f"the benchmarks are not built in {setup.build}: run ./dev build")
        return run_all(benchmarks, arguments)


if __name__ == "__main__":
    sys.exit(main())
