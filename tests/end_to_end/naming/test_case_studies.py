"""Each session in docs/case-studies.md is run, and must print what the page shows."""

import re
from pathlib import Path

import pytest
from end_to_end.harness import FRONT_ENDS, SOURCE_DIR, compile_program, launch

EXAMPLES = Path("docs/examples/case_studies")
PAGE = (SOURCE_DIR / "docs/case-studies.md").read_text()
STUDIES = {
    source: (command, shown)
    for source, command, shown in re.findall(
        r"\(examples/case_studies/(\S+?)\).*?```\n\(lldb\) gc (.*?)\n(.*?)```", PAGE, re.DOTALL
    )
}


def comparable_lines(text):
    text = re.sub(r"0x[0-9a-f]+", "0x", text)
    text = re.sub(r'thread (\d+) "[^"]*"', r"thread \1", text)  # A core file has no thread names.
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def without_other_stale_words(lines):
    """Drops the roots in idle()'s frame and registers, whose number varies from build to build."""
    kept = []
    for line, before in zip(lines, ["", *lines], strict=False):
        if "frame #0 idle()" not in line and "frame #0 idle()" not in before:
            kept.append(re.sub(r"^\d+(\.| roots?$)", "N", line))
    return kept


def test_every_example_is_on_the_page():
    assert sorted(STUDIES) == sorted(path.name for path in (SOURCE_DIR / EXAMPLES).iterdir())


@pytest.fixture(scope="module", params=STUDIES)
def study(request, tmp_path_factory):
    source = EXAMPLES / request.param
    program = tmp_path_factory.mktemp("case_study") / source.stem
    return compile_program(source, program, flags=("-g",)), *STUDIES[request.param]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_one_command_finds_the_bug(study, front_end):
    program, command, shown = study
    with launch(front_end, program, stop_at="idle") as stop:
        if front_end == "shell" and "->" in command:  # The shell evaluates no expressions.
            (block,) = stop.json("blocks --unreachable")["blocks"]
            command = f"roots {block['address']}"
        printed = stop.text(command)
    lines, expected = comparable_lines(printed), comparable_lines(shown)
    if "may be stale" in shown:
        lines, expected = without_other_stale_words(lines), without_other_stale_words(expected)
    assert lines == expected, printed
