"""CTest runs sanitized.cpp as the project's compiler builds it. Clang has another runtime."""

import pytest
from end_to_end.harness import compile_program, run


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_program_with_asan_and_ubsan_keeps_its_blocks(level, tmp_path):
    program = compile_program(
        "tests/libauto/process/sanitized.cpp",
        tmp_path / "sanitized",
        compiler="clang++",
        flags=(level, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    )
    for zone in ("barriered", "plain"):
        done = run([program, zone])
        assert done.returncode == 0, done.stderr
