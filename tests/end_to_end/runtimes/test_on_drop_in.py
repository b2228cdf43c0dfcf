"""Guile, ECL and Crystal on the drop-in: the same output, and the same answers about the heap."""

import pytest
from end_to_end.harness import AUTOGC, BUILD_DIR, run
from end_to_end.runtimes.busy_programs import busy_workload
from end_to_end.runtimes.programs import (
    command_of,
    counts,
    environment_in,
    holders_by_root,
    launch_mail,
)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


# An AUTO_STRESS above 1 is the number of allocations between collections.
@pytest.mark.parametrize("language", ["guile", "ecl", "crystal", "crystal-mt"])
def test_output_is_the_same_as_on_stock_libgc(language, home):
    work = busy_workload(language, 8, BUILD_DIR / "tests/bin", home)
    stock = run(work.command, env=work.env, check=True)
    assert "lasting: " in stock.stdout
    assert not {"#f", "NIL", "false"} & set(stock.stdout.split())
    for options in (
        {},
        {"AUTO_STRESS": "2003"},
        {"AUTO_CHECK": "1", "AUTO_QUARANTINE": "1M"},
        {"AUTO_TRACK_PAGES": "1", "AUTO_CHECK": "1"},
        {"AUTO_TRACK_PAGES": "1", "AUTO_STRESS": "2003"},
    ):
        ours = run([AUTOGC, "run", "--", *work.command], env=work.env | options)
        assert (ours.returncode, ours.stdout, ours.stderr) == (0, stock.stdout, ""), options


def large_holders(language, home, on_drop_in):
    """For each root of the language that keeps a megabyte: the type that takes most of it."""
    with launch_mail("shell", language, home, on_drop_in=on_drop_in) as stop:
        rows = holders_by_root(stop)
        if on_drop_in:
            assert stop.gc("verify").text.startswith("no problems")
    return {
        (row["root"].get("place"), row["root"].get("name")): next(iter(counts(row["contents"])))
        for row in rows.values()
        if row["retained_bytes"] > 1_000_000
    }


@pytest.mark.parametrize("language", ["guile", "ecl", "crystal"])
def test_both_readers_blame_the_same_roots(language, home):
    # A run in which Guile compiles the program also has its compiler in the heap.
    if language == "guile":
        program, words = command_of(language)
        run([program, *words], env=environment_in(home), check=True)
    stock = large_holders(language, home, on_drop_in=False)
    assert len(stock) >= 3
    assert large_holders(language, home, on_drop_in=True) == stock
