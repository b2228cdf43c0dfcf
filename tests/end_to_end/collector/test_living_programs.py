"""The inspector on fibers, our containers, a stack that has grown, and a blocked destructor."""

import re

from end_to_end.collector.test_unusual_roots import survivors_as_foretold
from end_to_end.harness import built_program, launch
from end_to_end.naming.builds import paths_from_globals, route

PROGRAM = "collector_living"


def test_fibers_are_told_apart_and_scanned_from_their_stack_pointers():
    frames = {
        "exported": r'fiber "exporter", in export_rows\S* at living.cpp:\d+, variable exported',
        "imported": r'fiber "importer", in import_rows\S* at living.cpp:\d+, variable imported',
        "counted": r'fiber "counter"',
    }
    with launch("gdb", built_program(PROGRAM), ["fibers"]) as stop:
        top = stop.text("top")
        for name, frame in frames.items():
            assert re.search(frame, stop.text(f"roots {{{name}}}"))
            assert re.search(frame, top)
        assert "no thread" not in top
        assert stop.gc("verify").status == 0
        assert survivors_as_foretold(stop, [*frames, "below_the_stack_pointer"]) == set(frames)


def test_the_main_threads_stack_is_followed_past_its_first_limit():
    with launch("gdb", built_program(PROGRAM), ["deep"]) as stop:
        assert stop.json("roots {dropped}")["status"] == "unreachable"
        assert survivors_as_foretold(stop, ["deep", "dropped"]) == {"deep"}


def test_paths_through_our_containers_are_named():
    with launch("gdb", built_program(PROGRAM), ["containers"]) as stop:
        names = ("in_map", "in_set", "in_weak_map", "in_functor")
        routes = {name: route(paths_from_globals(stop, name)[0]) for name in names}
        text = stop.text("roots {in_map} --ignore stacks")
        assert stop.gc("verify").status == 0
    assert re.fullmatch(r"g_table > Table .by_number > .* .second > Rows", routes["in_map"])
    assert ".by_number  (through 1 container block)" in text
    assert ".second  key 7" in text
    assert re.fullmatch(r"g_table > Table .dirty > .* .value > Rows", routes["in_set"])
    assert re.fullmatch(r"g_table > Table .key > Rows .* .second > Rows", routes["in_weak_map"])
    assert routes["in_functor"] == "g_table > Table .on_change > Printer .rows > Rows"


def test_a_blocked_destructor_is_named_and_its_garbage_holds_what_it_refers_to():
    with launch("gdb", built_program(PROGRAM), ["blocked"]) as stop:
        state = f"blocked in destructor of Handle {stop.names['handle']:#x}"
        assert state in stop.text("threads")
        (blocked,) = (each for each in stop.json("threads")["threads"] if each["state"] == state)
        assert blocked["belongs_to_collector"]
        paths = stop.json("roots {held_by_garbage}")["paths"]
        assert "finalizer" in [path["root"]["kind"] for path in paths]
        assert stop.gc("verify").status == 0
