"""For each language, a program that uses the collector in all the ways that its runtime does."""

import shutil
from pathlib import Path

from workloads.programs import Workload

HERE = Path(__file__).resolve().parent


def busy_workload(language, rounds, built_programs, home):
    """Guile keeps what it compiles in `home`."""
    words = {
        "guile": ["guile-3.0", HERE / "scheme/busy.scm"],
        "ecl": ["ecl", "--norc", "--shell", HERE / "busy.lisp"],
        "crystal": [built_programs / "crystal_busy"],
        "crystal-mt": [built_programs / "crystal_busy_on_threads"],
    }[language]
    program = shutil.which(words[0])
    assert program, f"{words[0]} is not there"
    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "CRYSTAL_WORKERS": "3"}
    return Workload(program, [*map(str, words[1:]), str(rounds)], env)
