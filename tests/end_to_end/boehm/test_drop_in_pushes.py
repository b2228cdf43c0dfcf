"""What the inspector sees of a runtime's own marking code, on the drop-in."""

import pytest
from end_to_end.harness import AUTOGC, DROP_IN_DIR, autogc, built_program, launch, run

ON_DROP_IN = {"LD_LIBRARY_PATH": str(DROP_IN_DIR)}


def targets(stop, name):
    by_address = {address: name for name, address in stop.names.items()}
    references = stop.json(f"refs --out {{{name}}}")["references"]
    return [by_address[int(each["target"]["address"], 16)] for each in references]


def hops(stop, name):
    path = stop.json(f"roots {{{name}}}")["paths"][0]
    return [int(hop["address"], 16) for hop in path["hops"]]


@pytest.mark.parametrize("front_end", ["gdb", "shell"])
def test_what_the_last_collection_was_given_is_seen(front_end, tmp_path):
    with launch(front_end, built_program("boehm_pushes"), env=ON_DROP_IN) as stop:
        assert hops(stop, "child") == [stop.names["pushed"], stop.names["child"]]
        assert hops(stop, "elsewhere") == [stop.names["handle"], stop.names["elsewhere"]]
        assert targets(stop, "handle") == ["followed", "elsewhere"]
        assert targets(stop, "typed") == ["element"]
        answer = stop.json("roots {also_held}")
        assert [path["root"]["name"] for path in answer["paths"]] == ["g_also_held"]
        assert [
            (
                "as of the last collection" in warning,
                "push_stack" in warning,
                "mark_handle" in warning,
            )
            for warning in answer["warnings"]
        ] == [(True, True, False), (True, False, True)]

        stop.text(f"snapshot {tmp_path}/heap.snapshot")
        for name in ("child", "elsewhere"):
            saved = autogc(
                "roots", hex(stop.names[name]), "--json", "--snapshot", tmp_path / "heap.snapshot"
            )
            assert saved.json["status"] == "reachable"


def test_what_the_program_has_done_since_is_unknown():
    with launch("gdb", built_program("boehm_pushes"), env=ON_DROP_IN) as stop:
        stop.resume()
        assert stop.names["in_its_place"] == stop.names["pushed"]
        for name in ("pushed_later", "in_its_place", "child"):
            assert stop.json(f"roots {{{name}}}")["status"] == "unknown"
        assert "free 48-byte cell" in str(stop.gc("block {freed}"))
        assert stop.gc("verify").text.startswith("no problems")


def test_the_stock_reader_agrees_where_it_can_tell():
    with launch("shell", built_program("boehm_pushes")) as stop:
        # libgc keeps an array's descriptor in the array, and points to it from there.
        assert set(targets(stop, "typed")) - {"typed"} == {"element"}
        assert hops(stop, "followed") == [stop.names["handle"], stop.names["followed"]]
        assert stop.json("roots {child}")["status"] == "unknown"


@pytest.mark.parametrize("env", [{}, ON_DROP_IN], ids=["stock", "drop-in"])
def test_both_readers_scan_a_fibers_stack_and_no_blocked_frame(env):
    with launch("gdb", built_program("boehm_pushes"), ["stacks"], env=env) as stop:
        answer = stop.json("roots {on_fiber}")
        assert answer["warnings"] == []
        assert "on_fiber" in {path["root"].get("function") for path in answer["paths"]}
        stop.resume()
        assert stop.json("roots {held}")["status"] == "reachable"
        assert stop.json("roots {not_seen}")["status"] == "unreachable"


@pytest.mark.parametrize(("most", "status"), [(6, 1), (7, 0)])
def test_an_audit_at_exit_decides(most, status, tmp_path):
    (tmp_path / "rules.toml").write_text(f"[[rule]]\nmax_count = {most}\n")
    audit = [AUTOGC, "audit", "--rules", tmp_path / "rules.toml", "--"]
    done = run([*audit, AUTOGC, "run", "--", built_program("boehm_pushes")])
    assert done.returncode == status, done.stdout + done.stderr
