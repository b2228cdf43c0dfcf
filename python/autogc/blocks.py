"""Blocks and what joins them: references, roots and paths."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from autogc import _native
from autogc.errors import Error, StaleError

Status = Literal["reachable", "unreachable", "unknown"]
ReferenceKind = Literal["conservative", "exact", "association", "weak"]
OwnerKind = Literal["variable", "cycle", "garbage", "lost"]
RootKind = Literal[
    "global", "stack", "register", "thread_storage", "retained", "association", "finalizer"
]


@dataclass(frozen=True)
class Type:
    """What a block holds."""

    name: str
    """The short name, for display: "Edit*[64]"."""
    qualified_name: str
    """The name with its namespaces. For an array it is that of one element: "editor::Edit"."""
    bases: tuple[str, ...]
    inferred: bool
    """Known only from the type of a pointer to the block."""

    def __repr__(self) -> str:
        return f"<Type {self.name}{'?' if self.inferred else ''}>"


class Block:
    """An allocated block at one stop. After that stop, all but `address` raises StaleError."""

    __slots__ = ("_heap", "_id", "_address", "_size")

    def __init__(self, heap: _native.OpenedHeap, row: Sequence[int]) -> None:
        """Blocks come from a Heap."""
        self._heap = heap
        self._id, self._address, self._size = row

    @property
    def address(self) -> int:
        return self._address

    @property
    def size(self) -> int:
        """In bytes, as the collector rounded it."""
        self._heap.check()
        return self._size

    @property
    def type(self) -> Type | None:
        found = json.loads(self._heap.block_type(self._id))
        if found is None:
            return None
        return Type(
            found["name"], found["qualified_name"], tuple(found["bases"]), found["inferred"]
        )

    @property
    def label(self) -> str | None:
        """What it holds, in a few words from its language's runtime."""
        return json.loads(self._heap.block_label(self._id)) or None

    def read(self, offset: int = 0, size: int | None = None) -> bytes:
        """Its bytes from `offset` on, or `size` of them. A snapshot has none."""
        size = self._size - offset if size is None else size
        if offset < 0 or size < 0 or offset + size > self._size:
            raise Error(f"{size} bytes at +{offset} are not within a block of {self._size} bytes")
        return self._heap.block_bytes(self._id, offset, size)

    def __getitem__(self, field: str) -> Any:
        """A field's value: `block["url"]`, `block["body->items[3]"]`, `block["items.size"]`.

        A pointer to the start of a block is that Block, a null one None, and any other an int. An
        enumerator is its name, a struct a dict, a container a list, and a map a list of pairs.
        Raises KeyError if there is no such field, and Error if it cannot be known.
        """
        if not isinstance(field, str):
            raise TypeError("a field goes by its name, and an element is written '[3]'")
        found = json.loads(self._heap.block_field(self._id, field))
        if found["kind"] == "absent":
            raise KeyError(field)
        if found["kind"] == "unknown":
            raise Error(f"{field} of {self._address:#x} is not known: {found['doubt']}")
        return self._as_python(found)

    def _as_python(self, value: dict[str, Any]) -> Any:
        kind = value["kind"]
        if kind == "struct":
            return {part["name"]: self._as_python(part) for part in value["parts"]}
        if kind == "list":
            return [self._as_python(part) for part in value["parts"]]
        if kind == "map":
            return [tuple(map(self._as_python, pair["parts"])) for pair in value["parts"]]
        if kind == "pointer" and value["value"] is not None:
            address = int(value["value"], 16)
            row = json.loads(self._heap.find_block(address))
            return (
                Block(self._heap, row) if isinstance(row, list) and row[1] == address else address
            )
        return float(value["value"]) if kind == "real" else value["value"]

    @property
    def site(self) -> str | None:
        """Where it was allocated, if the allocation log was on."""
        return cast("str | None", json.loads(self._heap.block_site(self._id)))

    @property
    def zone(self) -> str:
        return str(self._fact("zone"))

    @property
    def retain_count(self) -> int:
        return int(self._fact("retain_count"))

    @property
    def is_young(self) -> bool:
        return bool(self._fact("is_young"))

    @property
    def is_large(self) -> bool:
        return bool(self._fact("is_large"))

    @property
    def local_to(self) -> int | None:
        """The OS id of the thread that it is local to."""
        return int(self._fact("local_to")) or None

    @property
    def status(self) -> Status:
        """It is "unknown" when no path is found but the heap has blind spots."""
        return cast(Status, self._heap.block_status(self._id))

    @property
    def retained_bytes(self) -> int:
        """Its size and that of all that only it keeps alive; 0 if no root reaches it."""
        return int(json.loads(self._heap.block_dominance(self._id))["retained_bytes"])

    @property
    def retained_malloc_bytes(self) -> int | None:
        """The malloc memory that only it keeps alive; None in a snapshot that has none."""
        found = json.loads(self._heap.block_dominance(self._id))["retained_malloc_bytes"]
        return cast("int | None", found)

    @property
    def dominator(self) -> Block | None:
        """The nearest block that every path from a root to this one passes through."""
        row = json.loads(self._heap.block_dominance(self._id))["dominator"]
        return None if row is None else Block(self._heap, row)

    @property
    def root_count(self) -> int:
        """How many root slots reach it."""
        return self._heap.root_count(self._id)

    def references(self) -> Iterator[Reference]:
        """Its slots that point to blocks, weak ones included."""
        for row in json.loads(self._heap.references_from(self._id)):
            self._heap.check()
            yield Reference(self, Block(self._heap, row["other"]), row["offset"], row["kind"])

    def referrers(self) -> Iterator[Reference]:
        """The strong slots of blocks that point to it. For roots, see paths()."""
        for row in json.loads(self._heap.references_to(self._id)):
            self._heap.check()
            yield Reference(Block(self._heap, row["other"]), self, row["offset"], row["kind"])

    def paths(self) -> Iterator[Path]:
        """A shortest path from each root that reaches it, shortest first."""
        for number in itertools.count():
            found = json.loads(self._heap.path_from_root(self._id, number))
            if found is None:
                return
            yield Path(self._heap, found)

    def path_to(self, other: Block) -> Path | None:
        """A shortest path to another block. To itself, that is the shortest cycle."""
        if other._heap is not self._heap:
            raise Error("the two blocks come from different Heap objects")
        found = json.loads(self._heap.path_between(self._id, other._id))
        return None if found is None else Path(self._heap, found)

    def _fact(self, key: str) -> Any:
        return json.loads(self._heap.block_facts(self._id))[key]

    def __index__(self) -> int:
        return self._address

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and (self._heap, self._id) == (other._heap, other._id)

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        try:
            kind = self.type
        except StaleError:
            return f"<Block {self._address:#x}, stale>"
        name = f"{kind.name}{'?' if kind.inferred else ''} " if kind else ""
        return f"<Block {name}{self._address:#x}, {self._size} B>"


@dataclass(frozen=True, repr=False)
class Reference:
    """A slot in one block that points into another."""

    source: Block
    target: Block
    offset: int | None
    """The slot's offset in `source`; None for an association."""
    kind: ReferenceKind

    @property
    def field(self) -> str | None:
        """The slot's name in the source: "undo_stack", "[3]"."""
        if self.offset is None:
            return None
        return json.loads(self.source._heap.field_name(self.source._id, self.offset)) or None

    def __repr__(self) -> str:
        slot = "" if self.offset is None else f"+{self.offset}"
        return (
            f"<Reference {self.source.address:#x}{slot} -> {self.target.address:#x}, {self.kind}>"
        )


@dataclass(frozen=True, repr=False)
class Root:
    """Where a path starts."""

    kind: RootKind
    name: str | None
    """The name of the variable or register, if it is known."""
    description: str
    details: dict[str, Any] = field(compare=False)
    """All that `gc roots --json` has on it."""

    def __repr__(self) -> str:
        return f"<Root {self.description}>"


@dataclass(frozen=True)
class Chunk:
    """A piece of malloc memory that a path goes through."""

    address: int
    size: int
    type_name: str | None


@dataclass(frozen=True)
class Hop:
    """A block or chunk on a path, and its slot that leads on. A path's last hop has no slot."""

    block: Block | Chunk
    offset: int | None
    field: str | None
    stored_at: str | None = None
    """Where the slot got its value, such as "browser.cpp:11", if the store log was on then."""


@dataclass(frozen=True)
class Owner:
    """What owns a root slot that lies in a block or in malloc memory."""

    kind: OwnerKind
    root: Root | None
    hops: tuple[Hop, ...]
    """The way to the slot, which is that of the last hop."""


def _root(found: dict[str, Any] | None) -> Root | None:
    return (
        None if found is None else Root(found["kind"], found["name"], found["description"], found)
    )


class Path:
    """A chain of references. Iterating gives its hops; str() gives it as `gc roots` prints it."""

    def __init__(self, heap: _native.OpenedHeap, found: dict[str, Any]) -> None:
        """Paths come from a Block."""
        self._heap = heap
        self._found = found

    @property
    def root(self) -> Root | None:
        """None for a path between blocks."""
        return _root(self._checked("root"))

    @property
    def owner(self) -> Owner | None:
        """None unless the root's slot is in a block or in malloc memory."""
        owner = self._checked("owner")
        if owner is None:
            return None
        hops = tuple(map(self._hop, owner["hops"], self._found["owner_ids"]))
        return Owner(owner["kind"], _root(owner["root"]), hops)

    @property
    def doubt(self) -> str | None:
        """Why the path may hold the block only by accident: a stale slot, an integer field."""
        return cast("str | None", self._checked("doubt"))

    def __len__(self) -> int:
        return len(self._checked("hops"))

    def __getitem__(self, index: int) -> Hop:
        return self._hop(self._checked("hops")[index], self._found["ids"][index])

    def __iter__(self) -> Iterator[Hop]:
        return (self[index] for index in range(len(self)))

    def __str__(self) -> str:
        return str(self._checked("text")).rstrip("\n")

    def __repr__(self) -> str:
        root, hops = self._found["root"], self._found["hops"]
        start = root["description"] if root else hops[0]["address"]
        return f"<Path from {start} to {hops[-1]['address']}, length {len(hops)}>"

    def _hop(self, hop: dict[str, Any], number: int) -> Hop:
        address = int(hop["address"], 16)
        slot = (hop["offset"], hop["field"], hop["stored_at"])
        if hop.get("malloc"):
            return Hop(Chunk(address, hop["size"], hop["type"]), *slot)
        return Hop(Block(self._heap, (number, address, hop["size"])), *slot)

    def _checked(self, key: str) -> Any:
        self._heap.check()
        return self._found[key]
