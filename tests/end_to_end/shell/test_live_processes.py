"""`autogc --pid`: the process runs on whatever happens, and a terminal shows progress."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from end_to_end.harness import (
    AUTOGC,
    SOURCE_DIR,
    TIMEOUT_SECONDS,
    autogc,
    built_program,
    make_core,
    run,
    started,
)


class Running:
    """dump_subject, past its stop and echoing."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.names = dict(process.stdout.readline().strip().split("=") for _ in range(4))
        self.expect_running()

    def tracers(self):
        statuses = Path(f"/proc/{self.pid}/task").glob("*/status")
        return {re.search(r"TracerPid:\t(\d+)", path.read_text())[1] for path in statuses} - {"0"}

    def expect_running(self):
        assert not self.tracers()
        print("echo", file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "echo\n"

    def wait_until_traced(self, inspector):
        while not self.tracers():
            assert inspector.poll() is None, "it ended before it was seen at work"
            time.sleep(0.001)


@pytest.fixture(scope="module")
def small():
    with started([built_program("dump_subject"), 20_000]) as process:
        yield Running(process)


@pytest.fixture(scope="module")
def large():
    with started([built_program("dump_subject"), 6_000_000]) as process:
        yield Running(process)


def test_a_process_runs_on_after_an_answer_or_an_error(small):
    answer = autogc("roots", small.names["third"], "--json", f"--pid={small.pid}").json
    assert answer["paths"][0]["root"]["name"] == "g_list"
    small.expect_running()
    assert autogc("roots", "no_such_global", "--pid", small.pid).status == 2
    small.expect_running()


def test_the_examples_in_the_manual(small, tmp_path):
    make_core(built_program("dump_subject"), tmp_path / "core", ["100"])
    script = (SOURCE_DIR / "docs/shell.md").read_text().split("```sh\n")[1].split("```")[0]
    env = {"PATH": f"{AUTOGC.parent}:{os.environ['PATH']}", "PID": str(small.pid)}
    done = run(["sh", "-ec", script], env=env, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "global g_list" in done.stdout and '"command": "types"' in done.stdout


def test_a_process_does_not_wait_for_a_slow_reader(small):
    with started([AUTOGC, "blocks", "--limit", "all", "--pid", small.pid]) as inspector:
        assert inspector.stdout.readline()
        small.expect_running()
        assert inspector.poll() is None  # autogc is still blocked on the full pipe.


def test_a_refused_attach_says_what_to_change(small):
    gdb = ["gdb", "-nx", "-q", "-iex", "set debuginfod enabled off", "--readnever", "-p", small.pid]
    with started([*gdb, "-ex", "echo attached\\n"]) as debugger:
        assert "attached\n" in debugger.stdout
        error = autogc("stats", "--pid", small.pid).error
        debugger.communicate("detach\n", TIMEOUT_SECONDS)
    assert f"process {debugger.pid} (gdb) is already tracing it; use the gc commands" in error
    small.expect_running()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_process_runs_on_when_autogc_is_stopped_at_work(large, ending):
    with started([AUTOGC, "top", "--pid", large.pid], stderr=subprocess.PIPE) as inspector:
        large.wait_until_traced(inspector)
        inspector.send_signal(ending)
        output, errors = inspector.communicate(timeout=TIMEOUT_SECONDS)
    if ending == signal.SIGINT:
        assert (inspector.returncode, output) == (2, "")
        assert errors.strip() == "autogc: error: interrupted"
    large.expect_running()


def read_to_end(terminal):
    text = b""
    with contextlib.suppress(OSError):  # Reading a terminal fails once its other side has closed.
        while chunk := os.read(terminal, 65536):
            text += chunk
    os.close(terminal)
    return text.decode()


@pytest.mark.parametrize("on_terminal", [True, False])
def test_progress_and_colour_go_to_a_terminal_only(large, on_terminal):
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    command = [AUTOGC, "roots", large.names["third"], "--sizes", "--pid", large.pid]
    with started(command, stdout=theirs, stderr=theirs) as inspector:
        os.close(theirs)
        large.wait_until_traced(inspector)
        # Progress appears only after a while, so we make the command slow on any machine.
        inspector.send_signal(signal.SIGSTOP)
        time.sleep(1)
        inspector.send_signal(signal.SIGCONT)
        text = read_to_end(ours)
        assert inspector.wait() == 0
    assert "g_list" in text
    assert bool(re.search(r"\r[^\n]*\d+%[^\n]*\r", text)) == on_terminal
    assert bool(re.search(r"\x1b\[[\d;]*m", text)) == on_terminal
    assert ("\x1b" in text) == on_terminal
