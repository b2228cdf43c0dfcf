"""The inspector's benchmarks run at a small size, and have the figures that their goals need."""

import pytest
from benchmarks import bench_application, bench_inspector
from benchmarks.harness import Setup, ratio, run_sides
from end_to_end.harness import BUILD_DIR


@pytest.mark.parametrize("topic", [bench_inspector, bench_application])
def test_every_side_answers(topic, tmp_path):
    for benchmark in topic.benchmarks(Setup(BUILD_DIR, tmp_path, quick=True)):
        medians = run_sides(benchmark, runs=1)
        assert all(ratio(goal, medians)[0] > 0 for goal in benchmark.goals)
