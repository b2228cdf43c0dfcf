"""The inspector's benchmarks run at a small size, and have the figures that their goals need."""

from benchmarks import bench_inspector
from benchmarks.harness import Setup, ratio, run_sides
from end_to_end.harness import BUILD_DIR


def test_every_side_answers(tmp_path):
    for benchmark in bench_inspector.benchmarks(Setup(BUILD_DIR, tmp_path, quick=True)):
        medians = run_sides(benchmark, runs=1)
        assert all(ratio(goal, medians)[0] > 0 for goal in benchmark.goals)
