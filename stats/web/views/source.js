// The source, with what each line allocated, what of that is alive, and what the JIT did there.
"use strict";

/** @param {Data["sources"][0]} source @param {number} [target] */
function annotated({ name, lines }, target) {
  /** @type {<T extends {file: string, line: number}>(rows: T[]) => Map<number, T[]>} */
  const byLine = (rows) => Map.groupBy(rows.filter((row) => row.file === name), (row) => row.line);
  const { compilations, deopts, decisions } = data.jit;
  const [sitesAt, deoptsAt, decisionsAt] = [byLine(data.sites), byLine(deopts), byLine(decisions)];
  const functionsAt = byLine(data.methods.filter((row) => row.method !== "script"));
  const compiled = new Set([
    ...compilations.filter((row) => row.file === name && !row.failure).map((row) => row.function === "script" ? 0 : row.line),
    ...data.methods.filter((row) => row.file === name && row.code > 0).map((row) => row.method === "script" ? 0 : row.line),
  ]);

  // A line belongs to the function whose braces it is in. Functions go by their first line.
  const rows = [{ parts: /** @type {Part[]} */ ([]), owner: 0 }];
  const owners = [0];
  let [declared, previous] = [0, ""];
  for (const { text, kind } of tokens(lines.join("\n"))) {
    text.split("\n").forEach((piece, index) => {
      if (index > 0) rows.push({ parts: [], owner: owners.at(-1) ?? 0 });
      const row = rows[rows.length - 1];
      if (row.parts.length === 0 && functionsAt.has(rows.length)) row.owner = declared = rows.length;
      row.parts.push(coloured({ text: piece, kind }));
    });
    if (text === "{") owners.push(previous === ")" && declared ? declared : owners.at(-1) ?? 0);
    if (text === "{" && previous === ")") declared = 0;
    if (text === "}") owners.pop();
    if (text.trim() && kind !== "comment") previous = text;
  }

  /** @param {string} kind @param {string[]} texts */
  const remarks = (kind, texts) => [...Map.groupBy(texts, (text) => text)].map(([text, all]) => h("div", { class: `remark ${kind}` }, text, all.length > 1 && ` (× ${count(all.length)})`));
  const body = rows.map(({ parts, owner }, index) => {
    const line = index + 1;
    const sites = sitesAt.get(line) ?? [];
    const sum = (/** @type {(site: Data["sites"][0]) => number} */ field) => sites.reduce((total, site) => total + field(site), 0);
    /** @param {number} bytes @param {number} whole @param {string} colour */
    const heat = (bytes, whole, colour) => h("td", { class: "number heat", style: bytes > 0 && `--fill: var(--${colour}); --share: ${percent(bytes, whole)}` }, sites.length > 0 && size(bytes));
    const elided = sum((site) => site.elided_objects);
    const tier = compiled.has(owner) ? "compiled" : "interpreted";
    return h("tr", { class: line === target && "chosen" },
      h("td", { class: "number", title: sites.map((site) => `${count(site.allocated_objects)} × ${site.class}`).join(", ") }, sites.length > 0 && count(sum((site) => site.allocated_objects))),
      heat(sum((site) => site.allocated_bytes), data.heap.allocated_bytes, "orange"), heat(sum((site) => site.live_bytes), data.heap.bytes, "blue"),
      h("td", { class: `tier ${tier}`, title: tier }, (owner === line || line === 1) && tier), h("td", { class: "number faint" }, `${line}`),
      h("td", {}, h("code", {}, parts),
        remarks("deopt", (deoptsAt.get(line) ?? []).map((row) => `Deoptimised: ${row.reason}`)),
        remarks("decision", [...(decisionsAt.get(line) ?? []).map((row) => row.text), ...(elided ? [`${plural(elided, "object")} never allocated`] : [])])));
  });
  const headings = ["objects", "allocated", "alive", "tier", "", ""].map((title, at) => h("th", { class: at < 3 && "number" }, title));
  return card(name, h("div", { class: "scroll" }, h("table", { class: "source" }, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body))));
}

view("Source", (line) => {
  requestAnimationFrame(() => main.querySelector("tr.chosen")?.scrollIntoView({ block: "center" }));
  return [
    hint(`“Alive” is the size ${moment()} of the line's surviving objects, which may have grown since. A function is “compiled” if it was at any time; one that was only inlined is not.`),
    data.sources.map((source, at) => annotated(source, at === 0 ? line : undefined)),
  ];
});
