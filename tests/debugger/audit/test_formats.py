"""Reports and exports, read back by parsers that are not ours."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest
from end_to_end.harness import AUTOGC, autogc, built_program, run


def sample(folder, scene, number=0):
    path = folder / f"{scene}.snapshot"
    assert run([built_program("write_sample_snapshot"), path, scene, number]).returncode == 0
    return path


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_heapsnapshot_keeps_the_rules_that_viewers_rely_on(tmp_path, seed):
    snapshot, exported = sample(tmp_path, "random", seed), tmp_path / "heap.heapsnapshot"
    answer = autogc("export", exported, "--json", "--snapshot", snapshot).json
    text = exported.read_text(encoding="ascii")
    file = json.loads(text)
    unused = ["trace_function_infos", "trace_tree", "samples", "locations"]
    assert list(file) == ["snapshot", "nodes", "edges", *unused, "strings"]
    assert '" :' not in text

    strings = file["strings"]
    nodes = list(zip(*[iter(file["nodes"])] * 7))
    edges = list(zip(*[iter(file["edges"])] * 3))
    assert len(nodes) == file["snapshot"]["node_count"]
    assert len(edges) == file["snapshot"]["edge_count"] == sum(node[4] for node in nodes)
    assert all(0 <= number < 2**32 for number in file["nodes"] + file["edges"])
    assert len(set(strings)) == len(strings)
    assert nodes[0][:4] == (9, strings.index(""), 1, 0)
    assert len({node[2] for node in nodes}) == len(nodes)
    assert all(node[2] % 2 == 1 for node in nodes)
    names = [strings[node[1]] for node in nodes if node[0] == 3]
    assert len(names) == answer["count"]
    assert {"Größe", "::Object", "::<lambda>"} <= set(names)
    assert {kind for kind, _, _ in edges} == {1, 2, 6}
    for kind, name, to in edges:
        assert to % 7 == 0 and to // 7 < len(nodes)
        assert kind == 1 or name < len(strings)


def test_names_from_the_program_stay_text_in_every_format(tmp_path):
    snapshot = sample(tmp_path, "hostile")
    (tmp_path / "rules.toml").write_text("[[rule]]\ntype = 'Document'\nmax_count = 0")

    def ask(*words):
        return autogc(*words, "--snapshot", snapshot, cwd=tmp_path)

    audit = ["audit", "--rules", "rules.toml"]
    texts = [ask(*audit, "--junit", "j.xml", "--html", "p.html").text, ask(*audit, "--json").text]
    texts.append(ask("diff", sample(tmp_path, "editor")).text)
    for form in ("heapsnapshot", "folded", "folded-sites"):
        assert ask("export", form, "--format", form).status == 0
    for name in ("j.xml", "p.html", "heapsnapshot", "folded", "folded-sites"):
        texts.append((tmp_path / name).read_text(encoding="utf-8"))
    for text in texts:
        assert "onerror" in text
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", text)

    failure = ElementTree.parse(tmp_path / "j.xml").find(".//failure")
    assert "global </script><img" in failure.text
    assert json.loads(texts[1])["verdicts"][0]["paths"][0]["root"]["name"].startswith("</script>")
    assert "<img" not in (tmp_path / "p.html").read_text()
    lines = (tmp_path / "folded").read_text().splitlines()
    assert [line.count(";") for line in lines] == [1, 2]


# What Jenkins' xUnit plugin accepts of the elements that we write: the attributes that each must
# have, those that it may have, and its children.
RESULT = (set(), {"message", "type"}, set())
XUNIT = {
    "testsuites": (set(), {"name", "time", "tests", "failures", "errors"}, {"testsuite"}),
    "testsuite": (
        {"name", "tests", "failures", "errors"},
        {"skipped", "time", "file"},
        {"testcase", "system-out", "system-err"},
    ),
    "testcase": ({"name"}, {"classname", "time"}, {"failure", "error", "skipped"}),
    "failure": RESULT,
    "error": RESULT,
    "skipped": RESULT,
    "system-err": (set(), set(), set()),
}


def test_junit_files_keep_to_the_schema_of_jenkins(tmp_path):
    rules = ["max_count = 0", "max_count = 9999\nignore = 'typo'", "verify = true"]
    rules += ["at = 'later'\nmax_count = 0"]
    (tmp_path / "rules.toml").write_text("".join(f"[[rule]]\n{rule}\n" for rule in rules))
    seen = set()
    for file in ("rules.toml", "missing.toml"):
        words = ["--rules", file, "--at", "now", "--junit", "j.xml"]
        autogc("audit", *words, "--snapshot", sample(tmp_path, "editor"), cwd=tmp_path)
        top = ElementTree.parse(tmp_path / "j.xml").getroot()
        assert top.tag == "testsuites"
        for element in top.iter():
            required, optional, children = XUNIT[element.tag]
            assert required <= set(element.attrib) <= required | optional, element.tag
            assert {child.tag for child in element} <= children, element.tag
            seen.add(element.tag)
        counts = {"tests": "testcase", "failures": "failure", "errors": "error"}
        for attribute, tag in counts.items():
            assert top.get(attribute) == top[0].get(attribute) == str(len(list(top.iter(tag))))
    assert seen == set(XUNIT)


def test_a_long_ring_needs_little_stack_and_makes_small_reports(tmp_path):
    ring = sample(tmp_path, "ring", 100_000)
    rule = "[[rule]]\ntype = 'Link'\nheld_through = 'Node.next'\nmax_retained_bytes = 0"
    (tmp_path / "rules.toml").write_text(rule)

    def status(*words):
        limited = ["sh", "-c", 'ulimit -s 256 && exec "$@"', "sh", AUTOGC]
        return run([*limited, *words, "--snapshot", ring], cwd=tmp_path).returncode

    assert status("export", "ring.heapsnapshot") == 0
    assert status("export", "ring.folded") == 0
    assert status("audit", "--rules", "rules.toml", "--html", "ring.html") == 1
    folded = (tmp_path / "ring.folded").read_text()
    assert folded == "g_ring;Node 1600000\ng_ring;Node;Link 1600000\n"
    assert (tmp_path / "ring.html").stat().st_size < 50_000
