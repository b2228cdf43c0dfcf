#!/usr/bin/env bash
# usage: unpack_lldb.sh BUILD_DIR VERSION
# Prints the path of a private copy of that LLDB, with its lldb-server beside it. Debian's packages
# of different LLDBs conflict, so these are only unpacked.
set -euo pipefail

version=$2
root=$(realpath "$1")/tools/lldb-$version
if [[ ! -x $root/lldb ]]; then
  mkdir -p "$root"
  (cd "$root" && apt-get download -qq {lldb-,liblldb-,python3-lldb-,libllvm,libclang-cpp}"$version") >&2
  for package in "$root"/*.deb; do dpkg -x "$package" "$root"; done
  rm "$root"/*.deb
  llvm=$root/usr/lib/llvm-$version
  # LLDB 14's Python module links to a file of the -dev package.
  ln -sf liblldb.so.1 "$llvm/lib/liblldb.so"
  for program in lldb-server lldb-dap lldb; do
    cat >"$root/$program" <<END
#!/bin/sh
export LD_LIBRARY_PATH='$root/usr/lib/x86_64-linux-gnu:$llvm/lib'
export LLDB_DEBUGSERVER_PATH='$llvm/bin/lldb-server'
export PYTHONPATH='$(echo "$llvm"/lib/python3.*/*-packages)'
exec '$llvm/bin/$program' "\$@"
END
    chmod +x "$root/$program"
  done
fi
echo "$root/lldb"
