"""Programs that a debugger has not started itself: behind a server, in a core, in a minidump."""

import contextlib
import os
import re
import shutil
import struct
import subprocess

import pytest
from end_to_end.core_files import minidump_lacks_memory
from end_to_end.debuggers.subject import (
    COLLECTORS,
    ON_LIBAUTO,
    assert_fails,
    assert_finds_the_list,
    launch_subject,
    status_of,
    subject,
)
from end_to_end.harness import (
    BUILD_DIR,
    DEBUGGERS,
    DROP_IN_DIR,
    FRONT_ENDS,
    LLDB_SERVER,
    Gdb,
    Lldb,
    core_kinds,
    make_core,
    open_core,
    started,
)


@contextlib.contextmanager
def through_gdbserver(env, program=None):
    program = program or subject()
    with Gdb() as debugger, debugger.stdout_path.open("w") as output:
        command = ["gdbserver", "--once", "--no-startup-with-shell", "127.0.0.1:0"]
        command += [program, "workers"]
        with started(command, env=env, stdout=output, stderr=subprocess.PIPE) as server:
            port = next(line.split()[-1] for line in server.stderr if "Listening on port" in line)
            debugger.do(f'file "{program}"', "set sysroot /", f"target remote 127.0.0.1:{port}")
            debugger.do("break stop_here")
            yield debugger


@contextlib.contextmanager
def through_lldb_server(env):
    port_reader, port_writer = os.pipe()
    with Lldb() as debugger, debugger.stdout_path.open("w") as output, open(port_reader) as pipe:
        command = [LLDB_SERVER, "gdbserver", "--pipe", port_writer, "127.0.0.1:0", "--"]
        # lldb-server would relay the output of a program that it starts to the debugger.
        command += ["/bin/sh", "-c", f"exec {subject()} workers >{output.name}"]
        with started(command, env=env, pass_fds=[port_writer]):
            os.close(port_writer)
            port = pipe.read().strip("\0")
            debugger.do("settings set target.process.stop-on-exec false")
            debugger.do(f"gdb-remote 127.0.0.1:{port}", "breakpoint set --name stop_here")
            yield debugger


@pytest.mark.parametrize("collector", COLLECTORS)
@pytest.mark.parametrize("connect", [through_gdbserver, through_lldb_server])
def test_a_remote_program(connect, collector):
    with connect(COLLECTORS[collector]) as stop:
        stop.resume()
        assert_finds_the_list(stop)
        assert_fails(stop.gc("roots 0x10"), "not mapped")
        assert stop.json("roots g_head->next")["warnings"] == []
        names = [thread["name"] for thread in stop.json("threads")["threads"]]
        assert names.count("worker") == 2
        stop.do("call g_head->next->next = 0")
        assert status_of(stop, "last") == "unreachable"
        if stop.front_end == "lldb":
            assert "= false" in stop.do("settings show target.process.disable-memory-cache")
        stop.do("kill")


def test_paths_with_spaces_behind_gdbserver(tmp_path):
    folder = tmp_path / "my  programs"
    folder.mkdir()
    program = shutil.copy(subject(), folder / "the subject")
    for library in (*DROP_IN_DIR.glob("*.so*"), *(BUILD_DIR / "lib").glob("libauto.so*[0-9]")):
        shutil.copy(library, folder)
    with through_gdbserver({"LD_LIBRARY_PATH": str(folder)}, program) as stop:
        stop.resume()
        assert f"{folder}/libgc.so.1" in stop.do("info sharedlibrary")
        assert_finds_the_list(stop)
        assert stop.json("roots g_head->next")["warnings"] == []
        stop.do("kill")


def test_a_minidump_in_lldb(tmp_path):
    with launch_subject("lldb", "locals") as live:
        # The pointer goes in the last lane, and a minidump keeps only the first two.
        lanes = struct.pack("<4Q", 0, 0, 0, live.names["lost"])
        live.do(f"register write ymm3 '{{{' '.join(map(hex, lanes))}}}'")
        assert live.json("roots {lost}")["paths"][0]["root"]["register"] in ("ymm3", "zmm3")
        live.do(f"process save-core --plugin-name=minidump --style full {tmp_path}/full")
        live.do(f"process save-core --plugin-name=minidump --style stack {tmp_path}/stacks")
    with Lldb() as stop:
        stop.names.update(live.names)
        stop.load_core(tmp_path / "full", subject())
        holders = {
            path["root"]["name"] for path in stop.json("roots {last} --max-paths all")["paths"]
        }
        assert {"g_head", "pointer"} <= holders
        lost = stop.json("roots {lost}")
        is_damaged = minidump_lacks_memory(tmp_path / "full")
        assert lost["status"] == ("unknown" if is_damaged else "unreachable")
        assert any(
            "AVX and AVX-512 registers cannot be read" in warning for warning in lost["warnings"]
        )
        assert_fails(stop.gc("alloc-log on"), "live process")

        stop.load_core(tmp_path / "stacks", subject())
        assert stop.gc("roots {last}").status == 2


@pytest.mark.parametrize("kind", core_kinds())
def test_a_core_gives_the_same_answers_everywhere(kind, tmp_path):
    folder = tmp_path / "café au lait"
    folder.mkdir()
    program = shutil.copy(subject(), folder / "the subject")
    core = make_core(program, folder / "the core", ["workers"], kind=kind, env=ON_LIBAUTO)
    answers = []
    for front_end in FRONT_ENDS:
        with open_core(front_end, core) as stop:
            assert_finds_the_list(stop)
            answers.append(stop.json("roots {last}"))
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_threads_have_the_debuggers_numbers(front_end):
    with launch_subject(front_end, "workers") as stop:
        if front_end == "lldb":
            listed = re.findall(r"thread #(\d+): tid = (\w+)", stop.do("thread list"))
        else:
            listed = re.findall(r"(\d+) +Thread \w+ \(LWP (\d+)\)", stop.do("info threads"))
        ours = {(thread["number"], thread["os_id"]) for thread in stop.json("threads")["threads"]}
        assert ours == {(int(number), int(os_id, 0)) for number, os_id in listed}
