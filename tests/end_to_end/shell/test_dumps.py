"""Core files as people have them: compressed, moved, from elsewhere, stripped and cut off."""

import os
import re
import shutil
import struct
from pathlib import Path

import pytest
from end_to_end.harness import (
    BUILD_DIR,
    SOURCE_DIR,
    autogc,
    built_program,
    core_kinds,
    make_core,
    run,
)

SOURCE = "tests/end_to_end/shell/dump_subject.c"
FEW = ["1000"]


def roots(core, name, *options, path=None):
    return autogc("roots", hex(core.names[name]), "--json", "--core", path or core.path, *options)


def expect_right_answers(core, *options, path=None, root="g_list", warnings=()):
    third = roots(core, "third", *options, path=path).json
    assert (third["status"], third["paths"][0]["length"]) == ("reachable", 3)
    assert re.fullmatch(root, third["paths"][0]["root"]["name"])
    assert len(third["warnings"]) == len(warnings), third["warnings"]
    for warning, expected in zip(third["warnings"], warnings):
        assert expected in warning
    held = roots(core, "on_stack", *options, path=path).json
    assert "stack" in [found["root"]["kind"] for found in held["paths"]]
    assert roots(core, "dead", *options, path=path).json["status"] == "unreachable"


def copy_with_library(folder):
    """The program and libauto.so in a folder of their own, and the environment to run them."""
    folder.mkdir(parents=True)
    shutil.copy(BUILD_DIR / "lib/libauto.so.1", folder)
    return Path(shutil.copy(built_program("dump_subject"), folder)), {"LD_LIBRARY_PATH": folder}


@pytest.fixture(scope="module", params=core_kinds())
def core(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("cöres with spaces") / "tén megabytes.core"
    yield make_core(built_program("dump_subject"), path, kind=request.param)
    path.unlink()


def test_a_core_is_complete(core):
    expect_right_answers(core)
    assert autogc("verify", "--core", core.path).status == 0
    blocks = autogc("blocks", "--json", "--core", core.path).json
    assert blocks["count"] >= 10_000_000 // 32


def test_a_core_is_hardly_larger_than_on_malloc(core, tmp_path, request):
    kind = request.node.callspec.params["core"]
    plain = make_core(built_program("dump_subject_on_malloc"), tmp_path / "core", kind=kind).path
    extra = core.path.stat().st_size - plain.stat().st_size
    plain.unlink()
    assert extra <= 50_000_000


def test_a_compressed_core(core, tmp_path):
    packed = tmp_path / "core.zst"
    assert run(["zstd", "-q1", core.path, "-o", packed]).returncode == 0
    expect_right_answers(core, path=packed)

    ask = ["stats", "--core", packed]
    assert autogc(*ask, env={"TMPDIR": tmp_path}).status == 0
    assert list(tmp_path.iterdir()) == [packed]
    assert "set TMPDIR" in autogc(*ask, env={"TMPDIR": tmp_path / "absent"}).error

    os.truncate(packed, packed.stat().st_size // 2)
    cut = roots(core, "dead", path=packed)
    assert "cut off" in cut.error + cut.text


def test_a_core_compressed_as_a_stream_as_systemd_does(core, tmp_path):
    packed = tmp_path / "core.app.1000.zst"  # Its header does not say how large the core is.
    assert run(["sh", "-c", 'cat "$0" | zstd -q1 >"$1"', core.path, packed]).returncode == 0
    assert roots(core, "dead", path=packed).json["status"] == "unreachable"


def test_a_compressed_core_past_the_limit_is_refused_at_once(tmp_path):
    path = tmp_path / "core.zst"
    path.write_bytes(struct.pack("<IBBQ", 0xFD2FB528, 0xC0, 0, 1 << 50) + bytes(16))
    assert "limit of 1024 GiB" in autogc("stats", "--core", path).error


def segments(path):
    """(header's offset, address, file offset, bytes in the file) of each dumped segment."""
    with path.open("rb") as file:
        (count,) = struct.unpack("<56xH6x", file.read(64))
        for index in range(count):
            kind, offset, address, size = struct.unpack("<I4xQQ8xQ16x", file.read(56))
            if kind == 1 and size:
                yield 64 + 56 * index, address, offset, size


def expect_no_false_verdict(core, path, rules):
    for name in ("dead", "on_stack"):
        answer = roots(core, name, path=path)
        assert "cut off" in answer.error + answer.text
        assert answer.status == 2 or answer.json["status"] != "unreachable", name
    assert autogc("audit", "--rules", rules, "--core", path).status == 2


@pytest.fixture
def lenient_rules(core, tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text('[[rule]]\nname = "plenty"\nmax_count = 1000000000\n')
    assert autogc("audit", "--rules", path, "--core", core.path).status == 0
    return path


def test_a_core_cut_off_anywhere_gives_no_false_verdict(core, tmp_path, lenient_rules):
    path = Path(shutil.copy(core.path, tmp_path / "cut"))
    size = path.stat().st_size
    by_address = sorted(segments(path), key=lambda segment: segment[1])
    user_space = [segment for segment in by_address if segment[1] < 1 << 47]
    main_stack = [segment for segment in user_space if segment[3] > 65536][-1]
    cuts = [main_stack[2] + main_stack[3] // 2, *(size * n // 6 for n in range(1, 6)), 5000, 100]
    for cut in sorted(cuts, reverse=True):
        os.truncate(path, cut)
        expect_no_false_verdict(core, path, lenient_rules)


@pytest.mark.parametrize("part", ["metadata", "heap", "stack"])
def test_a_core_that_lacks_only_one_part(core, tmp_path, lenient_rules, part):
    """Whatever the order in which a writer puts them, any one part may be the one that is cut."""
    if part == "metadata":
        answer = autogc("block", "&auto_published_heap", "--json", "--core", core.path).json
        inside = int(answer["address"], 16)
    elif part == "heap":
        inside = core.names["third"]
    else:
        paths = roots(core, "on_stack").json["paths"]
        inside = next(int(p["root"]["slot"], 16) for p in paths if p["root"]["kind"] == "stack")
    path = Path(shutil.copy(core.path, tmp_path / "cut"))
    header = next(at for at, address, _, size in segments(path) if 0 <= inside - address < size)
    with path.open("r+b") as file:
        file.seek(header + 8)
        file.write(struct.pack("<Q", path.stat().st_size))
    expect_no_false_verdict(core, path, lenient_rules)
    path.unlink()


@pytest.mark.parametrize("kind", core_kinds())
def test_a_core_from_another_machine(tmp_path, kind):
    there = tmp_path / "opt" / "my äpp"
    program, env = copy_with_library(there)
    core = make_core(program, tmp_path / "core", FEW, kind=kind, env=env)
    sysroot = tmp_path / "sys röot"
    copy = sysroot / there.relative_to("/")
    copy.parent.mkdir(parents=True)
    there.rename(copy)
    for system_folder in ("usr", "lib"):
        if not (sysroot / system_folder).exists():
            (sysroot / system_folder).symlink_to(f"/{system_folder}")

    lost = roots(core, "third")
    assert f"{there}/libauto.so" in lost.error + "".join(lost.json["warnings"] if lost.text else [])
    expect_right_answers(core, "--sysroot", sysroot)
    expect_right_answers(core, "--exe", copy / program.name)  # The library lies beside it.


@pytest.mark.parametrize("kind", core_kinds())
def test_a_moved_rebuilt_or_stripped_program(tmp_path, kind):
    program, env = copy_with_library(tmp_path / "app")
    assert run(["strip", program.with_name("libauto.so.1")]).returncode == 0
    core = make_core(program, tmp_path / "core", FEW, kind=kind, env=env)
    expect_right_answers(core)

    by_offset = r"dump_subject\+0x[0-9a-f]+"
    moved = program.rename(tmp_path / "renamed")
    expect_right_answers(core, root=by_offset, warnings=[f"{program} is missing"])
    expect_right_answers(core, "--exe", moved)

    shutil.copy(built_program("dump_subject_on_malloc"), program)
    expect_right_answers(core, root=by_offset, warnings=[f"{program} is not the build"])

    assert run(["strip", moved, "-o", program]).returncode == 0
    assert re.fullmatch(by_offset, roots(core, "third").json["paths"][0]["root"]["name"])


@pytest.mark.parametrize(
    "flags",
    [["-fno-pie", "-no-pie"], ["-static"], ["-fPIE", "-static-pie"]],
    ids=["not PIE", "static", "static PIE"],
)
def test_other_ways_of_linking(tmp_path, flags):
    program = tmp_path / "app"
    # A static PIE with a run path crashes as it starts.
    search = [
        f"-L{BUILD_DIR}/lib",
        *([f"-Wl,-rpath,{BUILD_DIR}/lib"] if "-no-pie" in flags else []),
    ]
    compiler = ["gcc", "-O2", "-g", *flags, "-I.", "-Ilibauto/include", SOURCE, "-o", program]
    built = run([*compiler, *search, "-lauto", "-lstdc++", "-lm"], cwd=SOURCE_DIR)
    assert built.returncode == 0, built.stderr
    for kind in core_kinds():
        core = make_core(program, tmp_path / "core", FEW, kind=kind)
        expect_right_answers(core)

    # A static program then has no symbol at all, and its heap is found by its magic number.
    assert run(["strip", program]).returncode == 0
    assert "-no-pie" in flags or "published_heap" not in run(["nm", "-D", program]).stdout
    expect_right_answers(core, root=r"app\+0x[0-9a-f]+")
    assert autogc("verify", "--core", core.path).status == 0


def test_a_core_without_a_collector(tmp_path):
    core = make_core(built_program("dump_subject_on_malloc"), tmp_path / "core", FEW)
    answer = roots(core, "third")
    assert (answer.status, answer.text) == (2, "")
    assert "collector" in answer.error and "\n" not in answer.error
