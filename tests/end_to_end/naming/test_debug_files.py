"""Debug info that is elsewhere, absent, or another build's."""

import re
import shutil

import pytest
from end_to_end.harness import FRONT_ENDS, launch, make_core
from end_to_end.naming.builds import (
    C_TYPES,
    NAMED,
    ask_core,
    build_c,
    build_cpp,
    by_build_id,
    copy_libraries,
    paths_from_globals,
    route,
    split_off_debug_info,
    strip,
    tool,
)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed_unless_its_file_is_another_builds(tmp_path, build_id):
    program = build_c(tmp_path, C_TYPES, "gcc", "-O2", "-g", f"-Wl,--build-id={build_id}")
    library = tmp_path / "libc_library.so"
    debug_files = {program: tmp_path / "c_types.debug", library: tmp_path / ".debug/library.debug"}
    for binary, debug_file in debug_files.items():
        split_off_debug_info(binary, debug_file)
        tool("objcopy", f"--add-gnu-debuglink={debug_file}", binary)
    core = make_core(program, tmp_path / "core")
    assert route(ask_core(core, "other_module")["paths"][0]) == NAMED

    shutil.copy(debug_files[library], debug_files[program])
    answer = ask_core(core, "other_module")
    assert re.fullmatch(r"c_types\+0x\w+ > _ \+8 > _", route(answer["paths"][0]))
    (warning,) = answer["warnings"]
    assert warning.startswith(f"{debug_files[program]} is from another build")


def test_debug_files_are_found_by_build_id_under_a_sysroot(tmp_path):
    program = build_c(tmp_path, C_TYPES, "clang", "-O2", "-g", "-Wl,--build-id")
    sysroot = tmp_path / "root"
    for binary in (program, tmp_path / "libc_library.so"):
        split_off_debug_info(binary, by_build_id(sysroot / "usr/lib/debug", binary))
    core = make_core(program, tmp_path / "core")
    copy_libraries(program, sysroot)
    assert route(ask_core(core, "other_module", "--sysroot", sysroot)["paths"][0]) == NAMED
    assert route(ask_core(core, "other_module")["paths"][0]) != NAMED


@pytest.mark.parametrize(
    "options",
    [
        ("gcc", "-O2", "-g", "-gsplit-dwarf"),
        ("gcc", "-O2", "-g", "-flto"),
        ("gcc", "-O2", "-g", "-no-pie", "-fdebug-types-section", "-Wl,--gc-sections"),
    ],
    ids=["split", "lto", "type-units"],
)
def test_other_ways_to_store_debug_info(tmp_path, options):
    core = make_core(build_c(tmp_path, C_TYPES, *options), tmp_path / "core")
    assert route(ask_core(core, "other_module")["paths"][0]) == NAMED
    assert route(ask_core(core, "flexible")["paths"][0]) == "g_tuple > tuple? .items[9] > leaf?"


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_without_debug_info_every_command_answers_with_offsets(tmp_path, front_end):
    program = build_c(tmp_path, C_TYPES, "gcc", "-O2")
    with launch(front_end, program) as stop:
        assert route(paths_from_globals(stop, "nested")[0]) == "g_settings+48 > _ +8 > _ +88 > _"
        assert paths_from_globals(stop, "behind_integer")[0]["doubt"] is None
        table = stop.json("roots {nested} --ignore stacks")["paths"][0]["hops"][0]["address"]
        assert "+88" in stop.text(f"path {table} {{nested}}")
        assert "+88" in stop.text("refs {nested}")
        assert "g_editor" in stop.text("top")
        for command in (
            *("block {nested}", "cut {nested}", "roots {nested} --dot", "roots {in_malloc}"),
            *("types", "blocks", "stats", "sites", "retained", "new", "large", "globals", "weak"),
            *("associations", "threads", "registers", "stack", "locks", "cards", "verify"),
            *(f"snapshot {tmp_path}/saved", f"diff {tmp_path}/saved"),
        ):
            answer = stop.gc(command)
            assert (answer.status, bool(answer.text.strip())) == (0, True), answer


def test_stripped_modules_give_module_plus_offset(tmp_path):
    program = build_c(tmp_path, C_TYPES, "gcc", "-O2", "-g")
    expected = {}
    for binary, symbol, name in (
        (program, "g_tuple", "flexible"),
        (tmp_path / "libc_library.so", "g_library_private", "library_private"),
    ):
        offset = int(re.search(rf"(\w+) . {symbol}$", tool("nm", binary), re.MULTILINE)[1], 16)
        expected[name] = f"{binary.name}+{offset:#x}"
        strip(binary)
    with launch("gdb", program) as stop:
        names = {name: paths_from_globals(stop, name)[0]["root"]["name"] for name in expected}
        assert names == expected
        assert route(paths_from_globals(stop, "library_export")[0]) == "g_library_export+8 > _"


def test_a_stripped_class_is_named_by_its_type_info(tmp_path):
    program = build_cpp(tmp_path, "gcc", "-O2", "-gdwarf-5")
    strip(program)
    core = make_core(program, tmp_path / "core")
    assert route(ask_core(core, "own_field")["paths"][0]).endswith(" > Button +32 > _")
    assert route(ask_core(core, "member")["paths"][0]).endswith(" > Document +0 > Document")


def test_a_library_that_was_rebuilt_or_removed_gives_no_names(tmp_path):
    program = build_c(tmp_path, C_TYPES, "gcc", "-O2", "-g")
    core = make_core(program, tmp_path / "core")
    assert ask_core(core, "library_private")["paths"][0]["root"]["name"] == "g_library_private"

    other = tmp_path / "other"
    other.mkdir()
    build_c(other, C_TYPES, "gcc", "-O0", "-g")
    library = tmp_path / "libc_library.so"
    for change in (lambda: shutil.copy(other / library.name, library), library.unlink):
        change()
        answer = ask_core(core, "library_private")
        assert re.fullmatch(r"libc_library\.so\+0x\w+ > _", route(answer["paths"][0]))
        assert sum(library.name in warning for warning in answer["warnings"]) == 1
        assert route(ask_core(core, "other_module")["paths"][0]) == "g_session > session? +8 > _"
