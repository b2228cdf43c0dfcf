"""An audited program behaves as it does alone, and records no more than its rules need."""

import pytest
from end_to_end.harness import autogc, built_program, run

PROGRAM = built_program("audit_undisturbed")
AT_EXIT = "ignore = 'stacks'\n[[rule]]\nat = 'exit'\n"
NO_CONNECTION = AT_EXIT + "type = 'Connection'\nmax_count = 0\n"


@pytest.fixture
def audit(tmp_path):
    def run_audit(rules, scene, *options, env=None):
        (tmp_path / "rules.toml").write_text(rules)
        words = ["audit", "--rules", "rules.toml", *options, "--", PROGRAM, scene]
        return autogc(*words, cwd=tmp_path, env=env)

    return run_audit


@pytest.mark.parametrize("scene", ["reads", "forks", "cancelled", "locked"])
def test_it_ends_as_it_does_alone(audit, scene):
    assert run([PROGRAM, scene], check=True).stdout == "ended\n"
    answer = audit(NO_CONNECTION, scene)
    assert (answer.status, answer.text[:6]) == (0, "ended\n"), answer.text + answer.error
    assert ("a finalizer does not return" in answer.error) == (scene == "locked")


def test_a_checkpoint_follows_a_long_chain_of_destructors(audit):
    answer = audit(NO_CONNECTION, "chain")
    assert answer.status == 0, answer.text + answer.error


def test_another_threads_exit_comes_before_the_destructors_of_globals(audit):
    answer = audit(NO_CONNECTION, "other-thread")
    assert answer.status == 1
    assert "g_connection" in answer.text


@pytest.mark.parametrize(
    ("more_rules", "options", "env", "has_callers"),
    [
        ("", [], {}, False),
        ("site = 'main'", [], {}, True),
        ("[[allow]]\nreason = 'known'\nsite = 'drop_a_connection'", [], {}, True),
        ("", ["--save-snapshots", "heaps"], {}, True),
        ("", [], {"AUTO_ALLOC_LOG_DEPTH": "8"}, True),
    ],
    ids=["by default", "site rule", "site allowance", "snapshots", "asked for"],
)
def test_callers_are_recorded_only_when_needed(audit, more_rules, options, env, has_callers):
    answer = audit(NO_CONNECTION + more_rules, "other-thread", *options, env=env)
    (line,) = [line for line in answer.text.splitlines() if "allocated in" in line]
    assert "exit_from_a_thread_that_never_used_the_collector() at undisturbed.cpp:" in line
    assert ("from main()" in line) == has_callers
