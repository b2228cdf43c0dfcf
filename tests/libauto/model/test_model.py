"""Short runs of the model test. `./dev soak` is the long one."""

import os
import re
import resource

import pytest
from end_to_end.harness import built_program, run


def model_test(*options, **environment):
    def no_core():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return run(
        [built_program("model_test"), *options],
        preexec_fn=no_core,
        env={**os.environ, **environment},
    )


@pytest.mark.parametrize("zone", ["barriered", "plain", "tracked"])
@pytest.mark.parametrize(
    "options",
    [
        ["--seed", "1"],
        ["--seed", "2", "--checking"],
        ["--seed", "3", "--stress", "--steps", "2000"],
    ],
    ids=["normal", "checking", "stress"],
)
def test_no_block_is_lost_and_no_garbage_is_unexplained(zone, options):
    tracking = {"AUTO_TRACK_PAGES": "1"} if zone == "tracked" else {}
    done = model_test(*options, *([] if zone == "barriered" else ["--plain"]), **tracking)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    counts = re.search(r"(\d+) full, (\d+) generational, (\d+) local", done.stdout)
    full, generational, local = map(int, counts.groups())
    assert full > 0
    assert re.search(r"^[1-9]\d* threads cancelled\nexited while 3 threads", done.stdout, re.M)
    assert (generational > 0, local > 0) == (zone == "barriered", zone == "barriered")


@pytest.mark.parametrize("zone", [[], ["--plain"]], ids=["barriered", "plain"])
def test_a_quarantine_and_the_store_log_change_nothing_of_that(zone):
    done = model_test(
        "--seed", "6", "--steps", "10000", *zone, AUTO_QUARANTINE="200K", AUTO_STORE_LOG="1"
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_it_notices_a_skipped_barrier():
    done = model_test("--seed", "4", "--skip-barriers")
    assert done.returncode != 0
    assert re.search("block was (lost|reused)", done.stderr), done.stderr


def test_it_notices_a_leak():
    done = model_test("--seed", "5", "--leak")
    assert done.returncode != 0
    assert "held by a root that is not conservative" in done.stderr
