"""At exit, finalizers stop before any global is destroyed."""

import pytest
from end_to_end.harness import built_program, run


@pytest.mark.parametrize("zone", [[], ["barriered"]], ids=["plain", "barriered"])
@pytest.mark.parametrize(
    "how", ["return", "other-thread", "deferred", "collect", "collect-when-idle"]
)
def test_no_destructor_meets_a_destroyed_global(how, zone):
    done = run([built_program("process_exits"), how, *zone])
    assert (done.returncode, done.stderr) == (0, "")


def test_a_destructor_that_waits_for_the_exiting_thread_is_named_and_left_behind():
    done = run([built_program("process_exits"), "holding-a-lock"])
    assert done.returncode == 0
    assert "a finalizer has held up exit" in done.stderr
