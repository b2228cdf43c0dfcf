"""The autogc program itself: help, errors, and the tools that need no heap."""

import re
import shutil
from pathlib import Path

import pytest
from end_to_end.harness import (
    AUTOGC,
    BUILD_DIR,
    DROP_IN_DIR,
    GDB_SCRIPT,
    LLDB_PLUGIN,
    PYTHON_PATH,
    autogc,
    run,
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
        if name not in ("lldb", "gdb"):  # These two pass every argument on to the debugger.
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
