"""Classes, standard containers and the C++ API on paths."""

import re

import pytest
from end_to_end.harness import FRONT_ENDS, launch
from end_to_end.naming.builds import (
    BUILDS,
    build_cpp,
    line_of,
    paths_from_globals,
    route,
    variable,
)

MODEL = "app::Model::instance > Model? "
LIST = "list<leaf*, Untyped<leaf*>> node?"
CHAIN = "forward_list<Box, Untyped<Box>> node?"
DOCUMENT = "app::g_document > Document "
ROUTES = {
    "own_field": "app::g_button > Button .icon > leaf?",
    "base_field": "app::g_button > Button .tag > leaf?",
    "second_base_field": "app::g_second_base > Button .brush > leaf?",
    "virtual_base_field": "app::g_diamond > Diamond .common > leaf?",
    "in_vector": MODEL + ".vector > leaf*[7]? [1] > leaf?",
    "popped": MODEL + ".vector > leaf*[7]? [2] > leaf?",
    "neighbour": "g_full > _",
    "in_list": MODEL + f".list > {LIST} .next > {LIST} .next > {LIST} .value > leaf?",
    "in_forward_list": MODEL + f".chain > {CHAIN} .next > {CHAIN} .value.content > leaf?",
    "in_deque": MODEL + ".deque > ... chunk[8]? [5] > leaf*[64]? [135] > leaf?",
    "in_map": MODEL + ".map > ...map<string, leaf*, ...> node? .second > leaf?",
    "in_set": MODEL + ".set > set<leaf*, ...> node? .value > leaf?",
    "in_unordered_map": MODEL + ".hashed > unordered_map<int, leaf*, ...> node? .second > leaf?",
    "string": MODEL + ".title > char[64]?",
    "in_unique_ptr": MODEL + ".unique > leaf?",
    "in_shared_ptr": MODEL + ".shared > ... .content > leaf?",
    "in_array": MODEL + ".array[2] > leaf?",
    "in_atomic": MODEL + ".atomic > leaf?",
    "in_optional": MODEL + ".optional > leaf?",
    "member": DOCUMENT + ".children > Member<Document>[8] [2] > Document .parent > Document",
    "in_allocator_list": DOCUMENT + ".notes > list<leaf*> node? .value > leaf?",
    "in_allocator_vector": DOCUMENT + ".marks > leaf*[7] [0] > leaf?",
    "rooted_in_vector": "app::g_open[1] > Document",
    "captured": "app::g_callbacks[1]->document > Document",
    "captured_by_a_block": "(Timer).on_tick->document > Document",
    "in_context": "app::g_context->+8->+16 > Document",
}


def matches(pattern, text):
    return re.fullmatch(re.escape(pattern).replace(r"\.\.\.", ".*"), text) is not None


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    return build_cpp(tmp_path_factory.mktemp("cpp_types"), *BUILDS[request.param])


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_hops_and_roots_have_the_programs_names(program, front_end):
    with launch(front_end, program) as stop:
        paths = {name: paths_from_globals(stop, name) for name in ROUTES}
        holders = stop.json("roots {in_malloced_vector} --ignore stacks")["unscanned_holders"]
        list_text = stop.text("roots {in_list}")
        member_text = stop.text("roots {member}")
        references = stop.json("refs {member}")["references"]

    routes = {name: route(found[0]) for name, found in paths.items()}
    assert {name: got for name, got in routes.items() if not matches(ROUTES[name], got)} == {}

    doubts = {name: found[0]["doubt"] for name, found in paths.items() if found[0]["doubt"]}
    assert doubts.pop("neighbour").endswith("points just past the end of its vector")
    assert doubts == {"popped": "leaf*[7][2] is unused capacity of a vector of size 2"}

    assert variable(holders[0]) == "(Model).malloced[1]"
    assert ".list  (through 2 container blocks)" in list_text
    (weak,) = [reference for reference in references if reference["kind"] == "weak"]
    assert weak["field"] == "viewer" and not weak.get("doubt")

    line = line_of("cpp_types.cpp", "child->parent = autogc::make")
    assert f"allocated in typed_api() at cpp_types.cpp:{line}" in member_text
