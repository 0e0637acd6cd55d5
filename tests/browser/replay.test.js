/* global data, h, moments, picture */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { fits, glasslox, visit, words } from "./common.js";

const folder = mkdtempSync(join(tmpdir(), "glasslox-"));
after(() => rmSync(folder, { recursive: true }));
const sample = readFileSync("samples/replay.lox", "utf8");

function open(t, source, ...options) {
  writeFileSync(join(folder, "test.lox"), source);
  execFileSync(glasslox, [...options, "--report", "report.html", "test.lox"], { cwd: folder });
  return visit(t, `${pathToFileURL(join(folder, "report.html")).href}#Replay`);
}

const sentence = (page) => words(page.locator(".sentence"));
const held = (page, space, state = "") => page.locator(`[data-space="${space}"] .cell${state} b`).allInnerTexts();
const nodes = async (...where) => (await held(...where)).filter((label) => label.startsWith("Node"));

async function stepTo(page, pattern) {
  for (let steps = 0; steps < 100 && !pattern.test(await sentence(page)); steps++) await page.keyboard.press("ArrowRight");
  assert.match(await sentence(page), pattern);
}

test("a minor collection finds a young object through the remembered set, and the next promotes it", async (t) => {
  const page = await open(t, sample, "--nursery=4K");
  await page.getByLabel("Collection").selectOption({ index: 1 });
  assert.deepEqual(await held(page, "old space", ".remembered"), ["Node b"]);
  await stepTo(page, /^next of Node b leads to Node d\. It is copied to A\+0/);
  assert.deepEqual([await held(page, "eden", ".forwarded"), await held(page, "survivor A", ".grey")], [["Node d"], ["Node d"]]);
  await fits(page, "replay-minor");
  await page.keyboard.press("ArrowLeft");
  assert.deepEqual(await held(page, "survivor A"), []);
  await page.getByLabel("Collection").selectOption({ index: 2 });
  await stepTo(page, /Node d\. It is promoted/);
  await page.keyboard.press("End");
  assert.deepEqual(await nodes(page, "old space"), ["Node a", "Node b", "Node c", "Node d"]);
});

test("semispace copies a shared object once, and leaves a cycle behind", async (t) => {
  const page = await open(t, sample, "--gc=semispace");
  await stepTo(page, /^next of Node a leads to Node b, which has been copied already/);
  await fits(page, "replay-semispace");
  await stepTo(page, /garbage: Node y, Node x\./);
  await page.keyboard.press("End");
  assert.deepEqual([await held(page, "from-space"), await nodes(page, "to-space")], [[], ["Node a", "Node b", "Node c"]]);
});

test("mark-compact goes by phase, and plays", async (t) => {
  const page = await open(t, sample, "--gc=mark-compact");
  await page.keyboard.press("PageDown");
  await page.getByRole("button", { name: "Next phase" }).click();
  assert.equal(await words(page.locator("[data-open]")), "plan");
  assert.deepEqual(await nodes(page, "heap", ":not(.black)"), ["Node y", "Node x"]);
  await stepTo(page, /^next of Node a now holds/);
  await fits(page, "replay-compact");
  await page.keyboard.press("p");
  await page.locator(".sentence", { hasText: "slides from" }).waitFor();
  await page.getByRole("button", { name: "Pause" }).click();
  assert.match(await words(page.locator('[data-space="heap"] .cell').first()), /^Node a \+0 age 1 next → heap\+24$/);
});

test("every step has a sentence, and leaves each pointer at its object", async (t) => {
  const source = `${sample}
    fun work(n) { var all = List(140, nil); for (var i = 0; i < n; i = i + 1) {
      all[i * 7 % 140] = Node("<b>" + str(i), WeakRef(Node(i, nil))); List(50, nil); if (i == 20) gc(); } gc(); }
    work(30);`;
  for (const gc of ["generational", "semispace", "mark-compact"]) {
    const page = await open(t, source, `--gc=${gc}`, "--nursery=4K", "--jit=eager");
    const faults = await page.evaluate(() => data.replay.collections.flatMap((replay) => {
      const end = moments(replay).length + 1;
      const said = Array.from({ length: end + 1 }, (_, done) => h("p", {}, picture(replay, done).scene.says).textContent);
      const { roots, cells } = picture(replay, end);
      const stale = [...roots, ...cells.flatMap((cell) => cell.slots)].filter(({ to, target }) => target.at !== to || !cells.includes(target));
      const bytes = cells.reduce((sum, cell) => sum + cell.bytes, 0);
      return [...said.filter((text) => /undefined|NaN|\[object|The phase/.test(text)), ...stale.map(({ name }) => name), ...bytes === replay.about.after ? [] : [bytes]];
    }));
    assert.deepEqual(faults, [], gc);
    await page.getByLabel("Collection").selectOption({ index: await page.locator("option").count() - 1 });
    await stepTo(page, /"<b>\d+"|Node <b>/);
    if (gc === "generational") await fits(page, "replay-dense");
  }
});

test("a heap that is too big gets advice", async (t) => {
  const page = await open(t, "var big = List(9000, 0); gc();");
  assert.match(await words(page.locator("main")), /Left out: 1 collection of a heap with more than 400 objects.*gc\(\).*--nursery 4K/);
});
