"""Each kind of root, each limit and each refusal of the reader of stock Boehm GC heaps."""

import json
import os
import sys

import pytest
from end_to_end.harness import (
    FRONT_ENDS,
    PYTHON_PATH,
    autogc,
    built_program,
    compile_program,
    launch,
    make_core,
    open_core,
    run,
    started,
)

SOURCE = "tests/end_to_end/boehm/scenes.c"


def scene(name, front_end="gdb"):
    return launch(front_end, built_program("boehm_scenes"), [name])


@pytest.fixture(scope="module")
def leak_core(tmp_path_factory):
    path = tmp_path_factory.mktemp("boehm") / "core"
    return make_core(built_program("boehm_scenes"), path, ["leak"])


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_commands_answer_in_the_programs_own_words(front_end):
    with scene("leak", front_end) as stop:
        (path,) = stop.json("roots {oldest}")["paths"]
        assert (path["root"]["kind"], path["root"]["name"]) == ("global", "g_server")
        assert path["length"] == 51
        assert [(hop["type"], hop["field"]) for hop in path["hops"][:2]] == [
            ("server", "sessions"),
            ("session", "next"),
        ]
        (path,) = stop.json("roots {in_register}")["paths"]
        assert path["root"]["kind"] == "register"
        assert "r13" in path["root"]["description"]
        assert stop.json("roots {garbage}")["status"] == "unreachable"
        assert len(stop.json("refs {oldest}")["references"]) == 1
        assert stop.json("block {oldest+5}")["block"]["type"] == "session"
        assert stop.json("blocks --type session")["count"] == 50
        assert "session" in stop.text("types")
        assert stop.fill("{server}") in stop.text("top")
        assert "sessions" in stop.text("path {server} {oldest}")
        assert "next" in stop.text("cut {oldest}")
        assert stop.fill("{in_register}") in stop.text("registers")
        assert stop.gc("stack").status == 0
        for command in ("cards", "locks", "verify", "alloc-log on", "associations", "sites", "new"):
            answer = stop.gc(command)
            assert "Boehm GC" in answer.error + answer.text, answer

        stop.text(f"snapshot {stop.folder}/before")
        stop.resume()
        growth = stop.text(f"diff {stop.folder}/before")
        assert any("session" in line and "+200" in line for line in growth.splitlines()), growth
        stop.text(f"export {stop.folder}/heap.heapsnapshot")
        assert "session" in json.loads((stop.folder / "heap.heapsnapshot").read_text())["strings"]


def test_every_kind_of_root():
    with scene("every-root") as stop:
        is_old = "8.0." in stop.json("stats")["zones"][0]["mode"]
        for name, kind in {
            "uncollectable": "retained",
            "behind_uncollectable": "retained",
            "toggled": "global" if is_old else "retained",
            "finalizable": "global",
            "finalizer_data": "finalizer",
            "queued": "finalizer",
            "behind_disclaim": "finalizer",
        }.items():
            paths = stop.json(f"roots {{{name}}}")["paths"]
            assert [path["root"]["kind"] for path in paths] == [kind], name
        assert stop.json("roots {weakly_held}")["status"] == "unreachable"
        assert "weak" in stop.text("refs {weakly_held}")
        answer = stop.json("roots {only_in_malloc}")
        assert answer["status"] == "unreachable"
        assert len(answer["unscanned_holders"]) == 1
        assert "free" in stop.gc("roots {freed}").error


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("root-callback", "callback (push_outside)"),
        ("mark-procedure", "mark procedure (mark_outside)"),
    ],
)
def test_roots_from_code_make_a_block_unknown_not_unreachable(name, reason):
    with scene(name) as stop:
        assert stop.json("roots {oldest}")["status"] == "reachable"
        for block in ("{hidden}", "{garbage}"):
            assert stop.json(f"roots {block}")["status"] == "unknown"
            assert reason in " ".join(stop.text(f"roots {block}").split())


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_what_only_code_keeps_is_a_row_of_top(front_end):
    with scene("survivors", front_end) as stop:
        # libgc keeps the address of its newest pages in a global, which may hold a buffer.
        buffers = 100 - stop.json("roots --type <10000B>")["reachable_count"]
        assert buffers > 95
        survivors = stop.json("top")["survivors"]
        largest = survivors["structures"][0]
        assert largest["block"]["address"] == stop.fill("{fiber}")
        assert largest["blocks"] == 7 + buffers
        assert survivors["contents"][0]["count"] == buffers
        # The cells on threads' free lists are marked too, and a few have been handed out since.
        assert buffers * 10_000 < largest["bytes"] <= survivors["bytes"] < largest["bytes"] + 100
        first_row = stop.text("top").splitlines()[2]
        assert first_row.startswith("1. ") and "with no known root" in first_row
        assert stop.fill("{fiber}") in stop.text("top --dot")

        answer = stop.json("roots {buffer}")
        assert (answer["status"], answer["survived_with_no_known_root"]) == ("unknown", True)
        assert [holder["fix"] for holder in answer["unscanned_holders"]] == [None]
        text = stop.text("roots {buffer}")
        assert "survived the last collection" in text and "fix:" not in text
        assert not stop.json("roots {oldest} --ignore g_server")["survived_with_no_known_root"]


def test_a_block_that_is_newer_than_the_last_collection_is_no_survivor():
    with scene("root-callback") as stop:
        assert stop.json("top")["survivors"] is None
        assert not stop.json("roots {hidden}")["survived_with_no_known_root"]


def test_without_roots_from_code_a_marked_block_may_be_plain_garbage():
    with scene("died-since") as stop:
        assert stop.json("top")["survivors"] is None
        answer = stop.json("roots {died}")
        assert (answer["status"], answer["survived_with_no_known_root"]) == ("unreachable", False)


def test_top_says_how_much_it_ignores(leak_core):
    with open_core("shell", leak_core) as stop:
        whole, rest = stop.json("top"), stop.json("top --ignore stacks --ignore g_server")
        assert (whole["ignored_bytes"], whole["ignored_blocks"]) == (0, 0)
        assert rest["ignored_blocks"] >= 52
        for unit in ("bytes", "blocks"):
            assert rest[f"ignored_{unit}"] == whole[f"reachable_{unit}"] - rest[f"reachable_{unit}"]
        assert "--ignore leaves out" in stop.text("top --ignore stacks")


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_a_registered_thread_that_has_exited_is_listed(front_end):
    with scene("exited-thread", front_end) as stop:
        assert stop.json("threads")["exited_threads"] == [{"pthread": stop.fill("{pthread}")}]
        assert "is registered, but has exited" in stop.text("threads")
        (spot,) = stop.json("roots {garbage}")["blind_spots"]
        assert "1 thread has exited" in spot


def test_stats_says_when_collection_is_disabled_or_may_be_partial(leak_core):
    with scene("every-root") as stop:
        assert stop.json("stats")["zones"][0]["figures"]["disable_count"] == 1
        assert "collection is disabled" in stop.text("stats")
    with scene("incremental") as stop:
        figures = stop.json("stats")["zones"][0]["figures"]
        assert figures["collections"] == stop.names["collections"]
        assert "full_collections" not in figures
    with open_core("shell", leak_core) as stop:
        figures = stop.json("stats")["zones"][0]["figures"]
        assert figures["full_collections"] == figures["collections"]
        assert "disabled" not in stop.text("stats")
        assert stop.json("threads")["exited_threads"] == []


def test_a_stop_while_the_marks_are_cleared_loses_no_block():
    with scene("mid-collection") as stop:
        answer = stop.json("roots {oldest}")
        assert answer["status"] == "reachable"
        assert any("while collecting" in warning for warning in answer["warnings"])
        assert stop.json("stats")["zones"][0]["phase"] == "marking"
        assert stop.json("top")["survivors"] is None
        assert stop.json("blocks --type session")["count"] == 50


def test_a_live_block_is_reachable_at_any_moment():
    with started([built_program("boehm_scenes"), "busy"]) as program:
        names = dict(next(program.stdout).strip().split("=") for _ in range(3))
        for _ in range(int(os.environ.get("AUTOGC_TEST_STOPS", "30"))):
            answer = autogc("roots", names["oldest"], "--pid", program.pid, "--json")
            assert answer.json["status"] == "reachable", answer


def test_a_circular_free_list_ends_and_is_named():
    with scene("written-after-free") as stop:
        assert stop.json("roots {oldest}")["status"] == "reachable"
        assert stop.json("roots {garbage}")["status"] == "unknown"
        assert "is circular" in " ".join(stop.text("roots {garbage}").split())


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("not-started", ["has not started"]),
        ("wrong-heap-size", ["cannot confirm", "add up to", "autogc run"]),
        ("too-many-roots", ["count of roots"]),
    ],
)
def test_refusals_name_their_cause(name, words):
    with scene(name) as stop:
        answer = stop.gc("stats")
    assert answer.status == 2
    assert "\n" not in answer.error
    assert all(word in answer.error for word in words), answer.error


@pytest.mark.parametrize("sections", ["--no-gc-sections", "--gc-sections"])
def test_a_program_that_links_the_static_library(tmp_path, sections):
    flags = ("-O2", "-g", f"-Wl,{sections}")
    program = compile_program(SOURCE, tmp_path / "scenes", flags=flags, libraries=(":libgc.a",))
    with launch("gdb", program, ["leak"]) as stop:
        assert stop.json("roots {oldest}")["paths"][0]["root"]["name"] == "g_server"
        assert stop.json("roots {garbage}")["status"] == "unreachable"


def test_a_core_that_is_cut_off_never_says_unreachable(leak_core, tmp_path):
    whole = leak_core.path.read_bytes()
    for tenths in range(1, 10):
        cut = tmp_path / "cut"
        cut.write_bytes(whole[: len(whole) * tenths // 10])
        answer = autogc("roots", hex(leak_core.names["oldest"]), "--core", cut, "--json")
        if answer.status == 2:
            assert "cut off" in answer.error or "missing" in answer.error, answer.error
        else:
            assert answer.json["status"] != "unreachable"


def rules(folder, most):
    path = folder / "rules.toml"
    path.write_text(f'[[rule]]\nname = "few sessions"\ntype = "session"\nmax_count = {most}\n')
    return path


def test_audit_of_a_core(leak_core, tmp_path):
    with open_core("shell", leak_core) as stop:
        failed = stop.gc(f"audit --rules {rules(tmp_path, 49)}")
        assert failed.status == 1, failed
        assert "g_server" in failed.text
        assert stop.gc(f"audit --rules {rules(tmp_path, 60)}").status == 0


def test_audit_at_the_exit_of_a_program(tmp_path):
    program = ["--", built_program("boehm_scenes"), "leak"]
    failed = autogc("audit", "--rules", rules(tmp_path, 249), *program)
    assert failed.status == 1, failed
    assert "g_server" in failed.text
    assert autogc("audit", "--rules", rules(tmp_path, 260), *program).status == 0


def test_python_api(leak_core):
    script = f"""
import autogc
heap = autogc.open_core({str(leak_core.path)!r})
print(next(heap.block({leak_core.names["oldest"]}).paths()).root.name)
"""
    done = run([sys.executable, "-c", script], env={"PYTHONPATH": str(PYTHON_PATH)})
    assert done.stdout == "g_server\n", done.stderr
