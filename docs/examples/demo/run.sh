#!/usr/bin/env bash
# Finds the leak in editor.cpp, in LLDB and then in GDB. Usage: run.sh BUILD_DIR
set -euo pipefail

build_dir=${1:?usage: run.sh BUILD_DIR}
autogc=$build_dir/bin/autogc
editor=$build_dir/demo/editor
export AUTO_ALLOC_LOG=1 # Records where each block is allocated.
unset DEBUGINFOD_URLS

say() { printf '\n==== %s\n\n' "$1"; }

say "docs/examples/demo/editor.cpp closes a document, collects, and finds it still there"
"$editor" || (($? == 1))

say "Why is it alive? In LLDB"
# Containers seldom let a debugger switch off address randomisation.
"$autogc" lldb --no-lldbinit --batch -O 'settings set target.disable-aslr false' \
  -o 'breakpoint set --name report_leak' -o run -o 'gc roots g_last_closed' "$editor" </dev/null |
  sed -n '/^(lldb) breakpoint/,$p'

say "The same in GDB"
"$autogc" gdb -nx --batch -ex 'set disable-randomization off' -ex 'break report_leak' -ex run \
  -ex 'echo (gdb) gc roots g_last_closed\n' -ex 'gc roots g_last_closed' "$editor" </dev/null

say "The undo history holds the closed document. docs/first-leak.md goes on to the fix."
