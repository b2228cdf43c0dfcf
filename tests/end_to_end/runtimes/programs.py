"""Starts the mail program of each language under a debugger, and reads answers about it."""

import shutil
from pathlib import Path

from end_to_end.harness import DROP_IN_DIR, built_program, launch

HERE = Path(__file__).resolve().parent


def command_of(language):
    words = {
        "guile": ["guile-3.0", "-L", HERE / "scheme", HERE / "scheme/mail.scm"],
        "ecl": ["ecl", "--norc", "--shell", HERE / "mail.lisp"],
        "crystal": [built_program("crystal_mail")],
        "crystal without debug": [built_program("crystal_mail_without_debug")],
        "nix": ["nix-instantiate", "--store", "dummy://", "--eval", "--strict", HERE / "mail.nix"],
    }[language]
    program = shutil.which(words[0])
    assert program, f"{words[0]} is not installed"
    return program, words[1:]


def environment_in(home):
    """Guile keeps what it compiles in `home`, so a second run with the same one is quick."""
    folders = ("HOME", "XDG_CACHE_HOME", "NIX_STATE_DIR", "NIX_CONF_DIR", "NIX_LOG_DIR")
    return {"LD_PRELOAD": built_program("stop_on_request.so"), **dict.fromkeys(folders, home)}


def launch_mail(front_end, language, home, *more, on_drop_in=False):
    program, words = command_of(language)
    env = environment_in(home) | ({"LD_LIBRARY_PATH": DROP_IN_DIR} if on_drop_in else {})
    return launch(front_end, program, [*words, *more], env=env)


def holders_by_root(stop):
    """The rows of `top` that have a root, by its description."""
    answer = stop.json("top")
    assert answer["warnings"] == []
    assert answer["survivors"] is None
    return {row["root"]["description"]: row for row in answer["holders"] if row["root"]}


def holder(rows, *words):
    (row,) = [row for root, row in rows.items() if all(word in root for word in words)]
    return row


def counts(shares):
    return {share["type"]: share["count"] for share in shares}


def path_to_one(stop, type_name):
    """The path from the best root to the first block of a type.

    JSON lists the shortest path first, and that may start at a stale word. For example, a new
    thread inherits its parent's vector registers. Asking for one path selects it by its root.
    """
    block = stop.json(f"blocks --type '{type_name}' --limit 1")["blocks"][0]
    (path,) = stop.json(f"roots {block['address']} --max-paths 1")["paths"]
    return path


def steps(path):
    return [(hop["type"], hop["field"]) for hop in path["hops"]]
