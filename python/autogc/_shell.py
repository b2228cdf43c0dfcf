"""Runs the shell's heap commands inside Python. `autogc` starts this when it is given a plug-in."""

import os
import signal
import sys

from autogc import _native
from autogc.plugins import load_plugin


def main(words: list[str]) -> None:
    signal.signal(
        signal.SIGPIPE, signal.SIG_DFL
    )  # Python ignores it, but `autogc | head` must end.

    def load(name: bytes) -> None:
        load_plugin(os.fsdecode(name))

    sys.exit(_native.run_shell([os.fsencode(word) for word in words], load))
