"""The optimised programs of this folder, and the lines that their comments mark."""

import functools
import re
import tempfile
from pathlib import Path

from end_to_end.harness import SOURCE_DIR, compile_program

HERE = Path("tests/end_to_end/time")
# Between them the two debuggers see both compilers and both standard libraries.
COMPILER_FOR = {"gdb": "gcc", "lldb": "clang", "shell": "clang"}

_folder = tempfile.TemporaryDirectory(prefix="autogc-time-")


@functools.cache
def program(source, compiler="gcc", level="-O2"):
    is_c = source.endswith(".c")
    driver = compiler if is_c else {"gcc": "g++", "clang": "clang++"}[compiler]
    library = ["-stdlib=libc++"] if driver == "clang++" else []
    return compile_program(
        HERE / source,
        Path(_folder.name) / f"{Path(source).stem}-{compiler}{level}",
        compiler=driver,
        flags=(level, "-g", *library),
        libraries=["gc" if source == "stock.c" else "auto"],
    )


def line(mark, source="browser.cpp"):
    """ "browser.cpp:12", for the line that ends with the comment MARK."""
    lines = (SOURCE_DIR / HERE / source).read_text().splitlines()
    (number,) = (n for n, text in enumerate(lines, 1) if re.search(rf"/[/*] {mark}( \*/)?$", text))
    return f"{source}:{number}"
