"""Types at the far end of a path that is too long for every hop to be named (long_lists.c)."""

import pytest
from end_to_end.harness import built_program, launch


@pytest.fixture(scope="module")
def stop():
    with launch("gdb", built_program("graph_long_lists")) as inspection:
        yield inspection


def test_a_type_is_carried_to_the_end_of_a_list(stop):
    answer = stop.json("roots {first_item}")
    (path,) = answer["paths"]
    assert (answer["block"]["type"], path["length"]) == ("item", 300_000)
    assert {hop["field"] for hop in path["hops"][:-1]} == {"next"}


@pytest.mark.parametrize("kind", ["question", "answer"])
def test_types_that_take_turns_are_never_mixed_up(stop, kind):
    answer = stop.json(f"roots {{last_{kind}}}")
    assert [hop["type"] for hop in answer["paths"][0]["hops"][:2]] == ["question", "answer"]
    assert answer["block"]["type"] in (kind, None)
