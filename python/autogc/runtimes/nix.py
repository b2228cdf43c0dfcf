"""The values of Nix 2.8. Other releases lay them out differently, so this stands down for those.

A value starts with a tag. The blocks that it leads to have none, and get their layouts from the
fields that point to them.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable

from autogc.plugins import Field, Layout, Plugin, Program, StandsDown

_VALUE_SIZE = 32  # Boehm GC rounds a value's 24 bytes up to this.
_INTEGER, _STRING, _PATH, _SET, _THUNK, _LAMBDA, _FLOAT = 1, 3, 4, 6, 10, 12, 17
_MOST_NAMES_SHOWN = 3
_LONGEST_LABEL = 40
# Where each class of expression keeps its position in the source, if it has one.
_POSITION_OFFSETS = {"ExprCall": 40, "ExprAttrs": 16} | {
    "Expr" + name: 8
    for name in (
        *("Var", "Select", "Lambda", "With", "If", "Assert", "ConcatStrings"),
        *("OpEq", "OpNEq", "OpAnd", "OpOr", "OpImpl", "OpUpdate", "OpConcatLists"),
    )
}

_TEXT = Layout("string text", least_size=1, part="storage")
_ELEMENTS = Layout("list elements", element_size=8, part="storage")
# An attribute has its name, its value and its position.
_ATTRIBUTES = Layout("attributes", elements_at=16, element_size=24, least_size=16, part="storage")
_ENVIRONMENT = Layout("environment", elements_at=16, element_size=8, least_size=16, inferred=True)
_ENVIRONMENT.fields = [Field(0, "parent", _ENVIRONMENT)]
_CAPTURED = [Field(8, "environment", _ENVIRONMENT), Field(16, "expression")]
_APPLIED = [Field(8, "function"), Field(16, "argument")]
_SHORT_LIST = Layout("list", elements_at=8, element_size=8)
_BY_TAG = {
    _INTEGER: Layout("integer"),
    2: Layout("Boolean"),
    _STRING: Layout("string", [Field(8, "text", _TEXT), Field(16, "context")]),
    _PATH: Layout("path", [Field(8, "text", _TEXT)]),
    5: Layout("null"),
    _SET: Layout("set", [Field(8, "attributes", _ATTRIBUTES)]),
    7: _SHORT_LIST,
    8: _SHORT_LIST,
    9: Layout("list", [Field(16, "elements", _ELEMENTS)]),
    _THUNK: Layout("thunk", _CAPTURED),
    11: Layout("delayed call", _APPLIED),
    _LAMBDA: Layout("function", _CAPTURED),
    13: Layout("thunk being evaluated", _CAPTURED),
    14: Layout("built-in function"),
    15: Layout("built-in function", _APPLIED),
    _FLOAT: Layout("float"),
}


class Nix(Plugin):
    name = "Nix"

    @classmethod
    def applies_to(cls, program: Program) -> bool:
        # Some builds have the evaluator in the program itself.
        names = (os.path.basename(path) for path in program.modules)
        return any(name == "nix" or name.startswith(("libnixexpr", "nix-")) for name in names)

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        version = self._std_string(program.symbol("nix::nixVersion") or 0)
        if not version.startswith("2.8."):
            raise StandsDown(f"the plug-in reads version 2.8, and this is {version or 'another'}")
        self._by_name: dict[str, Layout] = {}
        self._by_expression: dict[tuple[int, int], Layout] = {}
        self._by_attributes: dict[tuple[int, ...], Layout] = {}

    def layouts(self) -> Iterable[Layout]:
        return _BY_TAG.values()

    def recognise(self, address: int, size: int, head: bytes, scanned: bool) -> Layout | None:
        if size != _VALUE_SIZE or not scanned:
            return None
        tag, first, second = struct.unpack_from("<I4xQQ", head)
        if tag == _SET:
            return self._layout_of_set(first)
        if tag not in (_THUNK, _LAMBDA):
            return _BY_TAG.get(tag)
        if (tag, second) not in self._by_expression:
            place = self._place_of_expression(second)
            self._by_expression[tag, second] = self._variant(tag, _BY_TAG[tag].name, place)
        return self._by_expression[tag, second]

    def slot_name(self, layout: Layout, address: int, offset: int) -> str | None:
        if layout is not _ATTRIBUTES or offset < layout.elements_at:
            return None
        attribute = address + offset - (offset - layout.elements_at) % layout.element_size
        return self._std_string(self.program.word(attribute)) or None

    def label(self, layout: Layout, address: int) -> str | None:
        contents = self.program.read(address + 8, 8)
        if layout is _BY_TAG[_INTEGER] or layout is _BY_TAG[_FLOAT]:
            return str(struct.unpack("<q" if layout is _BY_TAG[_INTEGER] else "<d", contents)[0])
        if layout is _BY_TAG[_STRING] or layout is _BY_TAG[_PATH]:
            text = self.program.c_string(self.program.word(address + 8))
            return f'"{text[:_LONGEST_LABEL]}"' + ("..." if len(text) > _LONGEST_LABEL else "")
        return None

    def _variant(self, tag: int, name: str, place: str) -> Layout:
        """The values that come from one place in the source are a type of their own."""
        base = _BY_TAG[tag]
        if not place:
            return base
        name = f"{name} ({place})"
        return self._by_name.setdefault(name, Layout(name, base.fields, bases=[base.name]))

    def _layout_of_set(self, attributes: int) -> Layout:
        header = self.program.read(attributes, _ATTRIBUTES.elements_at)
        if not header:
            return _BY_TAG[_SET]
        position, count = struct.unpack_from("<QI", header)
        first = attributes + _ATTRIBUTES.elements_at
        shown = range(min(count, _MOST_NAMES_SHOWN))
        key = (
            position,
            count,
            *(self.program.word(first + i * _ATTRIBUTES.element_size) for i in shown),
        )
        if key not in self._by_attributes:
            names = [*map(self._std_string, key[2:]), *(["..."] if count > len(shown) else [])]
            name = "{ " + ", ".join(names) + " }"
            self._by_attributes[key] = self._variant(_SET, name, self._place(position))
        return self._by_attributes[key]

    def _place_of_expression(self, expression: int) -> str:
        vtable = self.program.symbol_at(self.program.word(expression)) or ""
        offset = _POSITION_OFFSETS.get(vtable.removeprefix("vtable for nix::"))
        return self._place(expression + offset) if offset else ""

    def _place(self, position: int) -> str:
        file, line = (
            self._std_string(self.program.word(position)),
            self.program.word(position + 8, 4),
        )
        # The "file" of an expression from the command line is its whole text.
        return f"{os.path.basename(file)}:{line}" if file.startswith("/") and line else ""

    def _std_string(self, address: int) -> str:
        length = self.program.word(address + 8) if address else 0
        text = self.program.read(self.program.word(address), length) if 0 < length < 4096 else b""
        return text.decode(errors="replace")
