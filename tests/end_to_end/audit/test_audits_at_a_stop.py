"""Audits and snapshots in the debuggers, on a core, on a process and on a snapshot."""

import os
import shutil
import subprocess

import pytest
from end_to_end.harness import (
    BUILD_DIR,
    FRONT_ENDS,
    autogc,
    built_program,
    launch,
    make_core,
    started,
)

SCENES = built_program("audit_scenes")


@pytest.fixture
def rules(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(
        "ignore = 'stacks'\n"
        "[[rule]]\ntype = 'app::Document'\nmax_count = 0\n"
        "[[rule]]\ntype = 'app::Pin'\nmax_count = 0\n"
    )
    return path


def statuses(answer):
    return answer.status, [verdict["status"] for verdict in answer.json["verdicts"]]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_each_front_end_audits_saves_compares_and_exports(front_end, rules, tmp_path):
    saved = tmp_path / "heap.snapshot"
    with launch(front_end, SCENES, ["close", "leak"]) as stop:
        assert statuses(stop.gc(f"audit --rules {rules} --json")) == (1, ["failed", "passed"])
        assert ".undo_stack" in stop.text(f"audit --rules {rules}")
        assert stop.json(f"snapshot {saved}")["count"] >= 3
        assert stop.json(f"diff {saved}")["types"] == []
        stop.text(f"export {tmp_path}/heap.folded")
    assert "g_editor;Editor;Edit;PdfDocument " in (tmp_path / "heap.folded").read_text()
    on_snapshot = autogc("audit", "--rules", rules, "--json", "--snapshot", saved)
    assert statuses(on_snapshot) == (1, ["failed", "passed"])


def test_a_process_is_audited_and_goes_on(rules):
    with started([SCENES, "wait", "leak"]) as process:
        assert [process.stdout.readline() for _ in range(2)][1] == "waiting\n"
        answer = autogc("audit", "--rules", rules, "--json", "--pid", process.pid)
        process.communicate("\n", timeout=120)
    assert statuses(answer) == (1, ["failed", "passed"])
    assert process.returncode == 0


def test_a_snapshot_answers_like_its_core_without_the_program_or_its_data(tmp_path):
    program = shutil.copy(SCENES, tmp_path)
    core, saved = tmp_path / "core", tmp_path / "heap.snapshot"
    env = {"AUTO_ALLOC_LOG": "1", "LD_LIBRARY_PATH": str(BUILD_DIR / "lib")}
    make_core(program, core, ["close", "leak"], env=env)
    (block,) = autogc("blocks", "--type", "PdfDocument", "--json", "--core", core).json["blocks"]
    (editor,) = autogc("blocks", "--type", "Editor", "--json", "--core", core).json["blocks"]
    at, top = block["address"], editor["address"]
    commands = [f"roots {at}", f"refs {at}", f"refs {top} --out", f"path {top} {at}"]
    commands += [f"cut {at}", f"block {at}", "types", "top", "sites", "blocks", "retained"]
    wanted = [autogc(*command.split(), "--core", core) for command in commands]
    assert autogc("snapshot", saved, "--core", core).status == 0
    os.unlink(program)
    for command, answer in zip(commands, wanted):
        assert answer.status == 0, answer.error
        assert autogc(*command.split(), "--snapshot", saved).text == answer.text, command

    unpacked = subprocess.run(["zstd", "-d"], input=saved.read_bytes()[24:], capture_output=True)
    assert b"undo_stack" in unpacked.stdout
    assert b"hunter2" in core.read_bytes()
    assert b"hunter2" not in unpacked.stdout


def test_a_core_that_is_cut_off_never_passes(rules, tmp_path):
    core = tmp_path / "core"
    make_core(SCENES, core, ["close"])
    assert autogc("audit", "--rules", rules, "--core", core).status == 0
    whole = core.stat().st_size
    for eighths in range(7, 0, -1):
        os.truncate(core, whole * eighths // 8)
        assert autogc("audit", "--rules", rules, "--core", core).status == 2, eighths
