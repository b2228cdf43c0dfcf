"""Makes GDB hand the collector's stop signals to the program without stopping or reporting them."""

import signal

import gdb

from autogc import _native


def _pass_quietly(number: int) -> None:
    name = f"SIG{number}" if number >= 32 else signal.Signals(number).name
    gdb.execute(f"handle {name} nostop noprint pass", to_string=True)


for _number in _native.usual_stop_signals():
    _pass_quietly(_number)
