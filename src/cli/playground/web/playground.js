// The playground: a lesson, an editor, and one or two runs with their reports.
import { CodeJar } from "./vendor/codejar.js";

/** @typedef {{name: string, title: string, program: string, options: string[], html: string}} Lesson */
/** @typedef {{source: string, options: string[], comparing: boolean}} Draft */
/** @typedef {{code: number | null, stdout: string, stderr: string, report: string | null}} Finished */
/** @type {{collectors: string[], passes: string[], lessons: Lesson[], limits: Record<"max_heap" | "timeout" | "max_output", number>}} */
const setup = await (await fetch("setup.json")).json();

/** @type {Lesson} */
const scratch = {
  name: "", title: "Your own program", options: [], html: "",
  program: `// Press Run and open Objects,
// or choose a lesson above.
class Node {
  init(value, next) {
    this.value = value;
    this.next = next;
  }
}

var shared = Node("tail", nil);
var first = Node("one", shared);
var second = Node("two", shared);

// Garbage, to give the collector work.
for (var i = 0; i < 1000000; i = i + 1)
  str(i);

print retainedSizeOf(first);
`,
};
const lessons = [scratch, ...setup.lessons];
let lesson = scratch;
/** The report's open view, which outlasts a run. */
let openView = "Summary";

/** @param {string} path @param {object} body */
async function post(path, body) {
  const gone = () => Promise.reject(new Error("The playground's server does not answer. Is it still running?"));
  const response = await fetch(path, { method: "POST", body: JSON.stringify(body), keepalive: path === "stop" }).catch(gone);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The switches, output and report of one run. The switches edit its line of options. @param {string} label */
function pane(label) {
  const line = h("input", { type: "text", "aria-label": "Options", placeholder: "More options, such as --nursery=64K --stats-at=peak", spellcheck: "false", oninput: () => { readLine(); save(); } });
  const pattern = (/** @type {string} */ name) => new RegExp(`(?:^| )--${name}[= ](\\S+)`);
  const get = (/** @type {string} */ name) => line.value.match(pattern(name))?.[1];
  /** @param {string} name @param {string} value */
  function set(name, value) {
    line.value = `${line.value.replace(pattern(name), "")}${value && ` --${name}=${value}`}`.trim();
    // The two are different answers to one question.
    if (name === "jit" && value === "eager") set("jit-threshold", "");
    readLine();
    save();
  }
  /** @param {string} name @param {string[]} values */
  const select = (name, values) => h("select", { name, onchange: (/** @type {{target: HTMLSelectElement}} */ { target }) => set(name, target.value) }, values.map((value) => h("option", {}, value)));
  const [collector, jit] = [select("gc", setup.collectors), select("jit", ["auto", "off", "eager"])];
  const passes = setup.passes.map((name) => h("input", { type: "checkbox", name, onchange: writePasses }));
  function writePasses() {
    set("jit-passes", passes.filter((pass) => !pass.checked).map((pass) => `-${pass.name}`).join());
  }
  function readLine() {
    [collector.value, jit.value] = [get("gc") ?? "generational", get("jit") ?? "auto"];
    for (const pass of passes) pass.checked = !get("jit-passes")?.split(",").includes(`-${pass.name}`);
    for (const pass of passes) pass.disabled = jit.value === "off";
  }

  const [output, switches] = [h("div", { class: "output", role: "status" }), h("div", { class: "bar switches" })];
  fill(switches, {}, h("label", {}, "Collector ", collector), h("label", {}, "JIT ", jit), line,
    h("details", {}, h("summary", {}, "JIT passes"), h("div", { class: "bar" }, passes.map((pass) => h("label", {}, pass, pass.name)))));
  const element = h("section", { class: "run", "aria-label": label }, switches, output);
  let [id, download] = ["", ""];
  /** @param {Content[]} content */
  function say(...content) {
    element.querySelector("iframe")?.remove();
    URL.revokeObjectURL(download);
    fill(output, {}, ...content);
  }

  /** @param {string} source */
  async function run(source) {
    const own = id = crypto.randomUUID();
    say(h("span", { class: "faint" }, "Running…"));
    try {
      /** @type {Finished} */
      const { code, stdout, stderr, report } = await post("run", { id, source, options: line.value });
      if (id !== own) return;
      const status = code === 0 ? "Finished" : code === 130 || code === null ? "Stopped" : `Failed with exit code ${code}`;
      download = report ? URL.createObjectURL(new Blob([report], { type: "text/html" })) : "";
      fill(output, {}, h("div", { class: "bar" }, h("b", { class: code !== 0 && "failed" }, status), report && h("a", { href: download, download: "report.html" }, "Save the report")),
        h("pre", {}, stdout), h("pre", { class: "faint" }, stderr));
      // The report's type follows the window, not its frame. With no origin, it cannot use the server.
      const srcdoc = `${report}<style>:root { font-size: max(14px, ${0.009 * innerWidth}px) }</style>`;
      if (report) element.append(h("iframe", { sandbox: "allow-scripts", title: `Report of ${label}`, name: openView, srcdoc }));
    } catch (error) {
      if (id === own) say(h("pre", { class: "failed" }, /** @type {Error} */ (error).message));
    }
  }

  const stop = () => { if (id) post("stop", { id }).catch(() => {}); };
  /** @param {string} options */
  function reset(options) {
    stop();
    [id, line.value] = ["", options];
    readLine();
    say(h("span", { class: "faint" }, "Press Run, or Ctrl+Enter."));
  }
  return { element, line, run, stop, reset };
}

const panes = [pane("the first run"), pane("the second run")];
const [text, gutter, article] = [h("pre", { role: "textbox", "aria-label": "Program", "aria-multiline": true }), h("pre", { class: "gutter", "aria-hidden": true }), h("article")];
/** @type {ReturnType<typeof CodeJar> | undefined} */
let editor;
const picker = h("select", { "aria-label": "Lesson", onchange: () => { location.hash = picker.value; } },
  lessons.map(({ name, title }, index) => h("option", { value: name }, index ? `${index}. ${title}` : title)));
const compare = h("input", { type: "checkbox", onchange: () => { arrange(); save(); } });
const runButton = h("button", { class: "primary", onclick: run }, "Run");
const stopButton = h("button", { disabled: true, onclick: stop }, "Stop");
let stopped = false;

/** Makes a new editor, so that Undo cannot bring back another lesson. @param {string} source */
function edit(source) {
  editor?.destroy();
  // It keeps no history until it has seen the focus arrive.
  text.blur();
  editor = CodeJar(text, () => {
    gutter.textContent = text.textContent.split("\n").map((_, index) => index + 1).join("\n");
    fill(text, {}, tokens(text.textContent).map(coloured));
  }, { tab: "  ", addClosing: false });
  Object.assign(text.style, { whiteSpace: "pre", overflowY: "visible" });
  editor.updateCode(source);
  editor.onUpdate(save);
}

// One run follows the other, so that they do not compete for the processor.
async function run() {
  if (runButton.disabled) return;
  [runButton.disabled, stopButton.disabled, stopped] = [true, false, false];
  const source = text.textContent;
  for (const each of panes) if (!each.element.hidden && !stopped) await each.run(source);
  [runButton.disabled, stopButton.disabled] = [false, true];
}

function stop() {
  stopped = true;
  for (const each of panes) each.stop();
}

function arrange() {
  panes[1].element.hidden = !document.body.classList.toggle("comparing", compare.checked);
}

/** Each lesson keeps its own draft. One that is as the lesson has it is not kept. */
function save() {
  /** @type {Draft} */
  const draft = { source: text.textContent, options: panes.map(({ line }) => line.value), comparing: compare.checked };
  if (JSON.stringify(draft) === JSON.stringify(original())) localStorage.removeItem(`draft ${lesson.name}`);
  else localStorage.setItem(`draft ${lesson.name}`, JSON.stringify(draft));
}

/** @returns {Draft} */
function original() {
  const [first = "", second = first] = lesson.options;
  return { source: lesson.program, options: [first, second], comparing: lesson.options.length > 1 };
}

function load() {
  stopped = true;
  lesson = lessons.find(({ name }) => `#${name}` === location.hash) ?? scratch;
  /** @type {Draft} */
  const draft = JSON.parse(localStorage.getItem(`draft ${lesson.name}`) ?? "null") ?? original();
  [picker.value, compare.checked, article.hidden] = [lesson.name, draft.comparing, !lesson.html];
  edit(draft.source);
  panes.forEach((each, index) => each.reset(draft.options[index]));
  arrange();

  // The lessons are ours, unlike the program. What follows the prediction starts folded.
  article.innerHTML = lesson.html;
  article.scrollTop = 0;
  for (const block of article.querySelectorAll(".language-lox")) fill(block, {}, tokens(block.textContent ?? "").map(coloured));
  article.querySelectorAll("h2").forEach((heading, index) => {
    const section = h("details", { open: index === 0 });
    while (heading.nextSibling && heading.nextSibling.nodeName !== "H2") section.append(heading.nextSibling);
    heading.replaceWith(section);
    section.prepend(h("summary", {}, heading));
  });
}

function restore() {
  if (!confirm("Discard your changes to this program?")) return;
  localStorage.removeItem(`draft ${lesson.name}`);
  load();
}

const { max_heap, timeout, max_output } = setup.limits;
document.body.append(
  h("header", { class: "bar" }, h("h1", {}, "glasslox"), picker, runButton, stopButton, h("label", {}, compare, " Compare two runs"), h("button", { onclick: restore }, "Reset"),
    h("span", { class: "faint" }, `Limits: ${size(max_heap)} heap, ${timeout} s, ${size(max_output)} output`)),
  h("div", { class: "work" }, article, h("div", { class: "editor" }, gutter, text)),
  h("main", {}, panes.map(({ element }) => element)),
);
text.addEventListener("input", save);
addEventListener("hashchange", load);
addEventListener("pagehide", stop);
addEventListener("keydown", (event) => {
  // The editor takes Tab, so Escape is the keyboard's way out of it.
  if (event.key === "Escape") text.blur();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  run();
}, { capture: true });
addEventListener("message", ({ source, data: { view } }) => {
  const frames = Array.from(document.querySelectorAll("iframe"), (frame) => frame.contentWindow);
  if (!frames.some((frame) => frame === source) || view === openView) return;
  openView = view;
  for (const frame of frames) if (frame !== source) frame?.postMessage({ view }, "*");
});
load();
