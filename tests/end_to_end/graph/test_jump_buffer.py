"""No command blames a stale jmp_buf for what the program holds elsewhere (jump_buffer.c)."""

import pytest
from end_to_end.harness import built_program, launch


@pytest.mark.parametrize(
    ("program", "doubt"),
    [("graph_jump_buffer", "not a pointer"), ("graph_jump_buffer_no_debug_info", "setjmp")],
)
def test_a_thread_is_blamed_before_a_jump_buffer(program, doubt):
    with launch("shell", built_program(program)) as stop:
        slots = stop.json("globals --all")["globals"]
        doubts = {slot["name"]: slot["doubt"] for slot in slots if slot["doubt"]}
        assert doubt in doubts["g_abort"]
        assert [slot["doubt"] for slot in slots if slot["name"] == "g_plain"] == [None] * 8

        largest = stop.json("top")["holders"][0]
        assert largest["retained_blocks"] == 100
        (path,) = stop.json("roots {list} --max-paths 1")["paths"]
        type_name = largest["block"]["type"] or "<1,024 B>"
        (branch,) = stop.json(f"roots --type '{type_name}'")["tree"]
        for answer in (largest, path, branch):
            assert answer["root"]["kind"] in ("stack", "register")

        alone = stop.text("top --ignore stacks")
        assert "global g_abort" in alone and doubt in alone
