"""Makes GDB show our pointers and containers as what they hold, and step over libauto.

In optimised code these classes' operators are inlined away, so GDB cannot call them. Methods that
are written in Python stand in for them, and work on a core too.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, Callable

import gdb
import gdb.xmethod

_CLASS = re.compile(r"autogc::(Member|Root|Weak|Array|HashMap|HashSet|WeakMap|Function)<(.*)>$")


def _class_of(kind: gdb.Type) -> str | None:
    found = _CLASS.match(kind.strip_typedefs().tag or "")
    if found is None:
        return None
    # In a nested class, such as WeakMap<K, V>::Iterator<E>, the first bracket closes early.
    depths = accumulate((letter == "<") - (letter == ">") for letter in found[2])
    return None if -1 in depths else found[1]


def _pointer_type(kind: gdb.Type) -> gdb.Type:
    return kind.strip_typedefs().template_argument(0).pointer()


def _pointer_in(value: gdb.Value) -> gdb.Value:
    """What a Member, Root or Weak points to, or an Array's first element."""
    name = _class_of(value.type)
    if name == "Weak":
        hidden = value["hidden_"]
        return hidden if hidden.is_optimized_out else (-hidden).cast(_pointer_type(value.type))
    return value["elements_"]["pointer_"] if name == "Array" else value["pointer_"]


class PointerPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        pointer = _pointer_in(self._value)
        if pointer.is_optimized_out:
            return "<optimized out>"
        return f"({pointer.type}) {int(pointer):#x}" if pointer else "nullptr"


class ExpandablePointerPrinter(PointerPrinter):
    """For an editor, which expands one level at a time. `print` would follow every link."""

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        target = _pointer_in(self._value).dereference()
        kind = target.type.strip_typedefs()
        if kind.code != gdb.TYPE_CODE_STRUCT or gdb.default_visualizer(target) is not None:
            yield "*", target
            return
        for field in kind.fields():
            if hasattr(field, "bitpos") and not field.artificial:
                yield field.name or "", target[field]


def _can_expand(value: gdb.Value) -> bool:
    pointer = _pointer_in(value)
    is_void = pointer.type.target().strip_typedefs().code == gdb.TYPE_CODE_VOID
    return not (pointer.is_optimized_out or is_void) and bool(pointer)


class ArrayPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        return f"Array of {self._value['size_']}"

    def display_hint(self) -> str:
        return "array"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        size, capacity = self._value["size_"], self._value["capacity_"]
        # An array that is not constructed yet may claim any size.
        if size.is_optimized_out or (not capacity.is_optimized_out and size > capacity):
            return
        first = _pointer_in(self._value)
        for index in range(int(size)):
            yield f"[{index}]", first[index]


def _elements_of(table: gdb.Value) -> Iterator[gdb.Value]:
    """Those of a HashMap or a HashSet. Its size bounds the walk, should the links be damaged."""
    left = int(table["size_"])
    for bucket in range(int(table["first_used_"]), int(table["bucket_count_"])):
        node = table["buckets_"]["pointer_"][bucket]["node"]["pointer_"]
        while node and left > 0:
            yield node["value"]
            node, left = node["next"]["node"]["pointer_"], left - 1
        if left == 0:
            return


class TablePrinter:
    def __init__(self, value: gdb.Value) -> None:
        self._value = value
        self._name = _class_of(value.type)

    def to_string(self) -> str:
        # A WeakMap does not know how many of its keys are alive.
        return "WeakMap" if self._name == "WeakMap" else f"{self._name} of {self._value['size_']}"

    def display_hint(self) -> str:
        return "array" if self._name == "HashSet" else "map"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        if self._name == "WeakMap":
            entries = (
                _pointer_in(place["second"]) for place in _elements_of(self._value["index_"])
            )
            elements: Iterator[gdb.Value] = (entry.dereference() for entry in entries if entry)
        else:
            elements = _elements_of(self._value)
        for index, element in enumerate(elements):
            if self._name == "HashSet":
                yield f"[{index}]", element
            else:
                yield f"key {index}", element["first"]
                yield f"value {index}", element["second"]


class FunctionPrinter:
    def __init__(self, value: gdb.Value) -> None:
        self._value = value

    def to_string(self) -> str:
        closure = self._value["closure_"]["pointer_"]
        return f"Function with its closure at {closure}" if self._value["call_"] else "nullptr"


def _find_printer(value: gdb.Value) -> object:
    name = _class_of(value.type)
    if name is None or not value.type.strip_typedefs().fields():
        return None
    if name in ("HashMap", "HashSet", "WeakMap"):
        return TablePrinter(value)
    if name == "Function":
        return FunctionPrinter(value)
    if name == "Array":
        return ArrayPrinter(value)
    # GDB's DAP server gets its printers through this module, and `print` gets them directly.
    caller = sys._getframe().f_back
    is_for_editor = caller is not None and caller.f_globals.get("__name__") == "gdb.printing"
    return (
        ExpandablePointerPrinter(value)
        if is_for_editor and _can_expand(value)
        else PointerPrinter(value)
    )


class Method(gdb.xmethod.XMethodWorker):
    def __init__(
        self, result: gdb.Type, run: Callable[..., gdb.Value], argument: gdb.Type | None = None
    ) -> None:
        self._result = result
        self._run = run
        self._argument = argument

    def get_arg_types(self) -> gdb.Type | None:
        return self._argument

    def get_result_type(self, *_: gdb.Value) -> gdb.Type:
        return self._result

    def __call__(self, this: gdb.Value, *arguments: gdb.Value) -> gdb.Value:
        return self._run(this.dereference(), *arguments)


def _element(array: gdb.Value, index: gdb.Value) -> gdb.Value:
    if not 0 <= int(index) < int(array["size_"]):
        raise gdb.GdbError(f"index {int(index)} is outside an Array of {array['size_']}")
    return _pointer_in(array)[index]


class Methods(gdb.xmethod.XMethodMatcher):
    def __init__(self) -> None:
        super().__init__("autogc")

    def match(self, kind: gdb.Type, method: str) -> Any:
        name = _class_of(kind)
        if name not in ("Member", "Root", "Weak", "Array"):
            return None
        pointer, number = _pointer_type(kind), gdb.lookup_type("long")
        if method == "operator[]":
            index = _element if name == "Array" else lambda value, at: _pointer_in(value)[at]
            return Method(pointer.target(), index, number)
        if name == "Array":
            return Method(number, lambda value: value["size_"]) if method == "size" else None
        if method == "operator*":
            return Method(pointer.target(), lambda value: _pointer_in(value).dereference())
        return Method(pointer, _pointer_in) if method in ("operator->", "get") else None


def _step_over_the_collector() -> None:
    for what in (
        "-rfunction ^(autogc|libauto)::",
        "-rfunction ^auto_(zone_|assign_|read_|store)",
        "-gfile include/autogc/*.h",
        "-gfile auto_zone.h",
    ):
        gdb.execute("skip " + what, to_string=True)


gdb.pretty_printers.append(_find_printer)
gdb.xmethod.register_xmethod_matcher(None, Methods(), replace=True)
_step_over_the_collector()
