"""Adds the gc commands to GDB: `source autogc_gdb.py`.

This file must load in an old Python too, in order to say why the rest does not.
"""

import glob
import os
import sys

import gdb


def _load_autogc() -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    # First, so that no other autogc, in a virtual environment say, is taken for ours.
    for folder in (here, os.path.join(os.path.dirname(here), "python")):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    # That script would only load this one again, yet GDB would complain of it at length.
    libraries = glob.escape(os.path.dirname(os.path.dirname(here)))
    for script in glob.glob(os.path.join(libraries, "libauto.so*-gdb.py")):
        if script not in gdb.parameter("auto-load safe-path"):
            gdb.execute("add-auto-load-safe-path " + script)
    try:
        import autogc_commands  # noqa: F401
        import autogc_signals  # noqa: F401
    except (ImportError, SyntaxError) as error:
        version = sys.version.split()[0]
        complaint = (
            f"the gc commands do not load in this GDB's Python {version} ({error});"
            " save a core with `gcore` and use `autogc COMMAND --core FILE` in a shell"
        )

        # Or else GDB would take `gc roots` for `gcore roots`.
        class Refusal(gdb.Command):
            """The gc commands are not available in this GDB."""

            def invoke(self, _argument: str, _from_tty: bool) -> None:
                raise gdb.GdbError(complaint)

        Refusal("gc", gdb.COMMAND_DATA)
        gdb.write("autogc: " + complaint + "\n", gdb.STDERR)


_load_autogc()
