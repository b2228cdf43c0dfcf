"""Runs inside LLDB or GDB and executes the commands that the harness sends, one JSON line each.

The debuggers' own prompts do not say where a command's output ends or whether it failed.
"""

import contextlib
import io
import json
import os

_python_names = {}


def run_python(code):
    """Lets `python CODE` mean the same in both debuggers, and span lines."""
    error = None
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(code, _python_names)
        except Exception as failure:
            error = f"{type(failure).__name__}: {failure}"
    return {"text": printed.getvalue(), "error": error}


def serve(execute):
    descriptor = int(os.environ["AUTOGC_TEST_CHANNEL"])
    os.set_inheritable(descriptor, False)
    with open(descriptor, "rb", closefd=False) as requests, open(descriptor, "wb") as replies:
        for line in requests:
            command = json.loads(line)
            is_python = command.startswith("python ")
            reply = run_python(command[len("python ") :]) if is_python else execute(command)
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()


def serve_gdb():
    import gdb

    _python_names["gdb"] = gdb

    def execute(command):
        # The text goes to GDB's standard output: to_string would lose it when the command fails.
        error = None
        try:
            gdb.execute(command)
        except gdb.error as failure:
            error = str(failure)
        except KeyboardInterrupt:
            error = "interrupted"
        gdb.flush()
        return {"text": None, "error": error}

    serve(execute)


def serve_lldb(debugger):
    import lldb

    _python_names["lldb"] = lldb
    debugger.SetAsync(False)

    def execute(command):
        result = lldb.SBCommandReturnObject()
        # We run the command in the selected context, as the prompt does. By default LLDB would keep
        # the context in which `script` began.
        target = debugger.GetSelectedTarget()
        frame = target.GetProcess().GetSelectedThread().GetSelectedFrame()
        context = lldb.SBExecutionContext(frame if frame.IsValid() else target)
        debugger.GetCommandInterpreter().HandleCommand(command, context, result)
        error = None if result.Succeeded() else result.GetError() or ""
        return {"text": result.GetOutput() or "", "error": error}

    serve(execute)
