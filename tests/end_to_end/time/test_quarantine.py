"""After a crash on a freed block, the inspector says what it was and what still points to it."""

import re

import pytest
from end_to_end.harness import DEBUGGERS, SOURCE_DIR, Gdb, compile_program, launch
from end_to_end.time.programs import COMPILER_FOR, line, program

QUARANTINE = {"AUTO_QUARANTINE": "64M"}


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_crash_leads_to_the_block_and_its_holder(front_end):
    built = program("browser.cpp", COMPILER_FOR[front_end])
    with launch(front_end, built, ["crash"], env=QUARANTINE) as stop:
        assert "SIGSEGV" in stop.do("continue")
        freed = stop.json("block {box+8}")["freed"]
        assert (freed["type"], freed["site"]) == ("Box", line("DIRTY BOX"))
        assert (freed["collection"]["kind"], freed["collection"]["number"]) == ("local", 1)
        assert "(Document).dirty[0]" in freed["holders"][0]["description"]
        roots = stop.json("roots {box}")
        assert (roots["status"], roots["freed"]) == ("freed", freed)
        assert stop.text("roots {box}") == stop.text("block {box}")
        assert "poison" in stop.text("block 0x5555555555555555")

        verified = stop.gc("verify --json")
        (problem,) = verified.json["problems"]
        assert (verified.status, problem["kind"]) == (1, "freed_block")
        assert re.search(r"dirty\[0\].* a Box from .* local collection 1$", problem["message"])


def test_a_core_says_which_line_freed_an_untyped_block():
    with launch("shell", program("lists.c"), env=QUARANTINE) as stop:
        assert stop.gc("verify").status == 0
        stop.resume()
        freed = stop.json("block {freed}")["freed"]
        assert (freed["type"], freed["collection"]) == (None, None)
        assert (freed["site"], freed["free_site"]) == (
            line("NEW", "lists.c"),
            line("FREE", "lists.c"),
        )
        assert [holder["field"] for holder in freed["holders"] if holder["holder"]] == ["next"]
        assert [problem["field"] for problem in stop.json("verify")["problems"]] == ["next"]
        assert stop.json("block g_list")["freed"] is None


def comparable(text):
    return re.sub(r"0x[0-9a-f]+", "0x", text).split()


def test_the_manuals_case_goes_from_the_crash_to_the_line(tmp_path):
    page = (SOURCE_DIR / "docs/time.md").read_text()
    session = re.search(r"```\n(\(gdb\) run\n.*?)```", page, re.DOTALL)[1]
    server = compile_program("docs/examples/time/server.c", tmp_path / "server", flags=["-g"])
    with Gdb(env={**QUARANTINE, "AUTO_STORE_LOG": "1"}) as gdb:
        gdb.do(f"file {server}", f"directory {SOURCE_DIR}")
        for step in session.split("(gdb) ")[1:]:
            command, shown = step.split("\n", 1)
            assert shown
            assert " ".join(comparable(shown)) in " ".join(comparable(gdb.do(command)))
