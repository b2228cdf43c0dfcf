"""The calls of libauto_inspect.so from a debugger's prompt, beside the commands at that stop."""

import pytest
from end_to_end.harness import DEBUGGERS, SOURCE_DIR, built_program, launch, run


def call(stop, expression):
    """What the program printed meanwhile, and what the debugger did."""
    before = stop.output
    shown = stop.do(("call " if stop.front_end == "gdb" else "expression -- ") + expression)
    return stop.output[len(before) :], shown


def count(stop, function, name):
    cast = f"((unsigned* (*)(void*, void*, void*)) {function})"
    return call(stop, f"*{cast}(g_zone, (void*) {{{name}}}, 0)")[1].split()[-1]


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_the_calls_agree_with_the_commands(front_end):
    with launch(front_end, built_program("in_process_subject")) as stop:
        for function, argument, command in [
            ("gdb_roots", "{leaf}", "roots {leaf}"),
            ("gdb_roots", "{dead}", "roots {dead}"),
            ("gdb_refs", "{leaf}", "refs {leaf}"),
            ("gdb_print_retained_blocks", "g_zone", "retained"),
            ("gdb_print_new_blocks", "g_zone", "new"),
            ("gdb_print_large_blocks", "0", "large"),
        ]:
            expected = stop.text(command)
            assert expected.strip()
            assert call(stop, f"(void) {function}((void*) {argument})")[0] == expected
        assert "g_tree" in stop.text("roots {leaf}")
        assert stop.json("roots {leaf}")["root_count"] == 2
        assert count(stop, "auto_gdb_enumerate_roots", "leaf") == "2"
        assert count(stop, "auto_gdb_enumerate_references", "leaf") == "2"
        assert count(stop, "auto_gdb_enumerate_roots", "dead") == "0"
        stop.resume()


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_call_sees_other_threads(front_end):
    with launch(front_end, built_program("in_process_subject"), ["threaded"]) as stop:
        expected = stop.json("roots {leaf}")["root_count"]
        assert expected > 2
        assert count(stop, "auto_gdb_enumerate_roots", "leaf") == str(expected)
        printed = call(stop, "(void) auto_print_registered_threads()")[0]
        for thread in stop.json("threads")["threads"]:
            assert str(thread["os_id"]) in printed
        assert printed.count("stopping threads") == 1 and "collecting" not in printed


def expect_refusal(stop):
    cast = "((void* (*)(void*, void*, void*)) auto_gdb_enumerate_roots)"
    shown = stop.do(f"print {cast}(g_zone, (void*) {{leaf}}, 0)")
    assert shown.split()[-1] == "0x0"
    assert "gc roots" in stop.output.splitlines()[-1]
    assert "g_tree" in stop.text("roots {leaf}")


def test_a_call_gives_up_when_other_threads_cannot_run():
    with launch("gdb", built_program("in_process_subject"), ["threaded"]) as stop:
        stop.do("set scheduler-locking on")
        expect_refusal(stop)
        stop.do("set scheduler-locking off")
        stop.resume()  # Past a whole collection.


def test_a_call_inside_an_allocation_is_refused():
    with launch("gdb", built_program("in_process_subject")) as stop:
        stop.resume()
        stop.do("watch -location *g_activity", "continue", "delete")
        assert stop.do("output *g_activity != 0") in ("true", "1")
        expect_refusal(stop)
        assert "exited normally" in stop.do("continue")


def test_the_example_in_the_manual():
    shown = (SOURCE_DIR / "docs/in-process.md").read_text().split("```c\n")[1].split("```")[0]
    assert shown in (SOURCE_DIR / "docs/examples/why_alive.c").read_text()
    assert run([built_program("why_alive")]).stdout == "a global holds it through 1 block(s)\n"
