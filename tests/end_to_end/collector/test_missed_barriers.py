"""The manual's recipe: checking mode stops at a missed barrier, and `verify` names the field."""

import re

import pytest
from end_to_end.harness import built_program, launch, run

PROGRAM = built_program("collector_missed_barriers")
CHECK = {"AUTO_CHECK": "1"}
STRESS = {"AUTO_CHECK": "1", "AUTO_STRESS": "1"}


@pytest.mark.parametrize(
    ("kind", "env", "collection"),
    [
        ("local", CHECK, "local"),
        ("local", STRESS, "local"),
        ("generational", STRESS, "heap"),
        ("concurrent", CHECK, "heap"),
    ],
)
def test_at_the_abort_verify_names_the_type_and_field(kind, env, collection):
    with launch("gdb", PROGRAM, [kind], env=env) as stop:
        assert "SIGABRT" in stop.do("continue")
        assert re.search(f"a {collection} collection .* which Car 0x.* offset 8", stop.output)
        answer = stop.gc("verify")
        assert answer.status == 1, answer.text
        assert re.search(r"^1 problem\n.* Car 0x\w+ \.spare points to .*Tyre", answer.text, re.M)
        assert "make the field an autogc::Member" in answer.text


def test_a_word_of_no_known_type_is_a_problem_once_the_check_has_failed():
    with launch("gdb", PROGRAM, ["untyped"], env=STRESS) as stop:
        assert "SIGABRT" in stop.do("continue")
        (problem,) = stop.gc("verify --json").json["problems"]
        assert problem["offset"] == 8


def test_stress_runs_every_kind_of_collection_and_the_narrowest_first():
    env = {"AUTO_STRESS": "500", "AUTO_LOG_COLLECTIONS": "1"}
    kinds = re.findall(r"default: (.*) collection ", run([PROGRAM], env=env, check=True).stderr)
    assert kinds[:2] == ["local", "generational"]
    assert set(kinds) == {"local", "generational", "full", "concurrent full"}
