"""roots names the pointer that the collector will not see (unscanned.c), in each front end."""

import pytest
from end_to_end.harness import FRONT_ENDS, built_program, launch


@pytest.fixture(scope="module", params=FRONT_ENDS)
def stop(request):
    with launch(request.param, built_program("graph_unscanned")) as inspection:
        yield inspection


@pytest.mark.parametrize(
    ("block", "kind", "named", "fix"),
    [
        ("in_global", "global", "global g_unregistered (unscanned.c:", "auto_zone_add_root"),
        ("in_thread_local", "thread_storage", "t_current", "auto_zone_retain"),
        ("in_key", "thread_storage", "pthread_getspecific(", "auto_zone_retain"),
        ("in_malloc", "malloc", "g_registry->items[2]", "auto_zone_retain"),
        ("behind_malloc", "malloc", "g_registry->items[2]", "auto_zone_retain"),
        ("in_unscanned_block", "unscanned_block", "+24, an unscanned block", "AUTO_MEMORY_SCANNED"),
        ("in_skipped_word", "layout", "Shape", "layout"),
        ("in_other_zone", "other_zone", 'in zone "other"', "one zone"),
        ("in_unregistered_thread", "unregistered_thread", "hold_for_ever", "register_thread"),
    ],
)
def test_the_holder_and_its_fix_are_named(stop, block, kind, named, fix):
    answer = stop.json(f"roots {{{block}}}")
    assert answer["status"] == "unreachable"
    assert {holder["kind"] for holder in answer["unscanned_holders"]} == {kind}
    holder = answer["unscanned_holders"][0]
    assert named in holder["description"] and fix in holder["fix"]
    assert int(holder["path"]["hops"][-1]["address"], 16) == stop.names[block]
    text = stop.text(f"roots {{{block}}}")
    assert holder["description"] in text and holder["fix"] in text


def test_the_slot_is_given_also_when_it_holds_only_garbage_that_leads_there(stop):
    (holder,) = stop.json("roots {behind_malloc}")["unscanned_holders"]
    assert int(holder["slot"], 16) == stop.names["malloc_slot"]
    assert holder["path"]["length"] == 2


@pytest.mark.parametrize(
    "block", ["in_freed_memory", "in_ended_thread", "in_garbage", "once_marked"]
)
def test_dead_memory_holds_nothing(stop, block):
    answer = stop.json(f"roots {{{block}}}")
    assert (answer["status"], answer["unscanned_holders"]) == ("unreachable", [])


def test_a_local_block_held_only_from_a_shared_one_will_be_freed_anyway(stop):
    answer = stop.json("roots {stored_without_barrier}")
    assert answer["status"] == "reachable"
    assert any("thread 1 will free it anyway" in warning for warning in answer["warnings"])
    for listing in ("blocks --local", "new --zone main"):
        listed = [int(block["address"], 16) for block in stop.json(listing)["blocks"]]
        assert stop.names["stored_without_barrier"] in listed


def test_a_local_and_a_shared_block_are_freed_by_different_collections(stop):
    assert "local" in stop.json("roots {in_garbage}")["freed_by"]
    assert "local" not in stop.json("roots {in_ended_thread}")["freed_by"]


def test_a_registered_slot_is_a_root_slot_while_it_is_null(stop):
    assert "a root slot that holds no block" in stop.text("block {empty_root_slot}")
