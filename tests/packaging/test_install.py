"""What `cmake --install` and FetchContent give, used from outside the checkout."""

import os
import re
import shlex
import shutil

import pytest
from end_to_end.harness import BUILD_DIR, DEBUGGERS, SOURCE_DIR, make_core
from installing import answer_through, git_url_of_the_sources, output_of
from manual_links import dead_links_in

HERE = SOURCE_DIR / "tests/packaging"
CONSUMER = HERE / "consumer/consumer.c"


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
    # pkg-config puts a backslash before each byte of an accented letter. Only a shell's eval joins
    # those bytes again.
    compiler = "gcc -g -Wall -Wpedantic -Werror -Wl,--as-needed"
    line = f'eval "{compiler} $0 -o app $(pkg-config --cflags --libs {module})"'
    output_of("sh", "-c", line, shlex.quote(str(CONSUMER)), env=env, cwd=tmp_path)
    expect_use_of(prefix, tmp_path / "app", libraries)


def test_pkg_config_for_a_static_program(prefix, tmp_path):
    shutil.copy(CONSUMER, tmp_path)
    line = 'eval "gcc -g -static consumer.c -o app $(pkg-config --cflags --libs --static libauto)"'
    output_of("sh", "-c", line, env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}, cwd=tmp_path)
    expect_roots_in_the_shell(prefix / "bin/autogc", tmp_path / "app")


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
    url = git_url_of_the_sources(tmp_path / "repository")
    build = build_consumer(tmp_path, f"-DLIBAUTO_URL={url}", "app")
    expect_roots_in_the_shell(prefix / "bin/autogc", build / "app")


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_a_debugger_loads_the_commands_from_a_moved_tree(prefix, tmp_path, debugger):
    program = tmp_path / "app"
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output_of("gcc", "-g", *paths, CONSUMER, "-o", program, "-lauto")
    text = answer_through(prefix / "bin/autogc", debugger, program, "stop_here", "gc roots g_cache")
    assert "global g_cache" in text, text


def test_plain_gdb_has_the_commands_after_the_manuals_line(prefix, tmp_path):
    line = re.search(r".*>> ~/.gdbinit", (SOURCE_DIR / "docs/installing.md").read_text())[0]
    env = {"HOME": tmp_path, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    script = f"{line}; gdb --batch -ex 'help gc roots'"
    assert "--max-paths" in output_of("sh", "-ec", script, env=env)


@pytest.mark.parametrize(
    ("page", "examples", "then", "shown"),
    [
        ("using-the-collector", "collector", "./a.out", "test, then ship"),
        ("case-studies", "case_studies", "", "global g_theme"),
    ],
)
def test_the_manuals_lines_that_build_an_example(prefix, tmp_path, page, examples, then, shown):
    docs = prefix / "share/doc/autogc/docs"
    script = re.search(r"(?s)```sh\n(.*?)```", (docs / f"{page}.md").read_text())[1] + then
    shutil.copytree(docs / "examples" / examples, tmp_path, dirs_exist_ok=True)
    (tmp_path / ".lldbinit").write_text("settings set target.disable-aslr false\n")
    # The manual's lines have no eval, so they work only for a prefix without a space.
    (plain := tmp_path / "prefix").symlink_to(prefix)
    env = {"HOME": tmp_path, "PKG_CONFIG_PATH": plain / "lib/pkgconfig"}
    env["PATH"] = f"{plain}/bin:{os.environ['PATH']}"
    typed = "gc roots --type Window\n"
    assert shown in output_of("sh", "-ec", script, env=env, cwd=tmp_path, input=typed)


def test_every_link_of_the_installed_manual_leads_somewhere(prefix):
    assert dead_links_in(prefix / "share/doc/autogc") == []


def test_a_moved_tree_is_whole_and_refers_to_no_other(prefix):
    options = ["--prefix", "--lldb-plugin", "--gdb-script", "--drop-in-dir", "--python-path"]
    paths = output_of(prefix / "bin/autogc", "config", *options).splitlines()
    assert [path.startswith(str(prefix)) for path in paths] == [True] * 5
    assert ".SS roots" in (prefix / "share/man/man1/autogc.1").read_text()
    assert "complete " in (prefix / "share/bash-completion/completions/autogc").read_text()
    assert (prefix / "include/autogc/autogc.h").exists()
    assert (prefix / "share/doc/autogc/docs/first-leak.md").exists()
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
