"""Inspects the heap of a program that uses libauto or Boehm GC.

with autogc.open_core("core") as heap:
    for document in heap.blocks("Document", status="reachable"):
        print(next(document.paths()))
"""

from autogc._native import VERSION
from autogc.blocks import Block, Chunk, Hop, Owner, Path, Reference, Root, Type
from autogc.errors import CommandError, Error, NoBlockError, OpenError, StaleError
from autogc.heap import Heap, Thread, TypeUsage, attach, commands, current, open_core, open_snapshot

__version__ = VERSION
__all__ = [
    "Block",
    "Chunk",
    "CommandError",
    "Error",
    "Heap",
    "Hop",
    "NoBlockError",
    "OpenError",
    "Owner",
    "Path",
    "Reference",
    "Root",
    "StaleError",
    "Thread",
    "Type",
    "TypeUsage",
    "attach",
    "commands",
    "current",
    "open_core",
    "open_snapshot",
]
