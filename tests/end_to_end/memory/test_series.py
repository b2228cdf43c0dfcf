"""A series of snapshots tells a steady leak from a larger jump."""

import re
import signal

import pytest
from end_to_end.harness import AUTOGC, autogc, built_program, started

ROUND_BYTES = 100 * 10_000


def do_round(service):
    service.stdin.write("\n")
    service.stdin.flush()
    assert service.stdout.readline() == "done\n"


@pytest.fixture
def service():
    with started([built_program("memory_service")]) as process:
        do_round(process)
        yield process


def test_steady_growth_ranks_first_with_its_malloc_memory(service, tmp_path):
    # The names sort wrongly as text.
    for number in range(8, 13):
        assert autogc("snapshot", tmp_path / f"{number}.snapshot", "--pid", service.pid).status == 0
        do_round(service)
    answer = autogc("diff", tmp_path, "--json").json
    leak, jump = answer["types"]
    assert (leak["type"], leak["rises"], leak["count_growth"]) == ("Session", 4, 400)
    assert leak["malloc_bytes_growth"] == pytest.approx(4 * ROUND_BYTES, rel=0.01)
    assert leak["steady_bytes_growth"] == pytest.approx(3 * ROUND_BYTES, rel=0.01)
    assert (jump["type"], jump["rises"], jump["steady_bytes_growth"]) == ("CacheEntry", 1, 0)
    assert jump["bytes_growth"] == 32_000 * 1024
    assert {row["path"] for row in answer["paths"][:2]} == {
        "g_sessions > Session",
        "g_guests > Session",
    }
    first, *_, last = answer["series"]
    assert last["malloc_bytes"] - first["malloc_bytes"] == leak["malloc_bytes_growth"]
    assert last["resident_bytes"] - first["resident_bytes"] > jump["bytes_growth"]

    two = autogc("diff", tmp_path / "9.snapshot", tmp_path / "10.snapshot").text
    assert re.search(r"resident; \+97\d\.\d KiB of malloc memory that blocks own", two)

    page = tmp_path / "heap.html"
    assert autogc("report", page, tmp_path, "--pid", service.pid).status == 0
    assert all(part in page.read_text() for part in ("id=parts", "Steady growth", "g_guests"))
    assert autogc("report", tmp_path / "8.snapshot", "--pid", service.pid).status == 2

    # Both lists of sessions go on alike, so they share one box.
    dot = autogc("roots", "--type", "Session", "--dot", "--pid", service.pid).text
    assert dot.count("<b>Session</b>") == 1
    assert "650 blocks" in dot


def test_sample_takes_a_series_and_compares_it(service, tmp_path):
    words = ["sample", tmp_path / "series", "--pid", service.pid]
    answer = autogc(*words, "--every", "10ms", "--count", "3")
    assert answer.status == 0, answer.error
    assert len(re.findall(r"^ *[\d.]+ MiB .*/00\d\.snapshot$", answer.text, re.MULTILINE)) == 3
    assert "has snapshots already" in autogc(*words).error
    assert "--every takes a time" in autogc(*words, "--every", "soon").error
    assert "--count takes a number" in autogc(*words, "--count", "1").error


def test_ctrl_c_ends_a_series_with_its_comparison(service, tmp_path):
    words = [AUTOGC, "sample", tmp_path, "--pid", service.pid, "--every", "0.2", "--count", "1000"]
    with started(words) as sampler:
        for _ in range(2):
            assert sampler.stdout.readline().startswith("wrote ")
        sampler.send_signal(signal.SIGINT)
        assert " blocks since " in sampler.stdout.read()
    do_round(service)
