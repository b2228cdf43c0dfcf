"""The autogc program itself: help, errors, tools, terminals, and live processes."""

import contextlib
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from end_to_end.harness import (
    AUTOGC,
    BUILD_DIR,
    DROP_IN_DIR,
    GDB_SCRIPT,
    LLDB_PLUGIN,
    PYTHON_PATH,
    SOURCE_DIR,
    TIMEOUT_SECONDS,
    autogc,
    built_program,
    make_core,
    run,
    started,
)


def listed_commands():
    return re.findall(r"^  ([a-z][a-z-]*)  ", autogc("--help").text, re.MULTILINE)


def test_help_and_version():
    assert re.fullmatch(r"autogc \d+\.\d+\.\d+\n", autogc("--version").text)
    names = listed_commands()
    assert {"roots", "refs", "lldb", "gdb", "config", "run", "audit", "doctor"} <= set(names)
    for name in names:
        answer = autogc("help", name)
        assert answer.status == 0 and f"autogc {name}" in answer.text
        if name not in ("lldb", "gdb"):  # These hand every word on.
            assert autogc(name, "--help").text == answer.text
    assert autogc("help", "--core", "core").text == autogc("--help").text
    assert "--core FILE" in autogc("roots", "--help").text
    assert max(map(len, autogc("--help").text.splitlines())) <= 100


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no command given"),
        (["rots", "1"], "no command 'rots'"),
        (["stats"], "give --core FILE, --pid N or --snapshot FILE"),
        (["stats", "--core"], "--core needs a value"),
        (["stats", "--core", "--json"], "--core needs a value"),
        (["stats", "--core=a", "--core=b"], "given twice"),
        (["stats", "--core", "a", "--pid", "1x"], "only one of"),
        (["stats", "--pid", "12x"], "takes a process id"),
        (["stats", "--pid", "2147483647"], "there is no process 2147483647"),
        (["stats", "--snapshot", "a", "--exe", "b"], "--exe goes with --core"),
        (["stats", "--core", "/no/such"], "/no/such: No such file"),
        (["--core", "/", "stats"], "it is a folder"),
        (["stats", "--core", "/dev/null"], "not a regular file"),
        (["stats", "--core", __file__], "is not a core file"),
        (["stats", "--core", AUTOGC], "goes with --exe"),
        (["stats", "--core", AUTOGC, "--exe", __file__], "is not a program"),
        (["stats", "--core", AUTOGC, "--sysroot", __file__], "is not a folder"),
        (["stats", "--core", "new\nline\x1b"], "new line\\x1b"),
        (["config"], "--lldb-plugin"),
        (["config", "--what"], "no option --what"),
    ],
)
def test_a_mistake_gets_one_line(words, cause):
    answer = autogc(*words)
    assert (answer.status, answer.text) == (2, "")
    assert cause in answer.error and "\n" not in answer.error


def test_output_that_cannot_be_written_is_an_error():
    done = run(["sh", "-c", '"$0" --help >/dev/full', AUTOGC])
    assert done.returncode == 2 and "No space left" in done.stderr


def test_config_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to(AUTOGC)
    options = ["--prefix", "--lldb-plugin", "--gdb-script", "--drop-in-dir", "--python-path"]
    paths = run([tmp_path / "link", "config", *options]).stdout.splitlines()
    assert list(map(Path, paths)) == [BUILD_DIR, LLDB_PLUGIN, GDB_SCRIPT, DROP_IN_DIR, PYTHON_PATH]


def test_a_missing_part_is_named(tmp_path):
    (tmp_path / "bin").mkdir()
    done = run([shutil.copy(AUTOGC, tmp_path / "bin"), "config", "--gdb-script"])
    assert done.returncode == 2 and "autogc_gdb.py is missing" in done.stderr


def test_which_lldb_is_started(tmp_path):
    def started(**env):
        return autogc("lldb", "two words", env={"PATH": tmp_path, "AUTOGC_LLDB": "", **env})

    assert "install lldb-19" in started().error
    for name in ("lldb-14", "lldb-22", "lldb", "lldb-19"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "{name}|$3"; exit 7\n')
        (tmp_path / name).chmod(0o755)
        answer = started()
        assert (answer.status, answer.text) == (7, f"{name}|two words\n")
    assert started(AUTOGC_LLDB="lldb-14").text == "lldb-14|two words\n"
    assert "not a program" in started(AUTOGC_LLDB="absent").error


def test_doctor(tmp_path):
    healthy = autogc("doctor")
    assert healthy.status == 0, healthy.text
    assert re.findall(r"^ok +(\w+DB) ", healthy.text, re.MULTILINE) == ["LLDB", "GDB"]

    (tmp_path / "gdb").symlink_to(shutil.which("gdb"))
    gdb_only = autogc("doctor", env={"PATH": tmp_path, "AUTOGC_LLDB": ""})
    assert gdb_only.status == 0 and re.match(r"note +LLDB .*install lldb-19", gdb_only.text)

    fake = tmp_path / "debugger"
    fake.write_text("#!/bin/sh\necho 'Python scripting is not supported in this copy.'\n")
    fake.chmod(0o755)
    line = 'echo 0x2 >/proc/self/coredump_filter; exec "$0" doctor'
    sick = run(["sh", "-c", line, AUTOGC], env={"AUTOGC_LLDB": fake, "AUTOGC_GDB": fake})
    assert sick.returncode == 1
    for cure in ("LLDB 14 or later", "has no Python 3", "echo 0x33"):
        assert re.search(f"^mend .*{cure}", sick.stdout, re.MULTILINE), sick.stdout


def test_completion():
    def completions(*words):
        script = (
            'source <("$0" completion bash); COMP_WORDS=(autogc "$@"); COMP_CWORD=$#; _autogc;'
            'echo "${COMPREPLY[@]}"'
        )
        return run(["bash", "-c", script, AUTOGC, *words]).stdout.split()

    assert set(listed_commands()) <= set(completions(""))
    assert completions("roo") == ["roots"]
    assert completions("roots", "--max-p") == ["--max-paths"]
    assert completions("stats", "--cor") == ["--core"]
    assert completions("config", "--g") == ["--gdb-script"]
    assert completions("stats", "--core", "") == completions("audit", "--", "app", "--j") == []


def test_the_manual_page_has_every_command_and_formats_cleanly():
    done = run(["groff", "-k", "-man", "-ww", "-Tutf8", "-P-cbu"], input=autogc("man-page").text)
    assert done.stderr == ""
    for name in listed_commands():
        assert re.search(f"^   {name}\\b", done.stdout, re.MULTILINE), name
    assert "--max-paths N" in done.stdout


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
        assert inspector.poll() is None  # The pipe is full.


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
    with contextlib.suppress(OSError):  # A terminal whose other side has closed.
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
        inspector.send_signal(signal.SIGSTOP)  # However fast the machine, it takes long enough.
        time.sleep(1)
        inspector.send_signal(signal.SIGCONT)
        text = read_to_end(ours)
        assert inspector.wait() == 0
    assert "g_list" in text
    assert bool(re.search(r"\r[^\n]*\d+%[^\n]*\r", text)) == on_terminal
    assert bool(re.search(r"\x1b\[[\d;]*m", text)) == on_terminal
    assert ("\x1b" in text) == on_terminal
