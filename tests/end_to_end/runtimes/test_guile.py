"""Guile's variables, frames and objects, in its own words."""

import pytest
from end_to_end.harness import FRONT_ENDS, launch
from end_to_end.runtimes.programs import (
    HERE,
    command_of,
    counts,
    environment_in,
    holder,
    holders_by_root,
    launch_mail,
    path_to_one,
    steps,
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def stop(home):
    with launch_mail("gdb", "guile", home) as stopped:
        yield stopped


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_top_names_each_variable_and_frame(front_end, home):
    with launch_mail(front_end, "guile", home) as stop:
        rows = holders_by_root(stop)
        text = stop.text("top")
        assert stop.json("roots *inbox*")["block"]["type"] == "hash-table"
    inbox = holder(rows, "module (mail store), variable *inbox*")
    assert inbox["accumulates_in"]["type"] == "hash-table"
    assert counts(inbox["parts"]) == {"<message>": 3000}
    assert "3,000 x <message>" in text
    for words, pages in [
        (["thread 1", "Scheme frame in main", "(mail.scm:40)"], 120),
        (["Scheme frame in index-mail, variable archive (mail.scm:27)"], 100),
        (["module (guile-user), variable paused"], 80),
        (["module (guile-user), variable restart"], 60),
    ]:
        # Another frame may have a stale slot that shares the last page of a list.
        assert holder(rows, *words)["retained_bytes"] // 50_000 in range(pages - 1, pages + 3)


def test_a_path_names_records_fields_and_closures(stop):
    path = path_to_one(stop, "closure (store.scm:17)")
    assert steps(path)[-3:] == [
        ("hash-table entry", "value"),
        ("<message>", "on-reply"),
        ("closure (store.scm:17)", None),
    ]
    subject = stop.json(f"refs --out {path['hops'][-2]['address']}")["references"][1]
    assert subject["target"]["label"] == f'"Grüße λ {path["hops"][-3]["map_key"]}"'
    assert stop.json("blocks --type closure")["count"] > 3000
    assert stop.json("blocks --type <account>")["count"] == 1


def test_a_variable_can_be_ignored(stop):
    assert stop.json("roots --type <style>")["reachable_count"] == 500
    assert stop.json("roots --type <style> --ignore styles --ignore stacks")["reachable_count"] < 5


def test_weak_points_out_keys_that_their_values_hold(stop):
    (kind, *_) = stop.json("weak")["held_by_their_values"]
    assert kind["count"] > 490
    assert kind["through"] == "<style>.window"
    assert kind["path"]["root"]["name"] == "styles"
    assert "keys are kept alive only by their own values" in stop.text("weak")


def test_a_program_that_is_not_compiled(tmp_path):
    program, words = command_of("guile")
    words = ["--no-auto-compile", *words]
    with launch("shell", program, words, env=environment_in(tmp_path)) as stop:
        assert counts(holder(holders_by_root(stop), "*inbox*")["parts"]) == {"<message>": 3000}


def test_a_smob_with_its_own_mark_function_stays_a_blind_spot(tmp_path):
    program, _ = command_of("guile")
    with launch(
        "shell", program, [HERE / "scheme/own_mark.scm"], env=environment_in(tmp_path)
    ) as stop:
        answer = stop.json("top")
        assert stop.json("blocks --type cursor")["count"] == 1
    assert ["mark procedure" in warning for warning in answer["warnings"]] == [True]
