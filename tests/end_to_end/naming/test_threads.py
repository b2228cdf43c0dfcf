"""Roots in frames, registers and thread storage."""

import re

import pytest
from end_to_end.harness import DEBUGGERS, FRONT_ENDS, launch
from end_to_end.naming.builds import BUILDS, build_c, build_library, line_of, variable

# For each block that c_threads.c prints: the variable that holds it, and that variable's function.
LOCALS = {
    "argument": ("argument", "with_locals"),
    "in_array": ("slots[2]", "with_locals"),
    "in_struct": ("span.first", "with_locals"),
    "in_number": ("number", "with_locals"),
    "in_inlined": ("step", "inlined_step"),
    "under_signal": ("unsaved", "save_all"),
}
THREAD_STORAGE = {
    "static_tls": "t_current",
    "library_tls": "t_library[1]",
    "plugin_tls": "t_plugin",
    "specific": "pthread_getspecific(g_context_key)",
}


def build(folder, *options):
    plugin = build_library(folder, "c_plugin", *options)
    return build_c(folder, ["c_threads.c"], *options), plugin


@pytest.fixture(scope="module", params=BUILDS)
def built(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("c_threads"), *BUILDS[request.param])


def frame_in_debugger(stop, thread, function):
    if stop.front_end == "gdb":
        trace = stop.do(f"thread apply {thread} backtrace")
        return int(re.search(rf"^#(\d+) +(0x\w+ in )?{function} \(", trace, re.MULTILINE)[1])
    trace = stop.do(f"thread backtrace {thread}")
    # An inlined call is shown as "outer [inlined] inner".
    lines = re.findall(r"frame #(\d+): \S+ \S+`(?:\w+ \[inlined\] )?(\w+)", trace)
    return next(int(number) for number, name in lines if name == function)


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_roots_are_named_by_thread_frame_and_variable(built, front_end):
    program, plugin = built
    with launch(front_end, program, [plugin, "plain"]) as stop:
        for block, (name, function) in LOCALS.items():
            paths = stop.json(f"roots {{{block}}} --max-paths all")["paths"]
            named = [path for path in paths if variable(path["root"]) == name]
            assert len(named) == 1, [path["root"]["description"] for path in paths]
            root = named[0]["root"]
            assert root["function"] == function
            assert (root["thread_name"] == "autosave") == (block == "under_signal") or (
                front_end == "shell"  # A core file has no names for threads.
            )
            if front_end != "shell":
                assert root["frame"] == frame_in_debugger(stop, root["thread"], function)
            is_number = block == "in_number"
            assert root["doubt"] == ("is a long, not a pointer" if is_number else None)
            assert named[0]["hops"][0]["type"] == (None if is_number else "leaf")

        for block, name in THREAD_STORAGE.items():
            (path,) = stop.json(f"roots {{{block}}} --ignore stacks")["paths"]
            root = path["root"]
            assert (root["kind"], root["thread"], variable(root)) == ("thread_storage", 1, name)

        stale = stop.json("roots {stale}")
        text = stop.text("roots {stale}")
        without = stop.json("roots {stale} --ignore doubtful")

    (path,) = stale["paths"]
    root = path["root"]
    assert (root["kind"], root["thread"], root["frame"]) == ("stack", 1, 1)
    assert root["line"] == line_of("c_threads.c", "KEEP(room);") - 1
    assert "thread 1" in text and "frame #1 with_stale_word()" in text
    assert "stack slot with no variable: may be stale" in text and root["slot"] in text
    assert stale["only_doubtful"] and "nothing else does" in text
    assert without["status"] == "unreachable"


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_thread_that_the_collector_parked_has_the_debuggers_frame_numbers(tmp_path, front_end):
    program, plugin = build(tmp_path, *BUILDS["gcc-O2"])
    with launch(front_end, program, [plugin, "collecting"]) as stop:
        paths = stop.json("roots {under_signal} --max-paths all")["paths"]
        (root,) = [path["root"] for path in paths if path["root"]["name"] == "unsaved"]
        assert root["frame"] == frame_in_debugger(stop, root["thread"], "save_all")
        assert root["frame"] > frame_in_debugger(stop, root["thread"], "wait_in_handler") > 2


def test_a_barriered_zone_names_thread_storage_as_an_unscanned_holder(tmp_path):
    program, plugin = build(tmp_path, *BUILDS["gcc-O2"])
    with launch("gdb", program, [plugin, "barriered"]) as stop:
        for block, name in THREAD_STORAGE.items():
            answer = stop.json(f"roots {{{block}}}")
            assert answer["status"] == "unreachable"
            (holder,) = answer["unscanned_holders"]
            assert (holder["kind"], holder["thread"]) == ("thread_storage", 1)
            assert variable(holder) == name


@pytest.mark.parametrize("flag", ["-g0", "-g1"])
def test_without_variables_in_the_debug_info_nothing_is_called_stale(tmp_path, flag):
    program, plugin = build(tmp_path, "gcc", "-O2", flag)
    with launch("shell", program, [plugin, "plain"]) as stop:
        for block in ("stale", "in_array"):
            answer = stop.json(f"roots {{{block}}}")
            root = answer["paths"][0]["root"]
            assert root["function"] == ("with_stale_word" if block == "stale" else "with_locals")
            assert (root["name"], root["doubt"], answer["only_doubtful"]) == (None, None, False)
        (path,) = stop.json("roots {plugin_tls} --ignore stacks")["paths"]
        assert path["root"]["name"] == "t_plugin"
