"""The exceptions of this package. Ctrl-C raises KeyboardInterrupt, as it does anywhere."""


class Error(Exception):
    """The question cannot be answered. The message is one line that names the cause."""


class OpenError(Error):
    """There is no heap to read in that core, process, snapshot or debugger."""


class StaleError(Error):
    """The object's heap has been closed, or its program has run or been written to since."""


class NoBlockError(Error, LookupError):
    """No block covers that address. The message says what is there instead."""


class CommandError(Error):
    """A command could not answer: where the shell's exit status would be 2."""


def _do_nothing() -> None:
    """Native code calls this so that Python can raise a pending exception, such as for Ctrl-C."""
