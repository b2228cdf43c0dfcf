"""Checks that the drop-in has all that Debian's packages import from Boehm GC.

usage: check_debian_imports.py DROP_IN CACHE_DIR RELEASE...

It downloads every amd64 package of those releases that depends on libgc1, from the mirror that this
machine's apt uses, and installs nothing. It exits with 1 if an import is missing.
"""

import io
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

CODE_NAMES = {"12": "bookworm", "13": "trixie"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def symbols(file, which):
    lines = output_of("nm", "--dynamic", which, file, stderr=subprocess.PIPE, text=True)
    return {line.split()[-1] for line in lines.splitlines()}


class Release:
    """An apt with lists of its own, so that the machine's stay as they are."""

    def __init__(self, name, folder):
        self.packages = folder / "packages"
        for needed in (self.packages, folder / "lists/partial", folder / "cache", folder / "none"):
            needed.mkdir(parents=True, exist_ok=True)
        mirrors = output_of(
            "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian", text=True
        )
        source = f"deb [arch=amd64 signed-by={KEYRING}] {mirrors.split()[0]} {name} main\n"
        (folder / "sources.list").write_text(source)
        (folder / "status").touch()
        settings = {
            "Dir::Etc::SourceList": folder / "sources.list",
            "Dir::Etc::SourceParts": folder / "none",
            "Dir::State::Lists": folder / "lists",
            "Dir::State::Status": folder / "status",
            "Dir::Cache": folder / "cache",
            "Acquire::Languages": "none",
            "APT::Sandbox::User": "root",
        }
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        output_of("apt-get", *self.options, "-qq", "--error-on=any", "update")

    def download_users_of_libgc(self):
        others = ("recommends", "suggests", "conflicts", "breaks", "replaces", "enhances")
        only_depends = [f"--no-{relation}" for relation in others]
        listed = output_of("apt-cache", *self.options, "rdepends", *only_depends, "libgc1")
        names = sorted({line.strip(" |") for line in listed.decode().splitlines()[2:]})
        output_of("apt-get", *self.options, "-qq", "download", *names, cwd=self.packages)
        return {name: max(self.packages.glob(f"{name}_*.deb")) for name in names}


def names_from_libgc(package, stock):
    """A variable that a program uses may be copied into it, and then looks defined there."""
    found = set()
    files = io.BytesIO(output_of("dpkg-deb", "--fsys-tarfile", package))
    with tarfile.open(fileobj=files) as archive:
        for member in archive:
            contents = archive.extractfile(member).read() if member.isfile() else b""
            if not contents.startswith(b"\x7fELF") or b"libgc.so.1\0" not in contents:
                continue
            with tempfile.NamedTemporaryFile() as file:
                file.write(contents)
                file.flush()
                found |= symbols(file.name, "--undefined-only") & stock
                found |= symbols(file.name, "--defined-only") & stock
    return found


def stock_exports(release):
    output_of("apt-get", *release.options, "-qq", "download", "libgc1", cwd=release.packages)
    with tempfile.TemporaryDirectory() as folder:
        output_of("dpkg-deb", "--extract", max(release.packages.glob("libgc1_*.deb")), folder)
        names = symbols(next(Path(folder).rglob("libgc.so.1")), "--defined-only")
    return {name for name in names if name.startswith("GC_")}


def main(drop_in, cache, *releases):
    provided = symbols(drop_in, "--defined-only")
    lacking = 0
    for number in releases:
        name = CODE_NAMES.get(number, number)
        release = Release(name, Path(cache).resolve() / name)
        stock = stock_exports(release)
        packages = release.download_users_of_libgc()
        used = set()
        for package, file in packages.items():
            imports = names_from_libgc(file, stock)
            used |= imports
            missing = sorted(imports - provided)
            lacking += bool(missing)
            verdict = f"lacks {' '.join(missing)}" if missing else "ok"
            print(f"{name} {package}: {len(imports)} imports, {verdict}")
        if not used:
            sys.exit(f"{name}: no package was found to import anything")
        print(f"{name}: {len(packages)} packages import {len(used)} of {len(stock)} symbols")
    return 1 if lacking else 0


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
