"""Objects that do not start their blocks are counted, or else the answer is that it cannot tell."""

import json

import pytest
from end_to_end.harness import autogc, built_program, launch

PROGRAM = built_program("audit_behind_headers")


def audit(folder, way, type):
    rules = folder / "rules.toml"
    rules.write_text(f"[[rule]]\nignore = 'stacks'\ntype = '{type}'\nmax_count = 0")
    answer = autogc("audit", "--rules", rules, "--json", "--", PROGRAM, way)
    (verdict,) = json.loads(answer.text)["verdicts"]
    return answer.status, verdict["count"]


@pytest.mark.parametrize(
    ("way", "type"),
    [("header", "Session"), ("gc-debug", "Session"), ("derived", "Circle"), ("new-array", "Shape")],
)
def test_an_object_behind_a_header_is_counted(tmp_path, way, type):
    assert audit(tmp_path, way, type) == (1, 50)
    assert audit(tmp_path, way, "Timer") == (0, 0)


@pytest.mark.parametrize(
    ("way", "type"),
    [
        ("untyped-header", "Session"),
        ("untyped-array", "Session"),
        ("listed-header", "Job"),
        ("first-member", "Job"),
        ("last-member", "Timer"),
    ],
)
def test_an_object_that_no_pointer_names_gives_no_pass(tmp_path, way, type):
    assert audit(tmp_path, way, type) == (2, 0)
    assert audit(tmp_path, "none", type) == (0, 0)


def test_they_are_counted_in_whichever_size_of_block_they_get(tmp_path):
    assert audit(tmp_path, "many-headers", "Session") == (1, 5000)


def test_commands_name_the_fields_behind_a_header():
    with launch("gdb", PROGRAM, ["gc-debug"]) as stop:
        text = stop.text("roots --type Session --ignore stacks")
    assert text.startswith("50 blocks of type Session")
    assert "and on through .next" in text


def test_commands_do_not_count_to_zero_when_they_cannot_tell():
    with launch("gdb", PROGRAM, ["last-member"]) as stop:
        for command in ("roots --type Timer", "blocks --type Timer", "blocks --type Link"):
            assert stop.text(command).startswith("cannot tell whether ")
            answer = stop.json(command)
            assert (answer["count"], answer["unsure_count"]) == (0, 50)
            assert "50 blocks could hold one" in answer["doubt"]
        assert stop.text("blocks --type Timer --max-size 16") == "no blocks\n"
