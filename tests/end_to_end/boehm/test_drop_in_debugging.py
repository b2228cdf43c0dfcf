"""A -DGC_DEBUG build finds the same mistakes on the drop-in as on stock libgc."""

import re
import signal

import pytest
from end_to_end.harness import DROP_IN_DIR, SOURCE_DIR, built_program, launch, run

ON_DROP_IN = {"LD_LIBRARY_PATH": str(DROP_IN_DIR)}
ON_EITHER = pytest.mark.parametrize("env", [{}, ON_DROP_IN], ids=["stock", "drop-in"])


def place_of(code):
    lines = (SOURCE_DIR / "tests/end_to_end/boehm/mistakes.c").read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if code in line]
    return f"mistakes.c:{number}"


def reported_objects(text):
    return re.findall(r"(mistakes\.c:\d+), sz= ?(\d+)", text)


@ON_EITHER
def test_a_correct_program_hears_nothing(env):
    done = run([built_program("boehm_mistakes")], env=env)
    assert (done.returncode, done.stderr) == (0, "")


@ON_EITHER
@pytest.mark.parametrize("mistake", ["leak", "leak-at-exit"])
def test_a_leak_is_reported_with_its_line(mistake, env):
    done = run([built_program("boehm_mistakes"), mistake], env=env)
    assert done.returncode == 0
    assert done.stderr.startswith("Found 1 leaked objects:\n")
    assert reported_objects(done.stderr) == [(place_of("GC_MALLOC_ATOMIC(17)"), "17")]


@ON_EITHER
@pytest.mark.parametrize("mistake", ["overrun", "overrun-and-free"])
def test_a_write_past_the_end_is_reported_with_its_line(mistake, env):
    done = run([built_program("boehm_mistakes"), mistake], env=env)
    assert "smashed" in done.stderr
    assert set(reported_objects(done.stderr)) == {(place_of("GC_MALLOC(21)"), "21")}


@ON_EITHER
def test_the_worst_mistakes_abort(env):
    for mistake, more in [("free-of-a-global", {}), ("leak", {"GC_ABORT_ON_LEAK": "1"})]:
        done = run([built_program("boehm_mistakes"), mistake], env=env | more)
        assert done.returncode == -signal.SIGABRT


def test_its_blocks_have_sites_without_being_asked():
    with launch("shell", built_program("boehm_mistakes"), ["leak"], env=ON_DROP_IN) as stop:
        assert place_of("GC_MALLOC(24)") in stop.text("roots g_kept")
