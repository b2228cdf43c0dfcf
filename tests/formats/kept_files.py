"""The kept files of each released format, as heaps to ask about."""

import json
import re
from pathlib import Path

from end_to_end.harness import autogc

HERE = Path(__file__).parent
VERSIONS = sorted(path for path in HERE.iterdir() if path.name.isdigit())
FILES = {"--core": "core.zst", "--snapshot": "heap.snapshot"}


def expected_verdicts(folder):
    """Each rule's name and status. A kept rule's name starts with the status that it must get."""
    names = re.findall(r'(?m)^name = "(.*)"', (folder / "rules.toml").read_text())
    return [(name, name.split(":")[0]) for name in names]


class Kept:
    """One kept file, as a heap to ask about."""

    def __init__(self, version, option):
        self.source = (option, version / FILES[option])
        self.blocks = {block["type"]: block for block in self.ask("blocks")["blocks"]}

    def ask(self, command, cwd=None):
        """Runs a command, in which {Type} stands for the address of the block of that type."""
        words = re.sub(r"\{(\w+)\}", lambda m: self.blocks[m[1]]["address"], command).split()
        return json.loads(autogc(*words, "--json", *self.source, cwd=cwd).text)

    def only_path_to(self, name):
        (path,) = self.ask(f"roots {{{name}}}")["paths"]
        return path

    def having(self, key):
        return {name: block[key] for name, block in self.blocks.items() if block[key]}
