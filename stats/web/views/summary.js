// What holds the memory, where the time went and what to look at, in plain words.
"use strict";

view("Summary", () => {
  const { run, heap, gc, jit, live } = data;
  const endings = {
    ok: "ran to its end", exit: `called exit(${run.exit_code})`, compile_error: "did not compile",
    runtime_error: "stopped with a runtime error", out_of_memory: "ran out of memory", timeout: "ran out of time",
    output_limit: "printed too much", interrupted: "was interrupted",
  };
  if (run.outcome === "compile_error") return h("p", { class: "lead" }, "The program did not compile, so there is nothing to measure.");

  /** @param {Content} label @param {number} part @param {number} whole @param {string} amount @param {string} style */
  const share = (label, part, whole, amount, style) => h("div", { class: "share", style },
    h("span", {}, label), h("span", { class: "meter" }, h("i", { style: `width: ${percent(Math.min(part, whole), whole)}` })), h("span", {}, amount));

  function memory() {
    // Go down while one object holds nearly all that its holder does.
    const below = (/** @type {Row} */ row) => live?.rows.find(({ id, parent }) => id > 0 && parent === row.id);
    const top = live && below(live.rows[0]);
    let inner = top;
    for (let next = top; next?.heads === 1 && next.retained > 0.8 * (top?.retained ?? 0); next = below(next)) inner = next;
    const holder = (/** @type {Row} */ row) => link(code(row.path), () => show("Retained", row.id));
    return card("What holds the memory",
      top && h("p", {}, holder(top), ` keeps ${size(top.retained)} alive, ${percent(top.retained, heap.bytes)} of the heap`,
        inner && inner !== top && [", most of it through ", holder(inner), inner.links > 0 && `, which leads to ${plural(inner.links, "more link")}`], "."),
      heap.objects === 0 && hint(`Nothing was alive ${moment()}.`),
      data.objects.slice(0, 5).map((row) => share([row.label, h("span", { class: "faint" }, ` × ${count(row.count)}`)], row.bytes, heap.bytes, size(row.bytes), hue(row.label))));
  }

  function timeSpent() {
    const [whole, pauses, parsing] = [run.duration_ns, gc.pauses.total_ns, data.counters.parse_ns ?? 0];
    /** @type {[string, number, string][]} */
    const parts = [
      ["Running", Math.max(0, whole - pauses - parsing - gc.census_ns), "blue"], ["Collecting", pauses, "green"],
      ["Compiling", jit.total_ns, "purple"], ["Parsing", parsing, "faint"], ["Measuring", gc.census_ns, "faint"],
    ];
    return card("Where the time went",
      h("p", {}, gc.pauses.count === 0 ? "The collector never had to run. " : `${plural(gc.pauses.count, "collection")} took ${time(pauses)}, ${percent(pauses, whole - gc.census_ns)} of the program's time; the longest pause was ${time(gc.pauses.max_ns)}. `,
        jit.compilation_count === 0 ? "Everything was interpreted." : `The JIT ran ${plural(jit.compilation_count, "time")} and made ${size(jit.code_bytes)} of code; its time may overlap the rest.`),
      parts.filter(([, ns]) => ns > whole / 1000).map(([label, ns, colour]) => share(label, ns, whole, time(ns), `--fill: var(--${colour})`)));
  }

  function advice() {
    const [busiest] = data.sites;
    const [kept] = data.sites.toSorted((a, b) => b.live_bytes - a.live_bytes);
    const [grown] = growth().filter((row) => row.mark === data.snapshots.at(-1)).toSorted((a, b) => b.bytes - a.bytes);
    const [deopt] = jit.deopts;
    const elided = data.sites.reduce((sum, site) => sum + site.elided_objects, 0);
    const items = [
      ...data.notes,
      grown?.bytes > 0 && [`${grown.label} grew by ${size(grown.bytes)} between `, code(grown.from), " and ", code(grown.mark.label), ". Is that a leak?"],
      kept?.live_bytes >= 1024 && [`${size(kept.live_bytes)} of live ${kept.class} objects came from `, place(kept.file, kept.line), "."],
      busiest && (busiest !== kept || kept.live_bytes < 1024) && ["The most was allocated at ", place(busiest.file, busiest.line), `: ${size(busiest.allocated_bytes)} of ${busiest.class}, ${percent(busiest.live_bytes, busiest.allocated_bytes)} of it alive.`],
      gc.pauses.total_ns > run.duration_ns / 3 && [`The collector moved ${size(gc.copied_bytes)}. More room would make it run less often: try `, code(gc.minor > gc.major ? "--nursery" : "--heap"), "."],
      deopt && [`Compiled code gave up ${plural(jit.deopt_count, "time")}, first at `, place(deopt.file, deopt.line), `: ${deopt.reason}.`],
      elided > 0 && `The JIT never had to allocate ${plural(elided, "object")}.`,
    ].filter(Boolean);
    return card("What to look at", items.length ? h("ul", {}, items.map((item) => h("li", {}, item))) : hint("Nothing stands out."));
  }

  return [
    h("p", { class: "lead" }, `The program ${endings[run.outcome]} after `, h("b", {}, time(run.duration_ns)), ". It allocated ",
      h("b", {}, size(heap.allocated_bytes)), heap.at && [", and ", h("b", {}, size(heap.bytes)), ` in ${plural(heap.objects, "object")} was alive ${moment()}`], "."),
    h("div", { class: "columns" }, memory(), timeSpent(), advice()),
    card("The heap over time", timeline(11)),
    data.folded.length > 0 && card("What this page folded", h("ul", { class: "faint" }, data.folded.map((text) => h("li", {}, text)))),
  ];
});
