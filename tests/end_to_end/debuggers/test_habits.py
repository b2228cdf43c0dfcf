"""The commands fit in: help, completion, colour, progress, Ctrl-C, scripts, want of memory."""

import re
import resource
from pathlib import Path

import pytest
from end_to_end.debuggers.subject import (
    ON_LIBAUTO,
    assert_fails,
    assert_finds_the_list,
    launch_subject,
    subject,
)
from end_to_end.debuggers.terminal import Terminal
from end_to_end.harness import AUTOGC, DEBUGGERS, GDB, LLDB, Gdb, Lldb, autogc, gdb_version, run

MAZE_BLOCKS = 4_000_000
COLOUR = r"\x1b\[[0-9;]+m"
PROGRESS = r"\r\x1b\[K[a-z ]+: \d+%"


def command_line(front_end, args, commands=(), *, batch=False):
    """`autogc lldb ...` or `autogc gdb ...`, which runs the subject to its stop."""
    library_path = f"LD_LIBRARY_PATH={ON_LIBAUTO['LD_LIBRARY_PATH']}"
    if front_end == "lldb":
        options, flag = LLDB[1:], "-o"
        setup = [f"env {library_path}", "settings set target.disable-aslr false"]
    else:
        options, flag = GDB[1:], "-ex"
        setup = [f"set environment {library_path}", "set pagination off"]
    lines = [*setup, "b stop_here", " ".join(["run", *args]), *commands]
    steps = [word for line in lines for word in (flag, line)]
    return [AUTOGC, front_end, *options, *(["--batch"] if batch else []), *steps, subject()]


@pytest.mark.parametrize("debugger", [Lldb, Gdb])
def test_the_debuggers_own_help_has_every_command(debugger):
    with debugger() as idle:
        names = re.findall(r"^  ([a-z-]+) ", idle.text("help"), re.MULTILINE)
        assert {"roots", "refs", "block", "stats"} <= set(names)
        listing = idle.do("help gc")
        for name in names:
            assert re.search(rf"\b{name} +-- [A-Z]", listing)
            native = idle.do(f"help gc {name}")
            for option in re.findall(r"^  (--[\w-]+)", autogc(name, "--help").text, re.MULTILINE):
                of_the_shell = option in (
                    "--core",
                    "--exe",
                    "--pid",
                    "--snapshot",
                    "--sysroot",
                    "--plugin",
                )
                assert of_the_shell or option in native
            assert f"gc {name}" in native.split("Example:")[1]


def test_gdb_completes_commands_options_and_expressions():
    with Gdb() as idle:
        idle.do(f"file {subject()}")
        assert idle.do("complete gc roo").splitlines() == ["gc roots"]
        assert idle.do("complete gc roots x --max-p").splitlines() == ["gc roots x --max-paths"]
        assert idle.do("complete gc roots g_hea").splitlines() == ["gc roots g_head"]
        folder = "/usr/" if gdb_version() >= 16 else "/usr"
        assert idle.do("complete gc snapshot /us").splitlines() == [f"gc snapshot {folder}"]


def test_gdb_takes_a_file_name_as_it_completes_it(tmp_path):
    (tmp_path / "two words").mkdir()
    with launch_subject("gdb") as stop:
        stop.text(f"snapshot {tmp_path}/two\\ words/heap")
    assert (tmp_path / "two words/heap").exists()


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_batch_script_is_plain_and_fails_on_an_error(front_end):
    passed = run(command_line(front_end, [], ["gc roots g_head->next"], batch=True))
    assert passed.returncode == 0, passed.stderr
    assert "global g_head" in passed.stdout
    assert "\x1b" not in passed.stdout + passed.stderr

    failed = run(command_line(front_end, [], ["gc roots no_such_thing"], batch=True))
    assert failed.returncode == 1
    assert "cannot evaluate `no_such_thing`" in failed.stderr


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_terminal_gets_completion_colour_progress_and_ctrl_c(front_end):
    with Terminal(command_line(front_end, ["maze", str(MAZE_BLOCKS)])) as terminal:
        terminal.read_until(r"stop reason = |Breakpoint 1, ")
        terminal.type("gc roo\tg_head --sizes\r")
        terminal.read_until(PROGRESS)
        terminal.type("\x03")
        assert "global" not in terminal.read_until("[Ii]nterrupted")

        terminal.type("gc roots g_head->next->next\r")
        answer = terminal.read_until(r"(?s)global .*Leaf")
        assert re.search(COLOUR + "g_head", answer)
        assert re.search(r"\b1 root\b", re.sub(COLOUR, "", answer))

        if front_end == "gdb":
            terminal.type("pipe gc roots g_head->next | cat -v\r")
            assert "^[" not in terminal.read_until(r"global .*g_head")


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_the_debugger_outlives_a_command_that_runs_out_of_memory(front_end):
    with launch_subject(front_end, "maze", MAZE_BLOCKS // 2) as stop:
        stop.text("stats")
        pid = stop.process.pid
        mapped = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()
        earlier = resource.prlimit(pid, resource.RLIMIT_AS)
        resource.prlimit(pid, resource.RLIMIT_AS, (mapped + (24 << 20), earlier[1]))
        assert_fails(stop.gc("top"), "ran out of memory")
        resource.prlimit(pid, resource.RLIMIT_AS, earlier)
        assert_finds_the_list(stop)


@pytest.mark.parametrize("front_end", DEBUGGERS)
def test_a_breakpoints_command_sees_the_thread_that_hit_it(front_end, tmp_path):
    script = tmp_path / "script"
    if front_end == "lldb":
        script.write_text("breakpoint set --name received --command 'gc roots gift'\n")
        load = f"command source {script}"
    else:
        script.write_text("break received\ncommands\ngc roots gift\nend\n")
        load = f"source {script}"
    done = run(command_line(front_end, ["gift"], [load, "continue"], batch=True))
    assert re.search(r"thread \d+ .*received\(\), variable gift", done.stdout), done.stderr
