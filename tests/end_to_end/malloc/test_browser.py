"""One command finds each leak of browser.cpp, with the same names under both C++ libraries."""

import re
import subprocess

import pytest
from end_to_end.harness import SOURCE_DIR, launch
from end_to_end.malloc.libraries import LIBRARIES, build_with

SOURCE = "tests/end_to_end/malloc/browser.cpp"


@pytest.fixture(scope="module", params=LIBRARIES)
def stop(request, tmp_path_factory):
    program = build_with(request.param, SOURCE, tmp_path_factory.mktemp("browser"))
    with launch("gdb", program) as stopped:
        yield stopped


def closure(capture):
    lines = (SOURCE_DIR / SOURCE).read_text().splitlines()
    (line,) = [number for number, text in enumerate(lines, 1) if f"[{capture} = closed[" in text]
    return f"lambda (browser.cpp:{line}) .{capture}"


def route(stop, weak):
    """The only path, without addresses, remarks, advice and the marks of inferred types."""
    text = stop.text(f"roots {weak} --ignore stacks")
    assert "\n1 root, ignoring stacks\n1. " in text, text
    heading, *rest = text.split("\n1. ")[1].splitlines()
    hops = [re.sub(r"\?? +0x\w+|in malloc memory", "", line) for line in rest if line[4:5] == " "]
    return [re.split(r" \(|:", heading)[0], *(" ".join(hop.split()) for hop in hops)]


LEAKS = {
    "g_by_listener": [
        "global g_browser",
        "Browser .listeners[1]",
        "Listener .callback",
        closure("page"),
    ],
    "g_by_loader": ["cycle", "Document .loader", "NetworkLoader .client"],
    "g_by_job": ["global g_pool", "ThreadPool .jobs_[0]", closure("saved")],
    "g_by_fetch": ["global g_waiting[0]", "fetch_style_sheet() frame .target"],
    "g_by_history": ["global g_browser", "Browser .history[7]", "HistoryEntry .state"],
    "g_by_error": ["global g_last_error", "ParseError .document"],
    "g_by_inspector": ["lost", "Inspector .inspected"],
}


@pytest.mark.parametrize("weak", LEAKS)
def test_roots_finds_the_leak(stop, weak):
    assert route(stop, weak) == [*LEAKS[weak], "Document"]


def test_a_job_that_has_run_holds_nothing(stop):
    answer = stop.json("roots g_closed_well --ignore stacks")
    assert (answer["status"], answer["unscanned_holders"]) == ("unreachable", [])


def test_top_finds_the_cache(stop):
    first = stop.json("top")["holders"][0]
    assert first["root"]["name"] == "g_images"
    assert first["retained_malloc_bytes"] >> 20 == 10
    assert re.search(r'g_images\["https://example.test/pages/\d+/photo.png"\]', stop.text("top"))


def test_a_snapshot_has_no_keys(stop, tmp_path):
    stop.text(f"snapshot {tmp_path}/s")
    unpacked = subprocess.run(
        ["zstd", "-d"], input=(tmp_path / "s").read_bytes()[24:], capture_output=True, check=True
    )
    assert b"g_images" in unpacked.stdout
    assert b"example.test" not in unpacked.stdout


def test_roots_of_a_type_tells_the_documents_apart(stop):
    tree = stop.json("roots --type Document --ignore stacks --limit all")["tree"]
    assert {top["root"].get("owner_kind") or top["root"]["name"]: top["count"] for top in tree} == {
        "g_browser": 4,
        "g_pool": 1,
        "g_waiting": 1,
        "g_last_error": 1,
        "cycle": 1,
        "lost": 1,
    }


def test_verify_finds_the_cycle(stop):
    (problem,) = stop.gc("verify --json").json["problems"]
    assert (problem["kind"], problem["holder"]["type"]) == ("root_cycle", "NetworkLoader")


def test_a_rule_gives_one_verdict(stop, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[[rule]]\ntype="Document"\nheld_through="Listener.callback"\nmax_count=0')
    (verdict,) = stop.gc(f"audit --rules {rules} --json").json["verdicts"]
    assert (verdict["status"], verdict["count"]) == ("failed", 1)
