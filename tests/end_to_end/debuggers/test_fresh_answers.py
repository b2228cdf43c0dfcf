"""One index serves every query at a stop, and none outlives a change to the program."""

import pytest
from end_to_end.debuggers.subject import (
    ON_LIBAUTO,
    assert_finds_the_list,
    launch_subject,
    status_of,
    subject,
)
from end_to_end.harness import DEBUGGERS, PYTHON_PATH, make_core


@pytest.fixture(params=DEBUGGERS)
def stop(request):
    with launch_subject(request.param) as stopped:
        stopped.do(f"python import sys; sys.path.insert(0, {str(PYTHON_PATH)!r}); import autogc")
        yield stopped


def either(stop, *, lldb, gdb):
    return stop.do(lldb if stop.front_end == "lldb" else gdb)


def is_same_session(stop):
    """Whether the index was kept. A Python heap goes stale exactly when the index is dropped."""
    return stop.execute("python heap.block({head}).status").status == 0


def test_queries_and_reads_keep_the_index(stop):
    assert_finds_the_list(stop)
    stop.do("python heap = autogc.current()")
    for offset in range(25):
        stop.text(f"roots {{last+{offset}}}")
        stop.text("refs g_head->next")
    stop.text("roots (char*)g_head + 8")
    stop.do("p g_head->next", "bt", "up", "x/2gx {head}")
    assert is_same_session(stop)


def test_every_write_is_noticed(stop):
    assert status_of(stop, "last") == "reachable"
    stop.do("call g_head->next->next = 0")
    assert status_of(stop, "last") == "unreachable"

    either(stop, lldb="memory write -s 8 {middle+8} {last}", gdb="set *(long*){middle+8} = {last}")
    assert status_of(stop, "last") == "reachable"

    assert status_of(stop, "lost") == "unreachable"
    either(stop, lldb="register write r11 {lost}", gdb="set $r11 = {lost}")
    assert stop.json("roots {lost}")["paths"][0]["root"]["name"] == "r11"
    either(stop, lldb="register write r11 0", gdb="set $r11 = 0")
    assert status_of(stop, "lost") == "unreachable"


def test_a_step_a_return_and_a_call_drop_the_index(stop):
    for command in ("stepi", "thread return" if stop.front_end == "lldb" else "return"):
        stop.do("python heap = autogc.current()")
        assert is_same_session(stop)
        stop.do(command)
        assert not is_same_session(stop), command
    assert status_of(stop, "last") == "reachable"
    stop.do("call cut_off_last()")
    assert stop.json("refs {last}")["references"] == []


def test_an_expression_that_changes_the_heap_runs_once_and_is_seen(stop):
    def targets(expression):
        return len(stop.json(f"refs {expression} --out")["references"])

    assert targets("{middle}") == 1
    assert targets("cut_off_last()") == 0
    assert stop.do("p g_calls").split()[-1] == "1"
    assert targets("(g_head->next->next = g_head, g_head->next)") == 1


def test_a_continue_and_a_new_run_show_the_new_heap(stop):
    assert_finds_the_list(stop)
    stop.resume()
    assert status_of(stop, "last") == "unreachable"
    stop.do("kill")
    stop.start(subject(), env=ON_LIBAUTO)
    assert_finds_the_list(stop)


def test_each_target_has_its_own_heap(stop, tmp_path):
    core = make_core(subject(), tmp_path / "core", env=ON_LIBAUTO)
    stop.resume()
    live_names = dict(stop.names)
    if stop.front_end == "gdb":
        stop.do("add-inferior -no-connection", "inferior 2")
    stop.load_core(core.path, core.program)
    for _ in range(2):
        assert stop.json(f"roots {core.names['last']}")["status"] == "reachable"
        either(stop, lldb="target select 0", gdb="inferior 1")
        assert stop.json(f"roots {live_names['last']}")["status"] == "unreachable"
        either(stop, lldb="target select 1", gdb="inferior 2")
