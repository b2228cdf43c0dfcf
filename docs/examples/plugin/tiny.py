"""A plug-in for a language whose values are two words: a tag, and a number or a table's items."""

import struct

from autogc import Field, Layout, Plugin, Roots

ITEMS = Layout("items", element_size=8, part="storage")
BY_TAG = {0x7AB1E: Layout("table", [Field(8, "items", ITEMS)]), 0x2718: Layout("number")}


class Tiny(Plugin):
    name = "Tiny"

    @classmethod
    def applies_to(cls, program):
        return program.symbol("push_stack") is not None

    def layouts(self):
        return BY_TAG.values()

    def recognise(self, address, size, head, scanned):
        return BY_TAG.get(struct.unpack_from("<Q", head)[0])

    def label(self, layout, address):
        return str(self.program.word(address + 8)) if layout.name == "number" else None

    def roots(self):
        stack = self.program.word(self.program.symbol("g_stack"))
        yield Roots("the interpreter's stack", stack, size=4 * 8, on_stack=True)

    def accounts_for(self, function):
        return function == self.program.symbol("push_stack")
