"""Crystal's class variables, fibers and objects, in its own words."""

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


@pytest.mark.parametrize(
    ("front_end", "build"),
    [*((front_end, "crystal") for front_end in FRONT_ENDS), ("shell", "crystal without debug")],
)
def test_top_names_each_variable_fiber_and_proc(front_end, build, tmp_path):
    with launch_mail(front_end, build, tmp_path) as stop:
        rows = holders_by_root(stop)
        # No closure may be taken for the class whose id it starts with.
        assert stop.json("blocks --type 'Proc (mail.cr:36)'")["count"] == 400
        assert stop.json("blocks --type Item")["count"] == 3000
    assert counts(holder(rows, "global Mailbox::inbox")["parts"]) == {"Message": 3000}
    fiber = holder(rows, 'fiber "indexer" in index (mail.cr:41)')
    # A stale word of its stack may hold the string that a page was made from.
    assert fiber["retained_bytes"] // 50_000 in (120, 121)
    assert counts(holder(rows, "global Mailbox::filters")["parts"]) == {"Proc (mail.cr:36)": 400}


def test_a_path_names_instance_variables_keys_and_indexes(tmp_path):
    with launch_mail("shell", "crystal", tmp_path) as stop:
        path = path_to_one(stop, "Message")
        fields = stop.json(f"refs --out {path['hops'][-1]['address']}")["references"]
        outbox = holder(holders_by_root(stop), "global Mailbox::outbox")["path"]
    number = path["hops"][1]["map_key"].strip('"m')
    assert steps(path) == [
        ("Hash(String, Message)", "entries"),
        ("Pointer(Hash::Entry(String, Message))", f"[{number}].value"),
        ("Message", None),
    ]
    assert [
        (each["field"], each["target"]["type"], each["target"].get("label")) for each in fields
    ] == [
        ("body.pointer", "Pointer(UInt8)", None),
        ("subject", "String", f'"Grüße {number}"'),
    ]
    # Three archives were shifted off, so the tenth is now the seventh.
    assert steps(outbox)[1] == ("Pointer(Archive)", "[6]")
