// Starts the binary and a browser. $GLASSLOX and $CHROMIUM name them, and $SCREENSHOTS a folder
// to fill with a picture of every view.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";

export const glasslox = resolve(process.env.GLASSLOX ?? "target/debug/glasslox");
export const LOOKS = ["light", "dark"].flatMap((colorScheme) =>
  [[1366, 768], [1024, 768], [1920, 1080]].map(([width, height]) => ({ colorScheme, width, height })));

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

/** Opens a page. The test fails if it logs an error, or asks for anything from elsewhere. */
export async function visit(t, url) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  const problems = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => message.type() === "error" && !/status of 400/.test(message.text()) && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url.split("#")[0]) || problems.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

export const painted = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
export const tab = (page, name) => page.locator("nav").getByRole("button", { name }).click();
export const words = async (locator) => (await locator.innerText()).replace(/\s+/g, " ").trim();

/** Checks that the page does not scroll sideways in any of `LOOKS`. */
export async function fits(page, name) {
  for (const { colorScheme, width, height } of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height });
    await painted(page);
    await painted(page);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} at ${width}`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${colorScheme}-${width}.png` });
  }
}
