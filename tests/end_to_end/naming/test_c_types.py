"""The types and fields on paths through a C program that registered nothing."""

import pytest
from end_to_end.harness import FRONT_ENDS, launch
from end_to_end.naming.builds import (
    BUILDS,
    C_TYPES,
    build_c,
    line_of,
    paths_from_globals,
    route,
    variable,
)

# The expected path to each block that c_types.c prints. These need only the evidence on the path.
ROUTES = {
    "list_end": "g_editor > editor? .undo_stack > edit*[64]? [3] > "
    + "edit? .previous > " * 5
    + "edit? .document > leaf?",
    "nested": "g_settings.grid[1][2] > table? .header.entries > entry[8]? [5].value > leaf?",
    "flexible": "g_tuple > tuple? .items[9] > leaf?",
    "old_flexible": "g_old_tuple > old_tuple? .items[9] > leaf?",
    "other_unit": "g_cache > cache? .newest > leaf?",
    "other_module": "g_session > session? .user > leaf?",
    "ambiguous": "g_twin > twin? +8 > _",
    "own_twin": "g_other_twin > twin? .right_hand > leaf?",
    "library_private": "g_library_private > leaf?",
    "library_export": "g_library_export[1] > leaf?",
    "static_local": "memo > leaf?",
    "behind_void": "g_variant > variant? .anything > _",
    "in_union": "g_variant > variant? .either > _",
    "in_anonymous_union": "g_variant > variant? .number|object > _",
    "interior": "g_interior > _",
    "text": "g_text > char[32]?",
    "uncleared": "g_uncleared > char[64]?",
    "behind_char": "g_bytes > _ +8 > _",
    "past_base": "g_only_base > object? +16 > _",
    "behind_integer": "g_record > record? .checksum > _",
    "behind_text": "g_record > record? .title[8] > _",
    "behind_global_integer": "g_number > _",
}
# These need evidence from elsewhere in the heap.
WEIGHED_ROUTES = {
    "past_conflict": ["g_early_claim > _ +8 > _", "g_late_claim > wrapper? .entry > _ +8 > _"],
    "in_derived": ["g_base > widget? .skin > leaf?", "g_derived > widget? .skin > leaf?"],
    "job_result": [
        "g_queue > queue? .head > job? .result > leaf?",
        "g_queue_tail > job? .result > leaf?",
    ],
}
DOUBTS = {
    "behind_integer": "record.checksum is a uint64_t, not a pointer",
    "behind_text": "record.title[8] is a char array, not a pointer",
    "behind_global_integer": "is a long, not a pointer",
}


@pytest.fixture(scope="module", params=BUILDS)
def program(request, tmp_path_factory):
    return build_c(tmp_path_factory.mktemp("c_types"), C_TYPES, *BUILDS[request.param])


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_hops_and_roots_have_the_programs_names(program, front_end):
    with launch(front_end, program) as stop:
        paths = {name: paths_from_globals(stop, name) for name in [*ROUTES, *WEIGHED_ROUTES]}
        (holder,) = stop.json("roots {in_malloc} --ignore stacks")["unscanned_holders"]
        text = stop.text("roots {list_end}")

    routes = {name: sorted(map(route, found)) for name, found in paths.items()}
    assert routes == {**{name: [only] for name, only in ROUTES.items()}, **WEIGHED_ROUTES}

    doubts = {name: found[0]["doubt"] for name, found in paths.items() if found[0]["doubt"]}
    assert doubts.keys() == DOUBTS.keys()
    assert all(doubts[name].endswith(reason) for name, reason in DOUBTS.items()), doubts

    assert variable(holder) == "g_plugins->next(x4)->entries[7].value"
    assert holder["path"]["hops"][0]["type"] == "leaf"

    line = line_of("c_types.c", "struct editor* g_editor;")
    assert f"global g_editor (c_types.c:{line})" in text
    assert ".previous  (x 5)" in text


def test_a_large_heap_is_named_along_the_path(tmp_path):
    program = build_c(tmp_path, C_TYPES, *BUILDS["gcc-O2"])
    with launch("gdb", program, ["large"]) as stop:
        assert {name: route(paths_from_globals(stop, name)[0]) for name in ROUTES} == ROUTES
