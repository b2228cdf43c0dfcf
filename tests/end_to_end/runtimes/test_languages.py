"""What holds for every built-in runtime that has roots of its own."""

import sys

import pytest
from end_to_end.harness import PYTHON_PATH, autogc
from end_to_end.runtimes.programs import holders_by_root, launch_mail

sys.path.insert(0, str(PYTHON_PATH))
from autogc import open_core  # noqa: E402

MESSAGE_TYPES = {"guile": "<message>", "ecl": "MESSAGE", "crystal": "Message"}
WIPE_BELOW_STACK_POINTERS = """
for thread in reversed(sorted(gdb.selected_inferior().threads(), key=lambda each: each.num)):
    thread.switch()
    below_red_zone = int(gdb.newest_frame().read_register("sp")) - 128
    gdb.selected_inferior().write_memory(below_red_zone - 16384, bytes(16384))
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


def audit(stop, folder, rule):
    (folder / "rules.toml").write_text(f"[[rule]]\n{rule}\n")
    return ("passed", "failed", "undecided")[stop.gc(f"audit --rules {folder}/rules.toml").status]


@pytest.mark.parametrize("on_drop_in", [False, True])
@pytest.mark.parametrize("language", MESSAGE_TYPES)
def test_the_reachable_blocks_are_those_that_the_next_collection_keeps(
    language, on_drop_in, home, tmp_path
):
    with launch_mail("gdb", language, home, on_drop_in=on_drop_in) as stop:
        # The collector stops a thread with a signal, and scans the handler's frames too. Those lie
        # on the stale words below the thread's stack pointer.
        stop.do(f"python exec({WIPE_BELOW_STACK_POINTERS!r})")
        with open_core(stop.save_core(tmp_path / "before")) as heap:
            assert heap.blind_spots == []
            before = {block.address: block.status for block in heap.blocks()}
            typed = sum(block.size for block in heap.blocks(status="reachable") if block.type)
            assert typed > 0.9 * heap.run("top")["reachable_bytes"]
        stop.resume()
        with open_core(stop.save_core(tmp_path / "after")) as heap:
            kept = {block.address for block in heap.blocks()}
            finalizers = heap.run("finalizers", limit=100000)["finalizers"] if on_drop_in else []
    # Guile learns of a collection from the finalizers of two blocks that it drops. Those stay until
    # their finalizers have run.
    due = {int(each["block"]["address"], 16) for each in finalizers if each["state"] == "due"}
    reachable = {address for address, status in before.items() if status == "reachable"}
    assert len(reachable) > 5000
    assert len(before) - len(reachable) >= 3
    assert reachable | due == kept & before.keys()


@pytest.mark.parametrize(("language", "message"), MESSAGE_TYPES.items())
def test_a_rule_fails_with_the_leak_and_passes_without(language, message, home, tmp_path):
    # Lisp keeps one instance of a class as its prototype.
    rule = f"type = '{message}'\nmax_count = 5"
    with launch_mail("shell", language, home) as stop:
        assert audit(stop, tmp_path, rule) == "failed"
        assert audit(stop, tmp_path, "type = 'no-such-type'\nmax_count = 0") == "undecided"

        stop.text(f"snapshot {tmp_path}/heap.snapshot")
        saved = autogc("top", "--json", "--snapshot", tmp_path / "heap.snapshot").json
        rows = holders_by_root(stop)
        assert [row["root"]["description"] for row in saved["holders"][:3]] == list(rows)[:3]
        assert saved["holders"][0]["parts"] == next(iter(rows.values()))["parts"]
    with launch_mail("shell", language, home, "fixed") as stop:
        assert audit(stop, tmp_path, rule) == "passed"


@pytest.mark.parametrize(
    ("language", "variable", "reason"),
    [
        ("guile", "scm_module_tag", "Guile's names and roots are not used: it has not loaded"),
        ("ecl", "cl_symbols", "ECL's names and roots are not used: its symbols"),
        ("crystal", "'Fiber::fibers'", "Crystal's names and roots are not used: its fibers"),
    ],
)
def test_a_runtime_stands_down_if_its_layout_is_another(language, variable, reason, home, tmp_path):
    with launch_mail("gdb", language, home) as stop:
        stop.do("set language c", f"set var *(long*)&{variable} = *(long*)&{variable} + 16")
        answer = stop.json("top")
        assert any(warning.startswith(reason) for warning in answer["warnings"])
        assert any("cannot be run here" in warning for warning in answer["warnings"])
        assert not any("place" in (row["root"] or {}) for row in answer["holders"])
        assert audit(stop, tmp_path, "max_bytes = '1 GiB'") == "undecided"
