"""The collector's benchmarks give the right answers at small sizes, and the harness is fair."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks import bench_audit, bench_collector
from benchmarks.harness import Benchmark, BenchmarkError, Goal, Sample, Setup, ratio, run_sides

BUILD = Path(os.environ["AUTOGC_BUILD_DIR"])


@pytest.fixture
def quick(tmp_path):
    return Setup(BUILD, tmp_path, quick=True)


def nodes(depth):
    return 2 ** (depth + 1) - 1


def lisp_answer():
    seed, digest, every_item = 1, 0, []

    def fold(items, total):
        for item in sorted(items):
            total = (total * 31 + item) % 1000000007
        return total

    for _ in range(2):
        items = [seed := seed * 48271 % 2147483647 for _ in range(300)]
        digest = fold(items, digest + 10)  # Five queens have ten solutions.
        every_item += items
    return fold(every_item, digest)


GCBENCH = nodes(12) + nodes(10) + 2 * sum(nodes(depth) for depth in (4, 6, 8, 10))
TREES = nodes(12) + nodes(11) + sum(2 ** (15 - depth) * nodes(depth) for depth in (4, 6, 8, 10))
ANSWERS = {
    "gcbench": GCBENCH,
    "gcbench-2": 2 * GCBENCH,
    "binary-trees": TREES,
    "binary-trees-2": TREES,
    "allocation": sum(range(200_000 - 64)),
    "interpreter": lisp_answer(),
    "load-owns-malloc": 5000,
    "load-fibers": sum(range(500_001)),
    "load-weak-map": sum(range(10_000)),
}


def test_answers_are_those_worked_out_here(quick):
    by_name = {benchmark.name: benchmark for benchmark in bench_collector.benchmarks(quick)}
    assert {name: by_name[name].sides["barriered"]().answer for name in ANSWERS} == ANSWERS


def test_all_sides_agree_and_have_the_figures_that_their_goals_need(quick, tmp_path):
    benchmarks = bench_collector.benchmarks(quick) + bench_audit.benchmarks(quick)
    results = tmp_path / "results.json"
    command = [sys.executable, Path(__file__).with_name("run.py"), BUILD, "--quick"]
    names = [benchmark.name for benchmark in benchmarks]
    subprocess.run([*command, "--json", results, *names], check=True, timeout=500)
    medians = json.loads(results.read_text())
    for benchmark in benchmarks:
        assert all(ratio(goal, medians[benchmark.name])[0] > 0 for goal in benchmark.goals)


def test_sides_alternate_and_the_best_peer_counts():
    order = []

    def side(name, *walls):
        remaining = list(walls)
        return lambda: order.append(name) or Sample({"wall": remaining.pop()})

    sides = {
        "us": side("us", 1, 2, 90),
        "slow": side("slow", 8, 8, 8),
        "fast": side("fast", 4, 4, 0),
    }
    medians = run_sides(Benchmark("b", "", sides), runs=3)
    assert order == ["us", "slow", "fast"] * 3
    assert ratio(Goal("us", "wall", 1, ["slow", "fast"]), medians) == (0.5, "fast")


def test_a_different_answer_or_a_failed_side_is_an_error(quick):
    sides = {"one": lambda: Sample({}, 1), "other": lambda: Sample({}, 2)}
    with pytest.raises(BenchmarkError, match="other answered 2, but one 1"):
        run_sides(Benchmark("b", "", sides), runs=1)
    with pytest.raises(BenchmarkError, match="status 1"):
        quick.measure(["false"])


def test_peak_memory_is_the_programs_own(quick):
    assert quick.measure(["true"]).figures["memory"] < 4 << 20
    hungry = quick.measure([sys.executable, "-c", "b'x' * (64 << 20)"])
    assert hungry.figures["memory"] > 64 << 20
