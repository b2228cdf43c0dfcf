"""Owners and malloc sizes equal brute force on seeded graphs of blocks and malloc memory."""

import collections

import pytest
from end_to_end.harness import autogc, built_program, launch


class Model:
    """The graph that mixed_graph.cpp printed. Every answer here is a plain search."""

    def __init__(self, output):
        self.blocks, self.chunks, self.slots, self.variables = {}, {}, {}, set()
        self.edges = collections.defaultdict(set)
        for kind, *words in map(str.split, output.splitlines()):
            if kind in ("block", "chunk"):
                getattr(self, kind + "s")[words[0]] = int(words[1])
            elif kind == "edge":
                self.edges[words[0]].add(words[1])
            elif kind == "slot":
                self.slots[words[2]] = (words[0], words[1])
            elif kind == "variable":
                self.variables.add(words[0])
        held = {block for _, block in self.slots.values()}
        self.live = self.reach(self.variables | held, slots=False) & self.blocks.keys()
        owned = self.reach(self.live | self.variables, slots=False, only_chunks=True)
        by_blocks = self.reach(self.blocks, slots=False, only_chunks=True)
        of_variables = self.reach(self.variables & self.chunks.keys(), slots=False)
        self.charged = (by_blocks - of_variables) & self.chunks.keys()
        # The slots that are roots whatever the variables do.
        self.unowned = {}
        for slot, (holder, block) in self.slots.items():
            if holder not in owned:
                self.unowned[slot] = "garbage" if holder in by_blocks else "lost"
            elif holder in self.reach({block}):
                self.unowned[slot] = "cycle"

    def reach(self, starts, *, slots=True, only_chunks=False, without=None):
        seen, pending = set(), list(starts)
        while pending:
            node = pending.pop()
            if node in seen or node == without:
                continue
            seen.add(node)
            pending += [to for to in self.edges[node] if not only_chunks or to in self.chunks]
            pending += [block for holder, block in self.slots.values() if slots and holder == node]
        return seen

    def held_by(self, *kinds):
        return {self.slots[slot][1] for slot, kind in self.unowned.items() if kind in kinds}

    def owner_kinds(self, slot):
        """The right answers for a slot. Memory that will never be freed goes before garbage."""
        holder = self.slots[slot][0]
        if holder in self.reach(self.variables):
            return {"variable"}
        lasting = {kind for kind in ("cycle", "lost") if holder in self.reach(self.held_by(kind))}
        return lasting or {self.unowned.get(slot, "garbage")}

    def retained(self, block):
        roots = self.variables | self.held_by("cycle", "lost", "garbage")
        freed = self.reach(roots) - self.reach(roots, without=block)
        return (
            sum(self.blocks.get(node, 0) for node in freed),
            sum(self.chunks[node] for node in freed & self.charged),
        )

    def check_way(self, owner, slot):
        nodes = [hop["address"] for hop in owner["hops"]]
        for hop in owner["hops"]:
            assert hop.get("malloc", False) == (hop["address"] in self.chunks)
        for node, following in zip(nodes, nodes[1:], strict=False):
            assert following in self.edges[node] or (node, following) in self.slots.values()
        assert int(nodes[-1], 16) + owner["hops"][-1]["offset"] == int(slot, 16)
        assert (owner["root"] is not None) == (owner["kind"] == "variable")
        assert owner["kind"] != "variable" or nodes[0] in self.variables


def check(model, ask):
    """Returns the kinds of owner that it has seen."""
    listed = ask("blocks --sizes --limit all")["blocks"]
    sizes = {b["address"]: (b["retained_bytes"], b["retained_malloc_bytes"]) for b in listed}
    assert sizes == {block: model.retained(block) for block in model.blocks}

    owners = {}
    for block in {block for _, block in model.slots.values()}:
        for reference in ask(f"refs {block} --limit all")["references"]:
            if reference["slot"] in model.slots and reference["kind"] == "root":
                owners[reference["slot"]] = reference["owner"]
    assert owners.keys() == model.slots.keys()
    for slot, owner in owners.items():
        assert owner["kind"] in model.owner_kinds(slot), slot
        assert owner["on_cycle"] == (model.unowned.get(slot) == "cycle"), slot
        model.check_way(owner, slot)

    top = ask("top --limit all")
    everything = model.reach(model.variables | model.held_by("cycle", "lost", "garbage"))
    assert top["reachable_bytes"] == sum(model.blocks[block] for block in model.live)
    assert top["reachable_malloc_bytes"] == sum(model.chunks[c] for c in everything & model.charged)

    others = {node for node in model.variables if node in model.blocks}
    kept = model.reach(others | model.held_by("cycle", "lost", "garbage")) & model.blocks.keys()
    assert ask("roots --type Node --ignore g_parts")["reachable_count"] == len(kept)
    return {owner["kind"] for owner in owners.values()}


@pytest.mark.parametrize("seeds", [range(1, 5), range(5, 9)], ids=str)
def test_owners_and_sizes(seeds, tmp_path):
    kinds = set()
    for seed in seeds:
        print("seed", seed)
        with launch("gdb", built_program("malloc_mixed_graph"), [str(seed)]) as stop:
            model = Model(stop.output)
            kinds |= check(model, stop.json)
            stop.text(f"snapshot {tmp_path}/s")
        check(
            model, lambda line: autogc(*line.split(), "--json", "--snapshot", tmp_path / "s").json
        )
    assert kinds == {"variable", "cycle", "garbage", "lost"}
