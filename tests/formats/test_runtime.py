"""Every later version reads how a runtime marks. The answers follow from runtime.cpp."""

import pytest
from formats.kept_files import FILES, VERSIONS, Kept


@pytest.fixture(scope="module", params=VERSIONS[1:], ids=lambda path: path.name)
def folder(request):
    return request.param / "runtime"


@pytest.fixture(scope="module", params=FILES)
def heap(folder, request):
    return Kept(folder, request.param)


def test_a_map_repeats(heap):
    (path,) = heap.ask("roots {Mapped}")["paths"]
    assert (path["length"], path["hops"][0]["offset"]) == (2, 56)


def test_what_was_pushed_is_held(heap):
    answers = [heap.ask(f"roots {{{name}}}") for name in ("Pushed", "Marked")]
    assert [[path["length"] for path in answer["paths"]] for answer in answers] == [[1], [2]]


def test_no_word_counts_that_a_map_a_procedure_or_an_exclusion_leaves_out(heap):
    (path,) = heap.ask("roots {HeldOnce}")["paths"]
    (first,) = heap.ask("roots {Mapped}")["paths"]
    assert path["length"] == 1
    assert int(path["root"]["slot"], 16) - int(first["root"]["slot"], 16) == 3 * 8
