"""A cycle of ordered finalizers is never freed, so it is reachable: on libgc and on the drop-in."""

import re

import pytest
from end_to_end.harness import DROP_IN_DIR, built_program, launch

KEPT = {"ordered_self", "ordered_ring", "ignoring_ring"}
FREED = {"ordered_alone", "ignoring_self", "unordered_ring"}


@pytest.mark.parametrize("env", [{}, {"LD_LIBRARY_PATH": DROP_IN_DIR}], ids=["stock", "drop-in"])
def test_what_is_called_reachable_is_what_the_collector_keeps(env, tmp_path):
    rules = tmp_path / "rules.toml"
    with launch("gdb", built_program("boehm_finalization_cycles"), env=env) as stop:
        assert stop.json("stats")["collector"] == ("libauto" if env else "Boehm GC")
        for name in KEPT:
            answer = stop.json(f"roots {{{name}}} --ignore stacks")
            assert answer["status"] == "reachable", name
            (path,) = answer["paths"]
            assert path["root"]["kind"] == "finalizer"
            assert "finalization cycle" in path["root"]["description"]
        for name in FREED:
            assert stop.json(f"roots {{{name}}} --ignore stacks")["status"] == "unreachable", name

        holders = stop.json("top --ignore stacks")["holders"]
        (cycles,) = [h for h in holders if h["root"] and "cycle" in h["root"]["description"]]
        assert cycles["retained_blocks"] == 1 + 3 + 3 + len(KEPT)
        rules.write_text(f"[[rule]]\nignore = 'stacks'\nmax_bytes = {cycles['retained_bytes'] - 1}")
        verdict = stop.gc(f"audit --rules {rules}")
        assert verdict.status == 1
        assert "finalization cycle" in verdict.text

        stop.resume()
        assert set(re.findall(r"finalized (\w+)", stop.output)) == FREED
