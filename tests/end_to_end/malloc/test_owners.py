"""Every command goes on from a root slot in malloc memory, and charges that memory to blocks."""

import json
import re
import sys

import pytest
from end_to_end.harness import (
    FRONT_ENDS,
    PYTHON_PATH,
    SOURCE_DIR,
    autogc,
    built_program,
    compile_program,
    launch,
    run,
    without_addresses,
)

MIB = 1 << 20


class Snapshot:
    """Answers as a stop does."""

    def __init__(self, path, names):
        self.path, self.names = path, names

    def gc(self, command):
        words = command.format(**{name: hex(value) for name, value in self.names.items()}).split()
        return autogc(*words, "--snapshot", self.path)

    def text(self, command):
        return self.gc(command).text

    def json(self, command):
        return self.gc(command + " --json").json


@pytest.fixture(scope="module")
def snapshots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owners")
    with launch("gdb", built_program("malloc_scenes")) as stop:
        stop.text(f"snapshot {folder}/before")
        stop.resume()
        stop.text(f"snapshot {folder}/after")
        return [Snapshot(folder / name, stop.names) for name in ("before", "after")]


@pytest.fixture(scope="module", params=[*FRONT_ENDS, "snapshot"])
def stop(request, snapshots):
    if request.param == "snapshot":
        yield snapshots[0]
        return
    with launch(request.param, built_program("malloc_scenes")) as stopped:
        yield stopped


def lines(text):
    text = re.sub(r"\(scenes.cpp:\d+\)", "", without_addresses(text))
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def way(owner):
    hops = [f"{hop['type']}{'*' * hop.get('malloc', 0)}.{hop['field']}" for hop in owner["hops"]]
    return " ".join([owner["kind"], *([owner["root"]["name"]] if owner["root"] else []), *hops])


def owners(stop, name):
    return sorted(way(path["owner"]) for path in stop.json(f"roots {{{name}}}")["paths"])


def audit(stop, folder, rule):
    (folder / "rules.toml").write_text("[[rule]]\n" + rule.replace("; ", "\n"))
    answer = stop.gc(f"audit --rules {folder}/rules.toml --json")
    return answer.status, answer.text


def test_each_kind_of_owner(stop):
    assert owners(stop, "owned") == ["variable g_tab Tab.loader Loader*.client"]
    assert owners(stop, "cycle") == ["cycle Doc.loader Loader*.client"]
    assert owners(stop, "garbage") == ["garbage Tab.loader Loader*.client"]
    assert owners(stop, "lost") == ["lost None*.None"]
    assert stop.json("roots {large}")["paths"][0]["owner"] is None


def test_the_text_says_what_to_change(stop):
    assert lines(stop.text("roots {owned}"))[1:] == [
        "1 root",
        "1. global g_tab",
        "Tab 0x .loader",
        "Loader? 0x .client in malloc memory",
        "Doc 0x",
    ]
    assert "make Loader.client weak" in stop.text("roots {cycle}")
    assert "will outlive this holder" in stop.text("roots {held_cycle}")
    assert "collect again" in stop.text("roots {garbage}")
    assert "has leaked this memory" in stop.text("roots {lost}")
    assert lines(stop.text("roots {entry}"))[2:] == [
        "1. global g_registry",
        "Registry? 0x .entries[2] in malloc memory",
        "Entry 0x",
    ]


def test_a_diagram_has_malloc_bytes_and_dashes_only_what_may_not_last(stop):
    assert " + 3.0 MiB malloc alive" in stop.text("roots {large} --dot")
    drawn = {name: stop.text(f"roots {{{name}}} --dot") for name in ("cycle", "lost", "garbage")}
    assert [name for name, dot in drawn.items() if "dashed" in dot] == ["garbage"]


def test_like_roots_merge(stop):
    tree = stop.json("roots --type Doc --limit all")["tree"]
    by_root = {(top["root"].get("owner_kind"), top["root"]["name"]): top["count"] for top in tree}
    assert by_root.pop(("cycle", "(Doc)")) == 30
    assert set(by_root.values()) == {1}
    assert {("garbage", "(Tab)"), (None, "g_tab"), (None, "g_tab_of_cycle")} < by_root.keys()


def test_refs_cut_and_path(stop):
    for command, key in (("refs", "references"), ("cut", "slots")):
        (slot,) = stop.json(command + " {owned}")[key]
        assert way(slot["owner"]) == "variable g_tab Tab.loader Loader*.client"
        assert "a root, owned by global g_tab" in stop.text(command + " {owned}")
    hops = stop.json("path {tab} {owned}")["path"]["hops"]
    assert [(hop["type"], hop.get("malloc")) for hop in hops] == [
        ("Tab", None),
        ("Loader", True),
        ("Doc", None),
    ]


def test_an_address_may_be_a_chunk(stop):
    answer = stop.json("roots {loader}")
    assert (answer["block"]["type"], answer["block"]["malloc"]) == ("Loader", True)
    assert [path["root"]["name"] for path in answer["paths"]] == ["g_tab"]
    assert stop.json("refs {loader}")["references"][0]["field"] == "loader"
    assert stop.json("refs {loader} --out")["references"][0]["target"]["type"] == "Doc"
    assert stop.json("cut {loader}")["count"] == 1
    assert stop.json("path {loader} {owned}")["path"]["length"] == 2
    assert "only a dead block leads to it" in stop.text("roots {dead_loader}")
    assert "no variable or block leads to it" in stop.text("roots {lost_loader}")


@pytest.mark.parametrize(
    ("name", "ignored", "status"),
    [
        ("owned", "g_tab", "unreachable"),
        ("owned", "Tab.loader", "unreachable"),
        ("owned", "Loader.client", "unreachable"),
        ("owned", "g_table", "reachable"),
        ("held_cycle", "g_tab_of_cycle", "reachable"),
        ("cycle", "Doc.loader", "unreachable"),
        ("garbage", "stacks", "reachable"),
        ("shared", "g_first_sharer", "reachable"),
        ("shared", "g_second_sharer", "reachable"),
        ("shared", "g_first_sharer --ignore g_second_sharer", "unreachable"),
        ("entry", "Registry.entries[]", "unreachable"),
        ("listed", "g_list", "unreachable"),
        ("focused", "g_window->items", "reachable"),
        ("focused", "g_window->items[] --ignore g_focus", "unreachable"),
        ("entry", "g_registry", "unreachable"),
        ("entry", "g_registry->entries", "unreachable"),
    ],
)
def test_a_root_is_ignored_with_its_owner(stop, name, ignored, status):
    answer = stop.json(f"roots {{{name}}} --ignore {ignored}")
    assert (answer["status"], answer["warnings"]) == (status, [])


def test_malloc_memory_is_charged_to_its_block(stop):
    block = stop.json("roots {large} --sizes")["block"]
    assert block["retained_bytes"] == block["size"]
    assert 3 * MIB <= block["retained_malloc_bytes"] <= 3 * MIB + 4096
    assert "and 3.0 MiB of malloc memory" in stop.text("roots {large}")
    first = stop.json("top")["holders"][0]
    assert first["root"]["name"] == "g_large"
    assert first["retained_malloc_bytes"] == block["retained_malloc_bytes"]
    assert "+ 3.0 MiB malloc" in stop.text("types")


@pytest.mark.parametrize(
    ("rule", "status", "shown"),
    [
        ('type="Doc"; held_through="g_tab"; max_count=0', 1, "global g_tab"),
        ('type="Doc"; held_through="g_table"; max_count=0', 0, "0 Doc blocks"),
        ('type="Doc"; held_through="Tab.loader"; max_count=1', 1, "2 Doc blocks"),
        ('type="Entry"; held_through="g_registry->entries"; max_count=3', 0, "3 Entry blocks"),
        ('type="Entry"; max_count=3; [[allow]]; reason="r"; held_through="g_registry"', 0, "3 E"),
        ('type="Entry"; held_through="g_window->items"; max_count=1', 1, "2 Entry blocks"),
        ('type="Buffer"; ignore=["stacks"]; max_malloc_bytes="900K"', 1, "1.0 MiB of malloc"),
        ('type="Doc"; max_malloc_bytes="3M"', 1, "of malloc memory kept alive by"),
        ('type="Doc"; max_malloc_bytes="4M"; max_bytes="4K"', 0, "3.0 MiB of malloc memory"),
    ],
)
def test_rules(stop, tmp_path, rule, status, shown):
    found, text = audit(stop, tmp_path, rule)
    assert found == status, text
    assert shown in text


def test_growth(snapshots, tmp_path):
    before, after = snapshots
    rule = f'type="Doc"; baseline="{before.path}"; max_malloc_bytes_growth='
    assert audit(after, tmp_path, rule + '"4M"')[0] == 1
    assert audit(after, tmp_path, rule + '"6M"')[0] == 0
    owner, path = after.json(f"diff {before.path}")["paths"]
    assert owner["path"].endswith(" > Doc") and owner["count_growth"] == 0
    assert 4 << 20 < owner["malloc_bytes_growth"] < 6 << 20
    assert re.fullmatch(r"g_registry > Registry\.entries > .* > Entry", path["path"])


def test_a_snapshot_of_format_1_cannot_tell_malloc_sizes(tmp_path):
    old = Snapshot(SOURCE_DIR / "tests/formats/1/heap.snapshot", {})
    assert old.json("top")["holders"][0]["retained_malloc_bytes"] is None
    status, text = audit(old, tmp_path, 'max_malloc_bytes="1G"')
    assert status == 2
    assert "the snapshot has no malloc memory" in text


def test_another_allocator_is_followed_by_types_alone(tmp_path):
    flags = ("-O1", "-g", "-fsanitize=address")
    program = compile_program("tests/end_to_end/malloc/scenes.cpp", tmp_path / "p", flags=flags)
    with launch("gdb", program, env={"ASAN_OPTIONS": "detect_leaks=0"}) as stop:
        assert owners(stop, "owned") == ["variable g_tab Tab.loader Loader*.client"]
        assert owners(stop, "cycle") == ["cycle Doc.loader Loader*.client"]
        answer = stop.json("roots {lost}")
        assert answer["paths"][0]["owner"] is None
        assert any("followed by types alone" in warning for warning in answer["warnings"])
        assert stop.json("roots {large} --sizes")["block"]["retained_malloc_bytes"] == 3 * MIB
        assert audit(stop, tmp_path, 'type="Doc"; max_malloc_bytes="2M"')[0] == 1
        assert audit(stop, tmp_path, 'type="Doc"; max_malloc_bytes="4M"')[0] == 2
        assert audit(stop, tmp_path, 'type="Doc"; held_through="g_table"; max_count=0')[0] == 2


def test_verify_finds_cycles_and_members():
    with launch("shell", built_program("malloc_scenes")) as stop:
        problems = stop.gc("verify --json").json["problems"]
    cycles = [problem for problem in problems if problem["kind"] == "root_cycle"]
    assert len(cycles) == 30
    assert hex(stop.names["held_cycle"]) not in [cycle["target"]["address"] for cycle in cycles]
    assert "autogc::Weak" in cycles[0]["fix"]
    others = [(p["kind"], p["message"].split()[0]) for p in problems if p not in cycles]
    assert others == [("member_in_malloc", f"(Table).rows[{index}]") for index in (0, 1)]


def test_exports_and_the_report(snapshots, tmp_path):
    stop = snapshots[0]
    stop.text(f"export {tmp_path}/e.folded")
    stacks = dict(line.rsplit(" ", 1) for line in (tmp_path / "e.folded").read_text().splitlines())
    assert int(stacks["g_large;Doc;char[] (malloc)"]) >= 3 * MIB
    assert "g_tab;Tab;Loader (malloc);Doc" in stacks
    top = stop.json("top")
    total = top["reachable_bytes"] + top["reachable_malloc_bytes"]
    assert sum(map(int, stacks.values())) == total

    stop.text(f"export {tmp_path}/e.heapsnapshot")
    nodes = json.loads((tmp_path / "e.heapsnapshot").read_text())["nodes"]
    assert sum(nodes[3::7]) == total

    (tmp_path / "r.toml").write_text('[[rule]]\ntype = "Doc"\nmax_count = 0')
    assert stop.gc(f"audit --rules {tmp_path}/r.toml --html {tmp_path}/r.html").status == 1
    page = (tmp_path / "r.html").read_text()
    for shown in ("make Loader.client weak", "in malloc memory", "+ 3.0 MiB malloc"):
        assert shown in page


def test_python(snapshots):
    names = snapshots[0].names
    script = f"""if True:
        import autogc
        heap = autogc.open_snapshot({str(snapshots[0].path)!r})
        tab, owned, large = (heap.block(a) for a in {[names[n] for n in ("tab", "owned", "large")]})
        owner = next(owned.paths()).owner
        assert (owner.kind, owner.root.name) == ("variable", "g_tab")
        assert [hop.field for hop in owner.hops] == ["loader", "client"]
        assert owner.hops[0].block == tab == owned.dominator
        assert owner.hops[1].block == tab.path_to(owned)[1].block
        assert owner.hops[1].block.type_name == "Loader"
        assert next(large.paths()).owner is None
        assert large.retained_malloc_bytes >= {3 * MIB}
    """
    done = run([sys.executable, "-c", script], env={"PYTHONPATH": str(PYTHON_PATH)})
    assert done.returncode == 0, done.stderr
