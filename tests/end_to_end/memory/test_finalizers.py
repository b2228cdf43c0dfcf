"""`gc finalizers` gives the true reason why each finalizer has not run."""

import pytest
from end_to_end.harness import DROP_IN_DIR, built_program, launch

REASONS = {
    "reachable": ("registered", "still reachable"),
    "cycle": ("cycle", "on a cycle"),
    "partner": ("cycle", "on a cycle"),
    "self": ("cycle", "points to itself"),
    "own_data": ("held_by_its_data", "its own data"),
    "due": ("due", "in the queue"),
    "others_data": ("registered", "another finalizer"),
    "garbage": ("registered", "garbage"),
}


def by_name(stop):
    listed = {
        int(each["block"]["address"], 16): each for each in stop.json("finalizers")["finalizers"]
    }
    return {name: listed[address] for name, address in stop.names.items() if address in listed}


@pytest.mark.parametrize(
    ("front_end", "on_drop_in"), [("lldb", False), ("gdb", False), ("shell", False), ("gdb", True)]
)
def test_each_reason_and_a_stuck_thread(front_end, on_drop_in):
    env = {"LD_LIBRARY_PATH": str(DROP_IN_DIR)} if on_drop_in else {}
    with launch(front_end, built_program("memory_finalizers"), env=env) as stop:
        found = by_name(stop)
        assert set(found) == set(REASONS)
        for name, (state, reason) in REASONS.items():
            assert (name, found[name]["state"]) == (name, state)
            assert reason in found[name]["reason"], name
            assert found[name]["function"] == ("flush_for_ever" if name == "due" else "close_file")
        assert "`gc finalizers` says why" in stop.text("roots {own_data}")
        text = stop.text("finalizers")
        assert "waits for GC_invoke_finalizers()" in text
        assert "global g_open" in text

        stop.resume()
        stuck = by_name(stop)["due"]
        assert (stuck["state"], stuck["function"]) == ("running", "flush_for_ever")
        assert stuck["thread"]["number"] != 1
        assert stuck["calls"][-1]["function"] == "flush_for_ever"
        assert "flush_for_ever() at finalizers.c:" in stop.text("finalizers")


def test_destructors_on_libauto():
    with launch("gdb", built_program("memory_service"), ["thin"]) as stop:
        (group,) = stop.json("finalizers")["groups"]
        assert (group["type"], group["count"]) == ("Session", 50)
        assert group["path"]["root"]["name"] == "g_sessions"
        assert "Session" in group["example"]["function"]

        stop.resume()
        stuck = by_name(stop)["stuck"]
        assert (stuck["state"], stuck["block"]["type"]) == ("running", "Stuck")
        assert any("~Stuck" in call["function"] for call in stuck["calls"])
