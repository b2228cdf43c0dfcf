"""Debian programs that use Boehm GC, each with an input that makes it collect many times."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

INPUTS = Path(__file__).resolve().parent


@dataclass
class Workload:
    program: str
    args: list
    env: dict

    @property
    def command(self):
        return [self.program, *self.args]


def workload(name, folder):
    """The command for "w3m", "nix", "poke" or "guile". `folder` becomes its home."""
    env = {"LC_ALL": "C", "HOME": str(folder)}
    if name == "w3m":
        page = Path(folder) / "tables.html"
        with page.open("w") as out:
            subprocess.run(["awk", "-f", INPUTS / "gen-tables.awk"], stdout=out, check=True)
        words = ["w3m", "-dump", "-cols", "120", "-T", "text/html", "-O", "ASCII", page]
    elif name == "nix":
        env |= {f"NIX_{part}_DIR": f"{folder}/nix" for part in ("STATE", "CONF", "LOG")}
        env["GC_INITIAL_HEAP_SIZE"] = "4M"  # Else it asks for so much that it hardly collects.
        words = ["nix-instantiate", "--store", "dummy://", "--eval", "--strict"]
        words.append(INPUTS / "attrs.nix")
    elif name == "poke":
        words = ["poke", "-q", "--quiet", "--no-hserver", "--color=no", "-L", INPUTS / "structs.pk"]
    else:
        assert name == "guile", name
        words = ["guile-3.0", "--no-auto-compile", INPUTS / "tables.scm"]
    program = shutil.which(words[0])
    assert program, f"{words[0]} is not installed"
    return Workload(program, [str(word) for word in words[1:]], env)
