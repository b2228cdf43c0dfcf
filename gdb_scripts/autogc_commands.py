"""GDB's `gc` commands, `info gc-roots`, `info gc-references` and the `$_gc_...` functions."""

from __future__ import annotations

import os
import re
from typing import Callable

import autogc
import gdb
from autogc import _gdb, _native

_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""


def split_words(line: str) -> list[str]:
    """Splits a command line into words.

    Quotes around a whole word or an option's value are removed. Those inside an expression, as in
    `'a.c'::b` or `m["k"]`, are kept.
    """
    words = []
    # Since GDB 16, completing a file's name puts a backslash before each space.
    for word in re.findall(rf"(?:{_QUOTED}|\\ |\S)+", line):
        if whole := re.fullmatch(rf"(--[\w-]+=)?({_QUOTED})", word):
            words.append((whole[1] or "") + "".join(gdb.string_to_argv(whole[2])))
        else:
            words.append(word.replace("\\ ", " "))
    return words


def _is_on_terminal(from_tty: bool) -> bool:
    # While `pipe` or a script captures a command's output, GDB makes the width unlimited.
    return from_tty and gdb.parameter("width") is not None and not gdb.parameter("logging enabled")


def run(words: list[str], from_tty: bool) -> None:
    colour = (
        _is_on_terminal(from_tty) and gdb.parameter("style enabled") and _native.takes_colour(1)
    )
    try:
        status, text, error = _gdb.tracker().run(
            [os.fsencode(word) for word in words], bool(colour), 2 if from_tty else -1
        )
    except KeyboardInterrupt:
        raise gdb.GdbError("interrupted") from None
    gdb.write(text.decode(errors="replace"))
    if status != 0:
        raise gdb.GdbError(error)


class Prefix(gdb.Command):
    """Inspect the heap of a program that uses libauto or Boehm GC."""

    def __init__(self) -> None:
        super().__init__("gc", gdb.COMMAND_DATA, gdb.COMPLETE_COMMAND, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        run(split_words(argument), from_tty)


class Subcommand(gdb.Command):
    def __init__(self, spelling: str, name: str, help: str, options: dict[str, str]) -> None:
        self.__doc__ = help
        self._name = name
        self._options = options
        self._takes_file = "FILE" in help.split("Usage:")[-1].split("\n")[0]
        super().__init__(spelling, gdb.COMMAND_DATA)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        run([self._name, *split_words(argument)], from_tty)

    def complete(self, text: str, word: str | None) -> list[str] | int:
        *before, last = text.split(" ")
        if last.startswith("-"):
            # GDB replaces only the last word, and may count a hyphen as the start of a new one. So
            # we leave out the part of each option that GDB keeps.
            kept = len(last) - len(word or "")
            return [option[kept:] for option in self._options if option.startswith(last)]
        value = self._options.get(before[-1], "") if before else ""
        if value == "FILE" or (self._takes_file and not value):
            return int(gdb.COMPLETE_FILENAME)
        return int(gdb.COMPLETE_NONE if value else gdb.COMPLETE_EXPRESSION)


class LoadPlugin(gdb.Command):
    """Load Python code that names the objects of a language's runtime.
    Usage: gc plugin FILE

    In place of a file, give `nix` for the plug-in that comes with autogc."""

    def __init__(self) -> None:
        super().__init__("gc plugin", gdb.COMMAND_DATA, gdb.COMPLETE_FILENAME)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        self.dont_repeat()
        words = split_words(argument)
        if len(words) != 1:
            raise gdb.GdbError("gc plugin takes one Python file, or `nix`")
        try:
            autogc.load_plugin(os.path.expanduser(words[0]))
        except autogc.Error as error:
            raise gdb.GdbError(str(error)) from None


class BlockFunction(gdb.Function):
    """A function that gives a fact about the block at its argument, or else `otherwise()`."""

    def __init__(
        self,
        name: str,
        help: str,
        fact: Callable[[autogc.Block], object],
        otherwise: Callable[[], object] = int,
    ) -> None:
        self.__doc__ = f"{help}\nUsage: ${name}(ADDR)"
        self._name = name
        self._fact = fact
        self._otherwise = otherwise
        super().__init__(name)

    def invoke(self, *arguments: gdb.Value) -> object:
        if len(arguments) != 1:
            raise gdb.GdbError(f"${self._name} takes one address")
        try:
            block = autogc.current().find(_gdb.address_of(arguments[0]))
            return self._otherwise() if block is None else self._fact(block)
        except (autogc.Error, gdb.error) as error:
            raise gdb.GdbError(f"${self._name}: {error}") from None


def _add_commands() -> None:
    Prefix()
    LoadPlugin()
    apples_names = {"roots": "info gc-roots", "refs": "info gc-references"}
    for name, brief, help, options in _native.describe_commands("gc"):
        # GDB lists a command by its first line.
        full_help = f"{brief[0].upper()}{brief[1:]}.\n{help.rstrip()}"
        Subcommand(f"gc {name}", name, full_help, options)
        if name in apples_names:
            Subcommand(apples_names[name], name, full_help, options)


def _empty_string() -> gdb.Value:
    # GDB would turn Python's "" into an empty array, without even a NUL.
    return gdb.parse_and_eval('""')


def _add_functions() -> None:
    BlockFunction(
        "_gc_reachable",
        "1 if a root reaches the block, 0 if none does, -1 if that cannot be known.",
        lambda block: {"reachable": 1, "unreachable": 0, "unknown": -1}[block.status],
    )
    BlockFunction("_gc_root_count", "How many root slots reach the block.", lambda b: b.root_count)
    BlockFunction(
        "_gc_base",
        "The start of the block, or 0 if there is no block.",
        lambda block: gdb.Value(block.address).cast(gdb.lookup_type("void").pointer()),
    )
    BlockFunction("_gc_size", "The block's size in bytes.", lambda block: block.size)
    BlockFunction(
        "_gc_retained_bytes",
        "The bytes that only this block keeps alive.",
        lambda b: b.retained_bytes,
    )
    BlockFunction("_gc_retain_count", "The block's retain count.", lambda b: b.retain_count)
    BlockFunction(
        "_gc_is_local",
        "1 if the block is local to a thread.",
        lambda b: int(b.local_to is not None),
    )
    BlockFunction(
        "_gc_type",
        "The name of the block's type, or an empty string.",
        lambda block: block.type.name if block.type else _empty_string(),
        otherwise=_empty_string,
    )


_add_commands()
_add_functions()
