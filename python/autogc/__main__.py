"""`python -m autogc`, and the wheel's `autogc` command: runs the program installed with us."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).resolve().parents[4] / "bin/autogc"
    # Python ignores these signals, and the program that we start would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(program, ["autogc", *sys.argv[1:]])


if __name__ == "__main__":
    main()
