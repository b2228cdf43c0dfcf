"""Writes a core and a snapshot of each subject, as this build makes them, into a folder.

Usage: keep_files.py FOLDER

It skips a subject whose files are there already, since kept files are never written again.
"""

import shutil
import struct
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from end_to_end.harness import AUTOGC, BUILD_DIR, GDB, SOURCE_DIR, run  # noqa: E402

# This path replaces the temporary folder's in the core, so the two must have the same length.
NOWHERE = "/no/such/path"
# For each program: the folder of its files within the new one, and its environment.
SUBJECTS = {
    "subject.c": (".", ""),
    "additions.c": ("additions", "AUTO_QUARANTINE=1M AUTO_STORE_LOG=1"),
    "runtime.cpp": ("runtime", ""),
}
PT_LOAD, PF_W, PAGE_BYTES = 1, 2, 4096


def check(*command, cwd):
    done = run(command, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr


def without_code(core: bytes):
    """Drops read-only segments, as the kernel does, but keeps the page with an ELF header."""
    image = bytearray(core)
    segment = struct.Struct("<IIQQQQQQ")
    (table,), (count,) = struct.unpack_from("<Q", core, 32), struct.unpack_from("<H", core, 56)
    for at in range(table, table + count * segment.size, segment.size):
        kind, flags, offset, address, _, dumped, *rest = segment.unpack_from(core, at)
        if kind == PT_LOAD and not flags & PF_W:
            kept = min(dumped, PAGE_BYTES) if core.startswith(b"\x7fELF", offset) else 0
            image[offset + kept : offset + dumped] = bytes(dumped - kept)
            segment.pack_into(image, at, kind, flags, offset, address, 0, kept, *rest)
    return image


def keep_files(source: str, environment: str, folder: Path, scratch: Path):
    # Static, so that no library of the machine that reads the core can change its answers.
    flags = [
        "-static",
        "-g",
        "-O1",
        f"-ffile-prefix-map={SOURCE_DIR}=.",
        "-I.",
        "-Ilibauto/include",
    ]
    flags += ["-std=c++20"] if source.endswith(".cpp") else []
    shutil.copy(BUILD_DIR / "lib/libauto.a", scratch)
    check("strip", "--strip-debug", "libauto.a", cwd=scratch)
    inputs = [f"tests/formats/{source}", scratch / "libauto.a", "-lstdc++", "-lm"]
    check("gcc", *flags, *inputs, "-o", scratch / "subject", cwd=SOURCE_DIR)

    steps = ["handle all nostop noprint pass", f"set exec-wrapper env -i {environment}"]
    steps += ["break stop_here", "run", "gcore core"]
    check(*GDB, "-batch", *(f"-ex={step}" for step in steps), "subject", cwd=scratch)
    check(AUTOGC, "snapshot", folder / "heap.snapshot", "--core", "core", cwd=scratch)

    assert len(str(scratch)) == len(NOWHERE)
    core = scratch / "core"
    core.write_bytes(without_code(core.read_bytes()).replace(bytes(scratch), NOWHERE.encode()))
    check("zstd", "-19", "core", "-o", folder / "core.zst", cwd=scratch)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for source, (name, environment) in SUBJECTS.items():
        folder = Path(sys.argv[1], name).resolve()
        if (folder / "core.zst").exists():
            continue
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as scratch:
            keep_files(source, environment, folder, Path(scratch))
