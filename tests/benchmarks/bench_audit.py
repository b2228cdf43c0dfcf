"""What an audit costs the program that it runs."""

from __future__ import annotations

from collections.abc import Callable

from benchmarks.harness import Benchmark, Goal, Sample, Setup

RULE = "[[rule]]\ntype = 'lisp::Pair'\nmax_count = 1_000_000\n"


def compare(setup: Setup, zone: str) -> Benchmark:
    words = ["--barriers"] * (zone == "barriered") + ["--quick"] * setup.quick
    program = [str(setup.program("bench_libauto")), "interpreter", *words]

    def side(rules: str | None) -> Callable[[], Sample]:
        def run() -> Sample:
            auditor = []
            if rules is not None:
                path = setup.scratch / "rules.toml"
                path.write_text(rules)
                auditor = [str(setup.build / "bin/autogc"), "audit", "--rules", str(path), "--"]
            sample = setup.measure([*auditor, *program])
            assert isinstance(sample.answer, bytes)
            # The audit's report follows the program's first line, and is no part of the answer.
            return Sample(sample.figures, sample.answer.splitlines()[0])

        return run

    return Benchmark(
        f"audit-{zone}",
        f"the example interpreter in a {zone} zone, alone and under `autogc audit`",
        {
            "alone": side(None),
            "type rule": side(RULE),
            "site rule": side(RULE + "site = 'evaluate.cpp'\n"),
        },
        [Goal("type rule", "wall", 1.5, ["alone"]), Goal("site rule", "wall", 5, ["alone"])],
    )


def benchmarks(setup: Setup) -> list[Benchmark]:
    return [compare(setup, zone) for zone in ("plain", "barriered")]
