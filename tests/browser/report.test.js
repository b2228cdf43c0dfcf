// The HTML report in headless Chromium. CHROMIUM names the browser if it is not on PATH, and
// AUTOGC_SCREENSHOTS a folder to save pictures of the pages in.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

import { autogc, folder, sampleSnapshot, testProgram, timeout } from "./autogc.js";

let browser;
before(async () => {
  const onPath = process.env.PATH.split(delimiter).map((each) => join(each, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH");
  const args = ["--disable-gpu", "--disable-quic", "--disable-sync"];
  browser = await chromium.launch({ executablePath, args, chromiumSandbox: process.getuid() !== 0 });
});
after(() => browser?.close());

function withReport(name, snapshot, rules, options, check) {
  writeFileSync(join(folder, "heap-rules.toml"), rules);
  autogc(["audit", "--rules", "heap-rules.toml", "--html", `${name}.html`, "--snapshot", snapshot], 1);
  return withPage(name, options, check);
}

// Gives `check` the page, which must load nothing and log no error.
async function withPage(name, options, check) {
  const url = pathToFileURL(join(folder, `${name}.html`)).href;
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, ...options });
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("request", (request) => request.url() === url || trouble.push(request.url()));
  await page.goto(url);
  if (process.env.AUTOGC_SCREENSHOTS) {
    await page.screenshot({ path: join(process.env.AUTOGC_SCREENSHOTS, `${name}.png`), fullPage: true });
  }
  await check(page);
  assert.deepEqual(trouble, []);
  await page.close();
}

function withEditorReport(name, options, check) {
  const rules = `
    [[rule]]
    name = "the font cache is bounded"
    type = "FontCache"
    max_retained_bytes = "64 KiB"
    [[rule]]
    name = "closed documents are freed"
    type = "Document"
    max_count = 0
    [[rule]]
    name = "no more glyphs than last release"
    type = "Glyph"
    baseline = "${sampleSnapshot("editor", 60)}"
    max_count_growth = 0`;
  return withReport(name, sampleSnapshot("editor", 600), rules, options, check);
}

const column = (page, table, n) => page.locator(`#${table} td:nth-child(${n})`).allTextContents();

test("failures come first, with their path and the growth", { timeout }, () =>
  withEditorReport("verdicts", {}, async (page) => {
    assert.equal(await page.textContent("h1"), "Audit failed");
    assert.deepEqual(await page.locator(".badge").allTextContents(), ["failed", "passed", "passed"]);
    const path = await page.locator(".verdict .path li").allTextContents();
    assert.equal(path[0], "global g_editor (editor.cpp:14)");
    assert.match(path[1], /^Editor \.undo_stack/);
    assert.match(path.at(-1), /^Document /);
    const edits = (await column(page, "growth-by-type", 1)).indexOf("Edit");
    assert.equal((await column(page, "growth-by-type", 3))[edits], "+540");
    assert.ok((await column(page, "growth-by-path", 1)).includes("g_editor > Editor.undo_stack > Edit"));
  }),
);

test("the picture is to scale, and zooms in and out", { timeout }, () =>
  withEditorReport("dark", { colorScheme: "dark" }, async (page) => {
    const bar = (label) => page.locator("#picture button", { hasText: new RegExp(`^${label} `) });
    const width = async (label) => (await bar(label).boundingBox()).width;
    const whole = await width("all roots");
    const fonts = 32 + 4 * (128 + 8192 + 96 * 48);
    const editor = 64 + 600 * 48 + 12 * (96 + 512 + 64 * (32 + 80));
    assert.ok(Math.abs((await width("FontCache")) / whole - fonts / (fonts + editor)) < 0.005);

    await bar("Document").hover();
    assert.match(await page.textContent("#detail"), /^Document: 12 blocks, 91\.1 KiB kept alive/);
    await bar("Document").click();
    assert.equal(await width("Document"), whole);
    assert.equal(await bar("FontCache").count(), 0);
    const trail = page.locator("#trail button");
    assert.deepEqual(await trail.allTextContents(), ["all roots", "g_editor", "Editor", "Edit", "Document"]);
    await trail.first().click();
    assert.equal(await bar("FontCache").count(), 1);
  }),
);

test("types sort by value, and the page fits a phone", { timeout }, () =>
  withEditorReport("phone", { viewport: { width: 400, height: 800 } }, async (page) => {
    const sortBy = (heading) => page.locator("#types th", { hasText: heading }).click();
    assert.equal((await column(page, "types", 1))[0], "Editor");
    await sortBy("Own size");
    assert.deepEqual((await column(page, "types", 1)).slice(0, 3), ["char[]", "(8.0 KiB from render_atlas)", "Edit"]);
    await sortBy("Own size");
    assert.equal((await column(page, "types", 1))[0], "FontCache");
    await sortBy("Type");
    assert.deepEqual((await column(page, "types", 1)).slice(1, 4), ["char[]", "Document", "Edit"]);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
  }),
);

test("names from the program stay text", { timeout }, () => {
  const rules = "[[rule]]\nname = '<img src=x>'\ntype = 'Document'\nmax_count = 0";
  return withReport("hostile", sampleSnapshot("hostile", 0), rules, {}, async (page) => {
    await page.locator("#picture button").last().click();
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await page.title(), "Heap audit failed");
    for (const part of [".path", "#trail", "#types", ".panel:has(pre:has-text('script'))"]) {
      assert.match(await page.textContent(part), /<\/script><img src=x .*&amp;\\x1b\[2J/);
    }
  });
});

test("a report of a process has its memory, its growth, a search and paths", { timeout }, async (t) => {
  const service = spawn(testProgram("memory_service"));
  t.after(() => service.kill());
  const earlier = ["1.snapshot", "2.snapshot", "3.snapshot", "4.snapshot"];
  for (const snapshot of earlier) {
    service.stdin.write("\n");
    await once(service.stdout, "data");
    autogc(["snapshot", snapshot, "--pid", service.pid]);
  }
  autogc(["report", "process.html", ...earlier, "--pid", service.pid]);
  await withPage("process", {}, async (page) => {
    assert.equal(await page.locator("#parts dt").count(), 8);
    assert.match(await page.textContent("#cause"), /^The largest part is live blocks, 31\.3 MiB/);
    const width = async (part) => (await page.locator(part).boundingBox()).width;
    const share = parseInt(await page.locator("#parts dd").nth(1).textContent());
    assert.ok(Math.abs((100 * (await width(".stack .live"))) / (await width(".stack")) - share) < 1);
    assert.equal(await page.locator(".chart polyline").count(), 3);
    assert.deepEqual(await column(page, "growth-by-type", 1), ["Session", "CacheEntry"]);

    assert.equal(await page.locator(".panel:visible").count(), 0);
    await page.click("#types >> text=Session");
    assert.match(await page.textContent(".panel:visible pre"), /250 +global g_sessions.*200 +global g_guests/s);
    assert.equal(await page.locator(".panel:visible .path").count(), 2);

    await page.fill("#search", "GUESTS");
    assert.deepEqual(await page.locator("tbody tr:visible td:first-child").allTextContents(), ["g_guests > Session"]);
    assert.match(await page.locator("#picture button:not(.missed)").textContent(), /^g_guests/);

    await page.setViewportSize({ width: 400, height: 800 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
  });
});
