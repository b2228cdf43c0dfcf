"""Builds a program with either C++ library."""

from pathlib import Path

from end_to_end.harness import compile_program

LIBRARIES = {"libstdc++": ("g++",), "libc++": ("clang++", "-stdlib=libc++")}


def build_with(library, source, folder):
    compiler, *flags = LIBRARIES[library]
    program = folder / Path(source).stem
    compile_program(source, program, compiler=compiler, flags=("-O2", "-g", *flags))
    return program
