"""Debug info that dwz shared, or that was split, packaged or compressed, whole and damaged."""

import lzma
import os
import re
import shutil

import pytest
from end_to_end.harness import make_core, open_core
from end_to_end.naming.builds import (
    C_TYPES,
    NAMED,
    ask_core,
    build_c,
    build_library,
    build_with_dwz,
    by_build_id,
    copy_libraries,
    pack_dwo_files,
    route,
    split_off_debug_info,
    strip,
    tool,
    variable,
)
from end_to_end.naming.test_threads import LOCALS, THREAD_STORAGE


def route_and_warnings(core, *options):
    answer = ask_core(core, "other_module", *options)
    return route(answer["paths"][0]), answer["warnings"]


def only_warning(core, *options):
    found, warnings = route_and_warnings(core, *options)
    assert found != NAMED and len(warnings) == 1, (found, warnings)
    return warnings[0]


def moved(path, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(destination)


def replace_section(binary, name, change):
    dump = binary.with_name("section")
    tool("objcopy", f"--dump-section={name}={dump}", binary)
    dump.write_bytes(change(dump.read_bytes()))
    tool("objcopy", f"--update-section={name}={dump}", binary)


def test_a_dwz_file_is_found_as_a_distribution_installs_it(tmp_path):
    installed = "/usr/lib/debug/.dwz/x86_64-linux-gnu/autogc-test.debug"
    sysroot = tmp_path / "root"
    shared = sysroot / installed[1:]
    binaries = build_with_dwz(tmp_path, shared, installed)
    program = binaries[0]
    for binary in binaries:
        split_off_debug_info(binary, by_build_id(sysroot / "usr/lib/debug", binary))
    copy_libraries(program, sysroot)
    core = make_core(program, tmp_path / "core")
    assert route_and_warnings(core, "--sysroot", sysroot) == (NAMED, [])

    by_id = moved(shared, by_build_id(sysroot / "usr/lib/debug", shared))
    assert route_and_warnings(core, "--sysroot", sysroot) == (NAMED, [])

    by_id.unlink()
    warning = only_warning(core, "--sysroot", sysroot)
    assert warning.startswith(f"{shared} is missing") and "install the debug package" in warning

    shutil.copy(by_build_id(sysroot / "usr/lib/debug", program), shared)
    assert only_warning(core, "--sysroot", sysroot).startswith(f"{shared} is from another build")


def test_a_relative_dwz_link_is_followed_and_a_supplementary_file_is_refused(tmp_path):
    for name, option in (("relative", "--relative"), ("standard", "--dwarf-5")):
        folder = tmp_path / name
        (folder / "shared").mkdir(parents=True)
        program = build_c(folder, C_TYPES, "gcc", "-O2", "-g")
        core = make_core(program, folder / "core")
        tool("dwz", option, "-m", folder / "shared/all", program, folder / "libc_library.so")
        if name == "relative":
            assert route_and_warnings(core) == (NAMED, [])
        else:
            assert "run dwz without --dwarf-5. The same goes for " in only_warning(core)


# In GCC's split DWARF 4, the range of a variable that starts at a call is two bytes too short.
@pytest.mark.parametrize(
    "options",
    [("gcc", "-gdwarf-5"), ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5")],
    ids="".join,
)
def test_locals_of_optimised_code_are_named_from_a_package(tmp_path, options):
    options = (*options, "-O2", "-gsplit-dwarf")
    plugin = build_library(tmp_path, "c_plugin", *options)
    # The unit that matters is not the first, so that none of its offsets is 0.
    program = build_c(tmp_path, ["c_third_unit.c", "c_threads.c"], *options)
    core = make_core(program, tmp_path / "core", [plugin, "plain"])
    for binary in (program, plugin, tmp_path / "libc_library.so"):
        pack_dwo_files(binary)
    with open_core("shell", core) as stop:
        for name, (expected, function) in LOCALS.items():
            roots = [
                path["root"] for path in stop.json(f"roots {{{name}}} --max-paths all")["paths"]
            ]
            assert (expected, function) in [(variable(root), root["function"]) for root in roots]
        answer = stop.json("roots {library_tls} --ignore stacks")
    assert variable(answer["paths"][0]["root"]) == THREAD_STORAGE["library_tls"]
    assert answer["warnings"] == []


def test_split_units_are_found_beside_the_module_and_missed_in_one_line(tmp_path):
    objects = tmp_path / "objects"
    objects.mkdir()
    built = build_c(objects, C_TYPES, "gcc", "-O2", "-gdwarf-4", "-gsplit-dwarf")
    program = moved(built, tmp_path / built.name)
    core = make_core(program, tmp_path / "core")
    parts = [moved(part, tmp_path / part.name) for part in sorted(objects.glob("c_types.*.dwo"))]
    for part in parts:
        tool("objcopy", "--compress-debug-sections=zstd", part)
    assert route_and_warnings(core) == (NAMED, [])

    for part in parts:
        tool("objcopy", "--decompress-debug-sections", part)
    package = pack_dwo_files(program)
    assert route_and_warnings(core) == (NAMED, [])

    replace_section(package, ".debug_cu_index", lambda index: index[:40])
    assert only_warning(core).startswith(f"{package} has debug info that cannot be read (its index")

    tool("llvm-dwp", "-o", package, *objects.glob("libc_library.*.dwo"))
    assert only_warning(core).startswith(f"{package} is from another build")

    package.unlink()
    warning = only_warning(core)
    assert ".dwp" in warning and all(part.name in warning for part in parts)


def test_a_debug_file_that_cannot_be_read_is_named_once(tmp_path):
    program = build_c(tmp_path, C_TYPES, "gcc", "-O2", "-g")
    debug_file = split_off_debug_info(program, tmp_path / "c_types.debug")
    tool("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    tool("objcopy", "--compress-debug-sections=zstd", debug_file)
    core = make_core(program, tmp_path / "core")
    assert route_and_warnings(core) == (NAMED, [])

    whole = debug_file.read_bytes()
    zstd_magic = bytes.fromhex("28b52ffd")
    for contents, reason in (
        (whole.replace(zstd_magic, bytes(4)), "a section does not decompress"),
        (whole[: len(whole) // 2], "it is cut off"),
        (b"not ELF", "it is no x86-64 ELF file"),
    ):
        debug_file.write_bytes(contents)
        assert only_warning(core) == (
            f"{debug_file} has debug info that cannot be read ({reason}); build or install it again"
        )

    debug_file.write_bytes(whole)
    tool("objcopy", "--decompress-debug-sections", debug_file)
    replace_section(debug_file, ".debug_info", lambda info: info[:4] + b"\x63" + info[5:])
    assert "(a unit is damaged)" in only_warning(core)

    debug_file.unlink()
    os.mkfifo(debug_file)  # Opening it would never return.
    assert only_warning(core).startswith(str(debug_file))


def test_symbols_come_from_gnu_debugdata(tmp_path):
    program = build_c(tmp_path, C_TYPES, "gcc", "-O2")
    symbols = tmp_path / "symbols"
    tool("objcopy", "--only-keep-debug", program, symbols)
    symbols.write_bytes(lzma.compress(symbols.read_bytes()))
    strip(program)
    tool("objcopy", f"--add-section=.gnu_debugdata={symbols}", program)
    core = make_core(program, tmp_path / "core")
    assert route_and_warnings(core) == ("g_session > _ +8 > _", [])

    replace_section(program, ".gnu_debugdata", lambda packed: packed[:-100])
    found, (warning,) = route_and_warnings(core)
    assert re.match(r"c_types\+0x", found)
    assert warning.startswith(f"{program} has debug info that cannot be read (.gnu_debugdata")
