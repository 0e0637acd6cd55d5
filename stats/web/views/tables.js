// The tables of `--stats`, to sort by any column.
"use strict";

/**
 * A title, the value to sort by, and how to show it. A column with a format is one of numbers.
 * @template R
 * @typedef {[string, (row: R) => string | number | null, ((value: number, row: R) => Content)?]} Column
 */

/** @template R @param {R[]} rows @param {Column<R>[]} columns */
function sortable(rows, columns) {
  const holder = h("div", { class: "scroll" });
  let [by, falling, limit] = [-1, true, 100];
  /** @param {number} at */
  function sort(at) {
    const [, key, format] = columns[at];
    [by, falling] = [at, at === by ? !falling : Boolean(format)];
    rows = rows.toSorted((a, b) => (falling ? -1 : 1) * (format ? Number(key(a)) - Number(key(b)) : `${key(a) ?? ""}`.localeCompare(`${key(b) ?? ""}`)));
    draw();
    holder.querySelectorAll("button")[at].focus();
  }
  function draw() {
    const headings = columns.map(([title, , format], at) =>
      h("th", { class: format && "number", "aria-sort": at === by && (falling ? "descending" : "ascending") }, link(title, () => sort(at))));
    const body = rows.slice(0, limit).map((row) => h("tr", {}, columns.map(([, key, format]) => {
      const value = key(row);
      return h("td", { class: format && "number" }, typeof value === "number" ? format?.(value, row) : value);
    })));
    fill(holder, {}, h("table", { class: "data" }, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body)),
      rows.length > limit && link(`Show all ${count(rows.length)} rows`, () => { limit = Infinity; draw(); }));
  }
  draw();
  return rows.length ? holder : hint("None in this run.");
}

/** The change in each class from one `snapshot(label)` call to the next. */
function growth() {
  return data.snapshots.slice(1).flatMap((mark, at) => {
    const [before, after] = [data.snapshots[at], mark].map(({ objects }) => new Map(objects.map((row) => [row.label, row])));
    return [...new Set([...after.keys(), ...before.keys()])].map((label) => {
      const change = (/** @type {"count" | "bytes"} */ field) => (after.get(label)?.[field] ?? 0) - (before.get(label)?.[field] ?? 0);
      return { from: data.snapshots[at].label, mark, label, count: change("count"), bytes: change("bytes") };
    }).filter((row) => row.count || row.bytes);
  });
}

view("Tables", () => {
  /** @type {Column<{file: string, line: number}>} */
  const where = ["where", (r) => r.line, (line, r) => place(r.file, line)];
  /** @type {Column<{at_ns: number}>} */
  const when = ["at", (r) => r.at_ns, time];
  /** @type {Record<string, () => Content>} */
  const tables = {
    Objects: () => sortable(data.objects, [["class", (r) => r.label], ["count", (r) => r.count, count], ["bytes", (r) => r.bytes, size], ["retained", (r) => r.retained, size]]),
    "Allocation sites": () => sortable(data.sites, [
      where, ["in", (r) => [r, ...r.callers].map((frame) => frame.function).join(" ← ")], ["class", (r) => r.class], ["objects", (r) => r.allocated_objects, count],
      ["allocated", (r) => r.allocated_bytes, size], ["elided", (r) => r.elided_objects, count], ["live objects", (r) => r.live_objects, count], ["alive", (r) => r.live_bytes, size],
    ]),
    Growth: () => sortable(growth(), [["from", (r) => r.from], ["to", (r) => r.mark.label], ["class", (r) => r.label], ["objects", (r) => r.count, count], ["bytes", (r) => r.bytes, size]]),
    Classes: () => sortable(data.classes, [
      ["class", (r) => r.class], where, ["superclass", (r) => r.superclass], ["instances", (r) => r.instances, count], ["footprint", (r) => r.footprint, size],
      ["with subclasses", (r) => r.footprint_with_subclasses, size], ["shapes", (r) => r.shapes, size], ["methods", (r) => r.methods, count], ["own cost", (r) => r.total, size],
    ]),
    Functions: () => sortable(data.methods, [
      ["function", (r) => r.class ? `${r.class}.${r.method}` : r.method], where, ["descriptor", (r) => r.descriptor, size], ["bytecode", (r) => r.bytecode, size],
      ["machine code", (r) => r.code, size], ["metadata", (r) => r.code_metadata, size], ["total", (r) => r.total, size],
    ]),
    Collections: () => sortable(data.gc.collections, [
      when, ["kind", (r) => r.kind], ["cause", (r) => r.cause], ["before", (r) => r.before, size], ["after", (r) => r.after, size],
      ["moved", (r) => r.copied, size], ["promoted", (r) => r.promoted, size], ["pause", (r) => r.pause_ns, time],
    ]),
    Compilations: () => sortable(data.jit.compilations, [
      when, ["function", (r) => r.function], where, ["why", (r) => r.reason], ["took", (r) => r.duration_ns, time], ["machine code", (r) => r.code, size], ["failure", (r) => r.failure],
    ]),
    "JIT decisions": () => sortable(data.jit.decisions, [when, ["function", (r) => r.function], where, ["pass", (r) => r.pass], ["decision", (r) => r.text]]),
    Deoptimisations: () => sortable(data.jit.deopts, [when, ["function", (r) => r.function], where, ["why", (r) => r.reason]]),
    Counters: () => sortable(Object.entries(data.counters), [["counter", ([name]) => name], ["value", ([, value]) => value, count]]),
  };
  const holder = h("div");
  const buttons = Object.keys(tables).map((title) => h("button", { onclick: () => open(title) }, title));
  /** @param {string} title */
  function open(title) {
    for (const button of buttons) button.toggleAttribute("data-open", button.textContent === title);
    fill(holder, {}, card(title, tables[title]()));
  }
  open("Objects");
  return [h("div", { class: "bar choices" }, buttons), holder];
});
