"""`gc memory` finds each cause of a large process, at the size that the program worked out."""

import re
from pathlib import Path

import pytest
from end_to_end.harness import DROP_IN_DIR, autogc, built_program, launch

PARTS = ["live", "garbage", "fragmentation", "free_pages", "metadata", "malloc", "stacks", "other"]
CAUSES = [part for part in PARTS if part != "metadata"]
MIB = 1 << 20


def parts_of(answer):
    assert [part["name"] for part in answer["parts"]] == PARTS
    return {part["name"]: part["bytes"] for part in answer["parts"]}


def kernels_figure(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10


def assert_blames(answer, cause, expected):
    # The program's own files are among the "other" pages, and a stale word may hold a buffer.
    assert parts_of(answer)[cause] == pytest.approx(
        expected, abs=5 * MIB if cause == "other" else 3 * MIB
    )
    assert answer["largest"] == cause


@pytest.mark.parametrize("cause", CAUSES)
def test_each_cause_on_boehm_gc(cause):
    front_end = "lldb" if cause == "fragmentation" else "gdb"
    with launch(front_end, built_program("memory_large"), [cause]) as stop:
        answer = stop.json("memory")
        assert sum(parts_of(answer).values()) == answer["resident_bytes"]
        assert answer["resident_bytes"] == pytest.approx(
            kernels_figure(stop.names["pid"]), rel=0.05
        )
        assert_blames(answer, cause, stop.names["bytes"])
        assert f"Next: gc {answer['next_command']} " in stop.text("memory").splitlines()[-1]
        assert stop.gc(answer["next_command"]).status == 0
    assert (answer["malloc_owned_bytes"] >= 48 * MIB) == (cause == "malloc")
    if cause == "fragmentation":
        worst = answer["size_classes"][0]
        assert worst["cell_bytes"] == 128
        assert worst["free_bytes"] / worst["page_bytes"] == pytest.approx(7 / 8, abs=0.01)
        assert worst["pinning_types"][0]["type"] == "sample"
        assert worst["pinning_paths"][0]["path"] == "g_kept > sample"


@pytest.mark.parametrize("cause", ["fragmentation", "free_pages", "malloc", "other"])
def test_a_core_gives_the_same_cause_and_says_what_it_cannot_know(cause):
    with launch("shell", built_program("memory_large"), [cause]) as stop:
        answer = stop.json("memory")
        assert "Only a live process on this machine tells" in stop.text("memory")
        assert_blames(answer, cause, stop.names["bytes"])
    assert answer["resident_bytes"] is None


def test_words_that_point_into_free_pages_are_named():
    with launch("gdb", built_program("memory_large"), ["false_pointers"]) as stop:
        answer = stop.json("memory")
        assert "g_digests[]" in stop.text("memory")
        assert "g_digests[]" in answer["cause"]
    words = answer["false_pointers"]
    assert (words["sources"][0]["name"], words["sources"][0]["count"]) == ("g_digests[]", 256)
    assert words["longest_run_bytes"] >= 64 * MIB
    # The heap may have had more free pages beside those of the freed block.
    assert stop.names["bytes"] <= words["longest_clean_run_bytes"] < 8 * MIB


@pytest.mark.parametrize("cause", ["live", "malloc"])
def test_the_drop_in(cause):
    env = {"LD_LIBRARY_PATH": str(DROP_IN_DIR)}
    with launch("gdb", built_program("memory_large"), [cause], env=env) as stop:
        answer = stop.json("memory")
        assert answer["resident_bytes"] == pytest.approx(
            kernels_figure(stop.names["pid"]), rel=0.05
        )
        assert_blames(answer, cause, stop.names["bytes"])


def test_fragmentation_on_libauto(tmp_path):
    with launch("gdb", built_program("memory_service"), ["thin"]) as stop:
        answer = stop.json("memory")
        stop.text(f"snapshot {tmp_path}/heap.snapshot")
    assert_blames(answer, "fragmentation", 24_000 * 1024)
    assert parts_of(answer)["live"] == pytest.approx(8_000 * 1024, rel=0.01)
    assert answer["size_classes"][0]["pinning_paths"][0]["path"] == "g_cache > CacheEntry"
    assert answer["malloc_owned_bytes"] == pytest.approx(50 * 10_000, rel=0.01)

    refused = autogc("memory", "--snapshot", tmp_path / "heap.snapshot")
    assert (refused.status, "needs a process or a core" in refused.error) == (2, True)
