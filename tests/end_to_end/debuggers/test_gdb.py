"""What only GDB has: Apple's names, convenience functions, auto-loading, a Python of its own."""

import re
import shutil
import sys

import pytest
from end_to_end.debuggers.subject import ON_LIBAUTO, assert_fails, launch_subject, subject
from end_to_end.harness import AUTOGC, BUILD_DIR, GDB, GDB_SCRIPT, PYTHON_PATH, SOURCE_DIR, Gdb, run


@pytest.fixture(scope="module")
def stop():
    with launch_subject("gdb") as stopped:
        yield stopped


def value(stop, expression):
    return stop.do(f"output {expression}").strip()


def test_apples_names(stop):
    assert stop.do("info gc-roots {last}") == stop.text("roots {last}")
    assert stop.do("info gc-references {last}") == stop.text("refs {last}")


def test_quotes_in_an_expression_are_kept(stop):
    assert stop.text("roots 'subject.cpp'::g_head") == stop.text('roots "g_head + 0"')


def test_convenience_functions(stop):
    block = stop.json("roots {last} --sizes")["block"]
    assert value(stop, "$_gc_reachable({last})") == "1"
    assert value(stop, "$_gc_reachable({lost})") == "0"
    assert value(stop, "$_gc_reachable(0)") == "0"
    assert value(stop, "$_gc_root_count({last})") == "1"
    assert value(stop, "$_gc_base(&g_head->next->values[1]) == g_head->next") == "true"
    assert value(stop, "$_gc_size({last})") == str(block["size"])
    assert value(stop, "$_gc_retained_bytes(*g_head)") == str(3 * block["size"])
    assert value(stop, "$_gc_retain_count(g_head)") == "0"
    assert value(stop, "$_gc_is_local(g_head)") == "0"
    assert value(stop, "$_gc_type({last})") == '"Leaf"'
    assert_fails(stop.execute("p $_gc_size()"), "one address")
    assert_fails(stop.execute("p $_gc_size(1.5)"), "not a pointer")
    assert "root reaches" in stop.do("help function _gc_reachable")


def stop_when_last_is_lost(stop):
    page = (SOURCE_DIR / "docs/debuggers.md").read_text()
    stop.do(*re.findall(r"^\(gdb\) (.*)", page, re.MULTILINE))
    return stop.do("continue")


def test_a_condition_sees_the_heap_of_each_hit():
    with launch_subject("gdb") as stopped:
        assert "round=3" in stop_when_last_is_lost(stopped)


def test_a_condition_among_threads_needs_them_stopped():
    with launch_subject("gdb", "workers") as stopped:
        assert "maint set target-non-stop off" in stop_when_last_is_lost(stopped)
        stopped.do("kill", "delete", "maint set target-non-stop off")
        stopped.start(subject(), ["workers"], env=ON_LIBAUTO)
        assert "round=3" in stop_when_last_is_lost(stopped)


def test_the_commands_load_with_libauto():
    with Gdb(commands=False) as plain:
        plain.do(f"add-auto-load-safe-path {BUILD_DIR}")
        plain.start(subject(), env=ON_LIBAUTO)
        assert "g_head" in plain.text("roots {last}")
        plain.do(f"source {GDB_SCRIPT}")  # Twice does no harm.
        assert "g_head" in plain.text("roots {last}")


@pytest.fixture
def script_for_another_python(tmp_path):
    copy = shutil.copytree(GDB_SCRIPT.parent, tmp_path / "gdb")
    package = shutil.copytree(PYTHON_PATH, tmp_path / "python", ignore=lambda *_: ["__pycache__"])
    (module,) = package.glob("autogc/_native.*.so")
    module.rename(module.with_name("_native.cpython-399-x86_64-linux-gnu.so"))
    return copy / GDB_SCRIPT.name


def test_another_python_version_gets_one_line(script_for_another_python):
    done = run([*GDB, "-batch", "-x", script_for_another_python, "-ex", "gc roots 0"])
    assert done.returncode == 1
    at_load, at_use = done.stderr.splitlines()
    assert at_load == "autogc: " + at_use
    assert "Python 3." in at_use and "pip install" in at_use and "autogc COMMAND --core" in at_use


@pytest.mark.parametrize("setting", [{}, {"AUTO_STOP_SIGNAL": "50"}])
def test_another_python_version_still_passes_the_stop_signal(script_for_another_python, setting):
    wrapper = " ".join(f"{name}={value}" for name, value in {**ON_LIBAUTO, **setting}.items())
    steps = ["-ex", f"set exec-wrapper env {wrapper}", "-ex", "break stop_here", "-ex", "run"]
    done = run(
        [
            *GDB,
            "-batch",
            "-x",
            script_for_another_python,
            *steps,
            "--args",
            subject(),
            "collections",
        ]
    )
    assert "Breakpoint 1, " in done.stdout and "received signal" not in done.stdout


def test_a_package_installed_for_this_python_stands_in(script_for_another_python):
    done = run(
        [*GDB, "-batch", "-x", script_for_another_python, "-ex", "gc roots --help"],
        env={"PYTHONPATH": str(PYTHON_PATH)},
    )
    assert (done.returncode, done.stderr) == (0, "") and "--max-paths" in done.stdout


def test_a_gdb_without_python_gets_one_line(tmp_path):
    minimal = tmp_path / "gdb"
    minimal.write_text("#!/bin/sh\necho '             --without-python'\n")
    minimal.chmod(0o755)
    done = run([AUTOGC, "gdb"], env={"AUTOGC_GDB": str(minimal)})
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "without Python" in line and "autogc COMMAND --core" in line


def test_an_active_virtual_environment_does_no_harm(tmp_path):
    assert run([sys.executable, "-m", "venv", "--without-pip", tmp_path]).returncode == 0
    (packages,) = tmp_path.glob("lib/*/site-packages")
    (packages / "autogc.py").write_text("raise SystemExit('the wrong autogc')")
    active = {"VIRTUAL_ENV": str(tmp_path), "PYTHONPATH": str(packages)}
    with Gdb(env={**active, "PATH": f"{tmp_path}/bin:/usr/bin:/bin"}) as stopped:
        stopped.start(subject(), env=ON_LIBAUTO)
        assert "g_head" in stopped.text("roots {last}")
