#!/usr/bin/env bash
# usage: in_debian.sh BUILD_DIR [--reuse] RELEASE [COMMAND]
# Runs a shell command on a copy of the checkout, in a tree of a Debian release that has nothing but
# the base system. The tree stays in BUILD_DIR/debian/RELEASE, and --reuse goes on with it.
set -euo pipefail
cd "$(dirname "$0")/../.."

build_dir=$1
shift
reuse=false
if [[ ${1:-} == --reuse ]]; then
  reuse=true
  shift
fi
case ${1:-} in
  12) release=bookworm ;;
  13) release=trixie ;;
  *) release=${1:-} ;;
esac
if [[ ! $release =~ ^[a-z]+$ || ! -e /usr/share/debootstrap/scripts/$release ]]; then
  echo "debian takes a release, such as 12, 13, trixie or unstable, not '$release'" >&2
  exit 2
fi
shift
command=${*:-./dev demo && ./dev test}
tree=$build_dir/debian/$release
as_root=()
((EUID == 0)) || as_root=(sudo)

if ! $reuse || [[ ! -e $tree/project ]]; then
  # The mirror that this machine's apt uses. Without one, debootstrap takes its default.
  # shellcheck disable=SC2016 # apt-get fills it in.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  echo "Making a tree of Debian $release in $tree"
  "${as_root[@]}" rm -rf --one-file-system "$tree"
  mkdir -p "$build_dir/debian"
  "${as_root[@]}" debootstrap --variant=minbase "$release" "$tree" ${mirror:+"$mirror"} \
    >"$tree.log" 2>&1 || {
    tail "$tree.log" >&2
    exit 2
  }
  # The tree is thrown away, so dpkg need not wait for the disk.
  echo force-unsafe-io | "${as_root[@]}" tee "$tree/etc/dpkg/dpkg.cfg.d/unsafe-io" >>"$tree.log"
  "${as_root[@]}" cp /etc/hosts "$tree/etc/hosts"
fi

# We copy the checkout, including files that are not committed yet. Only files that differ are
# written, and they get the present time, so a reused tree rebuilds exactly what has changed.
staged=$(mktemp -d)
trap 'rm -rf "$staged"' EXIT
git ls-files -z --cached --others --exclude-standard |
  rsync -a --from0 --files-from=- --ignore-missing-args . "$staged"
"${as_root[@]}" mkdir -p "$tree/project" "$tree/ccache"
"${as_root[@]}" rsync -rlp --checksum --delete --exclude '/build*' "$staged/" "$tree/project"

# The compiler cache outlasts the tree. It is root's, so it is kept apart from the user's own.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/libauto/ccache-for-debian-trees
mkdir -p "$cache"
# The mounts are in a namespace of their own, so they end with the command.
# shellcheck disable=SC2016 # The inner shell expands its own arguments.
"${as_root[@]}" unshare --mount sh -ec '
  tree=$1 cache=$2
  shift 2
  mount --bind "$tree" "$tree"
  for folder in proc sys dev; do mount --rbind "/$folder" "$tree/$folder"; done
  mount --bind "$cache" "$tree/ccache"
  exec chroot "$tree" "$@"' - "$tree" "$cache" \
  env -i -C /project HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 TERM="${TERM:-dumb}" \
  CCACHE_DIR=/ccache ${LIBAUTO_WERROR:+"LIBAUTO_WERROR=$LIBAUTO_WERROR"} \
  ${http_proxy:+"http_proxy=$http_proxy"} bash -c "$command"
