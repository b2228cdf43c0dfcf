"""Debian's own programs, stopped mid-run on stock Boehm GC."""

import pytest
from end_to_end.harness import built_program, launch
from workloads.programs import workload

FIGURES = ["heap_bytes", "free_page_bytes", "unmapped_bytes", "allocated_bytes", "full_collections"]


@pytest.mark.parametrize(
    ("name", "front_end"), [("w3m", "lldb"), ("nix", "gdb"), ("poke", "shell"), ("guile", "gdb")]
)
def test_totals_agree_and_the_largest_holder_has_a_root(name, front_end, tmp_path):
    work = workload(name, tmp_path)
    shim = built_program("boehm_stop_mid_run.so")
    env = {**work.env, "LD_PRELOAD": str(shim), "STOP_AFTER": "12"}
    with launch(front_end, work.program, work.args, env=env) as stop:
        library = stop.names
        (zone,) = stop.json("stats")["zones"]
        assert {key: zone["figures"][key] for key in FIGURES} == {k: library[k] for k in FIGURES}
        # The library marks its threads' free lists too.
        assert zone["bytes"] + zone["figures"]["thread_free_list_bytes"] == library["marked_bytes"]

        largest = stop.json("top")["holders"][0]
        assert largest["retained_bytes"] > 10_000
        block = largest["block"]["address"]
        roots = stop.json(f"roots {block}")
        assert roots["status"] == "reachable"
        assert roots["paths"][0]["hops"][-1]["address"] == block

        # The program has just collected, so nearly every block must be reachable.
        garbage = stop.json("blocks --unreachable")
        assert garbage["count"] < zone["block_count"] / 100
        assert [warning for warning in garbage["warnings"] if "--plugin nix" not in warning] == []


def test_top_does_not_blame_a_jump_buffer_for_the_page_that_w3m_prints(tmp_path):
    work = workload("w3m", tmp_path)
    with launch("shell", work.program, work.args, env=work.env, stop_at="write") as stop:
        slots = stop.json("globals --all --limit all")["globals"]
        saved = {slot["slot"] for slot in slots if "setjmp" in (slot["doubt"] or "")}
        assert 0 < len(saved) < len(slots) / 4
        top = stop.json("top")
        largest = top["holders"][0]
        assert largest["retained_bytes"] > 0.9 * top["reachable_bytes"]
        assert largest["path"]["root"]["slot"] not in saved
