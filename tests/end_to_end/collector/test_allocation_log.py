"""alloc-log, and what the log lets block, roots and sites say, on logged.c."""

import pytest
from end_to_end.harness import FRONT_ENDS, built_program, launch


def functions(stack):
    return [frame["function"] for frame in stack]


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_the_log_from_switching_on_to_switching_off(front_end):
    is_live = front_end != "shell"
    with launch(front_end, built_program("collector_logged"), [] if is_live else ["self"]) as stop:
        assert "no zone has been created" in stop.gc("stats").error
        assert "from 1 to 8" in stop.gc("alloc-log on --depth 9").error
        assert "on, off and show" in stop.gc("alloc-log maybe").error
        if is_live:
            assert stop.json("alloc-log on --depth 2")["depth"] == 2
        else:
            assert "needs a live process" in stop.gc("alloc-log on").error
        stop.resume()

        log = stop.json("alloc-log show --limit 3")
        assert log["enabled"] and log["pages_dropped"] >= 10 * 32
        threads = {thread["os_id"]: thread for thread in log["threads"]}
        (of_worker,) = threads.pop(stop.names["worker"])["allocations"]
        assert (of_worker["address"], of_worker["size"]) == (hex(stop.names["from_worker"]), 55)
        (main,) = threads.values()
        assert [
            (one["size"], one["freed"], one["allocation_stack"][0]["function"])
            for one in main["allocations"]
        ] == [
            (3000, False, "make_predecessor"),
            (300, True, "make_freed"),
            (77, False, "make_newest"),
        ]
        assert "make_newest() at logged.c:" in stop.text("alloc-log show --thread 1")
        assert "worker" not in stop.text("alloc-log show --thread 1")

        # The history has been overwritten ten times since this block's entry, but its site is kept.
        oldest = stop.json("block {oldest}")["block"]
        assert functions(oldest["allocation_stack"]) == ["wrapper", "make_oldest"]
        assert "allocated in wrapper() at logged.c:" in stop.text("roots {oldest}")
        assert "wrapper" in stop.text("sites")

        assert "block there (300 B) was allocated in make_freed()" in stop.text("block {freed+8}")
        assert (
            "block there was allocated in make_forgotten()" in stop.gc("roots {forgotten+64}").error
        )

        if is_live:
            assert stop.text("alloc-log off") == "the allocation log is off\n"
            assert not stop.json("alloc-log show")["enabled"]
        stop.resume()
        assert stop.json("block {successor}")["block"]["site"] is None
        (main,) = stop.json("alloc-log show --thread 1 --limit 3")["threads"]
        assert [(one["size"], one["freed"]) for one in main["allocations"]] == [
            (3000, True),
            (300, True),
            (77, False),
        ]
