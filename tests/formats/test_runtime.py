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
    path = heap.only_path_to("Mapped")
    assert (path["length"], path["hops"][0]["offset"]) == (2, 56)


def test_what_was_pushed_is_held(heap):
    assert [heap.only_path_to(name)["length"] for name in ("Pushed", "Marked")] == [1, 2]


def test_no_word_counts_that_a_map_a_procedure_or_an_exclusion_leaves_out(heap):
    path = heap.only_path_to("HeldOnce")
    first = heap.only_path_to("Mapped")
    assert path["length"] == 1
    assert int(path["root"]["slot"], 16) - int(first["root"]["slot"], 16) == 3 * 8
