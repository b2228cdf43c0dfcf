"""Includes point one way, each layer keeps to its job, and each file opens by saying its own."""

import re

import pytest
from end_to_end.harness import SOURCE_DIR

# In each stack a folder may include itself and those before it.
COLLECTOR = ["format", "os", "threads", "heap", "references", "collect", "api", "boehm"]
INSPECTOR = ["support", "target", "symbols", "heap", "graph", "runtimes", "naming", "snapshot"]
INSPECTOR += ["analysis", "render", "export", "audit", "commands", "front_end"]


def in_inspector(*names):
    return {f"debugger/{name}" for name in names}


def below(top, stack):
    return {
        f"{top}/{name}": {f"{top}/{lower}" for lower in stack[:place]} | {"libauto/format"}
        for place, name in enumerate(stack)
    }


MAY_INCLUDE = {
    **below("libauto", COLLECTOR),
    **below("debugger", INSPECTOR),
    "libauto/include": set(),
    "debugger/boehm_exit": {"libauto/format", "libauto/os"},
    # It alone runs inside the collector's process, and stops its threads.
    "debugger/in_process": in_inspector(*INSPECTOR)
    | {f"libauto/{name}" for name in ("format", "os", "api")},
    # Front ends hold no analysis: they see no heap reader, and no debug info.
    "debugger/cli": in_inspector("support", "target", "snapshot", "analysis", "render", "commands")
    | {"debugger/runtimes"},
    "lldb_commands": in_inspector("support", "target", "front_end") | {"libauto/format"},
    "python/native": in_inspector(
        "support", "target", "snapshot", "analysis", "render", "commands", "front_end"
    )
    # Python supplies plug-ins, and runs the shell's commands for a user who asks for one.
    | in_inspector("runtimes", "cli"),
}
TOP_FOLDERS = ("libauto", "debugger", "lldb_commands", "gdb_scripts", "python", "tests", "cmake")


def sources(*suffixes):
    found = (path for top in TOP_FOLDERS for path in (SOURCE_DIR / top).rglob("*"))
    return sorted(
        path.relative_to(SOURCE_DIR).as_posix()
        for path in found
        if path.suffix in suffixes and "node_modules" not in path.parts
    )


def folder_of(path):
    return "/".join(path.split("/")[:-1][:2])


def test_includes_point_one_way():
    includes = [
        (path, included)
        for path in sources(".h", ".c", ".cpp")
        if not path.startswith("tests/")
        for included in re.findall(r'#include ["<](.*)[">]', (SOURCE_DIR / path).read_text())
        if included.startswith(("../", *(f"{top}/" for top in TOP_FOLDERS)))
    ]
    assert {folder_of(path) for path, _ in includes} == set(MAY_INCLUDE) - {"libauto/include"}
    assert [
        (path, included)
        for path, included in includes
        if folder_of(included) not in {folder_of(path), *MAY_INCLUDE[folder_of(path)]}
    ] == []


# For some folders: what their code must not mention, and a line that would break the rule.
OUT_OF_PLACE = [
    # The renderer is given plain data. Without these it can neither search nor ask for a name.
    (
        ["debugger/render"],
        r"\b(Session|View|Graph|Heap|Names|Symbols|Target)\b"
        r'|#include "debugger/(target|symbols|heap|graph|runtimes|naming|snapshot)/',
        "void write_path(TextWriter& text, Names& names);",
    ),
    # An analysis is given a view and plain options, and writes nothing.
    (
        ["debugger/analysis"],
        r"\b(Request|Result|Text|TextWriter|JsonWriter|OutputFile|stdout|stderr)\b",
        "Census take_census(Request& request);",
    ),
    # Whoever asks a question leaves the graph to the analyses.
    (
        ["debugger/commands", "debugger/audit", "debugger/in_process", "python/native"],
        r'\bGraph\b|\bgraph\(\)|#include "debugger/graph/',
        "minimal_cut(view.graph(), block, progress);",
    ),
    # The shell opens a session, and hands it to a command.
    (
        ["debugger/cli"],
        r'#include "debugger/analysis/(?!session\.h)',
        '#include "debugger/analysis/view.h"',
    ),
]


@pytest.mark.parametrize(
    ("folders", "forbidden", "offence"), OUT_OF_PLACE, ids=[rule[0][0] for rule in OUT_OF_PLACE]
)
def test_each_layer_keeps_to_its_job(folders, forbidden, offence):
    def offends(line):
        code = line if line.startswith("#include") else re.sub(r'"(\\.|[^"\\])*"|//.*', "", line)
        return re.search(forbidden, code)

    paths = [path for path in sources(".h", ".cpp") if folder_of(path) in folders]
    assert {folder_of(path) for path in paths} == set(folders)
    assert offends(offence)
    assert [
        (path, line)
        for path in paths
        for line in (SOURCE_DIR / path).read_text().splitlines()
        if offends(line)
    ] == []


@pytest.mark.parametrize(
    ("suffixes", "opening"),
    [
        ((".h", ".c", ".cpp", ".js"), ("//", "/*")),
        ((".py", ".pyi"), '"""'),
        ((".cmake", ".sh"), "#"),
    ],
)
def test_each_file_opens_by_saying_its_job(suffixes, opening):
    def says_its_job(path):
        text = re.sub(r"^#!.*\n", "", (SOURCE_DIR / path).read_text())
        # A file that starts with its own header has that header's job.
        own_header = f'#include "{path.rsplit(".", 1)[0]}.h"'
        return text.startswith(opening) or text.startswith(own_header)

    assert sources(*suffixes)
    assert [path for path in sources(*suffixes) if not says_its_job(path)] == []
