"""A heap at one stop, and the four ways to open one."""

from __future__ import annotations

import json
import operator
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Callable, SupportsIndex, Union, cast

from autogc import _native
from autogc.blocks import Block, Status
from autogc.errors import CommandError, Error, NoBlockError, OpenError

FileName = Union[str, "os.PathLike[str]"]
Place = Union[SupportsIndex, str]
"""An address, a Block, or an expression. Outside a debugger, an expression is a global's name."""

_BLOCKS_AT_A_TIME = 1024
_COULD_NOT_ANSWER = 2


@dataclass(frozen=True, repr=False)
class Thread:
    number: int
    """As the debugger numbers it."""
    os_id: int
    name: str | None
    details: dict[str, Any] = field(compare=False)
    """All that `gc threads --json` has on it."""

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<Thread {self.number}{name}, OS id {self.os_id}>"


@dataclass(frozen=True, repr=False)
class TypeUsage:
    """How much of the heap one type takes."""

    name: str | None
    """None for a group of blocks without a known type: `details` has their site or size."""
    count: int
    bytes: int
    details: dict[str, Any] = field(compare=False)
    """All that `gc types --json` has on it."""

    def __repr__(self) -> str:
        return f"<TypeUsage {self.name or 'untyped'}: {self.count} blocks, {self.bytes} B>"


class Heap:
    """The heap of a program at one stop. Use it in a `with` statement, or close() it."""

    def __init__(self, opened: _native.OpenedHeap) -> None:
        """Heaps come from open_core(), attach(), open_snapshot() and current()."""
        self._heap = opened

    def close(self) -> None:
        """Frees the index, and lets an attached process run on."""
        self._heap.close()

    def __enter__(self) -> Heap:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def collector(self) -> str:
        return str(self._summary()["collector"])

    @property
    def block_count(self) -> int:
        return int(self._summary()["block_count"])

    @property
    def warnings(self) -> list[str]:
        summary = self._summary()
        return list(summary["warnings"]) + [
            f"{kind} registers cannot be read here: one could hold a block that seems unreachable"
            for kind in summary["unreadable_registers"]
        ]

    @property
    def blind_spots(self) -> list[str]:
        """Why some references may have been missed. With any, no block is called unreachable."""
        return list(self._summary()["blind_spots"])

    def evaluate(self, place: Place) -> int:
        """The address that `place` means as the ADDR of a command."""
        if isinstance(place, str):
            return self._heap.evaluate(place)
        address = operator.index(place)
        if not 0 <= address < 1 << 64:
            raise Error(f"{address} is not an address")
        return address

    def block(self, place: Place) -> Block:
        """The block that covers an address. Raises NoBlockError, which says what is there."""
        found = json.loads(self._heap.find_block(self.evaluate(place)))
        if isinstance(found, str):
            raise NoBlockError(found)
        return Block(self._heap, found)

    def find(self, place: Place) -> Block | None:
        """The block that covers an address, or None."""
        try:
            return self.block(place)
        except NoBlockError:
            return None

    def blocks(
        self, type: str | None = None, *, status: Status | None = None, min_size: int = 0
    ) -> Iterator[Block]:
        """Blocks in address order. `type` includes derived classes, as `gc blocks --type` does."""
        if status not in (None, "reachable", "unreachable", "unknown"):
            raise Error(f"a status is 'reachable', 'unreachable' or 'unknown', not {status!r}")
        return self._blocks(type, status, min_size)

    def _blocks(self, type: str | None, status: Status | None, min_size: int) -> Iterator[Block]:
        has_matched = False
        for first in range(0, self.block_count, _BLOCKS_AT_A_TIME):
            rows = self._heap.list_blocks(first, first + _BLOCKS_AT_A_TIME, type or "")
            for row in json.loads(rows):
                has_matched = True
                block = Block(self._heap, row)
                if block.size >= min_size and (status is None or block.status == status):
                    yield block
        if type and not has_matched:
            # This raises if the program has no such type.
            doubt = self.run("blocks", type=type)["doubt"]
            if doubt:
                message = f"cannot tell whether any block is of type {type}: {doubt}"
                warnings.warn(message, stacklevel=2)

    def threads(self) -> list[Thread]:
        found = self.run("threads", limit="all")["threads"]
        return [Thread(each["number"], each["os_id"], each["name"], each) for each in found]

    def types(self) -> list[TypeUsage]:
        """How much of the heap each type takes, with the largest first."""
        found = self.run("types", limit="all")["types"]
        return [TypeUsage(each["type"], each["count"], each["bytes"], each) for each in found]

    def run(self, command: str, *operands: object, **options: object) -> dict[str, Any]:
        """Any command's JSON: run("roots", block, max_paths=3) is `gc roots ADDR --max-paths 3`."""
        return cast(
            "dict[str, Any]", json.loads(self.text(command, *operands, json=True, **options))
        )

    def text(self, command: str, *operands: object, **options: object) -> str:
        """Any command's text. An option that is True is a flag, and a list repeats it."""
        words = [command]
        for name, value in options.items():
            option = "--" + name.replace("_", "-")
            for each in value if isinstance(value, (list, tuple)) else [value]:
                if each is not None and each is not False:
                    words.append(option if each is True else f"{option}={_as_word(each)}")
        words += map(_as_word, operands)
        status, text, error = self._heap.run([os.fsencode(word) for word in words])
        if status == _COULD_NOT_ANSWER:
            raise CommandError(error)
        return text.decode(errors="replace")

    def _summary(self) -> dict[str, Any]:
        return cast("dict[str, Any]", json.loads(self._heap.summary()))

    def __repr__(self) -> str:
        try:
            return "<Heap of {source}: {collector}, {block_count} blocks>".format(**self._summary())
        except Error:
            return "<Heap, stale>"


def _as_word(value: object) -> str:
    return hex(value.address) if isinstance(value, Block) else str(value)


def _open(opener: Callable[[], _native.OpenedHeap]) -> Heap:
    try:
        return Heap(opener())
    except Error as error:
        raise OpenError(str(error)) from None


def open_core(path: FileName, exe: FileName = "", *, sysroot: FileName = "") -> Heap:
    """Opens a core file. `exe` says where the program is now, if it has moved."""
    return _open(lambda: _native.open_core(*map(os.fsencode, (path, exe, sysroot))))


def attach(pid: int) -> Heap:
    """Stops a process until the heap is closed."""
    return _open(lambda: _native.attach(pid))


def open_snapshot(path: FileName) -> Heap:
    """Opens what `gc snapshot` saved."""
    return _open(lambda: _native.open_snapshot(os.fsencode(path)))


def current(debugger: Any = None) -> Heap:
    """The program stopped in the surrounding GDB or LLDB, or in a given lldb.SBDebugger."""
    if debugger is None and "_gdb" in sys.builtin_module_names:
        from autogc import _gdb

        return _open(lambda: _gdb.tracker().open())
    debugger = debugger or getattr(sys.modules.get("lldb"), "debugger", None)
    if not debugger:
        raise OpenError(
            "this Python is not inside GDB or LLDB's `script` command: pass an lldb.SBDebugger,"
            " or use open_core(), attach() or open_snapshot()"
        )
    from autogc import _lldb

    return _open(lambda: _lldb.tracker(debugger).open())


def commands() -> dict[str, str]:
    """What Heap.run() can run: each command's name and help."""
    return {name: help for name, _, help, _ in _native.describe_commands("autogc")}
