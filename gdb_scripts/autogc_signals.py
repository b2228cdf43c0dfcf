"""Makes GDB hand the collector's stop signals to the program without stopping or reporting them.

A program cannot be debugged without this, so it must also work in a GDB whose Python cannot load
the native module. That is why it repeats a few facts of debugger/front_end/stop_signals.cpp;
tests/layout/test_stop_signals.py keeps the two equal.
"""

from __future__ import annotations

import contextlib
import signal
import struct

import gdb

# libauto's default, and Boehm GC's two.
_USUAL_SIGNALS = (41, signal.SIGPWR, signal.SIGXCPU)
# We never pass these on, even if a damaged heap names one: a crash must stop the debugger.
_FAULTS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP")
# The start of auto_published_heap: its magic number, its version and the stop signal.
_HEADER = struct.Struct("<8sII")
_MAGIC = b"libauto\0"

# libauto calls this once it has settled on a signal, and before it first sends it.
_HOOK = "auto_stop_signal_published"

_passed: set[str] = set()
_programs_seen: set[int] = set()


def _pass_quietly(number: int) -> None:
    if not 0 < number < signal.NSIG:
        return
    name = signal.Signals(number).name if number < 32 else f"SIG{number}"
    # We set each signal only once, so as not to undo the user's own `handle`.
    if name not in _passed and name not in _FAULTS:
        _passed.add(name)
        gdb.execute(f"handle {name} nostop noprint pass", to_string=True)


def _pass_published_signal() -> None:
    with contextlib.suppress(gdb.error):
        address = int(gdb.parse_and_eval("(unsigned long) &auto_published_heap"))
        header = gdb.selected_inferior().read_memory(address, _HEADER.size)
        magic, _, number = _HEADER.unpack(bytes(header))
        if magic == _MAGIC:
            _pass_quietly(number)


class _Hook(gdb.Breakpoint):
    def stop(self) -> bool:
        _pass_published_signal()
        return False


_hooks: list[_Hook] = []


def _on_new_objfile(_event: object = None) -> None:
    # GDB complains about a breakpoint on a name that it does not know, so we first check that the
    # hook's library is loaded.
    if not _hooks:
        with contextlib.suppress(gdb.error):
            # We avoid gdb.execute: if that fails in this event, GDB no longer waits for the program
            # to stop.
            gdb.parse_and_eval(f"&{_HOOK}")
            _hooks.append(_Hook(_HOOK, internal=True))


def _on_stop(_event: object = None) -> None:
    # A program that GDB attached to is already past the hook.
    pid = gdb.selected_inferior().pid
    if pid and pid not in _programs_seen:
        _programs_seen.add(pid)
        _pass_published_signal()


for _number in _USUAL_SIGNALS:
    _pass_quietly(_number)
gdb.events.new_objfile.connect(_on_new_objfile)
gdb.events.stop.connect(_on_stop)
_on_new_objfile()
_on_stop()
