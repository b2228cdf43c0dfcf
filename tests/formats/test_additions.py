"""Every later version reads what format 2 added. The answers follow from additions.c."""

import re

import pytest
from formats.kept_files import FILES, VERSIONS, Kept, expected_verdicts


@pytest.fixture(scope="module", params=VERSIONS[1:], ids=lambda path: path.name)
def folder(request):
    return request.param / "additions"


@pytest.mark.parametrize("option", FILES)
def test_a_fiber_has_its_name_and_counts_from_its_stack_pointer(folder, option):
    heap = Kept(folder, option)
    assert heap.only_path_to("Handle")["root"]["description"] == 'fiber "worker"'
    assert heap.ask("roots {BelowThePointer}")["status"] == "unreachable"


def test_the_quarantine_and_the_store_log_in_the_core(folder):
    core = Kept(folder, "--core")
    assert set(core.blocks) == {"Holder", "Child", "Entry", "Handle", "BelowThePointer"}
    (problem,) = core.ask("verify")["problems"]
    freed = core.ask(f"block {problem['value']}")["freed"]
    assert (freed["type"], freed["size"], freed["freed_by"]) == ("Freed", 48, "full collection 1")
    path = core.only_path_to("Child")
    # The program is not kept, so its code has no names.
    for place in (path["root"], path["hops"][0]):
        assert re.fullmatch(r"subject\+0x\w+", place["stored_at"])


def test_malloc_memory_and_stores_in_the_snapshot(folder):
    snapshot = Kept(folder, "--snapshot")
    assert snapshot.ask("block {Holder} --sizes")["block"]["retained_malloc_bytes"] == 1000
    owner = snapshot.only_path_to("Entry")["owner"]
    (hop,) = owner["hops"]
    assert (owner["root"]["name"], hop["type"], hop["field"]) == ("g_registry", "Registry", "entry")
    path = snapshot.only_path_to("Child")
    stores = [path["root"]["stored_at"], path["hops"][0]["stored_at"], hop["stored_at"]]
    assert stores == ["additions.c:33", "additions.c:34", "additions.c:39"]


def test_the_rules(folder):
    report = Kept(folder, "--snapshot").ask("audit --rules rules.toml", cwd=folder)
    found = [(verdict["rule"], verdict["status"]) for verdict in report["verdicts"]]
    assert found == expected_verdicts(folder)
