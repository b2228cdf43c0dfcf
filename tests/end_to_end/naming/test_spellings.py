"""A class is found by name however its compiler spells it, and wherever its debug info is."""

import shutil

import pytest
from end_to_end.harness import autogc, compile_program, make_core
from end_to_end.naming.builds import HERE, ask_core, pack_dwo_files, tool

CHAIN = [
    *("ByValue<green>", "ByValue<red>", "ByValue<(Colour)7>", "ByValue<shallow>", "ByValue<deep>"),
    *("ByValue<'a'>", "ByValue<60>", "ByValue<10>", "ByValue<true>", "ByValue<-4>"),
    *("ByByte<200>", "ByByte<98>", "ByType<unsigned long, 1>", "ByType<char*, 3>"),
    *("ByType<Brush, 2>", "ByType<ByType<int, 2>, 4>", "ByType<void(*)(int, char), 1>"),
    *("ByType<int[2][3], 1>", "ByType<pair<int, ByValue<green>>, 5>", "Inner"),
    *("ByTemplate<ByType>", "ByTemplate<ByType, int, long>"),
]


def share_with_a_twin(program):
    twin = shutil.copy(program, program.with_name("twin"))
    tool("dwz", "-m", program.with_name("shared.debug"), program, twin)


def compress_with_zstd(program):
    tool("objcopy", "--compress-debug-sections=zstd", program)


# dwz cannot read Clang's DWARF 5.
FORMS = {
    "gcc": ("g++", [], None),
    "gcc-dwz": ("g++", [], share_with_a_twin),
    "gcc-zstd": ("g++", [], compress_with_zstd),
    "gcc-dwp": ("g++", ["-gsplit-dwarf", "-gdwarf-4"], pack_dwo_files),
    "gcc-dwo-type-units": ("g++", ["-gsplit-dwarf", "-fdebug-types-section"], None),
    "clang": ("clang++", [], None),
    "clang-dwz": ("clang++", ["-gdwarf-4"], share_with_a_twin),
    "clang-simple-names": ("clang++", ["-gsimple-template-names"], compress_with_zstd),
    "clang-dwp-type-units": (
        "clang++",
        ["-gsplit-dwarf", "-gsimple-template-names", "-fdebug-types-section"],
        pack_dwo_files,
    ),
    "clang-dwp-type-units-4": (
        "clang++",
        ["-gsplit-dwarf", "-gdwarf-4", "-fdebug-types-section"],
        pack_dwo_files,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_link_has_its_type_and_field(tmp_path, form):
    compiler, flags, rework = FORMS[form]
    program = compile_program(
        HERE / "spellings.cpp", tmp_path / "spellings", compiler=compiler, flags=["-g", *flags]
    )
    # GDB 13, which makes the core, cannot read all of these forms.
    whole = program.rename(tmp_path / "whole")
    tool("objcopy", "--strip-debug", whole, program)
    core = make_core(program, tmp_path / "core")
    whole.rename(program)
    if rework:
        rework(program)
    for name in ("recorded", "by_vtable"):
        answer = ask_core(core, name)
        hops = [(hop["type"], hop["field"]) for hop in answer["paths"][0]["hops"][:-1]]
        assert hops == [(type_name, "next") for type_name in CHAIN]
        assert answer["warnings"] == []

    # Only the recorded name spells the argument as an enumerator, but that spelling must find the
    # block with a vtable too.
    words = ["blocks", "--type", "ByValue<paint::Colour::green>", "--json"]
    assert len(autogc(*words, "--core", core.path).json["blocks"]) == 2
