# For ./dev: installs Debian's packages, and on another distribution says what to install.
# shellcheck shell=bash

has_apt() { command -v apt-get >/dev/null; }

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# Installs those of the packages that are missing. On another distribution packages have other
# names, so this does nothing, and the step that lacks something says what to install.
install() {
  local package missing=() as_root=()
  has_apt || return 0
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# The newest of Debian's lldb-N packages that is installed; 0 if there is none.
installed_lldb_version() {
  { echo "installed lldb-0" && dpkg-query -W -f '${db:Status-Status} ${Package}\n' 'lldb-*'; } \
    2>/dev/null | sed -n 's/^installed lldb-\([0-9]\+\)$/\1/p' | sort -n | tail -n 1 || true
}

# Debian's packages of different LLDBs conflict, so installing ours would remove the user's.
install_lldb() {
  local version
  has_apt || return 0
  version=$(installed_lldb_version)
  if ((version >= 14)); then
    install "liblldb-$version-dev"
  elif [[ $(apt-cache show lldb) =~ Version:\ 1:1[0-8]\. ]] && apt-cache show lldb-19 &>/dev/null; then
    install lldb-19 liblldb-19-dev # The default one is too old for the tests.
  else
    install lldb liblldb-dev
  fi
}

say_what_to_install() {
  local family
  has_apt && return
  family=$(sed -n 's/^ID\(_LIKE\)\?=//p' "${OS_RELEASE_FILE:-/etc/os-release}" 2>/dev/null || true)
  case $family in
    *fedora* | *rhel*)
      cat <<'END'
Install what is missing with:
  sudo dnf install gcc-c++ cmake ninja-build pkgconf-pkg-config elfutils-devel fmt-devel \
    elfutils-debuginfod-client-devel json-devel tomlplusplus-devel libzstd-devel xz-devel \
    pybind11-devel python3-devel lldb-devel lldb gdb
END
      ;;
    *arch*)
      cat <<'END'
Install what is missing with:
  sudo pacman -S --needed gcc cmake ninja pkgconf libelf fmt nlohmann-json tomlplusplus zstd xz \
    debuginfod pybind11 python lldb gdb
END
      ;;
    *)
      cat <<'END'
Install these, with their headers: GCC 12 or Clang 14 or later, CMake, Ninja, pkg-config, elfutils
(libelf, libdw and libdebuginfod), fmt, nlohmann/json, toml++, zstd, xz, pybind11, Python 3,
LLDB and GDB.
END
      ;;
  esac
  cat <<'END'
The tests also need GoogleTest, pytest, Clang with its sanitizers, gdbserver, Graphviz, Boehm GC, and
the programs in test_packages at the top of ./dev.
END
} >&2

require_programs() {
  local program
  for program in "$@"; do
    command -v "$program" >/dev/null && continue
    echo "$program is missing." >&2
    say_what_to_install
    exit 2
  done
}
