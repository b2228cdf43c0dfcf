"""Gives our pointers and containers the children that they hold, in an LLDB that has Python.

That is what makes `->`, `*` and `[]` work in `frame variable`, and what an editor expands. LLDB
lets a plugin supply a value's summary by itself, but its children only through a script.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import lldb

# LLDB asks for the child of this name when it dereferences a value.
_TARGET = "$$dereference$$"
_WORD_MASK = (1 << 64) - 1


def _member(value: lldb.SBValue, *names: str) -> lldb.SBValue:
    for name in names:
        value = value.GetNonSyntheticValue().GetChildMemberWithName(name)
    return value


def _pointer_in(value: lldb.SBValue) -> lldb.SBValue:
    hidden = _member(value, "hidden_")
    if not hidden.IsValid():
        return _member(value, "pointer_")
    # A Weak hides its pointer from the collector by negating it.
    address = -hidden.GetValueAsUnsigned() & _WORD_MASK
    data = lldb.SBData.CreateDataFromUInt64Array(lldb.eByteOrderLittle, 8, [address])
    kind = value.GetType().GetDereferencedType().GetCanonicalType().GetTemplateArgumentType(0)
    return value.CreateValueFromData("pointer", data, kind.GetPointerType())


def _element(first: lldb.SBValue, index: int) -> lldb.SBValue:
    kind = first.GetType().GetPointeeType()
    return first.CreateChildAtOffset(f"[{index}]", index * kind.GetByteSize(), kind)


class Pointer:
    """Like a plain pointer, it has the members of its target for children."""

    def __init__(self, value: lldb.SBValue, _names: object) -> None:
        self._value = value
        self.update()

    def update(self) -> None:
        self._pointer = _pointer_in(self._value)

    def num_children(self) -> int:
        return int(self._pointer.GetNumChildren()) if self._pointer.GetValueAsUnsigned() else 0

    def get_child_index(self, name: str) -> int:
        if name == _TARGET:
            return self.num_children()
        names = [self.get_child_at_index(at).GetName() for at in range(self.num_children())]
        return names.index(name) if name in names else -1

    def get_child_at_index(self, index: int) -> lldb.SBValue:
        if index == self.num_children():
            return self._pointer.Dereference()
        return self._pointer.GetChildAtIndex(index)


class _Elements:
    def __init__(self, value: lldb.SBValue, _names: object) -> None:
        self._value = value

    def get_child_index(self, name: str) -> int:
        digits = name.strip("[]")
        return int(digits) if digits.isdigit() else -1


class Array(_Elements):
    def num_children(self) -> int:
        size = int(_member(self._value, "size_").GetValueAsUnsigned())
        # An array that is not constructed yet may claim any size.
        return size if size <= _member(self._value, "capacity_").GetValueAsUnsigned() else 0

    def get_child_at_index(self, index: int) -> lldb.SBValue:
        return _element(_member(self._value, "elements_", "pointer_"), index)


def _elements_of(table: lldb.SBValue) -> Iterator[lldb.SBValue]:
    buckets = _member(table, "buckets_", "pointer_")
    first, end = (_member(table, n).GetValueAsUnsigned() for n in ("first_used_", "bucket_count_"))
    for bucket in range(first, end):
        node = _member(_element(buckets, bucket), "node", "pointer_")
        if node.GetError().Fail():
            return
        while node.GetValueAsUnsigned():
            yield _member(node, "value")
            node = _member(node, "next", "node", "pointer_")


class Table(_Elements):
    """A HashMap, a HashSet or a WeakMap."""

    def update(self) -> None:
        self._found: list[lldb.SBValue] = []
        index = _member(self._value, "index_")
        table = index if index.IsValid() else self._value
        # The size bounds the walk, should the links be damaged.
        self._rest: Iterator[lldb.SBValue] = islice(
            _elements_of(table), min(_member(table, "size_").GetValueAsUnsigned(), 1 << 32)
        )
        if index.IsValid():
            entries = (_pointer_in(_member(place, "second")) for place in self._rest)
            self._rest = (one.Dereference() for one in entries if one.GetValueAsUnsigned())

    def num_children(self, most: int) -> int:
        self._found += islice(self._rest, max(most - len(self._found), 0))
        return min(len(self._found), most)

    def get_child_at_index(self, index: int) -> lldb.SBValue | None:
        if index >= self.num_children(index + 1):
            return None
        found = self._found[index]
        return found.CreateValueFromAddress(f"[{index}]", found.GetLoadAddress(), found.GetType())


def __lldb_init_module(debugger: lldb.SBDebugger, _names: object) -> None:  # noqa: N807
    category = debugger.GetCategory("libauto")
    options = lldb.eTypeOptionCascade | lldb.eTypeOptionSkipPointers
    for templates, provider in (
        ("Member|Root|Weak", Pointer),
        ("Array", Array),
        ("HashMap|HashSet|WeakMap", Table),
    ):
        category.AddTypeSynthetic(
            lldb.SBTypeNameSpecifier(f"^autogc::({templates})<.+>$", True),
            lldb.SBTypeSynthetic.CreateWithClassName(f"{__name__}.{provider.__name__}", options),
        )
