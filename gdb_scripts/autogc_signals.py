"""Makes GDB hand the collector's stop signals to the program without stopping or reporting them."""

from __future__ import annotations

import contextlib

import gdb
from autogc import _native

# libauto calls this once it has settled on a signal, and before it first sends it.
_HOOK = "auto_stop_signal_published"

_passed: set[str] = set()
_programs_seen: set[int] = set()


def _pass_quietly(name: str) -> None:
    if name and name not in _passed:  # Only once, so that the user's own `handle` stands.
        _passed.add(name)
        gdb.execute(f"handle {name} nostop noprint pass", to_string=True)


def _pass_published_signal() -> None:
    with contextlib.suppress(gdb.error):
        address = int(gdb.parse_and_eval("(unsigned long) &auto_published_heap"))
        header = gdb.selected_inferior().read_memory(address, _native.PUBLISHED_HEADER_BYTES)
        _pass_quietly(_native.published_stop_signal(bytes(header)))


class _Hook(gdb.Breakpoint):
    def stop(self) -> bool:
        _pass_published_signal()
        return False


_hooks: list[_Hook] = []


def _on_new_objfile(_event: object = None) -> None:
    # Until the name is known, setting the breakpoint would print a complaint.
    if not _hooks:
        with contextlib.suppress(gdb.error):
            # Not gdb.execute: if that fails here, GDB no longer waits for the program to stop.
            gdb.parse_and_eval(f"&{_HOOK}")
            _hooks.append(_Hook(_HOOK, internal=True))


def _on_stop(_event: object = None) -> None:
    # A program that GDB attached to is already past the hook.
    pid = gdb.selected_inferior().pid
    if pid and pid not in _programs_seen:
        _programs_seen.add(pid)
        _pass_published_signal()


for _name in _native.usual_stop_signals():
    _pass_quietly(_name)
gdb.events.new_objfile.connect(_on_new_objfile)
gdb.events.stop.connect(_on_stop)
_on_new_objfile()
_on_stop()
