"""A session through the Debug Adapter Protocol, as an editor has it, with the manual's settings."""

import json
import re
import select
import subprocess

import pytest
from end_to_end.harness import (
    GDB,
    GDB_SCRIPT,
    LLDB,
    LLDB_PLUGIN,
    SOURCE_DIR,
    TIMEOUT_SECONDS,
    compile_program,
    gdb_version,
    started,
)

# GDB has spoken the protocol since version 14, which Debian 13 has and Debian 12 has not.
ADAPTERS = ["lldb-dap", *(["gdb"] if gdb_version() >= 14 else [])]


class Editor:
    def __init__(self, adapter):
        self._adapter = adapter
        self._sequence = 0
        self._unread = []

    def _read(self, size):
        data = b""
        while len(data) < size:
            assert select.select([self._adapter.stdout], [], [], TIMEOUT_SECONDS)[0], self._unread
            more = self._adapter.stdout.read(size - len(data))
            assert more, f"the adapter ended: {self._unread}"
            data += more
        return data

    def wait_for(self, **wanted):
        while not (found := [one for one in self._unread if wanted.items() <= one.items()]):
            header = b""
            while not header.endswith(b"\r\n\r\n"):
                header += self._read(1)
            self._unread.append(json.loads(self._read(int(header.split()[-1]))))
        self._unread.remove(found[0])
        return found[0]

    def send(self, command, **arguments):
        self._sequence += 1
        request = {"seq": self._sequence, "type": "request", "command": command}
        body = json.dumps({**request, "arguments": arguments}).encode()
        self._adapter.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return self._sequence

    def ask(self, command, **arguments):
        response = self.wait_for(request_seq=self.send(command, **arguments))
        assert response["success"], response
        return response.get("body")

    def children(self, variable):
        listed = self.ask("variables", variablesReference=variable["variablesReference"])
        return {child["name"]: child for child in listed["variables"]}


def configuration_from_manual(kind):
    page = (SOURCE_DIR / "docs/debuggers.md").read_text()
    text = re.search(r"```json\n(.*?)```", page, re.DOTALL)[1]
    text = text.replace("PLUGIN", str(LLDB_PLUGIN)).replace("SCRIPT", str(GDB_SCRIPT))
    return next(one for one in json.loads(text)["configurations"] if one["type"] == kind)


@pytest.mark.parametrize("kind", ADAPTERS)
def test_a_member_expands_to_its_target_and_the_console_has_the_commands(kind, tmp_path):
    source = "tests/end_to_end/contents/documents.cpp"
    program = compile_program(source, tmp_path / "documents", compiler="g++")
    configuration = {**configuration_from_manual(kind), "program": str(program)}
    command = [re.sub(r"lldb(?=[^/]*$)", "lldb-dap", LLDB[0])]
    if kind == "gdb":
        command = [*GDB, *configuration["debuggerArgs"], "--interpreter=dap"]
    with started(command, text=False, bufsize=0, stderr=subprocess.PIPE) as adapter:
        editor = Editor(adapter)
        editor.ask("initialize", adapterID=kind)
        launch = editor.send("launch", **configuration)
        editor.wait_for(event="initialized")
        editor.ask("setFunctionBreakpoints", breakpoints=[{"name": "stop_here"}])
        editor.ask("configurationDone")
        assert editor.wait_for(request_seq=launch)["success"]
        thread = editor.wait_for(event="stopped")["body"]["threadId"]
        frame = editor.ask("stackTrace", threadId=thread)["stackFrames"][0]["id"]

        def evaluate(expression, context):
            return editor.ask("evaluate", expression=expression, frameId=frame, context=context)

        document = editor.children(evaluate("g_closed", "watch"))
        assert document["closed"]["value"] == "true"
        child = editor.children(editor.children(document["body"])["first_child"])
        assert child["depth"]["value"] == "2"
        answer = evaluate("gc roots g_closed->body", "repl")["result"]
        assert re.search(r"global g_closed .*\n +Document +0x\w+ +\.body\n", answer), answer
        if kind == "gdb":
            assert "depth" not in evaluate("print g_closed", "repl")["result"]
        editor.ask("disconnect", terminateDebuggee=True)
