#!/usr/bin/env bash
# Runs this folder's LLDB tests, with the one plugin binary, in the oldest and the newest LLDB that
# it supports. Debian's packages of different LLDBs conflict, so these are only unpacked.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
build_dir=$(realpath "${1:?usage: other_lldbs.sh BUILD_DIR}")

for version in 14 22; do
  root=$build_dir/tools/lldb-$version
  if [[ ! -x $root/lldb ]]; then
    mkdir -p "$root"
    (cd "$root" && apt-get download -qq {lldb-,liblldb-,python3-lldb-,libllvm,libclang-cpp}"$version")
    for package in "$root"/*.deb; do dpkg -x "$package" "$root"; done
    rm "$root"/*.deb
    # LLDB 14's Python module links to a file of the -dev package.
    ln -sf liblldb.so.1 "$root/usr/lib/llvm-$version/lib/liblldb.so"
    python_path=$(echo "$root/usr/lib/llvm-$version"/lib/python3.*/*-packages)
    cat >"$root/lldb" <<END
#!/bin/sh
export LD_LIBRARY_PATH='$root/usr/lib/x86_64-linux-gnu:$root/usr/lib/llvm-$version/lib'
export LLDB_DEBUGSERVER_PATH='$root/usr/lib/llvm-$version/bin/lldb-server'
export PYTHONPATH='$python_path'
exec '$root/usr/lib/llvm-$version/bin/lldb' "\$@"
END
    chmod +x "$root/lldb"
  fi
  tests='lldb and not lldb_server'
  ((version > 14)) || tests+=' and not minidump' # LLDB 14 cannot save a full one.
  "$root/lldb" --version
  AUTOGC_TEST_LLDB=$root/lldb AUTOGC_LLDB=$root/lldb AUTOGC_BUILD_DIR=$build_dir \
    /usr/bin/python3 -B -m pytest -q -p no:cacheprovider -k "$tests" "$here" "${@:2}"
done
