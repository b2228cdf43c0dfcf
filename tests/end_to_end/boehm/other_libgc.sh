#!/usr/bin/env bash
# Runs the tests of the stock reader on Boehm GC 8.0, stripped as a distribution would ship it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build_dir=$(realpath "${1:?usage: other_libgc.sh BUILD_DIR}")
folder=$build_dir/tools/libgc-8.0

if [[ ! -e $folder/stripped/libgc.so.1 ]]; then
  echo "Installing Boehm GC 8.0.6 from conda-forge into $folder"
  micromamba create -q -y -p "$folder" -c conda-forge --no-deps bdw-gc=8.0.6
  mkdir -p "$folder/stripped"
  strip -o "$folder/stripped/libgc.so.1" "$folder/lib/libgc.so.1"
fi

# This release finds the start of the program's data by running into a fault. The tests that are left
# out link the system's library, or damage a field that only 8.2 has.
LD_LIBRARY_PATH=$folder/stripped AUTOGC_TEST_PASS_SIGSEGV=1 AUTOGC_BUILD_DIR=$build_dir \
  /usr/bin/python3 -B -m pytest -q -p no:cacheprovider \
  -k 'not lldb and not drop and not static_library and not too-many-roots' \
  "$here"/test_{stock_random_heaps,stock_scenes,finalization_cycles,debug_header}.py "${@:2}"
