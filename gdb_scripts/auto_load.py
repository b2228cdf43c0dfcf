"""GDB runs this when a program loads libauto.so, as `libauto.so.VERSION-gdb.py`."""

import os
import runpy

import gdb


def _load_autogc_beside(library: str) -> None:
    script = os.path.join(os.path.dirname(os.path.realpath(library)), "autogc/gdb/autogc_gdb.py")
    if os.path.exists(script):
        runpy.run_path(script)


_load_autogc_beside(gdb.current_objfile().filename)
