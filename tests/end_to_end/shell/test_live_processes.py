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

# With no room for a copy, the process is held for the whole command, which a test cannot miss.
HOLDING = {"AUTOGC_COPY_LIMIT": "0"}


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


def test_the_answer_comes_from_a_copy_of_a_process_that_has_gone_on(tmp_path):
    # An audit reads its baseline after it has opened the process, so a pipe can hold it up between.
    before, baseline = tmp_path / "before.snapshot", tmp_path / "baseline.snapshot"
    rules = tmp_path / "rules.toml"
    rules.write_text(
        f'[[rule]]\ntype = "Node"\nmax_count = 0\nmax_count_growth = 0\nbaseline = "{baseline}"\n'
    )
    os.mkfifo(baseline)
    with started([built_program("dump_subject"), 20_000]) as process:
        subject = Running(process)
        assert autogc("snapshot", before, "--pid", subject.pid).status == 0
        with started([AUTOGC, "audit", "--rules", rules, "--pid", subject.pid]) as inspector:
            with baseline.open("wb") as pipe:
                subject.expect_running()
                process.kill()
                process.wait()
                pipe.write(before.read_bytes())
            output, _ = inspector.communicate(timeout=TIMEOUT_SECONDS)
    assert "20,000 Node blocks reachable" in output and "global g_list" in output


@pytest.mark.parametrize("command", ["types", "top", "verify", "globals"])
def test_without_room_for_a_copy_the_process_is_held_and_the_answer_is_the_same(small, command):
    words = [AUTOGC, command, "--json", "--pid", small.pid]
    copied, held = run(words), run(words, env=HOLDING)
    assert (copied.returncode, copied.stderr) == (0, "")
    assert re.search(r"still for the whole command: a copy would take .*only 0 B", held.stderr)
    assert held.stdout == copied.stdout
    small.expect_running()


def test_a_limit_that_is_no_size_is_an_error(small):
    error = autogc("stats", "--pid", small.pid, env={"AUTOGC_COPY_LIMIT": "lots"}).error
    assert "AUTOGC_COPY_LIMIT must be a size such as 2G, not 'lots'" in error
    small.expect_running()


def test_a_setting_reaches_the_process_and_not_only_the_copy(small):
    for setting in ("on", "off"):
        assert autogc("alloc-log", setting, "--pid", small.pid).status == 0
        shown = autogc("alloc-log", "show", "--json", "--pid", small.pid).json
        assert shown["enabled"] == (setting == "on")
        small.expect_running()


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
    command = [AUTOGC, "top", "--pid", large.pid]
    with started(command, env=HOLDING, stderr=subprocess.PIPE) as inspector:
        large.wait_until_traced(inspector)
        inspector.send_signal(ending)
        output, errors = inspector.communicate(timeout=TIMEOUT_SECONDS)
    if ending == signal.SIGINT:
        assert (inspector.returncode, output) == (2, "")
        assert errors.splitlines()[-1] == "autogc: error: interrupted"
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
    with started(command, env=HOLDING, stdout=theirs, stderr=theirs) as inspector:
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
