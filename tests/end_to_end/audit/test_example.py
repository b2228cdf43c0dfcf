"""The example project of docs/audits.md, built and audited by its own workflow's commands."""

import os
import re
import shutil
import sys
import textwrap
import xml.etree.ElementTree as ElementTree

from end_to_end.harness import BUILD_DIR, PYTHON_PATH, SOURCE_DIR, run, without_addresses

EXAMPLE = SOURCE_DIR / "docs/examples/audit"
MANUAL = (SOURCE_DIR / "docs/audits.md").read_text()


def workflow_step(name):
    workflow = (EXAMPLE / ".github/workflows/heap-audit.yml").read_text()
    return re.search(rf"- name: {name}\n +run: (.*)", workflow)[1]


def manuals_code(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", MANUAL)


def run_the_manuals_pytest(project):
    (project / "conftest.py").write_text(re.search(r"`(pytest_plugins = .*?)`", MANUAL)[1])
    (project / "test_editor.py").write_text(*manuals_code("python"))
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    return run(pytest, cwd=project, env={"PYTHONPATH": PYTHON_PATH}).stdout.splitlines()[-1]


def test_the_example_fails_with_the_leak_and_passes_with_the_fix(tmp_path):
    prefix, project = tmp_path / "prefix", shutil.copytree(EXAMPLE, tmp_path / "editor")
    installed = run(["cmake", "--install", BUILD_DIR, "--prefix", prefix])
    assert installed.returncode == 0, installed.stderr
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CMAKE_PREFIX_PATH": str(prefix)}

    def build_and_audit():
        built = run(["sh", "-ec", workflow_step("Build")], cwd=project, env=env)
        assert built.returncode == 0, built.stdout + built.stderr
        return run(["sh", "-ec", workflow_step("Audit the heap")], cwd=project, env=env)

    leaking = build_and_audit()
    assert leaking.returncode == 1, leaking.stdout + leaking.stderr
    assert without_addresses(leaking.stdout) in without_addresses(MANUAL)
    assert ElementTree.parse(project / "audit.xml").getroot().get("failures") == "2"
    assert "undo_stack" in (project / "audit.html").read_text()

    (project / "allowing.toml").write_text("\n".join(manuals_code("toml")))
    allowing = "autogc audit --rules allowing.toml -- build/editor"
    assert "audit passed" in run(allowing.split(), cwd=project, env=env).stdout
    assert "1 failed" in run_the_manuals_pytest(project)

    (snapshot_commands,) = manuals_code("sh")
    said = run(["sh", "-c", snapshot_commands], cwd=project, env=env)
    assert said.stderr == ""
    assert "g_editor > Editor.undo_stack > Edit\n" in said.stdout
    assert "g_editor;Editor;Edit 24000\n" in (project / "editor.folded").read_text()

    assert run(["git", "apply", "fix.patch"], cwd=project).returncode == 0
    fixed = build_and_audit()
    assert (fixed.returncode, fixed.stderr) == (0, ""), fixed.stdout
    assert fixed.stdout.endswith("audit passed: 3 passed\n")
    assert "1 passed" in run_the_manuals_pytest(project)


def test_the_manual_quotes_the_example():
    assert (EXAMPLE / "heap-rules.toml").read_text() in MANUAL
    assert workflow_step("Audit the heap") in MANUAL
    checkpoint, matchers = (textwrap.indent(code, "  ") for code in manuals_code("cpp"))
    assert checkpoint in (EXAMPLE / "editor.cpp").read_text()
    assert matchers in (SOURCE_DIR / "tests/end_to_end/audit/matchers_test.cpp").read_text()
