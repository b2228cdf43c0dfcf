"""Debug files that only the debugger knows of. Each takes effect at the stop where it is added."""

import pytest
from end_to_end.harness import DEBUGGERS, launch, make_core, open_core
from end_to_end.naming.builds import (
    C_TYPES,
    NAMED,
    build_c,
    by_build_id,
    paths_from_globals,
    route,
    split_off_debug_info,
)


def build(folder, *flags):
    program = build_c(folder, C_TYPES, "gcc", "-O2", "-g", *flags)
    return program, folder / "libc_library.so"


def route_at(stop):
    return route(paths_from_globals(stop, "other_module")[0])


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_debug_folder(tmp_path, front_end):
    program, library = build(tmp_path)
    folder = tmp_path / "debug files"
    for binary in (program, library):
        split_off_debug_info(binary, by_build_id(folder, binary))
    with launch(front_end, program) as stop:
        assert route_at(stop) != NAMED
        if front_end == "gdb":
            stop.do(f"set debug-file-directory /nowhere:{folder}")
        else:
            stop.do(f'settings set target.debug-file-search-paths /nowhere "{folder}"')
        assert route_at(stop) == NAMED


def test_lldbs_symbol_files(tmp_path):
    program, library = build(tmp_path)
    own, librarys = (
        split_off_debug_info(each, tmp_path / f"x/{each.name}") for each in (program, library)
    )
    with launch("lldb", program) as stop:
        assert route_at(stop).startswith("c_types+0x")
        stop.do(f"target symbols add {own}")
        assert route_at(stop) == "g_session > session? +8 > _"
        stop.do(f"target symbols add {librarys}")
        assert route_at(stop) == NAMED


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_gdbs_symbol_files(tmp_path, build_id):
    program, library = build(tmp_path, f"-Wl,--build-id={build_id}")
    own, librarys = (
        split_off_debug_info(each, tmp_path / f"x/{each.name}") for each in (program, library)
    )
    with open_core("gdb", make_core(program, tmp_path / "core")) as stop:
        assert route_at(stop).startswith("c_types+0x")
        stop.do(f"symbol-file {own}")
        assert route_at(stop) == "g_session > session? +8 > _"
        stop.do(f"add-symbol-file {librarys}")
        assert route_at(stop) == NAMED
        # Unwinding needs the program's own file, for which the symbol file must not be taken.
        assert "main" in stop.text("stack --all")
