"""Looks inside dumps, and changes cores to what another machine would have written."""

import struct

_LOAD, _NOTE = 1, 4
_XSAVE_NOTE = 0x202
_MINIDUMP_MEMORY_LIST = 9
_INTEL_XSAVE_BYTES = (2688, 2696)  # Without protection keys, and with them.
_XSAVE_GAP_BYTES = 256  # Intel leaves this much room for registers that AMD never had.


def _segments(core, wanted_kind):
    """The offset, address and size of each segment of that kind."""
    core.seek(0)
    table, count = struct.unpack("<32xQ16xH", core.read(58))
    core.seek(table)
    rows = struct.iter_unpack("<2I6Q", core.read(56 * count))
    return [(row[2], row[3], row[5]) for row in rows if row[0] == wanted_kind]


def zero_the_segment_at(address, path):
    with open(path, "r+b") as core:
        for offset, start, size in _segments(core, _LOAD):
            if start <= address < start + size:
                core.seek(offset)
                core.write(bytes(size))


def give_registers_amds_size(path):
    """GDB 13 writes AMD's registers in an image of Intel's size, of which every answer warns.

    This cuts each image to the size that a newer GDB writes, and fills the gap with an empty note.
    """
    with open(path, "r+b") as core:
        for start, _, size in _segments(core, _NOTE):
            at = start
            while at < start + size:
                core.seek(at)
                name_bytes, content_bytes, kind = struct.unpack("<3I", core.read(12))
                contents = at + 12 + (name_bytes + 3) // 4 * 4
                if kind == _XSAVE_NOTE and content_bytes in _INTEL_XSAVE_BYTES:
                    amd_bytes = content_bytes - _XSAVE_GAP_BYTES
                    core.seek(at + 4)
                    core.write(struct.pack("<I", amd_bytes))
                    core.seek(contents + amd_bytes)
                    core.write(struct.pack("<3I4s", 4, _XSAVE_GAP_BYTES - 16, 0, b"GAP"))
                at = contents + (content_bytes + 3) // 4 * 4


def minidump_lacks_memory(path):
    """Whether its list of memory ranges promises more bytes than the file has.

    LLDB 22 writes such a file at some address layouts: it lists a page of [vvar] that it could not
    read, and the last range then lies past the end.
    """
    dump = path.read_bytes()
    count, directory = struct.unpack_from("<2I", dump, 8)
    for kind, _, at in struct.iter_unpack("<3I", dump[directory : directory + 12 * count]):
        if kind == _MINIDUMP_MEMORY_LIST:
            ranges, first_byte = struct.unpack_from("<2Q", dump, at)
            sizes = struct.iter_unpack("<8xQ", dump[at + 16 : at + 16 + 16 * ranges])
            return first_byte + sum(size for (size,) in sizes) > len(dump)
    return False
