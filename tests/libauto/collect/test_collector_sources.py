"""What the collector says that it keeps in one place is in that place, and nowhere else."""

import re

from end_to_end.harness import SOURCE_DIR

COLLECTOR = SOURCE_DIR / "libauto"
# A call or a definition, which may be that of an entry point in assembly.
PRIVATE_CALL = r"\b(auto_private_\w+)(?:\(|, libauto_)"


def files_with(pattern):
    return {
        path.relative_to(COLLECTOR).as_posix()
        for path in COLLECTOR.rglob("*")
        if path.suffix in (".h", ".cpp") and re.search(pattern, path.read_text())
    }


def test_only_one_folder_and_the_format_know_the_processor():
    found = files_with(r"intrin\.h|\b_mm_|__m128|__builtin_ia32|\bREG_R|mcontext|\br(sp|bp|ip)\b")
    assert {name.rsplit("/", 1)[0] for name in found - {"format/threads.h"}} == {"os/x86_64"}


def test_only_the_cycle_writes_the_phase():
    assert files_with(r"(publish|poke|compare_and_swap)\(\S*\bphase,|[.>]phase = ") == {
        "collect/cycle.cpp"
    }


def test_the_plain_flag_is_read_only_where_a_zone_is_made():
    assert files_with(r"format::kPlain\b") == {"api/zones.cpp", "collect/process.cpp"}


def test_every_private_export_has_a_caller():
    """The linker cannot tell that an exported function is dead."""

    def names_in(*folders):
        paths = (path for folder in folders for path in folder.rglob("*.cpp"))
        return {name for path in paths for name in re.findall(PRIVATE_CALL, path.read_text())}

    defined = names_in(COLLECTOR / "api")
    assert defined
    assert defined == names_in(COLLECTOR / "boehm", SOURCE_DIR / "debugger/in_process")
