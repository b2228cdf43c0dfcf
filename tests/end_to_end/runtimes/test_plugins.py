"""Plug-ins in Python: the manual's example, the one for Nix, and those that go wrong."""

import re
import subprocess

import pytest
from end_to_end.harness import (
    PYTHON_PATH,
    SOURCE_DIR,
    autogc,
    built_program,
    launch,
    make_core,
    run,
)
from end_to_end.runtimes.programs import launch_mail, steps

TINY = SOURCE_DIR / "docs/examples/plugin/tiny.py"


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return make_core(built_program("tiny_language"), tmp_path_factory.mktemp("tiny") / "core")


def ask(core, *words):
    return autogc(*words, "--core", core.path)


def check_path_to_item(answer):
    (path,) = answer["paths"]
    assert answer["warnings"] == []
    assert path["root"]["description"] == "the interpreter's stack"
    assert steps(path) == [("table", "items"), ("items", "[42]"), ("number", None)]


def test_the_shell_and_its_snapshots(core, tmp_path):
    item, garbage = hex(core.names["item"]), hex(core.names["garbage"])
    assert ask(core, "roots", item, "--json").json["status"] == "unknown"
    answer = ask(core, "roots", item, "--json", "--plugin", TINY).json
    check_path_to_item(answer)
    assert answer["block"]["label"] == "42"
    assert ask(core, "roots", garbage, "--json", "--plugin", TINY).json["status"] == "unreachable"

    assert ask(core, "snapshot", tmp_path / "saved", "--plugin", TINY).status == 0
    answer = autogc("roots", item, "--json", "--snapshot", tmp_path / "saved").json
    check_path_to_item(answer)
    assert "label" not in answer["block"]


def test_gdb_uses_a_plugin_from_the_next_command_on():
    with launch("gdb", built_program("tiny_language")) as stop:
        assert stop.json("roots {item}")["status"] == "unknown"
        stop.text(f"plugin {TINY}")
        check_path_to_item(stop.json("roots {item}"))
        assert "no plug-in 'absent.py'" in stop.gc("plugin absent.py").error


def test_the_python_api(core):
    script = f"""
import autogc
autogc.load_plugin({str(TINY)!r})
with autogc.open_core({str(core.path)!r}) as heap:
    item = heap.block({core.names["item"]})
    print(item.type.name, item.label, item.read(8, 2), len(list(heap.blocks("number"))))
"""
    done = run(["/usr/bin/python3", "-c", script], env={"PYTHONPATH": str(PYTHON_PATH)})
    assert (done.stdout, done.stderr) == ("number 42 b'*\\x00' 101\n", "")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("import struct", "import struct(", "SyntaxError"),
        ("class Tiny(Plugin)", "class Tiny", "defines no class that is derived from autogc.Plugin"),
        ('"<Q", head', '"<Q", heed', "the plug-in for Tiny failed at bad.py:22: NameError"),
        ("return BY_TAG.get(", "return str(", "must be an autogc.Layout or None"),
        ("Field(8, ", "Field(-8, ", "the plug-in for Tiny gave a value of the wrong type"),
    ],
)
def test_a_faulty_plugin_is_named_with_its_fault(core, tmp_path, old, new, words):
    (tmp_path / "bad.py").write_text(TINY.read_text().replace(old, new))
    answer = ask(core, "types", "--plugin", tmp_path / "bad.py")
    assert answer.status == 2
    assert words in answer.error
    assert "\n" not in answer.error


def test_a_plugin_as_windows_saves_it(core, tmp_path):
    (tmp_path / "my tiny.py").write_bytes(
        TINY.read_text().replace("\n", "\r\n").encode("utf-8-sig")
    )
    words = ["roots", hex(core.names["item"]), "--json", "--plugin", tmp_path / "my tiny.py"]
    check_path_to_item(ask(core, *words).json)


def test_nix(tmp_path):
    version = subprocess.check_output(["nix-instantiate", "--version"], text=True).split()[-1]
    with launch_mail("shell", "nix", tmp_path) as stop:
        top = stop.json("top --plugin nix")
        if not version.startswith("2.8."):
            # A stripped program that has the evaluator in it does not tell its version.
            assert re.search(
                f"reads version 2.8, and this is ({version}|another)", top["warnings"][0]
            )
            return
        assert any("--plugin nix" in warning for warning in stop.json("stats")["warnings"])
        thunks = stop.json("blocks --type 'thunk (mail.nix:3)' --plugin nix")
        first = thunks["blocks"][0]
        text = stop.text(f"roots {first['address']} --max-paths 1 --plugin nix")
    assert top["warnings"] == []
    assert {"{ bytes } (mail.nix:3)", "thunk (mail.nix:3)"} & {
        share["type"] for share in top["holders"][0]["contents"] + top["holders"][0]["parts"]
    }
    assert thunks["count"] == 20000
    assert " .bytes" in text
    assert re.search(r"\(these 5 lines x [\d,]{3,}\)", text)
    assert "more hops" not in text
