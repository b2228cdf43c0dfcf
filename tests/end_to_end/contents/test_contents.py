"""`gc print`, --where, --show and the debuggers' own printing, on optimised code."""

import functools
import sys

import pytest
from end_to_end.harness import (
    DEBUGGERS,
    PYTHON_PATH,
    autogc,
    compile_program,
    launch,
    run,
    without_addresses,
)
from end_to_end.runtimes.programs import launch_mail

SOURCE = "tests/end_to_end/contents/documents.cpp"
URL = "https://example.org/7777"
BUILDS = {
    "gcc": ("g++", ()),
    "libc++": ("clang++", ("-stdlib=libc++", "-gdwarf-4")),
}
KINDS = {
    "lowest": -(2**63), "highest": 2**64 - 1, "low": 5, "signed_bits": -20,
    "ratio": pytest.approx(0.1), "literal": 'a "b"\n', "name": "abc", "long_text": "x" * 40,
    "numbers": [1, 2, 3], "empty": [], "queue": [4, 5], "names": ["a", "b"], "chain": [6, 7],
    "sorted": [1, 3, 5, 7, 9], "ages": [["x", 1], ["y", 2]], "squares": [[3, 9]], "pair": [8, 9],
    "some": 10, "none": None, "either": "right", "counter": 11, "ours": [13, 14],
    "table": [[15, 16]], "seen": [17],
}  # fmt: skip


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def build(name):
        compiler, flags = BUILDS[name]
        output = tmp_path_factory.mktemp("contents") / "documents"
        return compile_program(SOURCE, output, compiler=compiler, flags=("-O2", "-g", *flags))

    return build


@pytest.fixture(scope="module")
def core(program):
    with launch("shell", program("gcc")) as stop:
        yield stop


@pytest.mark.parametrize(
    ("front_end", "build"), [("gdb", "gcc"), ("lldb", "libc++"), ("shell", "libc++")]
)
def test_print_gives_each_field_as_its_value(program, front_end, build):
    with launch(front_end, program(build)) as stop:
        fields = stop.json("print g_kinds")["fields"]
        assert {name: fields[name] for name in KINDS} == KINDS
        assert int(fields["weak"], 16) == stop.names["closed"]
        assert fields["notes"] == [[fields["weak"], 18]]
        text = stop.text("print g_kinds --depth 1")
        found = stop.json("blocks --type Document --where 'closed == true' --show url")
    for line in ('ages = {"x": 1, "y": 2}', "ratio = 0.1\n", r'literal = "a \"b\"\n"', "-> 12"):
        assert line in text
    assert f'url = "{URL}" closed = true state = kReady body = Node 0x' in " ".join(text.split())
    assert [block["fields"] for block in found["blocks"]] == [{"url": URL}]


@pytest.mark.parametrize(
    ("kind", "test", "count"),
    [
        ("Document", "closed != false", 1),
        ("Document", 'url ~ "/777"', 11),
        ("Document", f"url == {URL}", 1),
        ("Document", "url.size() < 22", 10),
        ("Document", "state == State::kReady", 10_000),
        ("Document", "body == null", 9_999),
        ("Document", "body->first_child->depth >= 2", 1),
        ("Browser", "documents[7777].closed = true", 1),
        ("Browser", "documents[10000].closed = true", 0),
        ("Kinds", "highest == 18446744073709551614", 0),
        ("Kinds", "ratio == 0.1", 1),
        ("Kinds", "sorted.size == 5", 1),
        ("Kinds", "owned->lowest < 0", 1),
    ],
)
def test_where(core, kind, test, count):
    assert core.json(f"blocks --type {kind} --where '{test}'")["count"] == count


@pytest.mark.parametrize(
    ("test", "complaint"),
    [
        ("closd == true", "has a field 'closd'"),
        ("closed", "is not FIELD OP VALUE"),
        ("closed == yes", "compare it with true or false"),
        ("state == kRedy", "kReady"),
        ("closed == true && url ~ a", "give each condition by itself"),
    ],
)
def test_a_wrong_test_is_refused(core, test, complaint):
    answer = core.gc(f"blocks --type Document --where '{test}'")
    assert answer.status == 2
    assert complaint in answer.error


@pytest.mark.parametrize(
    ("kind", "field"), [("Browser", "with_virtual_base.lowest"), ("Pinned", "lowest")]
)
def test_a_field_that_cannot_be_read_is_not_taken_to_fail_the_test(core, kind, field):
    assert core.text(f"blocks --type {kind} --where '{field} < 0'").startswith("cannot tell")


def test_roots_of_the_chosen_blocks(core):
    text = core.text("roots --type Document --where 'closed == true' --show url")
    assert text.startswith("1 block of type Document where closed == true")
    assert f'url = "{URL}"' in text


def test_rules_and_snapshots(core):
    def audit(test, most, *source):
        rules = core.folder / "rules.toml"
        rules.write_text(f"[[rule]]\ntype = 'Document'\nwhere = '{test}'\nmax_count = {most}\n")
        return autogc("audit", "--rules", rules, *(source or ("--core", core.core)))

    assert [audit("closed == true", most).status for most in (0, 1)] == [1, 0]
    assert audit("closd == true", 0).status == 2
    assert "rules.toml:1: 'closed' is not FIELD" in audit("closed", 0).error

    snapshot = core.folder / "heap.snapshot"
    core.text(f"snapshot {snapshot}")
    answers = [
        audit("closed == true", 1, "--snapshot", snapshot),
        autogc("print", "g_closed", "--snapshot", snapshot),
        autogc("blocks", "--show", "url", "--snapshot", snapshot),
    ]
    for answer in answers:
        assert answer.status == 2
        assert "a snapshot does not hold the contents of blocks" in answer.error


def test_python_reads_fields(core):
    script = f"""
import autogc
heap = autogc.open_core({str(core.core)!r})
kinds = heap.block("g_kinds")
assert kinds["ages"] == [("x", 1), ("y", 2)] and kinds["none"] is None
assert kinds["weak"] == heap.block("g_closed") and kinds["weak"]["state"] == "kReady"
print([each["url"] for each in heap.blocks(type="Document") if each["closed"]])
kinds["nothing"]
"""
    done = run([sys.executable, "-c", script], env={"PYTHONPATH": str(PYTHON_PATH)})
    assert done.stdout == f"[{URL!r}]\n", done.stderr
    assert "KeyError: 'nothing'" in done.stderr


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_the_debuggers_see_through_our_pointers(program, front_end):
    with launch(front_end, program("gcc")) as stop:
        show = "print" if front_end == "gdb" else "target variable"
        for variable in ("g_weak", "g_closed"):
            assert stop.do(f"{show} {variable}").split()[-1] == hex(stop.names["closed"])
        for path in (
            "g_closed->body->first_child",
            "g_browser->documents[7777]->body->first_child",
        ):
            assert int(stop.json(f"roots {path}")["block"]["address"], 16) == stop.names["child"]
        if front_end == "gdb":
            assert stop.do("print (*g_closed).body->first_child->depth").endswith("= 2\n")
            assert stop.do("print g_kinds->ours").endswith("Array of 2 = {13, 14}\n")
            kinds = stop.do("print *g_kinds")
            for part in (
                "HashMap of 1 = {[15] = 16}",
                "HashSet of 1 = {17}",
                "] = 18}",
                "Function with",
            ):
                assert part in kinds
        else:
            for path in ("g_closed->body", "g_weak->body", "g_browser->documents[7777]->body"):
                assert stop.do(f"frame variable {path}->first_child->depth").endswith("= 2\n")
            kinds = " ".join(stop.do("frame variable *g_kinds").split())
            for part in (
                "ours = size=2 { [0] = 13 [1] = 14 }",
                "table = size=1 { [0] = (first = 15, second = 16) }",
                "seen = size=1 { [0] = 17 }",
                "second = 18",
                "callback = closure at 0x",
            ):
                assert part in kinds


@pytest.mark.parametrize(
    ("front_end", "build"), [("gdb", "gcc"), ("lldb", "gcc"), ("lldb", "libc++")]
)
def test_step_goes_over_the_barriers(program, front_end, build):
    name = {
        "gdb": "gdb.selected_frame().name()",
        "lldb": "lldb.debugger.GetSelectedTarget().process.selected_thread.frames[0].name",
    }
    with launch(front_end, program(build), stop_at="about_to_link") as stop:
        stop.do("delete" if front_end == "gdb" else "breakpoint delete --force", "finish")
        functions = []
        while "stop_here" not in functions:
            assert len(functions) < 12, functions
            stop.do("step")
            function = stop.do(f"python print({name[front_end]})")
            functions.append(function.split("(")[0].strip(": \n"))
    assert set(functions) == {"link_nodes", "stop_here"}


def test_print_gives_a_runtimes_view_of_its_object(tmp_path):
    with launch_mail("shell", "guile", tmp_path) as stop:
        (message,) = stop.json("blocks --type '<message>' --limit 1")["blocks"]
        text = stop.text(f"print {message['address']}")
    assert without_addresses(text).splitlines()[2:] == [
        "  subject = string 0x",
        "  body = bytevector 0x",
        "  on-reply = closure (store.scm:17) 0x",
    ]
