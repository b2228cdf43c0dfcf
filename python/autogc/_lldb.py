"""Reaches the program in the surrounding LLDB through the plugin, whose index it shares."""

import ctypes
from pathlib import Path
from typing import Any

from autogc import _native
from autogc.errors import OpenError

_PLUGIN = Path(__file__).resolve().parents[2] / "libautogc_lldb.so"


def tracker(debugger: Any) -> _native.StopTracker:
    """The tracker of an lldb.SBDebugger."""
    import lldb

    try:
        # The plugin needs liblldb's symbols, but Python's `import lldb` loads them privately. So we
        # make them global first.
        if library := getattr(lldb._lldb, "__file__", None):
            ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        find = ctypes.CDLL(str(_PLUGIN)).autogc_lldb_stop_tracker
    except OSError as error:
        raise OpenError(f"cannot load the LLDB plugin: {error}") from None
    find.restype = ctypes.c_void_p
    return _native.StopTracker.at(find(debugger.GetID()))
