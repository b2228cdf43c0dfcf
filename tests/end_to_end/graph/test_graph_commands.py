"""The graph commands on a real plain zone (scenes.c), in LLDB, in GDB and in the shell."""

import json
import re
import xml.etree.ElementTree as xml

import pytest
from end_to_end.harness import (
    FRONT_ENDS,
    SOURCE_DIR,
    autogc,
    built_program,
    launch,
    make_core,
    open_core,
    run,
)

SCREEN_LINES = 40
SOURCE = (SOURCE_DIR / "tests/end_to_end/graph/scenes.c").read_text().splitlines()


def line_of(text):
    (number,) = [number for number, line in enumerate(SOURCE, 1) if text in line]
    return number


def addresses(blocks):
    return [int(block["address"], 16) for block in blocks]


@pytest.fixture(scope="module", params=FRONT_ENDS)
def stop(request):
    with launch(request.param, built_program("graph_scenes")) as inspection:
        yield inspection


def test_roots_names_each_root_and_hop(stop):
    lines = [" ".join(line.split()) for line in stop.text("roots {document+4}").splitlines()]
    assert [re.sub(r"0x[0-9a-f]+", "ADDR", line) for line in lines[2:]] == [
        "",
        "2 roots",
        f"1. global g_recent (scenes.c:{line_of('* g_recent;')})",
        "document? ADDR",
        f"2. global g_editor (scenes.c:{line_of('* g_editor;')})",
        "editor? ADDR .undo",
        "edit? ADDR .previous (x 4,999)",
        "edit? ADDR .document",
        "document? ADDR",
    ]
    assert re.fullmatch(
        stop.fill(r"document\? {document}: 16 B, \w+, keeps 1.0 MiB alive"), lines[0]
    )
    assert lines[1].startswith("allocated in ") and "scenes.c:" in lines[1]


def test_roots_in_json_has_the_promised_keys(stop):
    answer = stop.json("roots g_recent")
    assert (answer["schema"], answer["command"], answer["warnings"]) == (1, "roots", [])
    assert (answer["status"], answer["root_count"]) == ("reachable", 2)
    assert answer["block"]["retained_bytes"] is None
    assert answer["unscanned_holders"] == []
    path = answer["paths"][1]
    assert (path["root"]["kind"], path["root"]["name"], path["length"]) == (
        "global",
        "g_editor",
        5002,
    )
    hops = path["hops"]
    assert len(hops) == 200 and hops[99]["hops_omitted"] == 4802
    assert (hops[0]["type"], hops[0]["offset"], hops[0]["field"]) == ("editor", 8, "undo")
    assert addresses(hops[-2:]) == [stop.names["oldest_edit"], stop.names["document"]]
    sizes = stop.json("roots {document} --sizes")["block"]
    assert sizes["retained_bytes"] == sizes["size"] + stop.json("block {text}")["block"]["size"]


def test_ignore_takes_away_a_global_or_a_field(stop):
    assert stop.json("roots {document} --ignore g_recent")["root_count"] == 1
    answer = stop.json("roots {document} --ignore g_recent --ignore edit.previous")
    assert (answer["status"], answer["unscanned_holders"]) == ("unreachable", [])


def test_an_integer_that_holds_a_block_is_called_doubtful(stop):
    text = stop.text("roots {by_integer}")
    assert re.search(r"\.hash +is a long.*not a pointer", text)
    assert "Only doubtful references hold it" in text
    assert stop.json("roots {by_integer} --ignore doubtful")["status"] == "unreachable"


def test_garbage_says_what_will_free_it(stop):
    assert re.search("will be freed by .*\n1 other unreachable block", stop.text("roots {garbage}"))
    answer = stop.json("roots {garbage}")
    assert (answer["status"], answer["paths"]) == ("unreachable", [])
    assert "collection" in answer["freed_by"]
    assert stop.names["garbage"] in addresses(stop.json("blocks --unreachable")["blocks"])


def test_hundreds_of_roots_and_thousands_of_referrers_fit_a_screen(stop):
    roots, refs = stop.text("roots {font}"), stop.text("refs {font}")
    assert max(roots.count("\n"), refs.count("\n")) <= SCREEN_LINES
    assert "501 roots" in roots and re.search(r"490 +in global g_fonts", roots)
    assert "3,500 references" in refs and re.search(r"3,000 +in glyph\? \.font", refs)


def test_refs_finds_root_heap_and_weak_slots(stop):
    root, edit, weak = stop.json("refs {document}")["references"]
    assert root["root"]["name"] == "g_recent"
    assert (int(edit["slot"], 16), edit["field"]) == (stop.names["oldest_edit"] + 8, "document")
    assert (int(weak["slot"], 16), weak["weak"]) == (stop.names["weak_slot"], True)
    (text,) = stop.json("refs {document} --out")["references"]
    assert (text["field"], int(text["target_address"], 16)) == ("text", stop.names["text"])


def test_block_says_what_any_address_is(stop):
    answer = stop.json("block {text+100}")
    assert (answer["offset"], answer["block"]["kind"]) == (100, "unscanned")
    assert answer["block"]["large"]
    assert stop.json("block {retained}")["block"]["retain_count"] == 2
    assert stop.json("block {editor_slot}")["is_root"]
    assert not stop.json("block {integer_slot}")["is_root"]
    assert "global g_editor, a root slot that holds editor" in stop.text("block {editor_slot}")


@pytest.mark.parametrize(
    ("address", "says"),
    [
        ("0", "NULL"),
        ("{freed}", "free"),
        ("{integer_slot}", "global g_not_a_pointer"),
        ("{editor_slot}", "global g_editor, and holds {editor}, which points to one"),
        ("{code}", "make_odd_blocks"),
        ("16", "not mapped"),
    ],
)
def test_an_address_outside_every_block_gets_one_line(stop, address, says):
    answer = stop.gc(f"roots {address}")
    assert answer.status == 2 and "\n" not in answer.error
    assert stop.fill(says) in answer.error


def test_an_address_in_malloc_memory_is_a_chunk(stop):
    assert stop.json("roots {from_malloc}")["block"]["malloc"]
    assert "malloc memory" in stop.text("block {from_malloc}")


def test_path_and_cut(stop):
    assert stop.json("path g_editor {text}")["path"]["length"] == 5003
    assert stop.json("path {text} g_editor")["status"] == "unreachable"
    root, slot = stop.json("cut {document}")["slots"]
    assert (root["root"]["name"], slot["field"]) == ("g_recent", "document")
    assert [slot["field"] for slot in stop.json("cut {text}")["slots"]] == ["text"]


def test_top_types_sites_and_stats_add_up(stop):
    first = stop.json("top")["holders"][0]
    assert first["root"] is None  # Two globals share the document.
    assert addresses([first["accumulates_in"]]) == [stop.names["text"]]
    charged = {h["root"]["name"]: h for h in stop.json("top")["holders"] if h["root"]}
    assert charged["g_editor"]["retained_blocks"] == 5001
    assert charged["g_glyphs"]["contents"][0]["count"] == 3000

    types = stop.json("types --sizes")
    edits = next(row for row in types["types"] if row["type"] == "edit")
    assert (edits["count"], edits["bytes"], edits["retained_bytes"]) == (5000, 80000, 80000)
    assert types["total"]["unreachable_count"] == 2
    (zone,) = stop.json("stats")["zones"]
    assert (zone["name"], zone["mode"], zone["phase"]) == ("scenes", "plain", "idle")
    assert (
        zone["block_count"] == types["total"]["count"] + 2 == stop.json("blocks")["count"] == 8010
    )
    largest = stop.json("sites")["sites"][0]
    assert (largest["function"], largest["line"]) == ("open_document", line_of("->text = "))


def test_lists_of_blocks(stop):
    listed = {name: addresses(stop.json(name)["blocks"]) for name in ("retained", "large")}
    assert sorted(listed["retained"]) == sorted([stop.names["retained"], stop.names["associated"]])
    assert listed["large"] == [stop.names["text"], stop.names["associated"]]
    assert stop.json("blocks --type glyph")["count"] == 3000
    (tree,) = stop.json("roots --type edit")["tree"]
    assert (tree["root"]["name"], tree["count"]) == ("g_editor", 5000)


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("roots {document}", ".previous"),
        ("roots --type edit", "5,000 blocks"),
        ("path {editor} {text}", ".text"),
        ("top", "g_glyphs"),
    ],
)
def test_diagrams_are_accepted_by_graphviz(stop, tmp_path, command, word):
    picture = tmp_path / "answer.svg"
    stop.text(f"{command} --svg {picture}")
    drawn = run(["dot", "-Tsvg"], input=stop.text(f"{command} --dot"))
    assert (drawn.returncode, drawn.stderr) == (0, "")
    for svg in (picture.read_text(), drawn.stdout):
        assert word in " ".join(xml.fromstring(svg).itertext())


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return make_core(built_program("graph_scenes"), tmp_path_factory.mktemp("scenes") / "core")


def test_svg_without_graphviz_says_so_and_keeps_the_old_file(core, tmp_path):
    picture = tmp_path / "old.svg"
    picture.write_text("old")
    answer = autogc("top", "--svg", picture, "--core", core.path, env={"PATH": str(tmp_path)})
    assert answer.status == 2 and "graphviz" in answer.error
    assert picture.read_text() == "old"


def test_a_snapshot_gives_the_answers_that_its_core_gives(core, tmp_path):
    snapshot = tmp_path / "heap.snapshot"
    with open_core("shell", core) as shell:
        shell.text(f"snapshot {snapshot}")
        for command in (
            "roots {document} --sizes",
            "roots g_recent --ignore edit.previous",
            "roots --type glyph",
            "refs {document} --out",
            "path {editor} {text}",
            "cut {document}",
            "block {retained}",
            "top",
            "types",
            "sites",
            "retained",
        ):
            saved = autogc(*shell.fill(command).split(), "--json", "--snapshot", snapshot)
            assert json.loads(saved.text) == shell.json(command), command
