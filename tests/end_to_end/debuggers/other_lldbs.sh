#!/usr/bin/env bash
# Runs this folder's LLDB tests, with the one plugin binary, in the oldest and the newest LLDB that
# it supports.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build_dir=$(realpath "${1:?usage: other_lldbs.sh BUILD_DIR}")

for version in 14 22; do
  lldb=$("$here/../../systems/unpack_lldb.sh" "$build_dir" "$version")
  tests='lldb and not lldb_server'
  ((version > 14)) || tests+=' and not minidump and not dap' # LLDB 14 has neither.
  "$lldb" --version
  AUTOGC_TEST_LLDB=$lldb AUTOGC_LLDB=$lldb AUTOGC_BUILD_DIR=$build_dir \
    /usr/bin/python3 -B -m pytest -q -p no:cacheprovider -k "$tests" "$here" "${@:2}"
done
