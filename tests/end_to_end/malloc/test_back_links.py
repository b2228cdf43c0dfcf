"""A container's links back into the object around it do not hide that object's true holders."""

import pytest
from end_to_end.harness import launch
from end_to_end.malloc.libraries import LIBRARIES, build_with


@pytest.fixture(scope="module", params=LIBRARIES)
def stop(request, tmp_path_factory):
    source = "tests/end_to_end/malloc/back_links.cpp"
    program = build_with(request.param, source, tmp_path_factory.mktemp("back_links"))
    with launch("gdb", program) as stopped:
        yield stopped


@pytest.mark.parametrize("container", ["list", "forward_list", "map", "unordered_map"])
def test_both_holders_are_found(stop, container):
    answer = stop.json(f"roots {stop.names[container]:#x} --ignore stacks")
    assert sorted(path["root"]["name"] for path in answer["paths"]) == ["g_first", "g_second"]
