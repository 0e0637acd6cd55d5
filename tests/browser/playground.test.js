import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, test } from "node:test";
import { fits, glasslox, tab, visit, words } from "./common.js";

const server = spawn(glasslox, ["playground", "--port=0"], { stdio: ["ignore", "pipe", "inherit"] });
after(() => server.kill());
const [url] = String(await once(server.stdout, "data")).match(/http:\S+/);

const button = (page, name) => page.getByRole("button", { name, exact: true });
const editor = (page) => page.getByRole("textbox", { name: "Program" });
const pane = (page, index = 0) => page.locator(".run").nth(index);
const report = (page, index = 0) => pane(page, index).frameLocator("iframe");

async function run(page) {
  await button(page, "Run").click();
  await page.locator(".primary:enabled").waitFor();
  return words(pane(page).getByRole("status"));
}

async function type(page, source) {
  await editor(page).click();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type(source);
}

test("a lesson runs, and its report leads to the leak", async (t) => {
  const page = await visit(t, url);
  await page.getByLabel("Lesson").selectOption("03-finding-a-leak");
  await page.getByRole("heading", { name: "Finding a leak" }).waitFor();
  assert.match(await run(page), /^Finished Save the report 0 /);
  await fits(page, "lesson");
  await tab(report(page), "Retained");
  await report(page).locator(".tile", { hasText: "200 × List" }).click();
  assert.match(await words(report(page).locator(".path")), /^ticker\.listeners\[0\].*\.pixels$/);

  await run(page);
  assert.equal(await words(report(page).locator("nav [aria-current]")), "Retained");
});

test("every lesson runs with the options that it suggests", async (t) => {
  const page = await visit(t, url);
  const { lessons } = await (await fetch(`${url}setup.json`)).json();
  for (const { name, title } of lessons) {
    await page.getByLabel("Lesson").selectOption(name);
    await page.locator("article h1", { hasText: title }).waitFor();
    await run(page);
    if (name.startsWith("10")) {
      await tab(report(page), "Explain");
      await report(page).getByText("Never allocated the Vector").first().waitFor();
      await fits(page, "lesson-explain");
    }
    for (const status of await page.locator(".run:visible .output").all()) assert.match(await words(status), /^Finished/, name);
  }
});

test("an edit is highlighted, and survives a reload and a visit to a lesson", async (t) => {
  const page = await visit(t, url);
  await type(page, 'print "<b>mine</b>";');
  await page.locator(".editor .lox-string", { hasText: "<b>mine</b>" }).waitFor();
  await pane(page).getByLabel("Collector").selectOption("semispace");
  await page.getByLabel("Lesson").selectOption("02-sizes");
  await page.locator("article h1").waitFor();
  await page.getByLabel("Lesson").selectOption("");
  await page.reload();
  assert.equal(await pane(page).getByLabel("Collector").inputValue(), "semispace");
  assert.match(await run(page), /report <b>mine<\/b>$/);

  page.once("dialog", (dialog) => dialog.accept());
  await button(page, "Reset").click();
  assert.match(await words(editor(page)), /class Node/);
});

test("the editor indents, numbers lines and undoes within one lesson", async (t) => {
  const page = await visit(t, url);
  await type(page, "if (true) {\nprint 1;");
  await page.locator(".gutter", { hasText: /^1\s2$/ }).waitFor();
  assert.equal(await editor(page).textContent(), "if (true) {\n  print 1;");
  await page.getByLabel("Lesson").selectOption("02-sizes");
  await page.locator("article h1").waitFor();
  const program = await editor(page).textContent();
  await editor(page).click();
  await page.keyboard.press("x");
  // The editor ends an undo step after a pause of 300 ms.
  await page.waitForTimeout(1000);
  for (let times = 0; times < 3; times++) await page.keyboard.press("ControlOrMeta+z");
  assert.equal(await editor(page).textContent(), program);
});

test("Stop ends a run, which still has its report", async (t) => {
  const page = await visit(t, url);
  await type(page, "while (true) {}");
  await page.keyboard.press("Control+Enter");
  await page.waitForTimeout(1000);
  await button(page, "Stop").click();
  assert.match(await words(report(page).locator(".lead")), /was interrupted/);
  assert.match(await words(pane(page).getByRole("status")), /^Stopped/);
});

test("two runs have their own switches, and show the same view", async (t) => {
  const page = await visit(t, url);
  await page.getByLabel("Compare two runs").check();
  await pane(page, 1).getByLabel("Collector").selectOption("mark-compact");
  await pane(page, 1).locator("[name=jit]").selectOption("off");
  assert.ok(await pane(page, 1).locator("[name=inline]").isDisabled());
  const { passes } = await (await fetch(`${url}setup.json`)).json();
  await pane(page).getByText("JIT passes").click();
  for (const pass of passes) await pane(page).locator(`[name=${pass}]`).uncheck();
  await run(page);
  await fits(page, "compare");
  await tab(report(page), "Time line");
  await report(page, 1).getByRole("cell", { name: "resize" }).waitFor();
  const options = (index) => report(page, index).locator("body").evaluate(() => JSON.parse(document.getElementById("data").textContent).run.options);
  const [first, second] = [await options(0), await options(1)];
  assert.deepEqual([first.gc, first.jit, first.jit_passes], ["generational", "auto", passes]);
  assert.deepEqual([second.gc, second.jit, second.jit_passes], ["mark-compact", "off", []]);
});

test("errors and refusals are explained", async (t) => {
  const page = await visit(t, url);
  await type(page, "print nothing;");
  assert.match(await run(page), /exit code 70 .*Undefined variable 'nothing'/);
  await pane(page).getByLabel("Options").fill("--timeout 99");
  assert.match(await run(page), /does not allow --timeout=99/);
});
