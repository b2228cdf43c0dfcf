"""Files that only a debuginfod server has. The server is this test's own, on loopback."""

import http.server
import signal
import socket
import subprocess
import threading

import pytest
from end_to_end.harness import (
    AUTOGC,
    TIMEOUT_SECONDS,
    Gdb,
    Lldb,
    compile_program,
    make_core,
    run,
    started,
)
from end_to_end.naming.builds import (
    C_TYPES,
    HERE,
    NAMED,
    ask_core,
    build_c,
    build_id,
    build_with_dwz,
    paths_from_globals,
    route,
    split_off_debug_info,
    strip,
)


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {}
        self.requests = []
        self.was_asked = threading.Event()
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(cache),
            "no_proxy": "127.0.0.1",
        }

    def offer(self, file, kind="debuginfo"):
        self.files[f"/buildid/{build_id(file)}/{kind}"] = file.read_bytes()

    def handle_error(self, *_):
        """Ignores errors, since a client that is interrupted hangs up."""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.was_asked.set()
        self.server.may_answer.wait(TIMEOUT_SECONDS)
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "cache") as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.may_answer.set()
        running.shutdown()


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A core of a stripped program, and the three debug files that dwz and objcopy made for it."""
    folder = tmp_path_factory.mktemp("released")
    shared = tmp_path_factory.mktemp("archive") / "shared"
    binaries = build_with_dwz(folder, shared, "/usr/lib/debug/.dwz/autogc-test.debug")
    debug_files = [split_off_debug_info(each, shared.with_name(each.name)) for each in binaries]
    return make_core(binaries[0], folder / "core"), [shared, *debug_files]


def ask(core, server):
    answer = ask_core(core, "other_module", env=server.env)
    return route(answer["paths"][0]), answer["warnings"]


def test_debug_files_and_their_dwz_file_are_fetched_once(released, server):
    core, debug_files = released
    for file in debug_files:
        server.offer(file)
    assert route(ask_core(core, "other_module")["paths"][0]) != NAMED
    assert ask(core, server) == (NAMED, [])
    assert ask(core, server) == (NAMED, [])
    assert [server.requests.count(path) for path in server.files] == [1, 1, 1]


@pytest.mark.parametrize(
    ("front_end", "off", "on"),
    [
        ("gdb", "set debuginfod enabled off", "set debuginfod enabled on"),
        (
            "lldb",
            "settings set symbols.enable-external-lookup false",
            "settings set symbols.enable-external-lookup true",
        ),
    ],
    ids=["gdb", "lldb"],
)
def test_a_debugger_that_is_told_not_to_download_does_not(released, server, front_end, off, on):
    core, debug_files = released
    for file in debug_files:
        server.offer(file)
    with {"gdb": Gdb, "lldb": Lldb}[front_end](env=server.env) as debugger:
        debugger.names.update(core.names)
        debugger.do(off)
        debugger.load_core(core.path, core.program)
        server.requests.clear()  # We count only the inspector's requests, not the debugger's.
        assert route(paths_from_globals(debugger, "other_module")[0]) != NAMED
        assert server.requests == []
        debugger.do(on)
        assert route(paths_from_globals(debugger, "other_module")[0]) == NAMED


def test_a_library_that_is_gone_is_fetched_itself(tmp_path, server):
    core = make_core(build_c(tmp_path, C_TYPES, "gcc", "-O2", "-g"), tmp_path / "core")
    server.offer(tmp_path / "libc_library.so", "executable")
    (tmp_path / "libc_library.so").unlink()
    assert ask(core, server)[0] == NAMED


def test_a_server_that_is_down_gets_one_warning_and_one_without_the_files_none(released, server):
    core, _ = released
    with socket.socket() as never_listens:
        never_listens.bind(("127.0.0.1", 0))
        down = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{never_listens.getsockname()[1]}"}
        (warning,) = ask_core(core, "other_module", env=server.env | down)["warnings"]
    assert warning.startswith(f"{core.program} has no debug info here, and asking debuginfod")
    assert "(Connection refused); check DEBUGINFOD_URLS, or unset it. The same goes for " in warning

    found, warnings = ask(core, server)
    assert found != NAMED and warnings == [] and server.requests


def test_ctrl_c_ends_a_download(released, server):
    core, _ = released
    server.may_answer.clear()
    words = [AUTOGC, "types", "--core", core.path]
    with started(words, env=server.env, stderr=subprocess.PIPE) as process:
        assert server.was_asked.wait(TIMEOUT_SECONDS)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=30)[1]


def test_a_program_that_inspects_itself_asks_no_server(tmp_path, server):
    program = compile_program(
        HERE / "self_inspection.c", tmp_path / "subject", libraries=("auto_inspect", "auto")
    )
    strip(program)
    done = run([program], env=server.env)
    assert done.returncode == 0 and "subject+0x" in done.stdout
    assert server.requests == []

    ask_core(make_core(program, tmp_path / "core"), "leaf", env=server.env)
    assert f"/buildid/{build_id(program)}/debuginfo" in server.requests
