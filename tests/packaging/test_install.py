"""What `cmake --install` and the Debian package give, used from outside the checkout."""

import re
import shlex
import shutil

import pytest
from end_to_end.harness import BUILD_DIR, SOURCE_DIR, make_core, run

HERE = SOURCE_DIR / "tests/packaging"
CONSUMER = HERE / "consumer/consumer.c"


def output_of(*command, **options):
    done = run(command, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD_DIR, "--prefix", folder / "first", "--strip")
    yield (folder / "first").rename(folder / "moved hére")
    shutil.rmtree(folder)


def loaded_libraries(program):
    return dict(re.findall(r"(libauto\w*)\.so\S* => (.*) \(", output_of("ldd", program)))


def expect_roots_in_the_shell(autogc, program):
    core = make_core(program, program.with_name("saved")).path
    assert "global g_cache" in output_of(autogc, "roots", "g_cache", "--core", core)


def expect_use_of(prefix, program, libraries):
    loaded = loaded_libraries(program)
    assert set(loaded) == libraries
    assert all(path.startswith(str(prefix)) for path in loaded.values()), loaded
    expect_roots_in_the_shell(prefix / "bin/autogc", program)


@pytest.mark.parametrize(
    ("module", "libraries"),
    [("libauto", {"libauto"}), ("libauto-inspect", {"libauto", "libauto_inspect"})],
)
def test_pkg_config(prefix, tmp_path, module, libraries):
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    # pkg-config escapes each byte of an accent apart, which only a shell puts together again.
    compiler = "gcc -g -Wall -Wpedantic -Werror -Wl,--as-needed"
    line = f'eval "{compiler} $0 -o app $(pkg-config --cflags --libs {module})"'
    output_of("sh", "-c", line, shlex.quote(str(CONSUMER)), env=env, cwd=tmp_path)
    expect_use_of(prefix, tmp_path / "app", libraries)


def build_consumer(folder, setting, *targets):
    shutil.copy(CONSUMER, folder)
    shutil.copy(HERE / "consumer/CMakeLists.txt.in", folder / "CMakeLists.txt")
    output_of("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", setting)
    output_of("cmake", "--build", folder / "build", "--target", *targets, timeout=500)
    return folder / "build"


def test_find_package(prefix, tmp_path):
    build = build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", "all")
    expect_use_of(prefix, build / "app", {"libauto"})
    expect_use_of(prefix, build / "app_with_inspect", {"libauto", "libauto_inspect"})
    expect_use_of(prefix, build / "app_static", set())


def test_fetch_content(prefix, tmp_path):
    repository = tmp_path / "repository"
    ignored = shutil.ignore_patterns(".*", "build*", "node_modules", "__pycache__")
    shutil.copytree(SOURCE_DIR, repository, ignore=ignored)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    output_of(*git, "init", "-q", "-b", "main")
    output_of(*git, "add", ".")
    output_of(*git, "commit", "-q", "-m", "Import")
    build = build_consumer(tmp_path, f"-DLIBAUTO_URL={repository.as_uri()}", "app")
    expect_roots_in_the_shell(prefix / "bin/autogc", build / "app")


def expect_roots_in_both_debuggers(prefix, folder):
    program = folder / "app"
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output_of("gcc", "-g", *paths, CONSUMER, "-o", program, "-lauto")
    for debugger, options, each in [
        ("gdb", ["-nx", "-iex", "set debuginfod enabled off"], "-ex"),
        ("lldb", ["--no-lldbinit", "-O", "settings set target.disable-aslr false"], "-o"),
    ]:
        script = [each, "b stop_here", each, "run", each, "gc roots g_cache"]
        text = output_of(prefix / "bin/autogc", debugger, *options, "--batch", *script, program)
        assert "global g_cache" in text, text


def test_the_debuggers_load_the_commands_from_a_moved_tree(prefix, tmp_path):
    expect_roots_in_both_debuggers(prefix, tmp_path)


def test_a_moved_tree_is_whole_and_refers_to_no_other(prefix):
    options = ["--lldb-plugin", "--gdb-script", "--drop-in-dir", "--python-path"]
    paths = output_of(prefix / "bin/autogc", "config", *options).splitlines()
    assert [path.startswith(str(prefix)) for path in paths] == [True] * 4
    assert ".SS roots" in (prefix / "share/man/man1/autogc.1").read_text()
    assert "complete " in (prefix / "share/bash-completion/completions/autogc").read_text()
    assert (prefix / "include/autogc/autogc.h").exists()
    for path in prefix.rglob("*"):
        if path.suffix in (".pc", ".cmake"):
            assert str(SOURCE_DIR) not in path.read_text() and "/first" not in path.read_text()
        elif path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            for search in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", output_of("readelf", "-d", path)):
                assert all(part.startswith("$ORIGIN") for part in search.split(":")), path


@pytest.mark.parametrize("library", ["libauto", "libauto_inspect"])
def test_a_library_exports_exactly_its_listed_names(prefix, library):
    """A name that is added here is promised for good; one that goes breaks programs."""
    path = prefix / f"lib/{library}.so"
    assert f"soname: [{library}.so.1]" in output_of("readelf", "-d", path)
    table = output_of("nm", "-D", "--defined-only", path)
    exported = re.findall(r"^\w+ [^A] (\S+)$", table, re.MULTILINE)
    # These serve the drop-in and libauto_inspect, which come from the same build.
    public = [name for name in exported if not name.startswith("auto_private_")]
    assert sorted(public) == (HERE / f"{library}.symbols").read_text().split()


def test_every_declared_function_is_exported(prefix):
    exported = "".join(path.read_text() for path in HERE.glob("*.symbols"))
    listing = prefix / "declared"
    output_of("gcc", "-fsyntax-only", f"-I{prefix}/include", "-aux-info", listing, CONSUMER)
    declared = re.findall(r"/auto_\w+\.h:.*\*/ extern .*?(\w+) \(", listing.read_text())
    assert len(declared) > 100
    assert [name for name in declared if f"\n{name}@" not in f"\n{exported}"] == []


def test_the_debian_package(tmp_path):
    output_of("cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-B", tmp_path, timeout=500)
    (package,) = tmp_path.glob("autogc_*_amd64.deb")
    assert re.search(r"libdw1.*", output_of("dpkg-deb", "--field", package, "Depends"))
    root = tmp_path / "root"
    output_of("dpkg-deb", "--extract", package, root)
    assert sorted(path.name for path in root.iterdir()) == ["etc", "usr"]
    assert not list(root.glob("usr/lib/libgc*")), "the drop-in must not replace the system's libgc"
    expect_roots_in_both_debuggers(root / "usr", tmp_path)

    # What plain GDB would read at start-up, with / moved to where the package was unpacked.
    startup = root / "etc/gdb/gdbinit.d/autogc.gdb"
    startup.write_text(startup.read_text().replace("/usr/", f"{root}/usr/"))
    assert "--max-paths" in output_of("gdb", "-nx", "-batch", "-x", startup, "-ex", "help gc roots")
