"""On seeded random heaps, the reader sees what stock Boehm GC itself reports and keeps."""

import collections

import pytest
from end_to_end.harness import built_program, core_kinds, launch, make_core, open_core

PROGRAM = "boehm_random_heap"
SETTINGS = [[], ["no-interior"], ["no-static-roots"], ["no-interior", "no-static-roots"]]
CASES = [
    ("lldb", 1, SETTINGS[0]),
    ("lldb", 2, SETTINGS[3]),
    ("gdb", 3, SETTINGS[0]),
    ("gdb", 4, SETTINGS[1]),
    *(("shell", 5 + index, settings) for index, settings in enumerate(SETTINGS)),
]


def read_report(path):
    rows = collections.defaultdict(list)
    for line in path.read_text().splitlines():
        kind, *values = line.split()
        rows[kind].append(values)
    return rows


def blocks_by_address(stop, options=""):
    answer = stop.json(f"blocks --limit all {options}")
    assert answer["warnings"] == []
    assert answer["count"] == len(answer["blocks"])
    return {block["address"]: block for block in answer["blocks"]}


def check_blocks(blocks, report):
    allocated = {address: int(size) for address, size in report["allocated"]}
    assert len(allocated) > 1000
    assert {a: blocks[a]["size"] for a in allocated if a in blocks} == allocated
    # The rest are the library's: its own tables, and pages that it gave up as blacklisted.
    for address in blocks.keys() - allocated.keys():
        block = blocks[address]
        assert (block["type"] or "").startswith("GC_") or block["size"] == 4096, block


@pytest.mark.parametrize(("front_end", "seed", "settings"), CASES)
def test_blocks_and_reachable_set_equal_the_librarys(front_end, seed, settings, tmp_path):
    path = tmp_path / "report"
    with launch(front_end, built_program(PROGRAM), [path, seed, *settings]) as stop:
        blocks = blocks_by_address(stop)
        unreachable = blocks_by_address(stop, "--unreachable")
        (zone,) = stop.json("stats")["zones"]
        weak = stop.json("weak --limit all")
        stop.resume()  # Through a collection, whose signals must not stop the debugger.
    report = read_report(path)

    check_blocks(blocks, report)
    ours = {address for address, _ in report["allocated"]}
    kept = {address for (address,) in report["kept"]}
    assert 100 < len(kept) < len(ours) - 100
    assert ours - unreachable.keys() == kept
    for name, value in report["figure"]:
        assert zone["figures"][name] == int(value), name
    links = {(link["slot"], link["block"]["address"]) for link in weak["weak_slots"]}
    assert links == set(map(tuple, report["link"]))


@pytest.mark.parametrize("kind", core_kinds())
def test_each_kind_of_core_holds_the_same_blocks(kind, tmp_path):
    path = tmp_path / "report"
    core = make_core(built_program(PROGRAM), tmp_path / "core", [path, 9], kind=kind)
    with open_core("shell", core) as stop:
        check_blocks(blocks_by_address(stop), read_report(path))
