"""docs/commands.md says what the commands' own help says, and shows what they really print.

After changing a command, run this file with UPDATE_COMMAND_REFERENCE=1 and read the difference.
"""

import os
import re
import shutil
from collections import Counter

import pytest
from end_to_end.harness import SOURCE_DIR, autogc, built_program, launch

PAGE = SOURCE_DIR / "docs/commands.md"
RULES = SOURCE_DIR / "docs/examples/commands/heap-rules.toml"
COMMON_OPTIONS = ("--zone", "--json", "--help")
CUT = "[...]\n"
# Their numbers depend on the machine, or on how the collector is tuned.
VARYING = ("stats", "threads", "registers", "stack", "locks", "cards", "snapshot", "export")
VARYING += ("memory", "diff", "report")

HELP = re.compile(r"(?<=\n### )(\S+)\n\n.*?(?=```|\n#|JSON:)", re.DOTALL)
SHARED = re.compile(r"(?<=takes which.\n\n)(\|.*\n)*\n")
EXAMPLE = re.compile(r"(?<=```\n\(gdb\) gc )([^\n]+)\n(.*?)(?=```)", re.DOTALL)


def help_of(stop, name):
    """A command's usage, its prose, and its options as rows of a table."""
    usage, prose, options, _ = stop.text(f"{name} --help").split("\n\n")
    rows = [re.split(r" {2,}", line.strip(), maxsplit=1) for line in options.splitlines()[1:]]
    own = tuple((option, does) for option, does in rows if not option.startswith(COMMON_OPTIONS))
    return usage.removeprefix("Usage: "), prose, own


def option_table(rows):
    lines = "".join(f"| `{option}` | {does} |\n" for option, does in rows)
    return lines and f"| Option | Meaning |\n|---|---|\n{lines}\n"


def generated_parts(stop):
    """The table of shared options, and the start of each command's section.

    A command with the same options as an earlier one refers to that one. An option that three of
    the others have is shared, except --limit, whose meaning is each command's own.
    """
    helps = {name: help_of(stop, name) for name in command_names()}
    first_with = {}
    for name, (_, _, rows) in helps.items():
        first_with.setdefault(rows, name)
    uses = Counter(row for rows in first_with for row in rows if not row[0].startswith("--limit"))
    shared = [row for row, count in uses.items() if count >= 3]

    sections = {}
    for name, (usage, prose, rows) in helps.items():
        options = option_table(row for row in rows if row not in shared)
        if borrowed := ", ".join(f"`{row[0]}`" for row in rows if row in shared):
            options += f"[Shared options](#shared-options): {borrowed}.\n\n"
        if len(rows) > 1 and (model := first_with[rows]) != name:
            options = f"It takes the same options as [{model}](#{model}).\n\n"
        sections[name] = f"{name}\n\n`{usage}`\n\n{prose}\n\n{options}"
    return option_table(shared), sections


def transcript(stop, command, shown):
    """The command's output. If the example ends in [...], it is cut to the example's length."""
    lines = stop.text(command).splitlines(keepends=True)
    if shown.endswith(CUT):
        lines = [*lines[: shown.count("\n") - 1], CUT]
    return "".join(lines)


def comparable(command, text):
    text = re.sub(r"0x[0-9a-f]+", "ADDRESS", text)
    if command.split()[0] in VARYING:
        text = re.sub(r"[-+<]?\d[\d,.]*( ([KMG]i)?B| [nmu]?s\b)?", "N", text)
    return [" ".join(line.split()) for line in text.splitlines()]


@pytest.fixture(scope="module")
def stop():
    with launch("gdb", built_program("reference_editor")) as inspection:
        shutil.copy(RULES, inspection.folder)
        if os.environ.get("UPDATE_COMMAND_REFERENCE"):
            shared, sections = generated_parts(inspection)
            page = HELP.sub(lambda m: sections[m[1]], PAGE.read_text())
            page = SHARED.sub(lambda _: shared, page)
            page = EXAMPLE.sub(lambda m: f"{m[1]}\n{transcript(inspection, m[1], m[2])}", page)
            PAGE.write_text(page)
        yield inspection


def command_names():
    listing = autogc("help").text.split("Commands")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()[1:]]


def test_every_command_has_its_own_help_and_an_example(stop):
    sections = {match[1]: match[0] for match in HELP.finditer(PAGE.read_text())}
    assert list(sections) == command_names()
    assert (SHARED.search(PAGE.read_text())[0], sections) == generated_parts(stop)
    assert {command.split()[0] for command, _ in EXAMPLE.findall(PAGE.read_text())} == set(sections)


def test_every_example_is_real_output(stop):
    for command, shown in EXAMPLE.findall(PAGE.read_text()):
        real = transcript(stop, command, shown)
        assert comparable(command, shown) == comparable(command, real), command


def keys_in(value):
    children = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    )
    return set(value if isinstance(value, dict) else []).union(*map(keys_in, children))


def test_the_json_keys_are_those_listed(stop):
    for section in PAGE.read_text().split("\n### ")[1:]:
        answers = [stop.json(command) for command, _ in EXAMPLE.findall(section)]
        listed = set(re.findall(r"`(\w+)`", section.split("\nJSON:")[1].split("\n\n")[0]))
        top_level = set().union(*answers) - {"schema", "command", "warnings"}
        assert top_level <= listed <= keys_in(answers), section.split()[0]
