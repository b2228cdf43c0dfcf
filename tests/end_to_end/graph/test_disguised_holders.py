"""roots names tagged and misaligned pointers, and none in freed chunks (disguised.c)."""

import pytest
from end_to_end.harness import built_program, launch


@pytest.fixture(scope="module", params=["graph_disguised", "graph_disguised_boehm"])
def stop(request):
    with launch("shell", built_program(request.param)) as inspection:
        yield inspection


@pytest.mark.parametrize(
    ("block", "kind", "named"),
    [
        ("tagged_in_block", "scanned_block", ".registers[1]"),
        ("tagged_in_global", "global", "global g_boxed"),
        ("tagged_in_malloc", "malloc", "g_malloced_frame->registers[3]"),
        ("tagged_on_stack", "scanned_thread", "accumulator"),
    ],
)
def test_a_pointer_with_a_tag_in_its_top_bits_is_named(stop, block, kind, named):
    answer = stop.json(f"roots {{{block}}}")
    assert answer["status"] == "unreachable"
    (holder,) = answer["unscanned_holders"]
    assert (holder["kind"], holder["disguise"], holder["doubt"]) == (kind, "tag", None)
    assert (int(holder["value"], 16), holder["tag"]) == (stop.names[block], "0xfff9800000000000")
    assert named in holder["description"] and "a tag in its top bits" in holder["description"]
    assert "low bits" in holder["fix"]
    text = stop.text(f"roots {{{block}}}")
    assert holder["description"] in text and holder["fix"] in text


def test_a_tag_in_the_low_bits_hides_nothing(stop):
    assert stop.json("roots {tagged_in_low_bits}")["status"] == "reachable"


def test_a_misaligned_pointer_is_named(stop):
    (holder,) = stop.json("roots {in_packed_struct}")["unscanned_holders"]
    assert (holder["kind"], holder["disguise"]) == ("scanned_block", "misalignment")
    assert (holder["field"], holder["doubt"]) == ("body", None)
    assert "not aligned" in holder["description"] and "align the pointer" in holder["fix"]


def test_a_misaligned_pointer_in_an_unscanned_block_needs_two_fixes(stop):
    (holder,) = stop.json("roots {in_bytes}")["unscanned_holders"]
    assert (holder["kind"], int(holder["slot"], 16) % 8) == ("unscanned_block", 7)
    assert "align the pointer" in holder["fix"] and "allocate the holder" in holder["fix"]
    assert holder["doubt"] is None


def test_misaligned_bytes_that_lead_into_the_middle_of_a_block_are_doubted(stop):
    (holder,) = stop.json("roots {inside_by_chance}")["unscanned_holders"]
    assert "by chance" in holder["doubt"]
    assert holder["doubt"] in stop.text("roots {inside_by_chance}")


@pytest.mark.parametrize("block", ["tagged_in_garbage", "in_freed_chunks"])
def test_dead_memory_holds_nothing(stop, block):
    answer = stop.json(f"roots {{{block}}}")
    assert (answer["status"], answer["unscanned_holders"]) == ("unreachable", [])


def test_under_another_allocator_a_holder_may_be_in_a_freed_chunk():
    with launch("shell", built_program("graph_disguised_own_malloc")) as other:
        answer = other.json("roots {in_freed_chunks}")
        assert answer["unscanned_holder_count"] == 24
        doubt = "it may be in a freed chunk, because the program has a malloc of its own"
        assert {holder["doubt"] for holder in answer["unscanned_holders"]} == {doubt}
        assert doubt in other.text("roots {in_freed_chunks}")
        (holder,) = other.json("roots {tagged_in_global}")["unscanned_holders"]
        assert holder["doubt"] is None
