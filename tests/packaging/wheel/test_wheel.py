"""Installs the wheel that `./dev wheel` built, and finds a leak with nothing else.

CTest does not run this: building a wheel needs more than Debian's packages.
"""

import sys

import pytest
from end_to_end.harness import BUILD_DIR, GDB, LLDB, SOURCE_DIR, make_core, run


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "a venv"
    (wheel,) = (BUILD_DIR / "dist").glob("autogc-*.whl")
    assert run([sys.executable, "-m", "venv", "--without-pip", folder]).returncode == 0
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    installed = run([*pip, "install", "--no-index", wheel])
    assert installed.returncode == 0, installed.stderr
    return folder


@pytest.fixture(scope="module")
def editor(venv):
    (prefix,) = venv.glob("lib/*/site-packages/autogc.prefix")
    source = SOURCE_DIR / "docs/examples/demo/editor.cpp"
    library = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lauto"]
    built = run(["g++", "-g", source, *library, "-o", venv / "editor"])
    assert built.returncode == 0, built.stderr
    return venv / "editor"


@pytest.mark.parametrize(
    ("debugger", "execute"),
    [
        (["lldb", *LLDB[1:], "-O", "settings set target.disable-aslr false"], "-o"),
        (["gdb", *GDB[1:]], "-ex"),
    ],
)
def test_the_debuggers(venv, editor, debugger, execute):
    steps = [execute, "b report_leak", execute, "run", execute, "gc roots g_last_closed"]
    done = run([venv / "bin/autogc", *debugger, "--batch", *steps, editor], cwd=venv)
    assert "global g_editor" in done.stdout, done.stderr


def test_the_shell_and_the_package(venv, editor):
    core = make_core(editor, venv / "core", stop_at="report_leak")
    done = run([venv / "bin/autogc", "roots", "g_last_closed", "--core", core.path], cwd=venv)
    assert "global g_editor" in done.stdout, done.stderr
    script = (
        "import autogc; print(autogc.open_core('core').block('g_editor').type, autogc.__file__)"
    )
    done = run([venv / "bin/python", "-c", script], cwd=venv)
    assert done.stdout.startswith(f"<Type Editor> {venv}"), done.stderr
