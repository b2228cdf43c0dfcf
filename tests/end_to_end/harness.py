"""Runs a test program to a stop and asks about its heap in LLDB, GDB or the shell.

    @pytest.mark.parametrize("front_end", FRONT_ENDS)
    def test_a_leak(front_end):
        with launch(front_end, built_program("leak")) as stop:  # Now at stop_here().
            answer = stop.json("roots {doc}")  # The program called tell("doc", ...).
            assert int(answer["block"]["address"], 16) == stop.names["doc"]
            assert "g_editor" in stop.text("roots {doc}")
            assert stop.gc("roots 0").status == 2
            stop.resume()  # To the next stop_here().

Starting a debugger costs about a second and a command next to nothing, so ask many at one stop:
keep a launch() in a module-scoped fixture, or take all the answers at once with ask().
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import resource
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from end_to_end.core_files import give_registers_amds_size

SOURCE_DIR = Path(__file__).resolve().parents[2]
BUILD_DIR = Path(os.environ.get("AUTOGC_BUILD_DIR", SOURCE_DIR / "build")).resolve()
AUTOGC = BUILD_DIR / "bin/autogc"
LLDB_PLUGIN = BUILD_DIR / "lib/autogc/libautogc_lldb.so"
GDB_SCRIPT = BUILD_DIR / "lib/autogc/gdb/autogc_gdb.py"
PYTHON_PATH = BUILD_DIR / "lib/autogc/python"
DROP_IN_DIR = BUILD_DIR / "lib/autogc/boehm"

DEBUGGERS = ("lldb", "gdb")
FRONT_ENDS = (*DEBUGGERS, "shell")
TIMEOUT_SECONDS = int(os.environ.get("AUTOGC_TEST_TIMEOUT", "180"))


def _system_lldb():
    """Finds the system's LLDB. Debian can have several, each with its version in its name."""
    names = [*(f"lldb-{version}" for version in range(40, 13, -1)), "lldb"]
    return next(filter(shutil.which, names), "lldb")


# Neither reads an init file or asks a debuginfod server.
LLDB = [os.environ.get("AUTOGC_TEST_LLDB") or _system_lldb(), "--no-lldbinit"]
LLDB_SERVER = re.sub(r"lldb(?=[^/]*$)", "lldb-server", LLDB[0])
GDB = ["gdb", "-nx", "-q", "-iex", "set debuginfod enabled off"]


def environment(extra=None):
    """This process's environment without what would reach the network or change the output."""
    kept = {k: v for k, v in os.environ.items() if k not in ("DEBUGINFOD_URLS", "NO_COLOR")}
    return {**kept, "PYTHONDONTWRITEBYTECODE": "1", **(extra or {})}


def run(command, *, env=None, timeout=TIMEOUT_SECONDS, **options):
    """subprocess.run with a time-out and captured text."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(
        [str(word) for word in command],
        env=environment(env),
        timeout=timeout,
        capture_output=True,
        text=True,
        errors="replace",
        **options,
    )


@contextlib.contextmanager
def started(command, *, env=None, **options):
    """A program that runs beside the test, with text pipes, and is killed if it outlasts it."""

    def heed_ctrl_c():  # The tests may run as a background job, which ignores SIGINT.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    words = [str(word) for word in command]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, **options}
    env = environment({"TERM": "xterm", **(env or {})})
    with subprocess.Popen(words, env=env, preexec_fn=heed_ctrl_c, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def without_addresses(text):
    return re.sub(r"0x[0-9a-f]+", "0x", text)


def built_program(name):
    """The program that add_test_program(NAME ...) built."""
    path = BUILD_DIR / "tests/bin" / name
    assert path.exists(), f"{path} is not built"
    return path


def compile_program(sources, output, *, compiler=None, flags=("-O2", "-g"), libraries=("auto",)):
    """Builds `output` from one source or several, given from the repository's root or in full.

    `flags` go to both compiler and linker; `libraries` may be ours or the system's, such as "gc".
    """
    sources = [sources] if isinstance(sources, (str, Path)) else sources
    is_c = all(str(source).endswith(".c") for source in sources)
    compiler = compiler or ("gcc" if is_c else "g++")
    # An object with split debug info names its .dwo file, so a cached one would name an old path.
    cache = ["ccache"] if shutil.which("ccache") and "-gsplit-dwarf" not in flags else []
    objects = []
    steps = []
    for index, source in enumerate(sources):
        objects.append(f"{output}.{index}.o")
        language = ["-x", "c"] if str(source).endswith(".c") else ["-std=c++20"]
        includes = ["-I.", "-Ilibauto/include"]
        steps.append(
            [*cache, compiler, *language, *includes, *flags, "-c", source, "-o", objects[-1]]
        )
    search = [f"-L{BUILD_DIR}/lib", f"-Wl,-rpath,{BUILD_DIR}/lib"]
    linked = [f"-l{name}" for name in libraries]
    steps.append([compiler, *flags, *objects, "-o", output, *search, *linked, "-pthread"])
    for step in steps:
        done = run(step, cwd=SOURCE_DIR, env={"CCACHE_BASEDIR": str(SOURCE_DIR)})
        assert done.returncode == 0, f"{shlex.join(map(str, step))}\n{done.stderr}"
    return Path(output)


@dataclass
class Answer:
    """What one command gave. `status` is the shell's: 0 answered, 1 found problems, 2 could not."""

    command: str
    status: int
    text: str
    error: str  # Without "error: ".

    @property
    def json(self):
        assert self.status != 2, f"{self.command}: {self.error}"
        return json.loads(self.text)


def _bare_error(text):
    return re.sub(r"^(autogc: )?(error: )?", "", text.strip())


def autogc(*words, **options):
    """Runs the autogc program."""
    done = run([AUTOGC, *words], **options)
    command = " ".join(map(str, words))
    return Answer(command, done.returncode, done.stdout, _bare_error(done.stderr))


class Inspection:
    """What every front end offers. `names` holds the NAME=0x... lines printed so far."""

    front_end: str

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="autogc-test-"))
        self.names = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        shutil.rmtree(self.folder, ignore_errors=True)

    def fill(self, command):
        """Puts the address in place of each {NAME} and {NAME+OFFSET}."""
        return re.sub(
            r"\{(\w+)([+-]\w+)?\}", lambda m: hex(self.names[m[1]] + int(m[2] or "0", 0)), command
        )

    def gc(self, command) -> Answer:
        """Runs a command, given without "gc" or "autogc"."""
        raise NotImplementedError

    def text(self, command):
        answer = self.gc(command)
        assert answer.status != 2, f"{answer.command}: {answer.error}"
        return answer.text

    def json(self, command):
        return self.gc(command + " --json").json


class Debugger(Inspection):
    """A running LLDB or GDB. With `commands` it has the gc commands loaded."""

    def __init__(self, *, commands=True, env=None):
        super().__init__()
        self.stdout_path = self.folder / "program-stdout"
        self._stderr = self.folder / "program-stderr"
        self._forget_output()
        self._log = self.folder / "debugger-output"
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(TIMEOUT_SECONDS)
        self._replies = self._channel.makefile("rb")
        agent = f"import runpy; agent = runpy.run_path({str(_AGENT)!r})"
        with theirs, self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self._command_line(agent, commands)],
                env=environment({"AUTOGC_TEST_CHANNEL": str(theirs.fileno()), **(env or {})}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                cwd=self.folder,
                start_new_session=True,
            )

    def close(self):
        self._replies.close()
        self._channel.close()  # The agent returns, and the debugger ends its program and quits.
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        super().close()

    def execute(self, command) -> Answer:
        """Runs any command of the debugger, or `python CODE` in either."""
        command = self.fill(command)
        start = self._log.stat().st_size
        try:
            self._channel.sendall(json.dumps(command).encode() + b"\n")
            reply = json.loads(self._replies.readline())
        except (OSError, ValueError) as failure:
            log = self._log.read_text(errors="replace")[-4000:]
            raise AssertionError(
                f"{self.front_end} hung or died in {command!r}:\n{log}"
            ) from failure
        text = reply["text"]
        if text is None:
            with self._log.open("rb") as log:
                log.seek(start)
                text = log.read().decode(errors="replace")
        told = re.findall(r"^(\w+)=(0x[0-9a-f]+|\(nil\))\r?$", self.output, re.MULTILINE)
        self.names.update({name: int(value.replace("(nil)", "0"), 16) for name, value in told})
        if reply["error"] is None:
            return Answer(command, 0, text, "")
        error = _bare_error(reply["error"])
        if re.fullmatch(r"gc \S+ found problems", error):
            return Answer(command, 1, text, "")
        return Answer(command, 2, text, error)

    def do(self, *commands):
        """Runs commands of the debugger that must succeed, and returns the last one's text."""
        for command in commands:
            answer = self.execute(command)
            assert answer.status == 0, f"{answer.command}: {answer.error}\n{answer.text}"
        return answer.text

    def gc(self, command):
        return self.execute("gc " + command)

    @property
    def transcript(self):
        """All that the debugger has printed by itself, as it does for a breakpoint's commands."""
        return self._log.read_text(errors="replace")

    @property
    def output(self):
        """What the program has written to its standard output, and then to standard error."""
        return "".join(
            path.read_text(errors="replace") for path in (self.stdout_path, self._stderr)
        )

    def _forget_output(self):
        self.stdout_path.write_text("")
        self._stderr.write_text("")

    def resume(self):
        """Continues to the next stop at the breakpoint."""
        self._expect_breakpoint(self.do("continue"))

    def _expect_breakpoint(self, report):
        assert re.search(r"Breakpoint \d+(\.\d+)?, |stop reason = breakpoint", report), (
            f"the program did not reach its breakpoint:\n{report}\n{self.output[-4000:]}"
        )


_AGENT = Path(__file__).with_name("debugger_agent.py")


class Lldb(Debugger):
    front_end = "lldb"

    def _command_line(self, agent, commands):
        setup = ["settings set auto-confirm true", "settings set target.disable-aslr false"]
        setup += [f'plugin load "{LLDB_PLUGIN}"'] if commands else []
        setup += [f"script {agent}; agent['serve_lldb'](lldb.debugger)"]
        return [*LLDB, "--batch", *(word for line in setup for word in ("-o", line))]

    def start(self, program, args=(), *, env=None, stop_at="stop_here", stdin=os.devnull):
        self._forget_output()
        self.do(f'target create "{program}"', f"breakpoint set --name {stop_at}")
        words = ["-i", stdin, "-o", self.stdout_path, "-e", self._stderr]
        for name, value in (env or {}).items():
            words += ["-E", f"{name}={value}"]
        words += ["--", *args] if args else []
        self._expect_breakpoint(self.do("process launch " + shlex.join(map(str, words))))

    def load_core(self, core, program):
        self.do(f'target create "{program}" --core "{core}"')


class Gdb(Debugger):
    front_end = "gdb"
    mends_cores = True  # So that expected answers are the same on every processor.

    def _command_line(self, agent, commands):
        # Without the commands, nothing tells GDB which signals the collector uses.
        setup = f"source {GDB_SCRIPT}" if commands else "handle all nostop noprint pass"
        serve = f"python {agent}; agent['serve_gdb']()"
        return [*GDB, "-batch", "-ex", "set breakpoint pending on", "-ex", setup, "-ex", serve]

    def start(self, program, args=(), *, env=None, stop_at="stop_here", stdin=os.devnull):
        self._forget_output()
        self.do(f'file "{program}"', f"break {stop_at}")
        if "AUTOGC_TEST_PASS_SIGSEGV" in os.environ:
            self.do("handle SIGSEGV nostop noprint pass")
        # GDB starts the program through a shell. "set environment" would affect that shell too, so
        # we use a wrapper.
        if env:
            self.do("set exec-wrapper env " + shlex.join(f"{k}={v}" for k, v in env.items()))
        redirections = f"<'{stdin}' >'{self.stdout_path}' 2>'{self._stderr}'"
        self._expect_breakpoint(self.do(f"run {shlex.join(map(str, args))} {redirections}"))

    def load_core(self, core, program):
        # Older GDBs take the rest of the line for the name, quotes and all.
        name = f'"{core}"' if gdb_version() >= 16 else core
        self.do(f'file "{program}"', f"core-file {name}")

    def save_core(self, path, kind="gcore"):
        """Writes a core of the present stop. A "kernel" core ends the program."""
        if kind == "gcore":
            self.do(f"gcore {self.folder}/core")
            if self.mends_cores and gcore_loses_avx512():
                give_registers_amds_size(self.folder / "core")
        else:
            assert kind in core_kinds(), f"this machine cannot make {kind} cores"
            pid = int(self.do("python print(gdb.selected_inferior().pid)"))
            _, most = resource.prlimit(pid, resource.RLIMIT_CORE)
            resource.prlimit(pid, resource.RLIMIT_CORE, (most, most))
            # If GDB resumed the other threads too, they would die while GDB is still handling them.
            self.do("delete", "set scheduler-locking on")
            self.do("handle SIGABRT nostop pass", "signal SIGABRT")
        (made,) = self.folder.glob("core*")
        return Path(shutil.move(made, path))


class Shell(Inspection):
    """The autogc program on a core. After start(), a plain GDB makes a core of each stop."""

    front_end = "shell"

    def __init__(self):
        super().__init__()
        self._runner = None

    def close(self):
        if self._runner:
            self._runner.close()
        super().close()

    def start(self, program, args=(), **options):
        self._runner = Gdb(commands=False)
        self.names = self._runner.names
        self._runner.start(program, args, **options)
        self.load_core(self._runner.save_core(self.folder / "stop.core"), program)

    def resume(self):
        self._runner.resume()
        self._runner.save_core(self.core)

    @property
    def output(self):
        return self._runner.output

    def load_core(self, core, program):
        self.core, self.program = core, program

    def gc(self, command):
        words = shlex.split(self.fill(command))
        return autogc(*words, "--core", self.core, "--exe", self.program, cwd=self.folder)


@contextlib.contextmanager
def _closed_on_failure(front_end):
    inspection = {"lldb": Lldb, "gdb": Gdb, "shell": Shell}[front_end]()
    try:
        yield inspection
    except BaseException:
        inspection.close()
        raise


def launch(front_end, program, args=(), *, env=None, stop_at="stop_here", stdin=os.devnull):
    """Runs the program to the function `stop_at`. Use the result in a `with` statement."""
    with _closed_on_failure(front_end) as inspection:
        inspection.start(program, args, env=env, stop_at=stop_at, stdin=stdin)
    return inspection


def ask(front_end, program, commands, args=(), **options):
    """Launches, runs the commands and ends. Returns ({command: Answer}, names)."""
    with launch(front_end, program, args, **options) as stop:
        return {command: stop.gc(command) for command in commands}, stop.names


@dataclass
class Core:
    path: Path
    program: Path
    names: dict


@functools.cache
def gdb_version():
    return int(re.search(r"(\d+)\.\S+$", run([*GDB, "--version"]).stdout.splitlines()[0])[1])


@functools.cache
def gcore_loses_avx512():
    processor = Path("/proc/cpuinfo").read_text()
    return gdb_version() == 13 and "AuthenticAMD" in processor and "avx512f" in processor


@functools.cache
def core_kinds():
    """gcore always works; the kernel's cores can be had where it writes them to ./core."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    allowed = resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY
    is_local = pattern.startswith("core") and "/" not in pattern
    return ("gcore", "kernel") if allowed and is_local else ("gcore",)


def make_core(program, path, args=(), *, kind="gcore", **options) -> Core:
    """Runs the program to its stop and writes a core to `path`. Options are launch()'s."""
    with Gdb(commands=False) as runner:
        runner.start(program, args, **options)
        return Core(runner.save_core(path, kind), Path(program), dict(runner.names))


def open_core(front_end, core: Core):
    """Opens a core. With the same core in each front end, their answers have the same addresses."""
    with _closed_on_failure(front_end) as inspection:
        inspection.names.update(core.names)
        inspection.load_core(core.path, core.program)
    return inspection
