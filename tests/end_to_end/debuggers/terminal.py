"""A debugger on a pseudo-terminal, as a person has it."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time

from end_to_end.harness import TIMEOUT_SECONDS, environment


class Terminal:
    def __init__(self, command):
        self._ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 500, 200, 0, 0))
        self._unread = ""
        self._process = subprocess.Popen(
            [str(word) for word in command],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=environment({"TERM": "xterm"}),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        os.close(self._ours)

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def read_until(self, pattern):
        """All that appears up to the end of the pattern's first match."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (found := re.search(pattern, self._unread)):
            ready, _, _ = select.select([self._ours], [], [], max(0, deadline - time.monotonic()))
            assert ready, f"no {pattern!r} in {self._unread!r}"
            self._unread += os.read(self._ours, 65536).decode(errors="replace")
        seen, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        return seen
