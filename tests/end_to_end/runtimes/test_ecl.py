"""ECL's symbols, bindings and objects, in its own words."""

import pytest
from end_to_end.harness import FRONT_ENDS
from end_to_end.runtimes.programs import (
    counts,
    holder,
    holders_by_root,
    launch_mail,
    path_to_one,
    steps,
)


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_top_names_each_variable_and_binding(front_end, tmp_path):
    with launch_mail(front_end, "ecl", tmp_path) as stop:
        rows = holders_by_root(stop)
    assert counts(holder(rows, "package MAIL, variable *INBOX*")["parts"]) == {"MESSAGE": 3000}
    for words, pages in [
        (["thread 1", "outer dynamic binding, variable *ATTACHMENTS*"], 120),
        (["thread 1", ", dynamic binding, variable *ATTACHMENTS*"], 80),
        (["package MAIL, variable #'COUNT-DRAFTS"], 60),
    ]:
        assert holder(rows, *words)["retained_bytes"] // 50_000 == pages
    (elsewhere,) = [
        row
        for row in rows.values()
        if row["root"].get("thread", 1) != 1 and row["root"]["name"] == "*ATTACHMENTS*"
    ]
    assert counts(elsewhere["contents"])["array elements"] == 100


def test_a_path_names_classes_structures_and_slots(tmp_path):
    with launch_mail("shell", "ecl", tmp_path) as stop:
        path = path_to_one(stop, "MAIL::SENDER")
        assert (
            stop.json("blocks --type ITEM")["count"] == stop.json("blocks --type MESSAGE")["count"]
        )
        assert (
            stop.json("roots --type SENDER --ignore .SENDER --ignore stacks")["reachable_count"] < 5
        )
    assert path["root"]["name"] == "*INBOX*"
    assert steps(path)[-3:] == [("MESSAGE", "slots"), ("MESSAGE slots", "SENDER"), ("SENDER", None)]
    assert path["hops"][1]["map_key"].startswith('"m')
