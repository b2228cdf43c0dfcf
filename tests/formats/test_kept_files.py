"""Every later version reads the cores, snapshots and rules of each release, and keeps its keys.

The numbered folders hold files that keep_files.py made from subject.c, and are never changed. The
answers below follow from that program.
"""

import os
import re
import shutil
import subprocess

import pytest
from end_to_end.harness import built_program, launch
from formats.kept_files import FILES, HERE, VERSIONS, Kept, expected_verdicts

# By type: size, zone, how it is scanned, age, the kind of its root, and the types on the way.
BLOCKS = {
    "Head": (16, "main", "conservative", "old", "global", ""),
    "Items": (64, "main", "all_pointers", "old", "global", "Head"),
    "Text": (112, "main", "unscanned", "old", "global", "Head Items"),
    "Large": (40960, "main", "conservative", "old", "global", "Head Items"),
    "Tracked": (32, "main", "conservative", "old", "global", "Head Items"),
    "Value": (16, "main", "conservative", "old", "global", "Head Items"),
    "Young": (16, "main", "conservative", "young", "global", "Head"),
    "GlobalValue": (16, "main", "conservative", "old", "association", ""),
    "Retained": (48, "main", "conservative", "old", "retained", ""),
    "Shape": (32, "main", "layout", "old", "global", ""),
    "Scanned": (16, "main", "conservative", "old", "global", "Shape"),
    "Skipped": (16, "main", "conservative", "young", None, ""),
    "Local": (80, "main", "conservative", "young", "stack", ""),
    "InData": (16, "plain", "conservative", "young", "global", ""),
    "InStorage": (16, "plain", "conservative", "young", "thread_storage", ""),
}


@pytest.fixture(scope="module", params=VERSIONS, ids=lambda path: path.name)
def version(request):
    return request.param


@pytest.fixture(scope="module", params=FILES)
def heap(request, version):
    return Kept(version, request.param)


@pytest.fixture(scope="module")
def core(version):
    return Kept(version, "--core")


@pytest.fixture(scope="module")
def snapshot(version):
    return Kept(version, "--snapshot")


def test_every_block_and_why_it_is_alive(heap):
    found = {}
    for name, block in heap.blocks.items():
        answer = heap.ask(f"roots {{{name}}}")
        assert answer["blind_spots"] == []
        assert (answer["status"], answer["root_count"]) in [("reachable", 1), ("unreachable", 0)]
        path = (answer["paths"] or [{"root": {"kind": None}, "hops": []}])[0]
        way = " ".join(hop["type"] for hop in path["hops"][:-1])
        facts = (block[key] for key in ("size", "zone", "kind", "age"))
        found[name] = (*facts, path["root"]["kind"], way)
    assert found == BLOCKS
    assert heap.ask("blocks")["count"] == len(BLOCKS)


def test_the_states_of_blocks_and_zones(heap):
    assert heap.having("retain_count") == {"Retained": 3}
    for key, name in dict(large="Large", tracked="Tracked", local_to="Local").items():
        assert list(heap.having(key)) == [name]
    assert list(heap.having("has_finalizer")) == ["Shape"]
    assert set(heap.having("site")) == set(BLOCKS)
    assert heap.ask("block {Head} --sizes")["block"]["retained_bytes"] == 41216
    assert [
        (zone["name"], zone["mode"], zone["phase"], zone["figures"]["full_collections"])
        for zone in heap.ask("stats")["zones"]
    ] == [("main", "barriered", "idle", 1), ("plain", "plain", "idle", 0)]


def test_references_of_each_kind(heap):
    assert [
        (slot["offset"], slot["kind"], slot["target"]["type"], slot.get("target_offset", 0))
        for slot in heap.ask("refs {Items} --out")["references"]
    ] == [
        (8, "exact", "Text", 0),
        (16, "exact", "Large", 24),
        (24, "exact", "Tracked", 0),
        (None, "association", "Value", 0),
    ]
    (weak,) = heap.ask("weak")["weak_slots"]
    assert weak["block"]["type"] == "Text"


def test_the_collectors_own_records_in_the_core(core):
    verdict = core.ask("verify --strict")
    assert [verdict[key] for key in ("problems", "hints", "blind_spots")] == [[], [], []]
    assert verdict["blocks_checked"] == len(BLOCKS)
    assert {slot["block"]["type"] for slot in core.ask("globals")["globals"]} == {"Head", "Shape"}
    associations = core.ask("associations")["associations"]
    assert {each["block"]["type"] for each in associations} == {"Value", "GlobalValue"}
    (holder,) = core.ask("roots {Skipped}")["unscanned_holders"]
    assert (holder["kind"], holder["holder"]["type"]) == ("layout", "Shape")

    card = core.ask("cards {Head}")["card"]
    assert card["state"] == "dirty"
    assert [pointer["block"]["type"] for pointer in card["old_to_young"]] == ["Young"]

    main, worker = (t for t in core.ask("threads")["threads"] if not t["belongs_to_collector"])
    assert (main["state"], main["zones"]) == ("running", ["main", "plain"])
    assert (worker["state"], worker["zones"], worker["local_blocks"]) == ("blocked", ["main"], 1)
    monitor = core.ask("locks")["monitors"][0]
    assert (monitor["name"], monitor["owner"]["os_id"]) == ("fixture", main["os_id"])
    assert [thread["os_id"] for thread in monitor["waiters"]] == [worker["os_id"]]

    log = core.ask("alloc-log show")
    assert (log["depth"], [thread["count"] for thread in log["threads"]]) == (2, [14, 1])
    text = log["threads"][0]["allocations"][2]
    assert (text["type"], text["size"], text["freed"]) == ("Text", 100, False)


def test_the_names_in_the_snapshot(snapshot):
    def path_to(name):
        return snapshot.ask(f"roots {{{name}}}")["paths"][0]

    text = path_to("Text")
    assert (text["root"]["name"], text["hops"][0]["field"]) == ("g_head", "items")
    assert text["root"]["file"].endswith("tests/formats/subject.c")
    local = path_to("Local")["root"]
    assert (local["thread"], local["function"]) == (2, "wait_for_the_monitor")
    assert (local["name"], path_to("InStorage")["root"]["name"]) == ("local", "t_stored")
    assert snapshot.ask("weak")["weak_slots"][0]["name"] == "g_weak"
    calls = snapshot.blocks["Young"]["allocation_stack"]
    assert [call["function"] for call in calls] == ["new_blocks", "main"]
    assert snapshot.blocks["Young"]["site"] == "subject.c:69"


def test_the_rules(version, snapshot):
    report = snapshot.ask("audit --rules rules.toml --at kept", cwd=version)
    assert (report["errors"], report["warnings"]) == ([], [])
    verdicts = [v for v in report["verdicts"] if v["checkpoint"] == "kept" or "since" in v["rule"]]
    assert [(v["rule"], v["status"]) for v in verdicts] == expected_verdicts(version)


@pytest.mark.parametrize("folder", [core.parent for core in sorted(HERE.rglob("core.zst"))])
def test_the_files_are_small_and_name_no_real_folder(folder):
    packed = {name: (folder / name).read_bytes() for name in FILES.values()}
    assert max(map(len, packed.values())) < 64 << 10
    for frame in (packed["core.zst"], packed["heap.snapshot"][24:]):
        unpacked = subprocess.run(["zstd", "-d"], input=frame, capture_output=True, check=True)
        assert not re.search(rb"/(tmp|home|root)/", unpacked.stdout)


def keys_of(value, place):
    """Lines such as "roots.block.size int". A null has no line: it may stand for any value."""
    if isinstance(value, list):
        return set().union(*(keys_of(item, place) for item in value))
    if not isinstance(value, dict):
        return set()
    found = set()
    for key, item in value.items():
        found |= {f"{place}.{key} {type(item).__name__}"} if item is not None else set()
        is_same_shape = key == "children" or (place, key) == ("print.value", "parts")
        found |= keys_of(item, place if is_same_shape else f"{place}.{key}")
    return found


def test_no_json_key_goes_or_changes_its_type(tmp_path):
    """Run with UPDATE_JSON_KEYS=1 to add new keys to the list. That never removes a key."""
    core, snapshot = (Kept(VERSIONS[0], option) for option in FILES)
    for name in ("heap.snapshot", "rules.toml"):
        shutil.copy(VERSIONS[0] / name, tmp_path)
    on_the_core = ["roots {Skipped}", "globals", "associations", "threads", "registers", "stack"]
    on_the_core += ["locks", "cards", "verify", "alloc-log show"]
    on_the_snapshot = [
        "roots {Large} --sizes",
        "roots {Local}",
        "roots --type Large",
        "refs {Text}",
    ]
    on_the_snapshot += ["refs {Items} --out", "block {Local}", "path {Head} {Text}", "cut {Head}"]
    on_the_snapshot += ["stats", "top", "types", "sites", "blocks", "retained", "new", "large"]
    on_the_snapshot += ["weak", "snapshot s", "diff heap.snapshot", "export e.folded"]
    on_the_snapshot += ["audit --rules rules.toml --at kept"]
    answers = [core.ask(command) for command in on_the_core]
    answers += [snapshot.ask(command, cwd=tmp_path) for command in on_the_snapshot]
    core, snapshot = (Kept(VERSIONS[1] / "additions", option) for option in FILES)
    freed = core.ask("verify")
    on_the_core = ["memory", "finalizers", "store-log", f"block {freed['problems'][0]['value']}"]
    on_the_snapshot = ["roots {Entry} --sizes", "roots {Child}", "top", "report r.html"]
    answers += [freed, *(core.ask(command) for command in on_the_core)]
    answers += [snapshot.ask(command, cwd=tmp_path) for command in on_the_snapshot]
    # The kept core has no disguised pointer.
    with launch("shell", built_program("graph_disguised")) as live:
        answers += [
            live.json(f"roots {{{name}}}") for name in ("tagged_in_block", "inside_by_chance")
        ]
    # These need a debugger, and the program's debug info.
    with launch("gdb", built_program("reference_editor")) as live:
        printed = live.json("print g_editor --depth 1")
        del printed["fields"]  # Its keys are the program's own.
        answers += [printed, live.json("watch g_closed"), live.json("unwatch")]
    found = set().union(*(keys_of(answer, answer["command"]) for answer in answers))

    listing = HERE / "json-keys.txt"
    promised = set(listing.read_text().splitlines())
    if os.environ.get("UPDATE_JSON_KEYS"):
        listing.write_text("".join(f"{line}\n" for line in sorted(promised | found)))
    assert len(promised) > 500
    assert sorted(promised - found) == []
