"""Adds the gc commands to GDB: `source autogc_gdb.py`.

This file must load in an old Python too, in order to say why the rest does not.
"""

import contextlib
import glob
import importlib.machinery
import os
import sys

import gdb

_HERE = os.path.dirname(os.path.realpath(__file__))


def _fits_this_python(folder: str) -> bool:
    """Whether `folder` holds an autogc package whose native module was built for this Python."""
    native = os.path.join(folder, "autogc", "_native")
    return any(os.path.exists(native + end) for end in importlib.machinery.EXTENSION_SUFFIXES)


def _trust_the_auto_load_script() -> None:
    # GDB prints a long warning when it declines the auto-load script beside libauto.so. That script
    # only loads this one again, so it is safe to trust.
    libraries = glob.escape(os.path.dirname(os.path.dirname(_HERE)))
    for script in glob.glob(os.path.join(libraries, "libauto.so*-gdb.py")):
        if script not in gdb.parameter("auto-load safe-path"):
            gdb.execute("add-auto-load-safe-path " + script)


def _refuse(reason: str) -> None:
    python = os.path.join(sys.prefix, "bin", "python{}.{}".format(*sys.version_info[:2]))
    complaint = (
        f"the gc commands do not load in this GDB's Python {sys.version.split()[0]} ({reason});"
        f" to get them, run `{python} -m pip install .` in autogc's sources;"
        " or save a core with `gcore` and use `autogc COMMAND --core FILE` in a shell"
    )

    # Without a `gc` command of ours, GDB would take `gc roots` for `gcore roots`.
    class Refusal(gdb.Command):
        """The gc commands are not available in this GDB."""

        def invoke(self, _argument: str, _from_tty: bool) -> None:
            raise gdb.GdbError(complaint)

    Refusal("gc", gdb.COMMAND_DATA)
    gdb.write("autogc: " + complaint + "\n", gdb.STDERR)


def _load_autogc() -> None:
    _trust_the_auto_load_script()
    if _HERE not in sys.path:
        sys.path.insert(0, _HERE)
    with contextlib.suppress(SyntaxError):
        import autogc_signals  # noqa: F401
    with contextlib.suppress(SyntaxError):
        import autogc_printers  # noqa: F401

    # We try the package beside this script first, so that another installation is not picked by
    # mistake. If that package was built for another Python, we use one that was installed for this
    # Python, together with its own commands.
    places = [os.path.join(os.path.dirname(_HERE), "python"), *sys.path]
    package = next(filter(_fits_this_python, places), None)
    if package is None:
        return _refuse("autogc was built for another version")
    for folder in (package, os.path.join(os.path.dirname(package), "gdb")):
        if folder in sys.path:
            sys.path.remove(folder)
        sys.path.insert(0, folder)
    try:
        import autogc_commands  # noqa: F401
    except (ImportError, SyntaxError) as error:
        _refuse(str(error))


_load_autogc()
