"""Each name that an answer prints is accepted back, from a core and from a snapshot of it."""

import re

import pytest
from end_to_end.harness import autogc, make_core
from end_to_end.naming.builds import C_TYPES, build_c, build_cpp

# "     Edit?  0x7f9377114000  .document" and "1. global g_editor (editor.cpp:38)"
HOP = re.compile(r"^ +(\S.*?) +(0x[0-9a-f]+)(?:  +([.\[+]\S*).*)?$", re.MULTILINE)
GLOBAL = re.compile(r"^ *\d+\. global (.+?)(?: \(\S+:\d+\).*|: .*)?$", re.MULTILINE)
PROGRAMS = {
    "c": lambda folder: build_c(folder, C_TYPES, "gcc", "-O2", "-g"),
    "c++": lambda folder: build_cpp(folder, "clang", "-O2", "-g"),
}


class Printed:
    """The names in the paths to all blocks that a program has told of."""

    def __init__(self, language, folder):
        self.language = language
        core = make_core(PROGRAMS[language](folder), folder / "core")
        snapshot = folder / "heap.gcsnap"
        self.sources = {"core": ["--core", core.path], "snapshot": ["--snapshot", snapshot]}
        self.ask("core", "snapshot", snapshot)
        options = ["--ignore", "stacks", "--max-hops", "40"]
        text = "".join(
            autogc("roots", hex(address), *options, *self.sources["snapshot"]).text
            for address in core.names.values()
        )
        hops = HOP.findall(text)
        chunks = set(re.findall(r"(0x[0-9a-f]+) .*in malloc memory", text))
        self.types = {type_name: address for type_name, address, _ in hops if address not in chunks}
        self.slots = sorted({(type_name, slot) for type_name, _, slot in hops if slot})
        self.variables = sorted(set(GLOBAL.findall(text)))
        assert min(len(self.types), len(self.slots), len(self.variables)) >= 8

    def ask(self, source, *words):
        answer = autogc(*words, "--json", *self.sources[source])
        assert answer.error == "", words
        return answer.json


@pytest.fixture(scope="module", params=PROGRAMS)
def printed(request, tmp_path_factory):
    return Printed(request.param, tmp_path_factory.mktemp("round_trip"))


@pytest.fixture(params=["core", "snapshot"])
def source(request):
    return request.param


def test_a_printed_type_finds_its_block(printed, source):
    assert any(name.startswith("<") for name in printed.types)
    for name, address in printed.types.items():
        blocks = printed.ask(source, "blocks", "--type", name, "--limit", "all")["blocks"]
        assert address in [block["address"] for block in blocks], name


def test_printed_slots_and_variables_can_be_ignored(printed, source):
    names = [*printed.variables, "g_nothing"]
    for type_name, slot in printed.slots:
        names += [slot, type_name + slot, f"{type_name}  {slot}"]
    names += [re.sub(r"\[\d+\]", "[]", name) for name in names]
    answer = printed.ask(source, "top", *(f"--ignore={name}" for name in sorted(set(names))))
    unmatched = [line for line in answer["warnings"] if "changes nothing" in line]
    assert [line.split(" changes nothing")[0] for line in unmatched] == ["--ignore g_nothing"]


def test_a_variable_needs_no_scope_and_a_typedef_finds_its_struct(printed, source):
    variable, alias, tag, field = {
        "c": ("g_session", "session_t", "session", "user"),
        "c++": ("g_button", "PushButton", "Button", "icon"),
    }[printed.language]
    blocks = printed.ask(source, "blocks", "--type", tag)["blocks"]
    assert printed.ask(source, "block", variable)["block"]["address"] in str(blocks)
    assert printed.ask(source, "blocks", "--type", alias)["blocks"] == blocks
    by_alias, by_tag, whole = (
        printed.ask(source, "top", "--ignore", name)["reachable_bytes"]
        for name in (f"{alias}.{field}", f"{tag}.{field}", "g_nothing")
    )
    assert by_alias == by_tag < whole
