"""Checks that LilyPond and Inkscape make the same files on the drop-in as on stock libgc.

usage: compare_large_programs.py DROP_IN_DIR

It needs Debian's packages lilypond and inkscape, which are too large for the tests. It exits with 1
if a file differs.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCORE = r"""
\version "2.24.0"
\header { title = "Scales" tagline = ##f }
\new PianoStaff <<
  \new Staff \relative c' { \repeat unfold 24 { c8( d e f) g16 a b c <c, e g>4-> } }
  \new Staff \relative c { \clef bass \repeat unfold 24 { c4 \tuplet 3/2 { e8 g e } c2\p } }
>>
"""
SHAPES = "".join(
    f'<g transform="rotate({n} 200 200)"><rect id="r{n}" x="{n % 190}" y="{n % 170}" width="30" '
    f'height="20" rx="4" fill="#{n * 4099 % 0xFFFFFF:06x}"/></g>'
    for n in range(1500)
)
DRAWING = f'<svg xmlns="http://www.w3.org/2000/svg" width="400" height="400">{SHAPES}</svg>'
INKSCAPE_ACTIONS = (
    "select-by-element:rect;object-to-path;export-filename:made.svg;export-do;"
    "export-filename:made.png;export-do"
)
PROGRAMS = {
    "lilypond": (SCORE, ["--svg", "-dno-point-and-click", "--output=made", "input.ly"]),
    "inkscape": (DRAWING, [f"--actions={INKSCAPE_ACTIONS}", "input.svg"]),
}


def files_made_by(name, folder, **more):
    text, arguments = PROGRAMS[name]
    (folder / arguments[-1]).write_text(text)
    env = {**os.environ, "HOME": str(folder), **more}
    start = time.monotonic()
    done = subprocess.run([name, *arguments], cwd=folder, env=env, capture_output=True, check=False)
    seconds = time.monotonic() - start
    made = {file.name: file.read_bytes() for file in folder.glob("made*")}
    if done.returncode != 0 or not made:
        sys.exit(f"{name} {more} failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    for file in made:
        (folder / file).unlink()
    return made, seconds, done.stderr.count(b"libgc: full collection")


def main(drop_in_dir):
    on_drop_in = {"LD_LIBRARY_PATH": os.path.abspath(drop_in_dir), "AUTO_LOG_COLLECTIONS": "1"}
    failures = 0
    for name in PROGRAMS:
        with tempfile.TemporaryDirectory() as folder:
            stock, stock_seconds, _ = files_made_by(name, Path(folder))
            for options in ({}, {"AUTO_STRESS": "50021"}):
                ours, seconds, collections = files_made_by(
                    name, Path(folder), **on_drop_in, **options
                )
                # Without a collection, the run would say little about the drop-in.
                verdict = (
                    "DIFFERENT" if ours != stock else "the same" if collections else "UNTESTED"
                )
                failures += verdict != "the same"
                print(
                    f"{name} {options}: {len(stock)} files, {verdict}; {collections} collections; "
                    f"{seconds:.1f} s against {stock_seconds:.1f} s"
                )
    return 1 if failures else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
