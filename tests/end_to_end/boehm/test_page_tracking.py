"""Concurrent marking on the drop-in, where the kernel tracks written pages."""

import pytest
from end_to_end.harness import AUTOGC, DROP_IN_DIR, FRONT_ENDS, built_program, launch, run

SHUFFLES = built_program("boehm_shuffles")


def last_line(*words, **environment):
    done = run([AUTOGC, "run", "--", SHUFFLES, *words], env={"GC_MARKERS": "2", **environment})
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_a_large_heap_is_marked_concurrently_and_no_thread_is_started_for_that():
    assert last_line() == "concurrent, alone"


def test_callbacks_stay_on_the_programs_thread_when_another_marks():
    assert last_line("threads", AUTO_CHECK="1") == "concurrent, threads"


def test_a_program_that_listens_to_events_gets_them_in_one_pause():
    assert last_line("events") == "paused, alone"


def test_a_variable_turns_it_off():
    assert last_line(AUTO_TRACK_PAGES="no") == "paused, alone"


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_debugger_can_stop_between_the_pauses(front_end):
    with launch(front_end, SHUFFLES, env={"LD_LIBRARY_PATH": str(DROP_IN_DIR)}) as stop:
        (zone,) = stop.json("stats")["zones"]
        assert (zone["phase"], zone["figures"]["tracks_pages"]) == ("marking", 1)
        assert "marking: concurrent, while the kernel tracks written pages" in stop.text("stats")
        assert "global g_table" in stop.text("roots {list} --ignore stacks")


@pytest.mark.parametrize(
    "case",
    [
        "reuse",
        "kinds",
        "typed_objects",
        "mark_procedures",
        "finalizers_follow_mark_procedures",
        "inline_allocation",
        "threads",
        "disabling",
        "forking",
        "blocking_beside_collections",
        "suspension",
        "stopping_the_world",
        "fiber_of_another_thread",
    ],
)
def test_the_contract_holds_when_every_collection_tracks_pages(case):
    env = {"AUTO_TRACK_PAGES": "1", "AUTO_CHECK": "1"}
    done = run([AUTOGC, "run", "--", built_program("boehm_contract"), case], env=env)
    assert (done.returncode, done.stdout, done.stderr) == (0, "passed\n", "")
