"""Roots that few programs have: in a late library, on ASan's fake stack, on an unknown stack."""

import pytest
from end_to_end.harness import FRONT_ENDS, Gdb, built_program, launch

PROGRAM = "collector_unusual_roots"
HELD_BY_LIBRARY = {
    "global": ("global", "plugin_global"),
    "thread_storage": ("thread_storage", "plugin_thread_variable"),
    "registered": ("global", "plugin_root"),
    "association": ("association", "plugin_owner"),
}


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_librarys_roots_come_and_go_with_it(front_end):
    library = built_program("libcollector_plugin.so")
    with launch(front_end, built_program(PROGRAM), ["library", library]) as stop:
        stop.resume()  # They have survived a collection.
        for name, holder in HELD_BY_LIBRARY.items():
            (path,) = stop.json(f"roots {{{name}}}")["paths"]
            assert (path["root"]["kind"], path["root"]["name"]) == holder

        stop.resume()  # It is unloaded, but the collector's tables still name it.
        assert stop.json("blocks --unreachable")["count"] == len(HELD_BY_LIBRARY)
        assert stop.json("globals")["count"] == stop.json("associations")["count"] == 0
        assert stop.gc("verify --strict").status == 0
        stop.resume()
        assert stop.json("blocks")["count"] == 0


def survivors_as_foretold(stop, names):
    """Asks which blocks are reachable, lets the program collect, and checks that those are left."""
    reachable = {name for name in names if stop.json(f"roots {{{name}}}")["status"] == "reachable"}
    stop.resume()
    left = {block["address"] for block in stop.json("blocks")["blocks"]}
    assert left == {hex(stop.names[name]) for name in reachable}
    return reachable


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_library_in_another_namespace_has_roots_too(front_end):
    library = built_program("libcollector_slots.so")
    names = {"global", "thread_storage"}
    with launch(front_end, built_program(PROGRAM), ["namespace", library]) as stop:
        assert survivors_as_foretold(stop, names) == names
        stop.resume()
        assert survivors_as_foretold(stop, names) == set()


def test_a_jump_buffer_holds_its_registers_but_for_those_that_glibc_mangles():
    with launch("gdb", built_program(PROGRAM), ["jump_buffer"]) as stop:
        assert survivors_as_foretold(stop, ["held", "mangled"]) == {"held"}


def test_data_that_is_read_only_after_relocation_is_no_root():
    with launch("gdb", built_program(PROGRAM), ["relocated"]) as stop:
        assert survivors_as_foretold(stop, ["held"]) == set()


def test_a_variable_on_the_fake_stack_is_a_root():
    options = {"ASAN_OPTIONS": "detect_stack_use_after_return=1:detect_leaks=0"}
    with launch("gdb", built_program(PROGRAM + "_asan"), ["variable"], env=options) as stop:
        assert abs(stop.names["variable"] - stop.names["frame"]) > 8 << 20, "on the real stack"
        stop.resume()
        slots = [path["root"]["slot"] for path in stop.json("roots {held}")["paths"]]
        assert hex(stop.names["variable"]) in slots


def test_an_unregistered_stack_is_searched_but_proves_nothing():
    with launch("gdb", built_program(PROGRAM), ["fiber"]) as stop:
        assert stop.json("roots {held}")["status"] == "reachable"
        answer = stop.json("roots {dropped}")
        assert answer["status"] == "unknown"
        assert "auto_zone_register_stack" in answer["blind_spots"][0]
        assert stop.gc("verify").status == 2


def test_a_handler_that_interrupts_a_collection_holds_its_blocks():
    with Gdb() as stop:
        stop.do("handle SIGFPE nostop noprint pass")
        stop.start(built_program(PROGRAM), ["handler"])
        answer = stop.json("roots {held}")
        assert answer["status"] == "reachable"
        assert "block" in [path["root"]["name"] for path in answer["paths"]]


def test_a_finalizers_data_is_held_while_the_finalizer_becomes_due():
    with launch("gdb", built_program(PROGRAM), ["finalizer"]) as stop:
        stop.do("break libauto::ReferenceTables::make_due")
        stop.resume()
        assert "make_due" in stop.execute("frame").text
        (path,) = stop.json("roots {held}")["paths"]
        assert path["root"]["kind"] == "finalizer"
