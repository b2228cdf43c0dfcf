"""Stacks that share a mapping (shared_stacks.c), and cores that have zeros in their place."""

import pytest
from end_to_end.core_files import zero_the_segment_at
from end_to_end.harness import (
    DEBUGGERS,
    FRONT_ENDS,
    built_program,
    core_kinds,
    launch,
    make_core,
    open_core,
)

PROGRAM = "graph_shared_stacks"


def assert_tells_the_stacks_apart(stop):
    (path,) = stop.json("roots {live}")["paths"]
    assert (path["root"]["function"], path["root"]["name"]) == ("registered", "mine")
    threads = set()
    for block, kind in [
        ("above", "unregistered_thread"),
        ("below", "unregistered_thread"),
        ("in_storage", "thread_storage"),
    ]:
        answer = stop.json(f"roots {{{block}}}")
        (holder,) = answer["unscanned_holders"]
        assert (answer["status"], holder["kind"]) == ("unreachable", kind)
        assert holder["name"] == ("t_current" if block == "in_storage" else "mine")
        threads.add(holder["thread"])
    assert len(threads) == 3
    answer = stop.json("roots {in_ended_thread}")
    assert (answer["status"], answer["unscanned_holders"]) == ("unreachable", [])


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_each_thread_has_its_own_part(front_end):
    with launch(front_end, built_program(PROGRAM)) as stop:
        assert_tells_the_stacks_apart(stop)


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_guard_pages_inside_the_mapping_hide_nothing(front_end):
    with launch(front_end, built_program(PROGRAM), ["guards"]) as stop:
        assert_tells_the_stacks_apart(stop)


@pytest.mark.parametrize("kind", core_kinds())
def test_a_core_with_guard_pages_is_right_or_says_why_not(kind, tmp_path):
    core = make_core(built_program(PROGRAM), tmp_path / "core", ["guards"], kind=kind)
    with open_core("shell", core) as stop:
        if kind == "kernel" or stop.json("roots {live}")["status"] == "reachable":
            assert_tells_the_stacks_apart(stop)
        else:
            assert_admits_the_zeros(stop, tmp_path)


def assert_admits_the_zeros(stop, folder):
    answer = stop.json("roots {live}")
    assert answer["status"] == "unknown"
    assert any("stack" in spot for spot in answer["blind_spots"])
    assert sum("zeros in place of" in warning for warning in answer["warnings"]) == 1
    verdict = stop.gc("verify")
    assert verdict.status == 2 and "kill -ABRT" in verdict.text
    (folder / "rules.toml").write_text('[[rule]]\nname = "small"\nmax_bytes = "1MB"\n')
    assert stop.gc(f"audit --rules {folder}/rules.toml").status == 2


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_zeros_in_place_of_stacks_are_a_blind_spot(front_end, tmp_path):
    core = make_core(built_program(PROGRAM), tmp_path / "core")
    zero_the_segment_at(core.names["live_thread"], core.path)
    with open_core(front_end, core) as stop:
        assert_admits_the_zeros(stop, tmp_path)
