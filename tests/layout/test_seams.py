"""What is particular to one processor or one collector stays behind its seam."""

import re

from end_to_end.harness import SOURCE_DIR


def files_with(pattern):
    return {
        path.relative_to(SOURCE_DIR / "debugger").as_posix()
        for path in (SOURCE_DIR / "debugger").rglob("*")
        if path.suffix in (".h", ".cpp")
        and re.search(pattern, re.sub(r"//.*", "", path.read_text()))
    }


def test_only_the_processors_folder_names_its_registers():
    names = r"r[abcd]x|r[sb]p|r[sd]i|rip|[fg]s_base|[xyz]mm\d*|REG_R\w+|\w*_X86_\w+"
    found = files_with(rf"\b({names})\b")
    assert {name.rsplit("/", 1)[0] for name in found} == {"target/x86_64"}


def test_only_what_shows_libautos_insides_asks_for_its_reader():
    assert files_with(r"collector_name\(\) *[!=]=|\bas_libauto\(") == {
        "heap/libauto/libauto_heap.h",
        "analysis/verify.cpp",
        "commands/common/require_libauto.cpp",
        "in_process/entry.cpp",
    }
