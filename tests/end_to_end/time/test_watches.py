"""`gc watch` in both debuggers, on optimised programs with threads."""

import re
from collections import Counter

import pytest
from end_to_end.harness import DEBUGGERS, launch
from end_to_end.time.programs import COMPILER_FOR, line, program


def start(front_end, scene):
    return launch(front_end, program("browser.cpp", COMPILER_FOR[front_end]), [scene])


def run_to_watch(stop):
    """Continues, and returns all that the debugger printed, and the line of the selected frame."""
    before = len(stop.transcript)
    text = stop.do("continue")
    frame = stop.do("frame" if stop.front_end == "gdb" else "frame info")
    return text + stop.transcript[before:], re.search(r" at \S*?(\w+\.c(pp)?:\d+)", frame)[1]


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_watch_stops_at_each_kind_of_end(front_end):
    with start(front_end, "ends") as stop:
        stop.text("watch {box}")
        text, place = run_to_watch(stop)
        assert re.search(r"Box 0x\w+ was found dead by thread \d's local collection 1\n", text)
        assert re.search(r"1 slot still .*\n1\. Document 0x\w+ \.focus\n.*no barrier", text)
        assert place == line("GARBAGE")
        assert stop.json("print {box}")["fields"]["width"] == 7
        assert stop.json("watch")["watches"] == []
        stop.resume()

        stop.resume()
        stop.text("watch {box}")
        text, place = run_to_watch(stop)
        assert "was found dead by generational collection 1\n" in text
        assert re.search(r"1\. malloc memory .*dirty\[0\]", text)
        assert place == line("COLLECT")
        stop.resume()

        stop.resume()
        stop.text("watch {box}")
        text, place = run_to_watch(stop)
        assert re.search(
            rf"is being freed by thread \d, in free_by_hand\(\) at {line('FREE')}", text
        )
        assert re.search(r"Document 0x\w+ \.body", text)
        assert place == line("FREE")
        stop.resume()

        stop.resume()
        stop.text("watch {document}")
        text, _ = run_to_watch(stop)
        assert "was found dead by full collection 1\nno live slot points to it" in text
        (event,) = stop.json("watch --stopped")["events"]
        assert event["collection"] == {"kind": "full", "number": 1, "thread": None}
        assert "finalized" not in stop.names
        stop.resume()
        assert "finalized" in stop.names


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_watch_stops_at_each_new_reference_in_the_programs_frame(front_end):
    with start(front_end, "stores") as stop:
        assert "plain C store" in stop.text("watch --stores {box}")
        stop.do("delete" if front_end == "gdb" else "breakpoint delete --force")
        for mark, what in (
            ("ATTACH", r"stored in Box 0x\w+ \.child"),
            ("RECENT", "stored in the root "),
            ("RETAIN", "retained"),
            ("TABLE", r"stored in .* \.second"),
        ):
            text, place = run_to_watch(stop)
            assert re.search(rf"Box {stop.names['box']:#x} was {what}.* at {line(mark)}\n", text)
            assert place == line(mark)
            if mark == "ATTACH":
                assert stop.json("block {box}")["block"]["local_to"] is not None
        assert "is not being watched" in stop.gc("unwatch g_browser").error
        assert len(stop.json("unwatch {box+8}")["ended"]) == 1
        assert re.search("exited (normally|with status = 0)", stop.do("continue"))


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_each_store_of_several_threads_is_reported_once(front_end):
    with start(front_end, "crowd") as stop:
        stop.text("watch --stores {box}")
        for _ in range(13):
            if re.search("exited (normally|with status = 0)", stop.do("continue")):
                break
        else:
            pytest.fail("it stopped more often than it stored")
        threads = Counter(re.findall(r"was stored in .* by (thread \d+)", stop.transcript))
        assert list(threads.values()) == [3] * 4


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_on_stock_boehm_gc_it_stops_after_the_collection_that_finds_it_dead(front_end):
    with launch(front_end, program("stock.c", COMPILER_FOR[front_end])) as stop:
        assert "has no barriers" in stop.gc("watch --stores g_open").error
        stop.text("watch g_open")
        text, place = run_to_watch(stop)
        number = stop.names["collections"] + 1
        assert f"{stop.names['session']:#x} was found dead by full collection {number}\n" in text
        assert re.search(r"malloc memory .*g_cache.*\n.*GC_MALLOC_UNCOLLECTABLE", text)
        assert place == line("COLLECT", "stock.c")
        stop.resume()


def test_only_a_debugger_can_watch():
    with launch("shell", program("lists.c")) as stop:
        assert "use this command in GDB or LLDB" in stop.gc("watch g_list").error
        assert "needs a live process" in stop.gc("store-log on").error
