"""The pytest fixture, used from a test file of its own as a user would."""

import re
import sys

from end_to_end.harness import PYTHON_PATH, built_program, run

USERS_TESTS = """
pytest_plugins = ["autogc.pytest_plugin"]
SCENES = {scenes!r}

def test_clean(gc_run):
    run = gc_run(SCENES, "close", timeout=120)
    assert run.checkpoints == ["started", "after-close", "exit"]
    assert run.output == "running close\\n"
    run.assert_collectable("app::Document", at="after-close")
    run.assert_no_growth(since="started", at="after-close")
    with run.heap("started") as heap:
        assert len(list(heap.blocks("app::Editor"))) == 1

def test_held(gc_run):
    gc_run(SCENES, "close", "leak").assert_collectable("app::Document", at="after-close")

def test_grown(gc_run):
    gc_run(SCENES, "loop", "leak").assert_no_growth(since="round", at="round", ignore="stacks")

def test_misspelt_type(gc_run):
    gc_run(SCENES, "close").assert_collectable("app::Documnet")

def test_misspelt_checkpoint(gc_run):
    gc_run(SCENES, "close").assert_collectable("app::Document", at="closed")

def test_crashed(gc_run):
    gc_run(SCENES, "crash")
"""


def test_the_fixture_passes_and_fails_with_reasons(tmp_path):
    scenes = str(built_program("audit_scenes"))
    (tmp_path / "test_user.py").write_text(USERS_TESTS.format(scenes=scenes))
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    said = run(pytest, cwd=tmp_path, env={"PYTHONPATH": str(PYTHON_PATH)}).stdout
    assert "5 failed, 1 passed" in said, said
    _, *parts = re.split(r"_+ (test_\w+) _+\n", said)
    failures = dict(zip(parts[::2], parts[1::2]))
    for test in ("test_held", "test_grown"):
        assert "global g_editor" in failures[test]
        assert ".undo_stack" in failures[test]
    assert "did you mean 'app::Document'?" in failures["test_misspelt_type"]
    assert "checkpoint 'closed' was never reached" in failures["test_misspelt_checkpoint"]
    assert "SIGKILL" in failures["test_crashed"]
