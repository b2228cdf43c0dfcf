"""Installs the Debian package that `./dev package` built, uses it as the manual says, removes it.

dpkg runs as root, through sudo if need be, in a mount namespace where /usr, /etc and /var are
overlays in memory. No other process sees the package, and it is gone when the namespace is.
"""

import os
import re
import shutil
import subprocess

import pytest
from end_to_end.harness import BUILD_DIR, LLDB, SOURCE_DIR, TIMEOUT_SECONDS, run
from installing import batch_arguments, output_of

MANUAL = (SOURCE_DIR / "docs/installing.md").read_text()
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
HOLD_OVERLAYS = """
mount -t tmpfs overlays "$0"
for folder in /usr /etc /var; do
  upper=$0$folder/upper work=$0$folder/work
  mkdir -p "$upper" "$work"
  mount -t overlay overlay $folder -o "lowerdir=$folder,upperdir=$upper,workdir=$work"
done
echo $$
cat
"""


class Machine:
    """This machine, seen from the namespace. Commands start in `home`, with a bare environment."""

    def __init__(self, holder_pid, home):
        self.home = home
        self._enter = [*AS_ROOT, "nsenter", "--mount", "--target", holder_pid]
        self._start = ["env", "-i", "-C", home, f"HOME={home}", "PATH=/usr/bin:/usr/sbin"]

    def run(self, *command):
        user = ["--setuid", os.getuid(), "--setgid", os.getgid()]
        return run([*self._enter, *user, *self._start, *command])

    def output_of(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout + done.stderr

    def dpkg(self, *arguments):
        done = run([*self._enter, *self._start, "dpkg", "--force-unsafe-io", *arguments])
        assert (done.returncode, done.stderr) == (0, "")

    def install(self):
        (package,) = (BUILD_DIR / "dist").glob("autogc_*.deb")
        self.dpkg("--install", package)

    def find(self, pattern):
        return self.output_of("sh", "-c", f"ls -d {pattern} 2>/dev/null; true").split()


@pytest.fixture(scope="module")
def namespace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("overlays")
    holding = [*AS_ROOT, "unshare", "--mount", "sh", "-ec", HOLD_OVERLAYS, folder]
    status_before = run(["dpkg-query", "--show", "autogc"]).stdout
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        pid = holder.stdout.readline()
        assert pid, "this test needs the right to make a mount namespace and overlays"
        yield int(pid)
        holder.communicate(timeout=TIMEOUT_SECONDS)
    assert run(["dpkg-query", "--show", "autogc"]).stdout == status_before


@pytest.fixture
def machine(namespace, tmp_path):
    machine = Machine(namespace, tmp_path)
    if not machine.find("/usr/bin/autogc"):
        machine.install()
    return machine


def manuals_line(part):
    return re.search(rf"^(?!\|).*{re.escape(part)}.*", MANUAL, re.MULTILINE)[0]


@pytest.fixture
def editor(machine):
    machine.output_of("cp", "/usr/share/doc/autogc/docs/examples/demo/editor.cpp", ".")
    machine.output_of("sh", "-ec", manuals_line("c++ -g editor.cpp"))
    return "./editor"


def test_plain_gdb_has_the_commands(machine, editor):
    arguments = batch_arguments("gdb", editor, "report_leak", "gc roots g_last_closed")
    text = machine.output_of("gdb", *arguments)
    assert "global g_editor" in text
    assert not re.search("auto-load|Traceback", text)
    # Even with no init file, GDB gets the commands from the library's auto-load script.
    assert "global g_editor" in machine.output_of("gdb", "-nx", *arguments)


def test_plain_lldb_has_the_commands_after_one_line(machine, editor):
    arguments = batch_arguments("lldb", editor, "report_leak", "gc roots g_last_closed")
    assert "'gc' is not a valid command" in machine.run(LLDB[0], *arguments).stderr
    machine.output_of("sh", "-ec", manuals_line("~/.lldbinit"))
    assert "global g_editor" in machine.output_of(LLDB[0], *arguments)


def test_an_audit_of_a_cmake_project(machine):
    shutil.copytree(SOURCE_DIR / "docs/examples/audit", machine.home, dirs_exist_ok=True)
    machine.output_of("sh", "-ec", "cmake -B b -DCMAKE_BUILD_TYPE=Debug; cmake --build b")
    audit = machine.run("autogc", "audit", "--rules", "heap-rules.toml", "--", "b/editor")
    assert audit.returncode == 1 and ".undo_stack" in audit.stdout, audit.stderr


def test_the_parts_are_where_the_system_looks(machine, editor):
    assert "libauto.so.1 " in machine.output_of("ldconfig", "-p")
    assert "/autogc/" not in machine.output_of("ldconfig", "-p"), "the drop-in replaces libgc"
    assert not re.search("R(UN)?PATH", output_of("readelf", "-d", machine.home / editor))
    assert "roots" in machine.output_of("python3", "-c", "import autogc; print(*autogc.commands())")
    assert machine.find("/usr/share/bash-completion/completions/autogc")
    assert machine.output_of("autogc", "doctor").count("loads the gc commands") == 2
    assert "libdw1" in machine.output_of("dpkg-query", "-Wf", "${Depends}", "autogc")


def test_removal_leaves_nothing_broken(machine):
    assert machine.find("/usr/lib/autogc/gdb/__pycache__")
    machine.install()  # Installing over the package is what an upgrade does.
    machine.dpkg("--remove", "autogc")
    ours = "/usr/*/*autogc* /usr/*/*/*autogc* /usr/lib/libauto[._]* /usr/lib/*/*/autogc.pth"
    assert machine.find(ours) == []
    assert "libauto.so" not in machine.output_of("ldconfig", "-p")
    assert machine.output_of("python3", "-c", "") == ""
    # The package's start-up file for GDB remains, but must do nothing: `gc` is short for `gcore`
    # again.
    assert "Save a core file" in machine.output_of("gdb", "--batch", "-ex", "help gc")
    assert machine.output_of("gdb", "--batch") == ""
    machine.dpkg("--purge", "autogc")
    assert machine.find("/etc/gdb/gdbinit.d/autogc*") == []
