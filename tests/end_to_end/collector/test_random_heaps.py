"""On the seeded heaps of random_heap.cpp, roots agrees with a naive search and a collection."""

import bisect
import collections

import pytest
from end_to_end.harness import Core, built_program, core_kinds, launch, make_core, open_core

ALL_PATHS = "roots {:#x} --max-paths all --max-hops all"
Block = collections.namedtuple("Block", "size zone kind")
Root = collections.namedtuple("Root", "kind slot block")


def number(word):
    return 0 if word in ("(nil)", None) else int(word, 0)


class Model:
    """The heap as the program says that it built it, and the collector's rules, stated naively."""

    def __init__(self, output):
        facts = collections.defaultdict(list)
        for line in output.splitlines():
            kind, *words = line.split()
            facts[kind].append(words)
        self.blocks = {number(a): Block(int(s), int(z), kind) for a, s, z, kind in facts["block"]}
        self.starts = sorted(self.blocks)
        self.survivors = {number(address) for (address,) in facts["survivor"]}

        # A later store to a slot replaces an earlier one.
        words = {(number(holder), int(at)): number(value) for holder, at, value in facts["store"]}
        slots = {slot: value for slot, value in words.items() if self.is_scanned(*slot)}
        slots |= {(number(owner), key): number(value) for owner, key, value in facts["association"]}
        self.edges = {
            (holder, slot): self.find(value)
            for (holder, slot), value in slots.items()
            if self.blocks[self.find(value)].zone == self.blocks[holder].zone
        }
        self.roots = [
            Root(kind, number(slot), self.find(number(value)))
            for kind, slot, value, zones in facts["root"]
            if int(zones) >> self.blocks[self.find(number(value))].zone & 1
        ]
        self.lengths = [self.search(root.block) for root in self.roots]
        self.reachable = set().union(*self.lengths)

    def find(self, address):
        return self.starts[bisect.bisect(self.starts, address) - 1]

    def is_scanned(self, holder, offset):
        kind = self.blocks[holder].kind
        return kind != "unscanned" and (kind != "layout" or offset // 8 not in (0, 3, 4))

    def search(self, start):
        lengths, queue = {start: 1}, [start]
        for block in queue:
            for (holder, _), target in self.edges.items():
                if holder == block and target not in lengths:
                    lengths[target] = lengths[block] + 1
                    queue.append(target)
        return lengths

    def check(self, address, answer):
        assert answer["status"] == ("reachable" if address in self.reachable else "unreachable")
        block = self.blocks[address]
        assert (answer["block"]["size"], answer["block"]["kind"]) == (block.size, block.kind)
        found = []
        for path in answer["paths"]:
            hops = path["hops"]
            chain = [number(hop["address"]) for hop in hops]
            assert chain[-1] == address and len(chain) == path["length"]
            for hop, holder, target in zip(hops, chain, chain[1:], strict=False):
                assert self.edges.get((holder, hop.get("key", hop["offset"]))) == target, hop
            root = Root(path["root"]["kind"], number(path["root"]["slot"]), chain[0])
            # The program cannot know where glibc keeps a key's value.
            found.append((root if root in self.roots else root._replace(slot=0), len(chain)))
        expected = [
            (root, lengths[address])
            for root, lengths in zip(self.roots, self.lengths, strict=True)
            if address in lengths
        ]
        assert sorted(found) == sorted(expected)
        assert answer["root_count"] == len(expected)
        assert [length for _, length in found] == sorted(length for _, length in found)


def addresses(answer):
    return {number(block["address"]) for block in answer["blocks"]}


@pytest.mark.parametrize(("seed", "front_end"), [(1, "gdb"), (2, "lldb"), (3, "gdb"), (4, "gdb")])
def test_roots_agrees_with_a_naive_search_and_with_a_collection(seed, front_end):
    with launch(front_end, built_program("collector_random_heap"), [seed]) as stop:
        model = Model(stop.output)
        assert 0.2 < len(model.reachable) / len(model.blocks) < 0.9
        assert len({root.kind for root in model.roots}) == 6  # Registers have a test of their own.
        assert addresses(stop.json("blocks --limit all")) == model.blocks.keys()
        assert addresses(stop.json("blocks --local --limit all"))
        unreachable = addresses(stop.json("blocks --unreachable --limit all"))
        assert unreachable == model.blocks.keys() - model.reachable
        # Explaining an unreachable block searches all memory, so only some are asked about.
        for address in [*model.reachable, *sorted(unreachable)[::16]]:
            model.check(address, stop.json(ALL_PATHS.format(address)))
        assert stop.json("verify")["problems"] == []

        stop.resume()
        assert Model(stop.output).survivors == model.reachable
        assert addresses(stop.json("blocks --limit all")) == model.reachable
        # Only a pointer that kept nothing alive, from one zone into another, can now dangle.
        for problem in stop.json("verify")["problems"]:
            holder = model.blocks[number(problem["holder"]["address"])]
            assert problem["kind"] == "freed_block"
            assert holder.zone != model.blocks[model.find(number(problem["value"]))].zone


def without_frames(paths):
    return [(path["root"]["kind"], path["root"]["slot"], path["hops"]) for path in paths]


def test_the_three_front_ends_give_the_same_paths(tmp_path):
    program = built_program("collector_random_heap")
    with launch("gdb", program, [5]) as live:
        model = Model(live.output)
        asked = sorted(model.reachable)[:: len(model.reachable) // 8]
        expected = [live.json(ALL_PATHS.format(address))["paths"] for address in asked]
        core = Core(live.save_core(tmp_path / "core"), program, {})
    for front_end in ("lldb", "gdb", "shell"):
        with open_core(front_end, core) as stop:
            for address, paths in zip(asked, expected, strict=True):
                answer = stop.json(ALL_PATHS.format(address))
                model.check(address, answer)
                assert without_frames(answer["paths"]) == without_frames(paths), front_end


@pytest.mark.parametrize("kind", core_kinds())
def test_every_kind_of_core_has_all_that_the_reader_needs(tmp_path, kind):
    core = make_core(built_program("collector_random_heap"), tmp_path / "core", [6], kind=kind)
    with open_core("shell", core) as stop:
        verdict = stop.json("verify")
        assert (verdict["problems"], verdict["blind_spots"], verdict["warnings"]) == ([], [], [])
        assert verdict["blocks_checked"] > 360
