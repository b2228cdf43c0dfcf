"""Installs the wheel that `./dev package` built, and the same from a git URL, and finds a leak.

CTest does not run this folder: it needs more than Debian's packages, and root.
"""

import re
import sys

import pytest
from end_to_end.harness import BUILD_DIR, DEBUGGERS, SOURCE_DIR, make_core
from installing import answer_through, git_url_of_the_sources, output_of

MANUAL = (SOURCE_DIR / "docs/installing.md").read_text()


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def venv(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pip") / "a venv"
    output_of(sys.executable, "-m", "venv", "--without-pip", folder)
    install = ["--python", folder / "bin/python", "install"]
    if request.param == "wheel":
        (wheel,) = (BUILD_DIR / "dist").glob("autogc-*.whl")
        assert wheel.stat().st_size < 20 << 20, "it should have been stripped"
        output_of(sys.executable, "-m", "pip", *install, "--no-index", wheel)
    else:
        url = git_url_of_the_sources(folder.with_name("repository"))
        output_of(SOURCE_DIR / "dev", "pip", *install, f"git+{url}", timeout=3600)
    return folder


@pytest.fixture(scope="module")
def editor(venv):
    """Built against the wheel's own headers and library, found as the manual says."""
    setting = re.search(r"^export PKG_CONFIG_PATH=.*", MANUAL, re.MULTILINE)[0]
    # Only eval undoes the escape that pkg-config puts before a space.
    build = 'eval "c++ -g \\"\\$0\\" -o editor $(pkg-config --cflags --libs libauto)"'
    script = f". bin/activate; {setting}; {build}"
    output_of("sh", "-ec", script, SOURCE_DIR / "docs/examples/demo/editor.cpp", cwd=venv)
    assert f"=> {venv}" in output_of("ldd", venv / "editor")
    return venv / "editor"


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_a_debugger(venv, editor, debugger):
    autogc = venv / "bin/autogc"
    text = answer_through(autogc, debugger, editor, "report_leak", "gc roots g_last_closed")
    assert "global g_editor" in text


def test_the_shell_and_the_package(venv, editor):
    core = make_core(editor, venv / "core", stop_at="report_leak").path
    text = output_of(venv / "bin/autogc", "roots", "g_last_closed", "--core", core, cwd=venv)
    assert "global g_editor" in text
    script = (
        "import autogc; print(autogc.open_core('core').block('g_editor').type, autogc.__file__)"
    )
    text = output_of(venv / "bin/python", "-c", script, cwd=venv)
    assert text.startswith(f"<Type Editor> {venv}")
