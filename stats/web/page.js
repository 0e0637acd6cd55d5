// The frame of the report: its data, its tabs, and the pieces that views have in common.
"use strict";

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
/** @type {Map<string, (target?: number) => Content>} */
const views = new Map();
const tabs = h("nav", { "aria-label": "Views" });
const main = h("main");

/**
 * Adds a tab. `draw` runs each time it is opened, with the `target` given to `show`.
 * @param {string} title
 * @param {(target?: number) => Content} draw
 */
function view(title, draw) {
  views.set(title, draw);
}

/** @param {string} title @param {number} [target] */
function show(title, target) {
  const tab = (/** @type {string} */ name) => h("button", {
    "aria-current": name === title,
    onclick() {
      show(name);
      /** @type {HTMLElement} */ (tabs.querySelector("[aria-current]")).focus();
    },
  }, name);
  fill(tabs, {}, [...views.keys()].map(tab));
  fill(main, { "data-view": title }, views.get(title)?.(target));
  if (window === parent) history.replaceState(null, "", `#${encodeURIComponent(title)}`);
  else parent.postMessage({ view: title }, "*");
}

/** @param {string} title @param {Content[]} content */
const card = (title, ...content) => h("section", {}, h("h2", {}, title), ...content);
/** @param {Content[]} content */
const hint = (...content) => h("p", { class: "faint" }, ...content);
/** @param {Content} content @param {() => void} onclick */
const link = (content, onclick) => h("button", { class: "link", onclick }, content);
/** @param {string} text */
const code = (text) => h("code", {}, text);

/** A link to a line of the source, if the page has that line. @param {string} file @param {number} line */
function place(file, line) {
  const [program] = data.sources;
  const shown = program?.name === file && line <= program.lines.length;
  return shown ? link(`line ${line}`, () => show("Source", line)) : `${file}:${line}`;
}

/** A class has one colour in every view, and the largest differ the most. @param {string} name */
function hue(name) {
  const rank = data.objects.findIndex((row) => row.label === name);
  return `--hue: ${(215 + 137.5 * rank) % 360}`;
}

/** The moment that the heap views describe. */
function moment() {
  const { at } = data.heap;
  return at === "peak" ? "at its peak" : at?.startsWith("mark:") ? `at snapshot("${at.slice(5)}")` : "at exit";
}

/** Calls `draw` once `element` is on the page, and when its size changes. @param {Element} element @param {() => void} draw */
function whenSized(element, draw) {
  const observer = new ResizeObserver(() => element.isConnected ? requestAnimationFrame(draw) : observer.disconnect());
  observer.observe(element);
}

addEventListener("DOMContentLoaded", () => {
  const name = data.sources[0]?.name ?? "report";
  const { gc, jit, jit_threshold, jit_passes } = data.run.options;
  const settings = [`${gc} collector`, `JIT ${jit_threshold == null ? jit : `after ${jit_threshold}`}`, ...jit_passes.map((pass) => `no ${pass}`)];
  document.title = `${name} · glasslox`;
  const heading = h("div", {}, h("h1", {}, name), h("span", { class: "faint" }, settings.join(" · ")));
  document.body.append(h("header", { class: "bar" }, window === parent && heading, tabs), main);
  const wanted = [...views.keys()].find((title) => location.hash === `#${encodeURIComponent(title)}` || window.name === title);
  show(wanted ?? "Summary");
});

// The playground keeps two reports on the same view.
addEventListener("message", ({ source, data: { view: title } }) => {
  if (source === parent && views.has(title) && title !== main.dataset.view) show(title);
});
