"""Inspects the heap of a program that uses libauto or Boehm GC.

with autogc.open_core("core") as heap:
    for document in heap.blocks("Document", status="reachable"):
        print(next(document.paths()))
"""

from autogc._native import VERSION
from autogc.blocks import Block, Chunk, Hop, Owner, Path, Reference, Root, Type
from autogc.errors import CommandError, Error, NoBlockError, OpenError, StaleError
from autogc.heap import Heap, Thread, TypeUsage, attach, commands, current, open_core, open_snapshot
from autogc.plugins import Field, Layout, Plugin, Program, Roots, StandsDown, load_plugin

__version__ = VERSION
__all__ = [
    "Block",
    "Chunk",
    "CommandError",
    "Error",
    "Field",
    "Heap",
    "Hop",
    "Layout",
    "NoBlockError",
    "OpenError",
    "Owner",
    "Path",
    "Plugin",
    "Program",
    "Reference",
    "Root",
    "Roots",
    "StaleError",
    "StandsDown",
    "Thread",
    "Type",
    "TypeUsage",
    "attach",
    "commands",
    "current",
    "load_plugin",
    "open_core",
    "open_snapshot",
]
