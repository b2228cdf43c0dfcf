"""What ./dev says and does on a system that is not like this one."""

import shutil

import pytest
from end_to_end.harness import SOURCE_DIR, run


def path_with(folder, **scripts):
    """A PATH that has the shell's usual tools, these stand-ins, and nothing to build with."""
    for tool in ("bash", "cat", "dirname", "env", "nproc", "sed", "sort", "tail"):
        (folder / tool).symlink_to(shutil.which(tool))
    for name, script in scripts.items():
        path = folder / name.replace("_", "-")
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    return str(folder)


@pytest.mark.parametrize(
    ("release", "advice"),
    [
        ('ID="rocky"\nID_LIKE="rhel centos fedora"', "dnf install gcc-c++"),
        ("ID=arch", "pacman -S"),
        ("ID=gentoo", "with their headers: GCC 12"),
    ],
)
def test_another_distribution_is_told_what_to_install(tmp_path, release, advice):
    (tmp_path / "os-release").write_text(release)
    env = {"PATH": path_with(tmp_path), "OS_RELEASE_FILE": str(tmp_path / "os-release")}
    done = run([SOURCE_DIR / "dev", "build"], env=env)
    assert done.returncode == 2
    assert done.stderr.startswith("cmake is missing.") and advice in done.stderr


@pytest.mark.parametrize(
    ("installed", "default", "wanted"),
    [
        ("installed lldb-14", "1:14.0-55", "liblldb-14-dev"),
        ("installed lldb-22\nnot-installed lldb-23", "1:19.0-63", "liblldb-22-dev"),
        ("", "1:14.0-55", "lldb-19 liblldb-19-dev"),
        ("", "1:21.1-70", "lldb liblldb-dev"),
    ],
)
def test_the_systems_lldb_is_kept(tmp_path, installed, default, wanted):
    path = path_with(
        tmp_path,
        dpkg_query=f'case $4 in "lldb-*") echo "{installed}";; *lldb*) ;; *) echo installed;; esac',
        apt_cache=f'echo "Version: {default}"',
        apt_get="",
        sudo='exec "$@"',
    )
    done = run([SOURCE_DIR / "dev", "build"], env={"PATH": path})
    (line,) = done.stdout.splitlines()
    assert line.endswith(f"apt-get: {wanted}")
