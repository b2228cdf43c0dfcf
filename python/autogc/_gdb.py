"""The program that the surrounding GDB has selected, as debugger/front_end/debuggee.h wants it."""

from __future__ import annotations

import contextlib
import os
import re
import threading
from collections.abc import Iterator
from typing import NamedTuple

import gdb

from autogc import _native
from autogc._gdb_watch import GdbStopper
from autogc.errors import Error

_WORD_MASK = (1 << 64) - 1
_MOST_FRAMES = 1000
_GENERAL_REGISTERS = (
    *("rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp"),
    *(f"r{number}" for number in range(8, 16)),
    *("rip", "eflags", "fs_base", "gs_base"),
)
_VECTOR_WORDS = {"zmm": 8, "ymm": 4, "xmm": 2}
_VALUE_TYPES = (
    gdb.TYPE_CODE_PTR,
    gdb.TYPE_CODE_INT,
    gdb.TYPE_CODE_ENUM,
    gdb.TYPE_CODE_CHAR,
    gdb.TYPE_CODE_BOOL,
)


def address_of(value: gdb.Value) -> int:
    """The value of an integer, a pointer, a Member, Root or Weak; the address of anything else."""
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    kind = value.type.strip_typedefs()
    # A Weak hides its pointer from the collector by negating it.
    sign = -1 if (kind.tag or "").startswith("autogc::Weak<") else 1
    if re.match(r"autogc::(Member|Root|Weak)<", kind.tag or ""):
        # We read the first member and not the first word of memory, because a Member may live in a
        # register.
        while kind.code == gdb.TYPE_CODE_STRUCT:
            value = value[_first_member(kind)]
            kind = value.type.strip_typedefs()
    if kind.code in _VALUE_TYPES:
        return (sign * int(value)) & _WORD_MASK
    if value.address is None:
        reason = "has been optimized out" if value.is_optimized_out else "has no address"
        raise gdb.error(f"it is not a pointer, and {reason}")
    return int(value.address)


def _first_member(kind: gdb.Type) -> gdb.Field:
    at_start = [field for field in kind.fields() if getattr(field, "bitpos", None) == 0]
    # An empty base class is at offset 0 too, so we take the largest field there.
    return max(at_start, key=lambda field: int(field.type.sizeof))


def _output_of(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


@contextlib.contextmanager
def _selection_restored() -> Iterator[None]:
    thread, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        yield
    finally:
        if gdb.selected_thread() != thread:
            thread.switch()
            frame.select()


class _Mapping(NamedTuple):
    begin: int
    end: int
    offset: int
    rights: str
    name: str


def _mappings() -> list[_Mapping]:
    # The column of permissions is optional: GDB has printed it since version 12, and never for a
    # core. Since GDB 16 the path is padded with spaces.
    line = r"^ *(0x\w+) +(0x\w+) +0x\w+ +(0x\w+) *([-r][-w][-x][ps](?= |$))? *(.*?) *$"
    return [
        _Mapping(int(begin, 16), int(end, 16), int(offset, 16), rights or "rwx", name)
        for begin, end, offset, rights, name in re.findall(
            line, _output_of("info proc mappings"), re.MULTILINE
        )
    ]


def _sysroot() -> str:
    folder = str(gdb.parameter("sysroot") or "")
    return "" if folder.startswith("target:") else folder.rstrip("/")


def _local_path(name: str | None) -> str:
    return (name or "").removeprefix("target:")


def _program() -> str:
    # After `symbol-file`, GDB names the program space after the symbol file, which has no code. So
    # we prefer the executable that `info target` names.
    found = re.search(r"^Local exec file:\s+`(.*)', ", _output_of("info target"), re.MULTILINE)
    return _local_path(found[1] if found else gdb.selected_inferior().progspace.filename)


def _context_switches(thread: gdb.InferiorThread) -> list[str]:
    with contextlib.suppress(OSError), open(f"/proc/{thread.ptid[1]}/status", "rb") as status:
        return re.findall(r"ctxt_switches:\s*(\d+)", status.read().decode("latin-1"))
    return []


def _name_of(thread: gdb.InferiorThread) -> str:
    try:
        return str(thread.name or "")
    except UnicodeError:  # The kernel cuts a long name off, even in the middle of a character.
        return ""


def _newest_frame_of(thread: gdb.InferiorThread, in_condition: bool) -> gdb.Frame:
    if thread != gdb.selected_thread():
        thread.switch()
    try:
        return gdb.newest_frame()
    except gdb.error:
        cure = (
            "to have GDB stop every thread for a breakpoint's condition, give"
            " `maint set target-non-stop off` before `run`"
            if in_condition
            else "stop it first, with `interrupt -a`"
        )
        raise Error(f"thread {thread.num} is running: {cure}") from None


class GdbDebuggee(GdbStopper):
    def __init__(self) -> None:
        super().__init__()
        self._changes = 0
        self._possible_changes = 0
        self._shows_all_registers = True
        self._gdb_thread = threading.get_ident()

    def note_change(self) -> None:
        self._changes += 1

    def note_possible_change(self, *_: object) -> None:
        self._possible_changes += 1

    def registers_token(self) -> str:
        # GDB has an event for an assignment to a register, but none for `return`, which moves the
        # stack pointer. Whatever else a user may have typed, a prompt has come since.
        stack_pointer = gdb.newest_frame().read_register("sp")
        return f"{self._possible_changes} {gdb.selected_thread().global_num} {int(stack_pointer)}"

    def stop_token(self) -> str:
        if threading.get_ident() != self._gdb_thread:
            raise Error("GDB may be used only from its own thread")
        inferior, thread = gdb.selected_inferior(), gdb.selected_thread()
        if thread is None or not inferior.pid:
            raise Error(
                "there is no process: run the program to a breakpoint, attach, or load a core"
            )
        try:
            gdb.newest_frame()
        except gdb.error:
            raise Error("the process is running: stop it first, with `interrupt`") from None
        # GDB reports no event between one test of a breakpoint's condition and the next. The
        # thread's count of context switches shows that it has run.
        switches = _context_switches(thread) if thread.is_running() else []
        return f"{inferior.num} {inferior.pid} {self._changes} {switches}"

    def origin(self) -> tuple[int, bool, bytes, bytes, bytes]:
        inferior = gdb.selected_inferior()
        core = re.search(r"^Local core dump file:\s+`(.*)', ", _output_of("info target"), re.M)
        paths = (core[1] if core else "", _program(), _sysroot())
        core_file, program, sysroot = map(os.fsencode, paths)
        return inferior.pid, core is None, core_file, program, sysroot

    def symbol_files(self) -> list[tuple[bytes, bytes]]:
        """Pairs of (module, symbol file). The module is empty if GDB does not know it."""
        return [
            (
                os.fsencode(_local_path(objfile.owner.filename if objfile.owner else None)),
                os.fsencode(_local_path(objfile.filename)),
            )
            for objfile in gdb.objfiles()
        ]

    def debug_folders(self) -> list[bytes]:
        folders = str(gdb.parameter("debug-file-directory") or "").split(":")
        return [os.fsencode(folder) for folder in folders if folder]

    def may_download(self) -> bool:
        return bool(gdb.parameter("debuginfod enabled") != "off")

    def threads(self) -> list[tuple[int, int, str, dict[str, list[int]]]]:
        inferior = gdb.selected_inferior()
        threads = sorted(inferior.threads(), key=lambda thread: int(thread.num))
        connection = inferior.connection.type
        # For a core or a local process, the inspector reads the registers itself, from the file or
        # from the kernel.
        self._shows_all_registers = asks_gdb = connection not in ("core", "native")
        rows = []
        with _selection_restored():
            in_condition = gdb.selected_thread().is_running()
            for thread in threads:
                registers = {}
                if connection != "core":
                    frame = _newest_frame_of(thread, in_condition)  # Fails if the thread runs.
                    registers = self._registers(frame) if asks_gdb else {}
                rows.append((thread.num, thread.ptid[1], _name_of(thread), registers))
        return rows

    def _registers(self, frame: gdb.Frame) -> dict[str, list[int]]:
        # GDB's group "all" leaves out fs_base.
        groups = (frame.architecture().registers(group) for group in ("all", "system"))
        present = list({register.name: None for group in groups for register in group})
        widest = next((prefix for prefix in _VECTOR_WORDS if f"{prefix}0" in present), "xmm")
        vectors = sorted(
            (name for name in present if re.fullmatch(widest + r"\d+", name)),
            key=lambda name: int(name[3:]),
        )
        registers = {}
        for name in (*_GENERAL_REGISTERS, *vectors, *(f"k{number}" for number in range(8))):
            if name not in present:
                continue
            try:
                value = frame.read_register(name)
                count = _VECTOR_WORDS.get(name[:3], 1)
                words = (
                    [value[f"v{count}_int64"][i] for i in range(count)] if count > 1 else [value]
                )
                registers[name] = [int(word) & _WORD_MASK for word in words]
            except gdb.error:
                self._shows_all_registers = False
        # GDB has the MMX registers only as the raw bits of the x87 ones.
        for number, bits in re.findall(
            r"st(\d) .*\(raw (0x\w+)\)", _output_of("info registers float")
        ):
            if word := int(bits, 16) & _WORD_MASK:
                registers[f"mm{number}"] = [word]
        return registers

    def shows_all_registers(self) -> bool:
        return self._shows_all_registers

    def may_assume_intel(self) -> bool:
        # Up to version 13, gdbserver assumes Intel's layout of the registers. It does not tell its
        # version, so we look for a packet that it has had since version 15.
        with contextlib.suppress(gdb.error):
            return "currently enabled" not in _output_of("show remote thread-options-packet")
        return True

    def evaluate(self, expression: str) -> int | None:
        try:
            return address_of(gdb.parse_and_eval(expression))
        except gdb.error as error:
            if "has unknown type" in str(error) and expression.isidentifier():
                return None
            raise Error(f"cannot evaluate `{expression}`: {error}") from None

    def frame_number(self, os_id: int, frame_address: int) -> int | None:
        """The number of the machine frame whose caller has this stack pointer."""
        threads = [one for one in gdb.selected_inferior().threads() if one.ptid[1] == os_id]
        with contextlib.suppress(gdb.error), _selection_restored():
            frame = _newest_frame_of(threads[0], in_condition=False) if threads else None
            machine_frame = None
            while frame is not None and frame.level() < _MOST_FRAMES:
                if frame.type() != gdb.TAILCALL_FRAME:
                    if (
                        machine_frame is not None
                        and int(frame.read_register("sp")) == frame_address
                    ):
                        return machine_frame
                    machine_frame = None if frame.type() == gdb.INLINE_FRAME else int(frame.level())
                frame = frame.older()
        return None

    def write(self, address: int, data: bytes) -> None:
        gdb.selected_inferior().write_memory(address, data)

    def read(self, address: int, size: int) -> bytes:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except gdb.MemoryError:
            return b""

    def regions(self) -> list[tuple[int, int, str, str]]:
        return [(each.begin, each.end, each.rights, each.name) for each in _mappings()]

    def modules(self) -> list[tuple[str, int, bool]]:
        mappings = [each for each in _mappings() if each.name.startswith("/")]
        entry = re.search(r"AT_ENTRY .* (0x\w+)", _output_of("info auxv"))
        entry_point = int(entry[1], 16) if entry else 0
        program = next((m.name for m in mappings if m.begin <= entry_point < m.end), None)
        with_code = {each.name for each in mappings if "x" in each.rights}
        # GDB may have found a library somewhere other than under the sysroot, so we ask it for the
        # paths. A debug file may have the same name as its library. Such a file either has an owner
        # or was added after the library, so we take the first file that has no owner.
        files = [objfile.filename for objfile in gdb.objfiles() if objfile.owner is None]
        found = [os.path.realpath(_local_path(name)) for name in files]
        by_name = {os.path.basename(path): path for path in reversed(found)}

        modules = {}
        for each in mappings:
            if each.name in modules or each.name not in with_code or each.offset != 0:
                continue
            path = by_name.get(os.path.basename(each.name), _sysroot() + each.name)
            if each.name == program:
                path = _program() or path
            if self.read(each.begin, 4) == b"\x7fELF":
                modules[each.name] = (path, each.begin, each.name == program)
        return list(modules.values())


_debuggee = GdbDebuggee()
_tracker = _native.StopTracker(_debuggee)


def _on_change(_event: object) -> None:
    _debuggee.note_change()
    _tracker.forget()


for _events in (
    gdb.events.cont,
    gdb.events.exited,
    gdb.events.inferior_call,
    gdb.events.memory_changed,
    gdb.events.register_changed,
    gdb.events.new_thread,  # Also when a core is loaded in place of another of the same process.
    gdb.events.clear_objfiles,
):
    _events.connect(_on_change)
gdb.events.before_prompt.connect(_debuggee.note_possible_change)
gdb.events.new_objfile.connect(_debuggee.note_possible_change)


def tracker() -> _native.StopTracker:
    thread = gdb.selected_thread()
    if thread is not None and thread.is_running():
        # We are in a breakpoint's condition. A remote program shows no sign there of having run, so
        # we assume that it has.
        _on_change(None)
    return _tracker
