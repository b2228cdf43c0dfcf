"""Builds the naming tests' programs, moves their debug info, and writes paths in a short form."""

import re
import shutil
from pathlib import Path

from end_to_end.harness import autogc, compile_program, run

HERE = Path("tests/end_to_end/naming")
# Each compiler is tried at both optimisation levels. Each compiler, and each level, gets both
# versions of DWARF.
BUILDS = {
    "gcc-O0": ("gcc", "-O0", "-gdwarf-4"),
    "gcc-O2": ("gcc", "-O2", "-gdwarf-5"),
    "clang-O0": ("clang", "-O0", "-gdwarf-5"),
    "clang-O2": ("clang", "-O2", "-gdwarf-4"),
}
C_TYPES = ("c_types.c", "c_other_unit.c", "c_third_unit.c")
# The route to its block "other_module", if the program and its library both have debug info.
NAMED = "g_session > session? .user > leaf?"


def build_library(folder, name, compiler, *flags):
    output = folder / f"lib{name}.so"
    flags = (*flags, "-fPIC", "-shared", "-Wno-unused-command-line-argument")
    return compile_program(HERE / f"{name}.c", output, compiler=compiler, flags=flags)


def build_c(folder, sources, compiler, *flags):
    """A program that is linked to c_library.c."""
    build_library(folder, "c_library", compiler, *flags)
    return compile_program(
        [HERE / source for source in sources],
        folder / Path(sources[0]).stem,
        compiler=compiler,
        flags=(*flags, f"-L{folder}", f"-Wl,-rpath,{folder}"),
        libraries=("c_library", "auto"),
    )


def build_cpp(folder, compiler, *flags):
    compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    return compile_program(
        HERE / "cpp_types.cpp", folder / "cpp_types", compiler=compiler, flags=flags
    )


def build_with_dwz(folder, shared, installed_as):
    """c_types and its library, with their common debug info moved into the file `shared`."""
    binaries = (build_c(folder, C_TYPES, "gcc", "-O2", "-g"), folder / "libc_library.so")
    shared.parent.mkdir(parents=True, exist_ok=True)
    tool("dwz", "-m", shared, "-M", installed_as, *binaries)
    return binaries


def line_of(source, text):
    lines = (Path(__file__).parent / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


def member(field):
    return field if re.match(r"[-+\[]", field) else "." + field


def variable(place):
    return (place["name"] or "") + (member(place["field"]) if place["field"] else "")


def route(path):
    """Writes a path as "g_editor > editor? .undo_stack > ... > leaf?". An unknown type is "_"."""
    steps = [variable(path["root"])]
    for hop in path["hops"]:
        step = (hop["type"] or "_") + ("?" if hop["type_inferred"] else "")
        if hop["offset"] is not None:
            step += " " + member(hop["field"] or f"+{hop['offset']}")
        steps.append(step)
    return " > ".join(steps)


def paths_from_globals(stop, name):
    return stop.json(f"roots {{{name}}} --ignore stacks")["paths"]


def tool(*words, **options):
    done = run(words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build_id(binary):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))[1]


def by_build_id(folder, binary):
    """Where a debug folder keeps the debug file of `binary`."""
    digits = build_id(binary)
    return folder / ".build-id" / digits[:2] / f"{digits[2:]}.debug"


def strip(binary):
    tool("strip", "--wildcard", "--keep-symbol=*stop_here*", binary)


def split_off_debug_info(binary, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, debug_file)
    strip(binary)
    return debug_file


def copy_libraries(program, sysroot):
    for library in re.findall(r"(/\S+) \(0x", tool("ldd", program)):
        for path in (library, tool("realpath", library).strip()):
            (sysroot / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, sysroot / path[1:])


def pack_dwo_files(binary):
    """Replaces the .dwo files of `binary` with a package beside it."""
    package, parts = Path(f"{binary}.dwp"), sorted(binary.parent.glob(f"{binary.name}.*.dwo"))
    tool("llvm-dwp", "-o", package, *parts)
    for part in parts:
        part.unlink()
    return package


def ask_core(core, name, *options, env=None):
    words = ["roots", hex(core.names[name]), "--ignore", "stacks", "--json"]
    return autogc(*words, "--core", core.path, "--exe", core.program, *options, env=env).json
