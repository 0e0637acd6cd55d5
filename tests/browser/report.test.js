import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { fits, glasslox, painted, tab, visit, words } from "./common.js";

const folder = mkdtempSync(join(tmpdir(), "glasslox-"));
const file = join(folder, "report.html");
after(() => rmSync(folder, { recursive: true }));
const sample = (name) => readFileSync(`samples/${name}.lox`, "utf8");

function write(source, options = [], code = 0) {
  writeFileSync(join(folder, "test.lox"), source);
  const run = spawnSync(glasslox, [...options, "--report", file, "test.lox"], { cwd: folder, encoding: "utf8" });
  assert.equal(run.status, code, run.stderr);
  return pathToFileURL(file).href;
}

async function eachView(page, check) {
  for (const name of await page.locator("nav button").allInnerTexts()) {
    await tab(page, name);
    await painted(page);
    assert.doesNotMatch(await words(page.locator("main")), /^$|undefined|NaN|Infinity|\[object/, name);
    await check?.(name);
  }
}

test("the summary leads to the leak, and its retainer path back to the source", async (t) => {
  const page = await visit(t, write(sample("leaking_cache")));
  assert.match(await words(page.locator("main")), /cache keeps 8\.\d+ MiB alive.*List grew by/);
  await page.getByRole("button", { name: "cache.oldest.previous" }).click();
  await page.locator(".tile", { hasText: "4,950 × List" }).click();
  const why = page.locator("aside");
  assert.deepEqual(await why.locator(".steps code").allInnerTexts(), ["cache", ".oldest", ".previous", ".page", ".pixels"]);
  await why.getByRole("button", { name: /^Entry/ }).first().click();
  assert.equal(await words(why.locator(".path")), "cache.oldest");
  assert.match(await words(why), /also held by: .*cache\.byUrl\[/);
  await why.getByRole("button", { name: /^line/ }).click();
  assert.match(await words(page.locator("tr.chosen")), /^10,100 .* var entry = Entry\(Page/);
});

test("the treemap zooms in and out", async (t) => {
  const page = await visit(t, `${write(sample("leaking_cache"))}#Retained`);
  await page.locator(".tile", { hasText: "4,950 × Page" }).dblclick({ position: { x: 20, y: 8 } });
  assert.match(await words(page.locator(".tile").first()), /^\.page 4,950 × Page/);
  await page.locator(".crumbs").getByRole("button", { name: "whole heap" }).click();
  assert.match(await words(page.locator(".tile").first()), /^whole heap/);
});

test("the diagram has field names, shared objects and weak references", async (t) => {
  const page = await visit(t, `${write(`
    class Node { init(value, next) { this.value = value; this.next = next; } }
    var list = Node("head", Node("tail", nil));
    var other = Node("other", list.next);
    var weak = WeakRef(other);`)}#Objects`);
  assert.equal(await page.locator(".box", { hasText: /^Node/ }).count(), 3);
  assert.equal(await page.locator(".arrow.weak").count(), 1);
  await page.locator(".box", { hasText: '"tail"' }).click();
  assert.equal(await words(page.locator(".path")), "list.next.value");
  assert.equal(await page.locator(".arrow.chosen").count(), 3);
  await fits(page, "diagram");
  await page.getByLabel("Classes and methods").check();
  assert.equal(await page.locator(".box", { hasText: "Closure Node.init" }).count(), 1);
});

test("tables sort by number, not by text", async (t) => {
  const page = await visit(t, `${write(`
    class Few {} class Some {} class Many {}
    var all = [];
    fun make(kind, n) { for (var i = 0; i < n; i = i + 1) all.append(kind()); }
    make(Few, 9); make(Some, 80); make(Many, 1000);`)}#Tables`);
  const order = async () => (await page.locator("td:first-child").allInnerTexts()).filter((name) => /Few|Some|Many/.test(name));
  await page.getByRole("button", { name: "count", exact: true }).click();
  assert.deepEqual(await order(), ["Many", "Some", "Few"]);
  await page.getByRole("button", { name: "count", exact: true }).click();
  assert.deepEqual(await order(), ["Few", "Some", "Many"]);
  for (const choice of await page.locator(".choices button").all()) {
    await choice.click();
    assert.equal(await words(page.locator("h2")), await words(choice));
    assert.doesNotMatch(await words(page.locator("section")), /undefined|NaN/);
  }
});

test("the time line names what is pointed at, and zooms to it", async (t) => {
  const page = await visit(t, `${write("var all = []; for (var i = 0; i < 50000; i = i + 1) all.append([i]); gc();", ["--gc=mark-compact", "--heap=64M"])}#Time%20line`);
  await painted(page);
  const { x, y, width } = await page.locator(".chart").boundingBox();
  const caption = page.locator(".caption");
  for (let at = width; at > 0 && !/gc\(\) called/.test(await words(caption)); at -= 10) await page.mouse.move(x + at, y + 10);
  assert.match(await words(caption), /A major collection \(gc\(\) called\)/);
  await page.mouse.down();
  await page.mouse.up();
  await painted(page);
  for (let at = 0; at < width && !/“mark”/.test(await words(caption)); at += 20) await page.mouse.move(x + at, y + 34);
  assert.match(await words(caption), /The phase “mark”/);
});

test("the source shows each function's tier, and each deoptimisation at its line", async (t) => {
  const page = await visit(t, write(sample("deoptimise"), ["--jit-threshold=100"]));
  const { compilations, deopts } = await page.evaluate("data.jit");
  assert.ok(compilations.length > 0 && deopts.length > 0, "the JIT compiled, then deoptimised");
  await tab(page, "Source");
  const row = (line) => page.locator("tbody tr").nth(line - 1);
  for (const { line, failure, function: name } of compilations) {
    if (!failure && name !== "script") assert.equal(await words(row(line).locator(".tier")), "compiled");
  }
  for (const { line, reason } of deopts) assert.ok((await words(row(line))).includes(reason));
  await fits(page, "tiers");
  await tab(page, "Time line");
  await fits(page, "jit-lanes");

  write(sample("deoptimise"), ["--jit=off"]);
  await page.reload();
  await tab(page, "Source");
  assert.equal(await page.locator(".tier.compiled, .remark").count(), 0);
});

test("Explain links a source line to its IR and machine code, and shows what a pass removed", async (t) => {
  const [, program] = readFileSync("lessons/10-inlining-and-escape.md", "utf8").split(/```(?:lox\n)?/);
  const page = await visit(t, `${write(program, ["--jit-threshold=100"])}#Explain`);
  const [source, left, right] = [0, 1, 2].map((index) => page.locator(".listing").nth(index));
  assert.match(await words(source), /Inlined Vector\.dot\..*Never allocated the Vector/);
  assert.doesNotMatch(await words(left), /Allocate/);
  await source.getByText("dot(other)").click();
  assert.match(await words(left.locator(".chosen").first()), /^3 v\d+ = /);
  assert.match(await words(right.locator(".chosen").first()), /^3 [0-9a-f]+ \w+/);
  await fits(page, "explain-linked");

  const stage = page.getByLabel("Stage 1");
  await stage.selectOption((await stage.locator("option").allInnerTexts()).find((title) => title.startsWith("escape")));
  assert.equal(await left.locator("[data-mark='-']", { hasText: "Allocate Vector" }).count(), 2);
  await fits(page, "explain-pass");
  // The page rebuilds each pass from the one before, and must arrive where the terminal does.
  await stage.selectOption("optimised IR");
  const { stdout } = spawnSync(glasslox, ["explain", "--jit-threshold=100", "test.lox"], { cwd: folder, encoding: "utf8" });
  const ops = (text) => text.match(/(?<== )(?!Parameter)[A-Z]\w+/g);
  assert.deepEqual(ops(await words(left)), ops(stdout.split("== optimised IR ==")[1].split("== cranelift")[0]));
  await page.getByLabel("Function").selectOption("Vector.dot:3 (hot function)");
  assert.match(await words(left), /Load \.x/);
});

test("a program's strings stay text", async (t) => {
  const markup = "</script><!--<img src=x onerror=alert(1)>";
  const page = await visit(t, write(`var map = Map(); map["${markup}"] = "${markup}" + str(1); snapshot("a"); var b = [1]; snapshot("${markup}");`));
  assert.ok((await words(page.locator("main"))).includes(markup));
  await eachView(page, async () => assert.equal(await page.locator("img").count(), 0));
});

test("every view copes with every ending", async (t) => {
  for (const [source, code, said] of [
    ["", 0, /ran to its end/],
    ["var;", 65, /did not compile/],
    ["fun f() { var local = [[]]; nil(); } f();", 70, /runtime error.*\(locals of f\) local/],
    ["var all; while (true) all = [all];", 70, /ran out of memory/],
    ["exit(3);", 3, /called exit\(3\)/],
  ]) {
    const page = await visit(t, write(source, ["--max-heap=1M"], code));
    assert.match(await words(page.locator("main")), said);
    await eachView(page);
  }
});

test("every view fits a laptop and a projector, light and dark", async (t) => {
  const page = await visit(t, write(sample("leaking_cache"), ["--nursery=512K"]));
  await eachView(page, (name) => fits(page, name.toLowerCase().replace(" ", "")));
});

test("a heap of two million objects is folded into a small page", async (t) => {
  const url = write(`
    class Link { init(next) { this.next = next; } }
    class Tree { init(depth) { if (depth > 0) { this.left = Tree(depth - 1); this.right = Tree(depth - 1); } } }
    var chain; var tree = Tree(18); var names = Map();
    for (var i = 0; i < 500000; i = i + 1) { chain = Link(chain); names["n" + str(i)] = [i]; }`);
  assert.ok(statSync(file).size < 5e6);
  const page = await visit(t, url);
  await painted(page);
  t.diagnostic(`${statSync(file).size} bytes, drawn after ${Math.round(await page.evaluate(() => performance.now()))} ms`);
  assert.match(await words(page.locator("main")), /in 2,02\d,\d+ objects.*What this page folded/);
  await eachView(page);
  await tab(page, "Retained");
  await page.locator(".tile", { hasText: "and 499,998 linked" }).waitFor();
});
