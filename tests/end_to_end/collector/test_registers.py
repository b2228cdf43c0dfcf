"""A pointer kept only in one register, for each in turn: it survives, and roots says where."""

import re

import pytest
from end_to_end.harness import FRONT_ENDS, Gdb, built_program, gcore_loses_avx512, launch


def places(stop):
    """Each holder's name, with the register that it uses, as a pattern, and the lane."""
    for name in stop.names:
        if name.startswith("thread_") or name.endswith("red_zone"):
            continue
        register, _, lane = name.partition("_")
        yield name, re.sub("^[xyz]mm", "[xyz]mm", register), int(lane or 0)


def check_stop(stop, *, parked):
    threads = {thread["os_id"]: thread for thread in stop.json("registers")["threads"]}
    # One process for each question would make the shell slow, and it reads all registers alike.
    asked_one_by_one = None if stop.front_end != "shell" else {"rax", "rbp", "xmm1_1", "zmm31_5"}
    unreachable = {int(b["address"], 16) for b in stop.json("blocks --unreachable")["blocks"]}
    for name, register, lane in places(stop):
        thread = threads[stop.names[f"thread_{name}"]]
        assert thread["parked"] == parked
        held = [
            (one["name"], pointer)
            for one in thread["registers"]
            for pointer in one["pointers"]
            if pointer["value"] == hex(stop.names[name])
        ]
        if not held and stop.front_end == "shell" and not parked and name[0] in "zk":
            assert gcore_loses_avx512(), name
            answer = stop.json(f"roots {{{name}}}")
            assert answer["status"] != "reachable"
            assert any("AVX-512" in warning for warning in answer["warnings"]), name
            continue
        assert stop.names[name] not in unreachable, name
        ((found_in, pointer),) = held
        assert re.fullmatch(register, found_in) and (pointer["lane"], pointer["is_root"]) == (
            lane,
            True,
        )
        if asked_one_by_one is None or name in asked_one_by_one:
            (path,) = stop.json(f"roots {{{name}}}")["paths"]
            root = path["root"]
            assert (root["kind"], root["register"]) == ("register", found_in), name
            assert (root["thread"], root["thread_os_id"]) == (thread["number"], thread["os_id"])

    (path,) = stop.json("roots {red_zone}")["paths"]
    assert (path["root"]["kind"], path["root"]["thread_os_id"]) == (
        "stack",
        stop.names["thread_red_zone"],
    )
    assert "(red zone)" in stop.text(f"stack {stop.names['thread_red_zone']}")


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_each_register_keeps_its_block(front_end, monkeypatch):
    monkeypatch.setattr(Gdb, "mends_cores", False)
    with launch(front_end, built_program("collector_registers")) as stop:
        assert len(list(places(stop))) >= 15 + 16
        check_stop(stop, parked=True)
        assert stop.json("roots {below_red_zone}")["status"] == "unreachable"
        states = [thread["state"] for thread in stop.json("threads")["threads"]]
        assert states.count("parked") >= 15 + 16

        stop.resume()  # The program aborts if the collection freed the wrong blocks.
        check_stop(stop, parked=False)
