"""`autogc audit -- PROGRAM`, on real programs whose leaks are known."""

import json
import os
import signal
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from end_to_end.harness import AUTOGC, autogc, built_program, compile_program, started

SCENES = built_program("audit_scenes")
FREED = """\
[[rule]]
name = "closed documents are freed"
at = "after-close"
type = "app::Document"
max_count = 0
"""
NONE_AT_EXIT = "ignore = 'stacks'\n[[rule]]\nat = 'exit'\nmax_count = 0\n"


@pytest.fixture
def audit(tmp_path):
    def run(rules, *command, options=(), env=None):
        (tmp_path / "rules.toml").write_text(rules)
        words = ["audit", "--rules", "rules.toml", *options, "--", *command]
        return autogc(*words, cwd=tmp_path, env=env)

    return run


def expect(answer, status, *parts):
    said = answer.text + answer.error
    assert answer.status == status, said
    for part in parts:
        assert part in said


def test_a_leak_fails_with_its_path_in_every_report(audit, tmp_path):
    reports = ["--junit", "audit.xml", "--html", "audit.html"]
    path = ["global g_editor", ".undo_stack", ".document", "PdfDocument"]
    answer = audit(FREED, SCENES, "close", "leak", options=reports)
    expect(answer, 1, "running close\n", "FAIL  closed documents are freed", *path)
    (case,) = ElementTree.parse(tmp_path / "audit.xml").iter("testcase")
    assert case.get("name") == "closed documents are freed [after-close]"
    for part in path:
        assert part in case.find("failure").text
        assert part in (tmp_path / "audit.html").read_text()

    answer = audit(FREED, SCENES, "close", "leak", options=["--json"])
    assert answer.error == "running close"
    (verdict,) = answer.json["verdicts"]
    assert (verdict["status"], verdict["line"], verdict["count"]) == ("failed", 1, 1)
    assert [hop["field"] for hop in verdict["paths"][0]["hops"]] == ["undo_stack", "document", None]
    expect(audit(FREED, SCENES, "close"), 0, "audit passed")


def test_an_audited_run_records_sites_and_knows_fields(audit):
    for choice in ("site = 'open_document'", "held_through = 'Editor.undo_stack'"):
        answer = audit(NONE_AT_EXIT + choice, SCENES, "close", "leak")
        expect(answer, 1, "g_editor", "allocated in ", " at scenes.cpp:")
        expect(audit(NONE_AT_EXIT + choice, SCENES, "close"), 0)


@pytest.mark.parametrize(
    ("rules", "scene", "cause"),
    [
        (FREED + "max_cont = 1", "close", "rules.toml:6: unknown key 'max_cont'"),
        (FREED, "loop", "rules.toml:1: checkpoint 'after-close' was never reached"),
        (FREED.replace("app::", "ap::"), "close", "did you mean 'app::Document'?"),
        (FREED + "site = 'open_file'", "close", "rules.toml:1: the program has no function"),
        (FREED, "crash", "crashed: killed by signal SIGKILL"),
        (FREED, "fail", "failed with exit status 3"),
        (NONE_AT_EXIT, "quit", "rules.toml:2: checkpoint 'exit' was never reached"),
    ],
)
def test_an_audit_cannot_pass_by_accident(audit, rules, scene, cause):
    answer = audit(rules, SCENES, scene)
    expect(answer, 2)
    assert cause in answer.error


def test_a_program_that_is_missing_or_has_no_collector_is_no_pass(audit):
    expect(audit(FREED, "./no-such-program"), 2, "cannot run ./no-such-program: No such file")
    expect(audit("[[rule]]\nmax_count = 9", "true"), 2, "true reached no checkpoint")
    expect(audit(FREED), 2, "a program must follow --")
    expect(audit(FREED, SCENES, options=["--pid", "1"]), 2, "--pid does not go with")
    answer = audit(FREED, SCENES, "close", options=["--html", "none/audit.html"])
    expect(answer, 2, "cannot write none/audit.html")
    assert "running" not in answer.text


def test_a_certain_failure_outweighs_a_crash(audit):
    expect(audit(FREED, SCENES, "crash", "leak"), 1, "audit failed", "killed by signal SIGKILL")


@pytest.mark.parametrize("option", ["--junit", "--save-snapshots"])
def test_what_cannot_be_written_takes_no_verdict_or_report_with_it(audit, tmp_path, option):
    options = [option, "reports/a.xml" if option == "--junit" else "reports", "--html", "a.html"]
    for leak, status, outcome in (["leak"], 1, "failed"), ([], 2, "passed"):
        (tmp_path / "reports").mkdir()
        answer = audit(FREED, SCENES, "remove-folder", *leak, options=options)
        expect(answer, status, f"audit {outcome}", "cannot write reports/")
        assert f"Audit {outcome}" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_an_auditor_that_is_ended_leaves_nothing_behind(tmp_path, ending):
    (tmp_path / "rules.toml").write_text(FREED)
    (tmp_path / "audit.xml").write_text("an earlier pass")
    (tmp_path / "tmp").mkdir()
    script = ["sh", "-c", '"$0" wait; exit $?', SCENES]
    command = [AUTOGC, "audit", "--rules", "rules.toml", "--junit", "audit.xml", "--", *script]
    # The signal may be ignored here, as under nohup.
    command = ["env", "--default-signal=HUP", *command]
    env = {"TMPDIR": str(tmp_path / "tmp")}
    with started(command, env=env, cwd=tmp_path, stderr=subprocess.PIPE) as auditor:
        assert [auditor.stdout.readline() for _ in range(2)][1] == "waiting\n"
        assert os.listdir(tmp_path / "tmp") != []
        auditor.send_signal(ending)
        assert auditor.wait(120) == 2
        # This read returns only if the auditor has killed the program, which would otherwise wait
        # for input for ever and keep the pipe open.
        auditor.stdout.read()
        cause = "interrupted" if ending == signal.SIGINT else f"ended by {ending.name}"
        assert cause in auditor.stderr.read()
    assert os.listdir(tmp_path / "tmp") == []
    assert any(
        cause in each.text for each in ElementTree.parse(tmp_path / "audit.xml").iter("error")
    )


def test_a_type_that_was_never_made_passes(audit):
    rules = "[[rule]]\ntype = 'app::Pin'\nmax_count = 0\n"
    expect(audit(rules, SCENES, "close"), 0, "3 passed")


def test_a_checkpoint_may_come_before_the_first_zone(audit):
    rules = "[[rule]]\nsince = 'no-heap-yet'\ntype = 'app::Editor'\nmax_count_growth = 0\n"
    expect(audit(rules, SCENES, "early"), 1, "+1 app::Editor block since no-heap-yet")


def test_the_auditor_is_found_through_wrappers_and_forks(audit, tmp_path):
    wrapper = ["sh", "-c", 'cd / && "$0" "$@"; exit $?', SCENES]
    expect(audit(FREED, *wrapper, "close", "leak"), 1, "g_editor")
    expect(audit(FREED, *wrapper, "fork"), 0, "at after-close, 2 visits")
    expect(audit(FREED, *wrapper, "fork", "leak"), 1, "g_editor", "after-close, 1 of 2 visits")
    (tmp_path / "tmp").mkdir()
    expect(audit(FREED, SCENES, "close", env={"TMPDIR": str(tmp_path / "tmp")}), 0)
    assert os.listdir(tmp_path / "tmp") == []


def test_threads_are_parked_and_their_stacks_count_unless_ignored(audit):
    expect(audit(FREED, SCENES, "threads"), 0, "2 visits")
    expect(audit(FREED, SCENES, "threads", "leak"), 1, "variable held")
    expect(audit(FREED + "ignore = 'stacks'", SCENES, "threads", "leak"), 0)


def test_a_checkpoint_collects_and_finalizes_unless_collection_is_disabled(audit):
    rules = NONE_AT_EXIT + "type = 'app::Document'"
    expect(audit(rules, SCENES, "pin"), 0)
    expect(audit(rules, SCENES, "disabled"), 1)


def test_exit_comes_before_static_destructors(audit):
    expect(audit(NONE_AT_EXIT + "type = 'app::Editor'", SCENES, "none"), 1, "global g_editor")


def test_a_checkpoint_of_one_zone_counts_only_that_zone(audit):
    expect(audit(FREED, SCENES, "other-zone", "leak"), 0)


@pytest.mark.parametrize("choice", ["retained", "tracked"])
def test_retained_and_tracked_blocks_left(audit, choice):
    rules = NONE_AT_EXIT + f"{choice} = true"
    expect(audit(rules, SCENES, "retain", "leak"), 1, f"1 {choice} block", "retain count 1")
    expect(audit(rules, SCENES, "retain"), 0)


def test_verify_as_a_rule(audit):
    rules = "[[rule]]\nverify = true"
    expect(audit(rules, SCENES, "barrier"), 0)
    expect(audit(rules, SCENES, "barrier", "leak"), 1, "verify found 1 problem")


def test_growth_since_a_checkpoint_and_against_a_saved_run(audit, tmp_path):
    rules = "ignore = 'stacks'\n[[rule]]\nmax_count_growth = 0\n"
    each_round = rules + "at = 'round'\nsince = 'round'"
    expect(audit(each_round, SCENES, "loop"), 0, "3 visits")
    expect(audit(each_round, SCENES, "loop", "leak"), 1, "+2 blocks since round", "1 of 3 visits")
    backwards = rules + "at = 'started'\nsince = 'exit'"
    expect(audit(backwards, SCENES, "close"), 2, "'exit' was not reached before")
    expect(audit(rules + "since = 'exit'", SCENES, "close"), 2, "nothing came after")

    expect(audit(FREED, SCENES, "close", options=["--save-snapshots", "good"]), 0)
    saved = sorted(os.listdir(tmp_path / "good"))
    assert saved == ["after-close.snapshot", "exit.snapshot", "started.snapshot"]
    against = rules + "at = 'exit'\nbaseline = 'good/exit.snapshot'"
    expect(audit(against, SCENES, "close"), 0)
    expect(audit(against, SCENES, "close", "leak"), 1, "+2 blocks since good/exit.snapshot")


def test_a_program_built_with_asan_passes(audit, tmp_path):
    flags = ("-O1", "-g", "-fsanitize=address")
    program = compile_program("tests/end_to_end/audit/verdict.cpp", tmp_path / "asan", flags=flags)
    rules = "ignore = 'stacks'\n[[rule]]\ntype = 'Closed'\nmax_count = 0"
    expect(audit(rules, program, env={"ASAN_OPTIONS": "detect_leaks=1"}), 0, "2 passed")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_verdict_is_the_same_in_every_run(audit, tmp_path, compiler):
    source = "tests/end_to_end/audit/verdict.cpp"
    program = compile_program(source, tmp_path / "verdict", compiler=compiler)
    rule = "[[rule]]\nat = 'after-close'\ntype = '{}'\nmax_count = 0\n"
    rules = "ignore = 'stacks'\n" + rule.format("Closed") + rule.format("Leaked")
    for attempt in range(int(os.environ.get("AUTOGC_TEST_VERDICT_RUNS", "20"))):
        answer = audit(rules, program, options=["--json"])
        closed, leaked = json.loads(answer.text)["verdicts"]
        verdicts = (answer.status, closed["status"], leaked["status"], leaked["count"])
        assert verdicts == (1, "passed", "failed", 1), f"run {attempt}: {answer.text}"
        assert leaked["paths"][0]["root"]["name"] == "g_editor"


def test_stock_boehm_is_audited_at_exit(audit):
    program = built_program("audit_boehm_cache")
    rules = NONE_AT_EXIT + "type = 'entry'"
    expect(audit(rules, program), 0)
    expect(audit(rules, program, "leak"), 1, "100 entry blocks", "global g_cache")
    expect(audit(rules, program, "hide"), 2, "rules.toml:2: the type is known only by inference")
    wrapper = ["sh", "-c", '"$0" leak; exit $?', program]
    expect(audit(rules, *wrapper), 2, "needs --boehm")
    expect(audit(rules, *wrapper, options=["--boehm"]), 1, "100 entry blocks")
