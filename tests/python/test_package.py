"""The autogc package, on the program of tests/end_to_end/debuggers/."""

import concurrent.futures
import inspect
import os
import signal
import sys
import threading
import time
from pathlib import Path

import autogc
import pytest
from end_to_end.debuggers.subject import ON_LIBAUTO, launch_subject, subject
from end_to_end.harness import DEBUGGERS, LLDB, PYTHON_PATH, make_core, run, started

MAZE_BLOCKS = 2_000_000


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    path = tmp_path_factory.mktemp("list") / "core"
    return make_core(subject(), path, env={**ON_LIBAUTO, "AUTO_ALLOC_LOG": "1"})


@pytest.fixture(scope="module", params=["core", "snapshot"])
def heap(request, core):
    with autogc.open_core(core.path, core.program) as from_core:
        if request.param == "core":
            yield from_core
            return
        from_core.run("snapshot", core.path.with_name("heap.snapshot"))
    with autogc.open_snapshot(core.path.with_name("heap.snapshot")) as from_snapshot:
        yield from_snapshot


@pytest.fixture
def blocks(heap, core):
    return [heap.block(core.names[name]) for name in ("head", "middle", "last", "lost")]


def test_blocks(heap, blocks):
    head, middle, last, lost = blocks
    assert (heap.collector, heap.block_count, heap.blind_spots) == ("libauto", 4, [])
    assert list(heap.blocks()) == sorted(blocks, key=int)
    assert heap.block("g_head") == heap.block(head.address + 9) == heap.block(head) == head
    assert len({head, heap.block(head), middle}) == 2
    assert hex(last) == hex(last.address)
    assert last.size >= 56
    assert (last.retain_count, last.local_to, last.is_large) == (0, None, False)
    assert "subject.cpp" in last.site
    assert last.type == autogc.Type("Leaf", "Leaf", ("Node",), inferred=False)
    assert repr(last) == f"<Block Leaf {last.address:#x}, {last.size} B>"
    assert "libauto, 4 blocks" in repr(heap)


def test_filters(heap, blocks):
    head, middle, last, lost = blocks
    assert list(heap.blocks("Leaf")) == [last]
    assert set(heap.blocks("Node", status="reachable")) == {head, middle, last}
    assert list(heap.blocks(status="unreachable")) == [lost]
    assert list(heap.blocks(min_size=last.size + 1)) == []
    with pytest.raises(autogc.Error, match="'dead'"):
        heap.blocks(status="dead")
    with pytest.raises(autogc.Error, match="Laef"):
        list(heap.blocks("Laef"))


def test_references(blocks):
    head, middle, last, lost = blocks
    (onward,) = middle.references()
    assert (onward.source, onward.target, onward.offset, onward.field) == (middle, last, 8, "next")
    assert list(last.referrers()) == [onward]
    assert repr(onward) == f"<Reference {middle.address:#x}+8 -> {last.address:#x}, conservative>"
    assert list(last.references()) == list(lost.referrers()) == []


def test_paths(blocks):
    head, middle, last, lost = blocks
    (path,) = last.paths()
    assert (path.root.kind, path.root.name, path.doubt) == ("global", "g_head", None)
    assert [(hop.block, hop.field) for hop in path] == [
        (head, "next"),
        (middle, "next"),
        (last, None),
    ]
    assert (len(path), path[-1].block, last.root_count) == (3, last, 1)
    assert str(path).startswith("global g_head")
    assert "g_head" in repr(path) and "length 3" in repr(path)
    assert list(lost.paths()) == []
    assert [hop.block for hop in middle.path_to(last)] == [middle, last]
    assert middle.path_to(last).root is None
    assert last.path_to(head) is None


def test_retained_sizes_and_types(heap, blocks):
    head, middle, last, lost = blocks
    assert [block.retained_bytes // last.size for block in blocks] == [3, 2, 1, 0]
    assert [block.dominator for block in blocks] == [None, head, middle, None]
    usage = {each.name: each for each in heap.types()}
    assert (usage["Leaf"].count, usage["Leaf"].bytes) == (1, last.size)


def test_every_command_is_reachable(heap, blocks):
    last = blocks[2]
    assert heap.run("roots", last, max_hops=2)["paths"][0]["hops"][0]["hops_omitted"] == 1
    assert heap.run("refs", last, out=True)["references"] == []
    assert heap.run("refs", last, out=False, limit=None)["references"] != []
    for name, help in autogc.commands().items():
        assert heap.text(name, help=True) == help


def test_failures_are_our_exceptions(heap, core, tmp_path):
    assert heap.find(0) is None
    with pytest.raises(autogc.NoBlockError, match="NULL"):
        heap.block(0)
    with pytest.raises(autogc.Error, match="not an address"):
        heap.block(-1)
    with pytest.raises(autogc.Error, match="no_such_global"):
        heap.block("no_such_global")
    with pytest.raises(autogc.CommandError, match="--colour"):
        heap.run("stats", colour=True)
    for opener in (autogc.open_core, autogc.open_snapshot):
        with pytest.raises(autogc.OpenError, match="subject"):
            opener(core.program)
        with pytest.raises(autogc.OpenError, match="missing"):
            opener(tmp_path / "missing\udcff")
    with pytest.raises(autogc.OpenError, match="not inside"):
        autogc.current()


def test_nothing_outlives_its_heap(core):
    with autogc.open_core(core.path) as heap:
        block = heap.block("g_head")
        (path,), (reference,) = block.paths(), block.references()
        iterator = heap.blocks()
        next(iterator)
    properties = inspect.getmembers(autogc.Block, lambda member: isinstance(member, property))
    uses = [lambda get=get: get.fget(block) for name, get in properties if name != "address"]
    uses += [lambda: next(iterator), lambda: next(block.paths()), lambda: reference.field]
    uses += [lambda: path.root, lambda: path[0], lambda: str(path), lambda: heap.run("stats")]
    for use in uses:
        with pytest.raises(autogc.StaleError, match="closed"):
            use()
    assert repr(block) == f"<Block {block.address:#x}, stale>"


def test_a_process_stands_still_until_it_is_let_go():
    with started([subject(), "waits"], env=ON_LIBAUTO) as process:
        next(line for line in process.stdout if line.startswith("waiting"))
        with autogc.attach(process.pid) as heap:
            process.stdin.close()
            assert len(list(heap.blocks("Leaf", status="reachable"))) == 1
            assert process.pid in [thread.os_id for thread in heap.threads()]
            assert "tracing stop" in Path(f"/proc/{process.pid}/status").read_text()
        assert process.wait(120) == 0


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_inside_a_debugger(front_end):
    with launch_subject(front_end) as stop:
        stop.do(f"python import sys; sys.path.insert(0, {str(PYTHON_PATH)!r}); import autogc")
        stop.do("python heap = autogc.current(); last = heap.block('g_head->next->next')")
        assert stop.do("python print(last.status, heap.threads()[0].number)") == "reachable 1\n"
        assert stop.do("python print(heap.text('roots', last), end='')") == stop.text(
            "roots {last}"
        )
        stop.resume()
        for use in ("last.size", "last.status", "heap.run('stats')", "next(heap.blocks())"):
            assert stop.execute(f"python {use}").error.startswith("StaleError: the program has run")
        assert stop.do("python print(autogc.current().block(last).status)") == "unreachable\n"


def test_a_loop_in_gdb_does_not_ask_for_the_threads_each_time_but_notices_a_return():
    with launch_subject("gdb") as stop:
        stop.do("python import autogc; from autogc import _gdb; asked = []")
        stop.do("python last = autogc.current().block('g_head->next->next')")
        stop.do("python real = _gdb._debuggee.threads")
        stop.do("python _gdb._debuggee.threads = lambda: asked.append(1) or real()")
        assert (
            stop.do("python print({last.status for _ in range(500)}, len(asked) < 3)")
            == "{'reachable'} True\n"
        )
        stop.do("set confirm off", "return")
        assert stop.execute("python last.status").error.startswith("StaleError")


def test_a_python_that_drives_lldb(core):
    script = f"""
import autogc, lldb
debugger = lldb.SBDebugger.Create(False)
debugger.CreateTarget({str(core.program)!r}).LoadCore({str(core.path)!r})
print(autogc.current(debugger).block("g_head->next->next").type.name)
"""
    lldb_path = run([LLDB[0], "--python-path"]).stdout.strip()
    done = run([sys.executable, "-c", script], env={"PYTHONPATH": f"{PYTHON_PATH}:{lldb_path}"})
    assert (done.returncode, done.stdout) == (0, "Leaf\n"), done.stderr


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    path = tmp_path_factory.mktemp("maze") / "core"
    yield make_core(subject(), path, ["maze", str(MAZE_BLOCKS)], env=ON_LIBAUTO)
    path.unlink()


def test_a_long_call_lets_other_threads_run_and_stops_at_ctrl_c(maze, monkeypatch):
    main_thread = threading.get_ident()

    def press_ctrl_c_during_the_call():
        # This thread can see the main one inside the call only if the call has released the GIL.
        while sys._current_frames()[main_thread].f_code.co_name != "retained_bytes":
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with autogc.open_core(maze.path) as heap:
        head = heap.block("g_head")
        threading.Thread(target=press_ctrl_c_during_the_call, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            _ = head.retained_bytes
        signal.signal(signal.SIGINT, earlier)
        # Native work gives Python a turn through this function, and an answer that is already
        # known does not. The second call has work left only if the first was cut short.
        turns = []
        monkeypatch.setattr(autogc.errors, "_do_nothing", lambda: turns.append(True))
        assert head.retained_bytes > MAZE_BLOCKS * 24 * 0.9
        assert turns
        turns.clear()
        assert heap.block("g_head").retained_bytes > MAZE_BLOCKS * 24 * 0.9
        assert not turns


def test_threads_may_share_a_heap(core):
    with autogc.open_core(core.path) as heap, concurrent.futures.ThreadPoolExecutor(4) as pool:
        lengths = pool.map(
            lambda block: [len(path) for path in block.paths()],
            [heap.block(core.names[name]) for name in ("head", "last", "lost")] * 30,
        )
        assert list(lengths) == [[1], [3], []] * 30


def test_a_blocks_bytes_can_be_read_from_a_program_but_not_from_a_snapshot(heap, blocks):
    head = blocks[0]
    if "snapshot" in repr(heap):
        with pytest.raises(autogc.Error, match="a snapshot has only the graph"):
            head.read()
        return
    link = next(head.references())
    assert len(head.read()) == head.size
    assert int.from_bytes(head.read(link.offset, 8), "little") == link.target.address
    with pytest.raises(autogc.Error, match="not within a block"):
        head.read(head.size - 4, 8)
