"""The standard library's types have the same names and owners under libstdc++ and libc++."""

import re

import pytest
from end_to_end.harness import compile_program, launch
from end_to_end.naming.builds import HERE, line_of, member, variable

BUILDS = {
    "gcc-O2": ("g++", "-O2"),
    "clang-O0": ("clang++", "-O0"),
    "libc++-O2": ("clang++", "-O2", "-stdlib=libc++"),
}


def closure(text):
    return f"lambda (library_types.cpp:{line_of('library_types.cpp', text)})"


OWNERS = {
    "unique": "g_unique > Box .doc",
    "unique_array": "g_unique_array > Box[3] [2].doc",
    "unique_roots": "g_unique_roots > Root<Doc>[2] [1]",
    "first_base": "g_first_base > Button .doc",
    "second_base": "g_second_base > Button .doc",
    "made_shared": "g_made_shared > Box .doc",
    "adopted": "g_adopted > Box .doc",
    "shared_base": "g_shared_base > Button .doc",
    "shared_void": "g_shared_void > Box .doc",
    "vector": "g_vector > Box[5] [2].doc",
    "deque": "g_deque > Box[N] [333].doc",
    "deque_front": "g_deque > Box[N] [0].doc",
    "list": "g_list > list<Box> node .value.doc",
    "list_in_chunk": "g_queue > Queue .boxes > list<Box> node .value.doc",
    "forward_list": "g_forward_list > forward_list<Box> node .value.doc",
    "number_key": "g_by_number > map<int, Root<Doc>> node [-3] .second",
    "enum_key": "g_by_colour > multimap<Colour, Root<Doc>> node [kGreen] .second",
    "short_key": 'g_by_name > map<string, Root<Doc>> node ["main"] .second',
    "long_key": r'g_by_name > map<string, Root<Doc>> node ["a \"long\" key,\n'
    + f'{"x" * 34}"...] .second',
    "view_key": 'g_by_view > map<string_view, Root<Doc>> node ["view"] .second',
    "set": "g_set > set<unique_ptr<Box>> node .value > Box .doc",
    "hashed": "g_hashed > unordered_map<string, Box> node"
    ' ["a key of more than 23 bytes"] .second.doc',
    "hashed_number": "g_hashed_numbers > unordered_multimap<unsigned long, Root<Doc>> node"
    f" [{2**64 - 1}] .second",
    "hashed_set": "g_hashed_set > unordered_set<shared_ptr<Box>> node .value > Box .doc",
    "closure": f"g_closure > {closure('g_closure = ')} .doc",
    "small_closure": "g_small_closure.box > Box .doc",
    "functor": "g_functor > Functor .doc",
    "nested": f"g_nested > {closure('g_nested = ')} .inner > {closure('> inner = ')} .doc",
    "optional": "g_optional > Box .doc",
    "variant": "g_variant > Box .doc",
    "nested_variant": "g_variants > variant<string, vector<Box>>[2] [1] > Box[1] [0].doc",
    "coroutine": "g_waiting > coroutine_handle<void>[2] [0] > serve_client() frame .request",
    "finished_coroutine": "g_waiting > coroutine_handle<void>[2] [1]"
    " > compute() frame .promise.result",
    "erased_coroutine": "g_erased_frame > poll_socket() frame .promise.boxes > Box[1] [0].doc",
    "kept_exception": "g_error > Failure .doc",
    "plain_exception": "g_plain_error > Box .doc",
}
HELD_BY_NOTHING = (
    "popped_vector",
    "popped_front",
    "popped_back",
    "reset",
    "emptied",
    "switched",
    "only_weak",
)
IN_BLOCKS = {
    "block_vector": "Model .vector > Doc*[3] [1]",
    "block_deque": "Model .deque > Doc*[N] [555]",
    "block_list": "Model .list > list<Doc*> node .value",
    "block_map": "Model .map > map<int, Doc*> node [7] .second",
    "block_hashed": "Model .hashed > unordered_map<int, Doc*> node [8] .second",
    "block_variant": "Model .variant",
    "block_closure": "Model .callback.doc",
    "block_shared": "Model .shared > Tab .doc",
    "block_traced": f"Model .traced > {closure('model.traced = ')} .doc",
    "block_changing": f"Model .changing > {closure('model.changing = ')} .doc",
    "collected_frame": "render_page() frame .page",
}
DOUBTS = {
    "block_reset": "Model.optional is left over in an optional",
    "block_switched": "Model.switched is left over from another member of its variant",
    "block_emptied": "Model.emptied is no part of what its std::function holds",
    "block_weak": "Model.weak is a weak_ptr, which owns nothing",
}


def steps(hops):
    """Leaves out what differs between the libraries: inner links, and a deque's chunk size."""
    written = []
    for hop in hops:
        if hop["offset"] is None:
            continue
        name = re.sub(r"\[\d\d+\]$", "[N]", hop["type"] or "_")
        is_link = hop["field"] in ("next", "prev", "left", "right", "parent")
        if is_link or re.search(r"( chunk| bucket|\*\*)\[", name):
            continue
        key = f" [{hop['map_key']}]" if hop.get("map_key") else ""
        written.append(f"{name}{key} {member(hop['field'] or '+' + str(hop['offset']))}")
    return written


def path_to(stop, name):
    (path,) = stop.json(f"roots {{{name}}} --ignore stacks")["paths"]
    return path


def owner_of(stop, name):
    owner = path_to(stop, name)["owner"]
    if owner is None or owner["kind"] != "variable":
        return owner and owner["kind"]
    assert [hop["doubt"] for hop in owner["hops"] if hop.get("doubt")] == []
    return " > ".join([variable(owner["root"]), *steps(owner["hops"])])


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    compiler, *flags = BUILDS[request.param]
    output = tmp_path_factory.mktemp("library_types") / "library_types"
    source = HERE / "library_types.cpp"
    return compile_program(source, output, compiler=compiler, flags=(*flags, "-g"))


@pytest.fixture(scope="module")
def stop(program):
    with launch("gdb", program) as stopped:
        yield stopped


def test_a_root_in_malloc_memory_has_its_owner_and_names(stop):
    assert {name: owner_of(stop, name) for name in OWNERS} == OWNERS


def test_a_slot_in_a_frame_is_named_with_its_coroutine(stop):
    assert variable(path_to(stop, "coroutine")["root"]) == "g_waiting[0]->serve_client()::request"


def test_a_stale_word_or_a_weak_ptr_holds_nothing(stop):
    assert {name: owner_of(stop, name) for name in HELD_BY_NOTHING} == dict.fromkeys(
        HELD_BY_NOTHING, "lost"
    )


def test_an_exception_shows_as_the_thrown_type_while_it_is_handled(stop):
    for name, last in (("caught_exception", "Box .doc"), ("exception_in_flight", "Failure .doc")):
        assert steps(path_to(stop, name)["owner"]["hops"])[-1] == last


def test_containers_in_blocks_have_the_same_names(stop):
    paths = {name: path_to(stop, name) for name in IN_BLOCKS}
    assert {name: " > ".join(steps(path["hops"])) for name, path in paths.items()} == IN_BLOCKS
    assert [path["doubt"] for path in paths.values() if path["doubt"]] == []


def test_a_stale_word_in_a_block_is_doubtful(stop):
    assert {name: path_to(stop, name)["doubt"] for name in DOUBTS} == DOUBTS


def test_a_string_owns_its_text_and_a_view_does_not(stop):
    assert 1000 < stop.json("block {model} --sizes")["block"]["retained_malloc_bytes"] < 1100


def test_types_alone_lead_through_another_allocators_memory(program):
    # Nothing tells how large the memory behind a void pointer is.
    expected = {name: way for name, way in OWNERS.items() if name != "erased_coroutine"}
    with launch("gdb", program, ["arena"]) as stop:
        assert {name: owner_of(stop, name) for name in expected} == expected
