// Runs the built programs in a folder that is removed when the tests end.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const build = process.env.AUTOGC_BUILD_DIR ?? fileURLToPath(new URL("../../build", import.meta.url));
export const timeout = 180_000;
export const folder = mkdtempSync(join(tmpdir(), "autogc-browser-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

function run(program, words, status) {
  const options = { cwd: folder, encoding: "utf8", timeout, maxBuffer: 1 << 28 };
  const done = spawnSync(join(build, program), words.map(String), options);
  if (done.status !== status) throw new Error(`${program}: ${done.error ?? done.stdout + done.stderr}`);
  return done.stdout;
}

export const autogc = (words, status = 0) => run("bin/autogc", words, status);
export const testProgram = (name) => join(build, "tests/bin", name);

export function sampleSnapshot(scene, number) {
  const name = `${scene}-${number}.snapshot`;
  run("tests/bin/write_sample_snapshot", [name, scene, number], 0);
  return name;
}
