"""The demo, and the two pages of the manual that are written on its program."""

import doctest
import re

import pytest
from end_to_end.harness import (
    BUILD_DIR,
    FRONT_ENDS,
    SOURCE_DIR,
    compile_program,
    launch,
    make_core,
    run,
)

DEMO = SOURCE_DIR / "docs/examples/demo"
EDITOR = BUILD_DIR / "demo/editor"
AT_THE_LEAK = {"stop_at": "report_leak", "env": {"AUTO_ALLOC_LOG": "1"}}
FIRST_LEAK = (SOURCE_DIR / "docs/first-leak.md").read_text()


def steady_lines(text):
    """Without what differs from run to run: addresses, and the count of stale stack slots."""
    return re.sub(r"0x[0-9a-f]+|\d+ roots?\b", "_", text).splitlines()


def test_the_demo_finds_the_leak_in_lldb_and_then_in_gdb():
    done = run([DEMO / "run.sh", BUILD_DIR])
    assert done.returncode == 0, done.stderr
    assert "auto-load" not in done.stdout + done.stderr
    _, in_lldb, in_gdb = re.split(r"\((?:lldb|gdb)\) gc roots g_last_closed\n", done.stdout)
    for answer in (in_lldb, in_gdb):
        assert re.search(r"(?s)global g_editor.*\.last_edit.*\(x 5,000\).*\.document", answer)


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_the_first_leak_hunt_shows_real_answers(front_end):
    transcripts = re.findall(r"(?s)\(lldb\) gc (.*?)\n(.*?)```", FIRST_LEAK)
    (first, account), *transcripts = transcripts
    assert (first, len(transcripts)) == ("memory", 4)
    with launch(front_end, EDITOR, **AT_THE_LEAK) as stop:
        # All but the live blocks depends on the machine.
        live = re.search(r"live +[\d.]+ MiB", account)[0].split()
        assert stop.text("memory").splitlines()[1].split()[:3] == live
        for command, shown in transcripts:
            expected = steady_lines(shown)
            assert steady_lines(stop.text(command))[: len(expected)] == expected


def test_the_first_leak_hunts_fix_works(tmp_path):
    anchor, *added = re.search(r"(?s)```diff\n(.*?)```", FIRST_LEAK)[1].splitlines(keepends=True)
    source = (DEMO / "editor.cpp").read_text()
    assert anchor[1:] in source
    fix = "".join(line[1:] for line in (anchor, *added))
    (tmp_path / "fixed.cpp").write_text(source.replace(anchor[1:], fix))
    fixed = compile_program(tmp_path / "fixed.cpp", tmp_path / "fixed", flags=["-O0"])
    assert (run([EDITOR]).returncode, run([fixed]).returncode) == (1, 0)


def test_the_python_page(tmp_path, monkeypatch):
    make_core(EDITOR, tmp_path / "core", **AT_THE_LEAK)
    monkeypatch.chdir(tmp_path)
    page = (SOURCE_DIR / "docs/python.md").read_text().replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert (failed, attempted) == (0, page.count(">>> "))


def test_the_readme_shows_a_transcript_of_the_checked_page():
    transcript = (SOURCE_DIR / "README.md").read_text().split("```")[1]
    assert "gc roots" in transcript
    assert transcript in (SOURCE_DIR / "docs/first-leak.md").read_text()
