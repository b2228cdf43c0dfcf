"""The GoogleTest matchers give the same verdicts run after run, under both compilers."""

import os

import pytest
from end_to_end.harness import built_program, compile_program, run


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_must_be_dead_has_one_verdict(tmp_path, compiler):
    program = built_program("matchers_test")
    if compiler == "clang++":
        libraries = ("auto_inspect", "auto", "gmock", "gtest_main", "gtest")
        source = "tests/end_to_end/audit/matchers_test.cpp"
        program = compile_program(source, tmp_path / "test", compiler=compiler, libraries=libraries)
    for attempt in range(int(os.environ.get("AUTOGC_TEST_VERDICT_RUNS", "20"))):
        done = run([program, *(["--gtest_filter=*.MustBeDead"] if attempt else [])])
        assert done.returncode == 0, f"run {attempt}: {done.stdout}{done.stderr}"
        assert "[       OK ] Matchers.MustBeDead" in done.stdout
