// Chrome DevTools' own parser loads our exports, and finds our counts and retained sizes. It
// computes dominators by itself, so this checks ours too. On a bad file it may wait for ever.
import assert from "node:assert/strict";
import { createReadStream, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { diff, parse } from "heap-snapshot-toolkit";

import { autogc, folder, sampleSnapshot, testProgram, timeout } from "./autogc.js";

function load(snapshot) {
  autogc(["export", `${snapshot}.heapsnapshot`, "--snapshot", snapshot]);
  return parse(createReadStream(join(folder, `${snapshot}.heapsnapshot`), "utf-8"));
}

async function expectAgreement(snapshot) {
  const theirs = [];
  const loaded = await load(snapshot);
  for (const nodes = loaded.allNodes(); nodes.hasNext(); nodes.next()) {
    const node = nodes.item();
    if (node.type() === "object") theirs.push([node.selfSize(), node.retainedSize()]);
  }
  const words = ["blocks", "--sizes", "--limit", "all", "--json", "--snapshot", snapshot];
  const ours = JSON.parse(autogc(words))
    .blocks.filter((block) => block.retained_bytes > 0)
    .sort((a, b) => a.address - b.address)
    .map((block) => [block.size, block.retained_bytes]);
  assert.ok(ours.length > 1);
  assert.deepEqual(theirs, ours);
  assert.equal(
    loaded.getStatistics().total,
    ours.reduce((sum, [size]) => sum + size, 0),
  );
}

test("random heaps have our sizes, block for block", { timeout }, async () => {
  for (let seed = 1; seed <= 8; ++seed) await expectAgreement(sampleSnapshot("random", seed));
});

test("hostile names load", { timeout }, () => expectAgreement(sampleSnapshot("hostile", 0)));

test("a real program's heap has our sizes", { timeout }, async () => {
  writeFileSync(join(folder, "rules.toml"), "[[rule]]\nmax_count = 1_000_000\n");
  const program = testProgram("audit_example");
  autogc(["audit", "--rules", "rules.toml", "--save-snapshots", ".", "--", program]);
  await expectAgreement("after-close.snapshot");
});

test("blocks are grouped by type and keep their ids", { timeout }, async () => {
  const before = await load(sampleSnapshot("editor", 10));
  const after = await load(sampleSnapshot("editor", 60));
  const counts = Object.values(after.aggregatesWithFilter({})).map((row) => [row.name, row.count]);
  assert.equal(new Map(counts).get("Edit"), 60);
  assert.equal(new Map(counts).get("Line"), 64);
  const edits = Object.values(await diff(before, after)).find((row) => row.name === "Edit");
  assert.deepEqual([edits.addedCount, edits.removedCount], [50, 0]);
});
