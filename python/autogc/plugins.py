"""Plug-ins, which tell the inspector about a language runtime that it does not know."""

from __future__ import annotations

import importlib
import inspect
import os
import pkgutil
import runpy
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Literal

from autogc import _native, runtimes
from autogc.errors import Error

_LONGEST_STRING = 1024


class StandsDown(Error):
    """The program uses the runtime, but in a version that the plug-in cannot read."""


@dataclass(frozen=True)
class Field:
    offset: int
    name: str = ""
    target: Layout | None = None
    """The layout of the block that the field points to, if that block cannot tell its own."""


@dataclass(eq=False)
class Layout:
    """One type. Make each once, and return that same object for every block of the type."""

    name: str
    fields: Sequence[Field] = ()
    elements_at: int = 0
    element_size: int = 0
    """If it is not 0, elements fill the block from `elements_at` on."""
    element_fields: Sequence[Field] = ()
    bases: Sequence[str] = ()
    """A rule about one of these types counts this type too."""
    least_size: int = 8
    """A field does not give this layout to a smaller block."""
    part: Literal["", "links", "storage"] = ""
    """Whether it is a container's inner memory, which only leads on or which holds elements."""
    inferred: bool = False
    """Whether some blocks of the type may go unrecognised. An audit then counts on more."""


@dataclass(frozen=True)
class Roots:
    """Slots that the runtime gives to the collector, or that its language has a name for."""

    place: str
    """Whose they are: "module app", "coroutine 7"."""
    address: int
    size: int = 8
    variable: str = ""
    on_stack: bool = False
    """Whether `--ignore stacks` leaves them out."""
    target: Layout | None = None

    def __post_init__(self) -> None:
        if not self.place:
            raise ValueError("roots need a place")


class Program:
    """The stopped program, as a plug-in reads it."""

    def __init__(self, access: _native.ProgramAccess) -> None:
        self._access = access

    @property
    def modules(self) -> list[str]:
        """The paths of the program and its libraries."""
        return [os.fsdecode(path) for path in self._access.modules()]

    def read(self, address: int, size: int) -> bytes:
        """Empty unless all of it can be read."""
        return self._access.read(address, size)

    def word(self, address: int, size: int = 8) -> int:
        """An unsigned number; 0 if it cannot be read."""
        return int.from_bytes(self._access.read(address, size), "little")

    def c_string(self, address: int) -> str:
        text = bytearray()
        while len(text) < _LONGEST_STRING and (letter := self.word(address + len(text), 1)):
            text.append(letter)
        return text.decode(errors="replace")

    def symbol(self, name: str) -> int | None:
        """The address of a function or a global."""
        return self._access.symbol(name)

    def symbol_at(self, address: int) -> str | None:
        """The name of the symbol that covers an address."""
        return self._access.symbol_at(address).decode(errors="replace") or None


class Plugin:
    """The base of a plug-in. The inspector makes one object of it for each stop."""

    name = "a runtime"

    @classmethod
    def applies_to(cls, program: Program) -> bool:
        """Whether the program uses this runtime at all."""
        return True

    def __init__(self, program: Program) -> None:
        """Check the runtime's version here, and raise StandsDown if it is another."""
        self.program = program

    def recognise(self, address: int, size: int, head: bytes, scanned: bool) -> Layout | None:
        """The layout of a block that tells its own type. `head` is its first 64 bytes at most."""
        return None

    def layouts(self) -> Iterable[Layout]:
        """The types that a rule may name even when no block is of them."""
        return ()

    def slot_name(self, layout: Layout, address: int, offset: int) -> str | None:
        """A slot's name, where that depends on the block. None leaves it to the layout."""
        return None

    def label(self, layout: Layout, address: int) -> str | None:
        """What a block holds, in a few words."""
        return None

    def roots(self) -> Iterable[Roots]:
        return ()

    def accounts_for(self, function: int) -> bool:
        """Whether roots() has all that this root callback or mark procedure would mark."""
        return False


_loaded: dict[str, type[Plugin]] = {}


def _classes_in(source: str) -> list[type[Plugin]]:
    shipped = [module.name for module in pkgutil.iter_modules(runtimes.__path__)]
    names: dict[str, Any]
    if source in shipped:
        names = vars(importlib.import_module(f"{runtimes.__name__}.{source}"))
    elif not os.path.isfile(source):
        raise Error(
            f"there is no plug-in '{source}': give a Python file, or {' or '.join(shipped)}"
        )
    else:
        try:
            names = runpy.run_path(source)
        except Exception as error:
            raise Error(_describe_failure(source, error, error.__traceback__)) from None
    found = [
        each
        for each in names.values()
        if inspect.isclass(each)
        and issubclass(each, Plugin)
        and each.__module__ == names["__name__"]
    ]
    if not found:
        raise Error(f"{source} defines no class that is derived from autogc.Plugin")
    return found


def load_plugin(source: str | os.PathLike[str] | type[Plugin]) -> None:
    """Uses a plug-in from now on: one that comes with autogc, a Python file, or a class.

    It takes the place of an earlier one with the same `name`.
    """
    classes = [source] if isinstance(source, type) else _classes_in(os.fspath(source))
    _loaded.update({each.name: each for each in classes})
    _native.use_plugins(list(_loaded.values()))


# The native module calls these three.


def _open(plugin: type[Plugin], access: _native.ProgramAccess) -> Plugin | None:
    program = Program(access)
    return plugin(program) if plugin.applies_to(program) else None


def _check_layout(layout: object) -> None:
    if not isinstance(layout, Layout):
        raise TypeError(f"a layout must be an autogc.Layout or None, not {layout!r}")
    if not layout.name or layout.part not in ("", "links", "storage"):
        raise ValueError(f"the layout {layout.name!r} has no name, or an unknown part")


def _describe_failure(name: str, error: BaseException, trace: TracebackType | None) -> str:
    ours = (__file__, runpy.__file__, "<frozen runpy>")
    frames = [frame for frame in traceback.extract_tb(trace) if frame.filename not in ours]
    where = f" at {os.path.basename(frames[-1].filename)}:{frames[-1].lineno}" if frames else ""
    return f"the plug-in for {name} failed{where}: {type(error).__name__}: {error}"
