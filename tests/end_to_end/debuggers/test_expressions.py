"""What ADDR means in a debugger, and the one-line errors."""

import pytest
from end_to_end.debuggers.subject import assert_fails, launch_subject, status_of
from end_to_end.harness import DEBUGGERS, Gdb, Lldb, built_program, launch


@pytest.fixture(scope="module", params=DEBUGGERS)
def stop(request):
    with launch_subject(request.param, "locals") as stopped:
        stopped.do("up")
        yield stopped


def block_at(stop, expression):
    return int(stop.json(f"roots {expression}")["block"]["address"], 16)


@pytest.mark.parametrize(
    "expression",
    [
        "{middle}",
        "{middle+17}",
        "pointer",
        "number",
        "reference",
        "reference_to_pointer",
        "*pointer",
        "pointer->values",
        "&pointer->values[2]",
        "array[1]",
        "array[3 - 2]",
        "array[3-2]",
        "g_head->next",
        "(char *) g_head->next + 8",
        "number + 1",
        "middle_by_reference()",
    ],
)
def test_every_spelling_means_the_same_block(stop, expression):
    assert block_at(stop, expression) == stop.names["middle"]


def test_a_register_is_a_value(stop):
    stop.do("down")
    stop.do("register write rax {middle}" if stop.front_end == "lldb" else "set $rax = {middle}")
    assert block_at(stop, "$rax") == stop.names["middle"]
    stop.do("up")


def test_the_selected_frame_stays_selected(stop):
    stop.text("roots pointer")
    assert "with_locals" in stop.do("frame info" if stop.front_end == "lldb" else "frame")


@pytest.mark.parametrize(
    ("expression", "phrases"),
    [
        ("no_such_thing", ["cannot evaluate", "no_such_thing"]),
        ("pointer->", ["cannot evaluate"]),
        ("g_head->other->next", ["cannot evaluate"]),
        ("1.5", ["not a pointer"]),
        ("0", ["NULL"]),
        ("NULL", ["NULL"]),
        ("g_head->other", ["NULL"]),
        ("&g_head", ["g_head"]),
        ("array", ["array", "thread 1"]),
        ("0x10", ["not mapped"]),
        ("{lost+4096}", ["free"]),
        ("", ["address"]),
    ],
)
def test_a_bad_address_gets_one_line(stop, expression, phrases):
    assert_fails(stop.gc(f"roots {expression}"), *phrases)
    assert status_of(stop, "last") == "reachable"


@pytest.mark.parametrize("debugger", [Lldb, Gdb])
def test_without_a_program_only_help_works(debugger):
    with debugger() as idle:
        assert_fails(idle.gc("roots 0x1000"), "no process")
        assert "--max-paths" in idle.text("roots --help")
        assert_fails(idle.gc("roots --no-such-option"), "--no-such-option")


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_no_collector_and_then_no_process(front_end):
    with launch(front_end, built_program("front_end_no_collector")) as stopped:
        assert_fails(stopped.gc("roots 0x1000"), "collector")
        stopped.do("continue")
        assert_fails(stopped.gc("roots 0x1000"), "no process")


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_running_process_is_refused(front_end):
    with launch_subject(front_end, "sleeps") as stopped:
        assert status_of(stopped, "last") == "reachable"
        if front_end == "lldb":
            stopped.do("python lldb.debugger.SetAsync(True)", "continue")
        else:
            stopped.do("continue &")
        assert_fails(stopped.gc("roots {last}"), "running", "interrupt")


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_member_a_root_and_a_weak_mean_their_pointers(front_end):
    with launch(front_end, built_program("front_end_smart_pointers")) as stopped:
        stopped.do("up")
        for expression in ("g_root", "g_weak", "g_holder->member", "g_holder->weak", "member"):
            assert block_at(stopped, expression) == stopped.names["item"], expression
        assert block_at(stopped, "&g_holder->member") == stopped.names["holder"]
        assert_fails(stopped.gc("roots g_holder->empty"), "NULL")
