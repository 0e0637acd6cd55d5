// Real collections of a small heap, one step at a time. steps.js works out what to draw.
"use strict";

view("Replay", () => {
  const { collections, total, too_big, limits } = data.replay;
  const rest = total - collections.length - too_big;
  const leftOut = [
    too_big > 0 && `Left out: ${plural(too_big, "collection")} of a heap with more than ${limits.objects} objects, ${count(limits.pointers)} pointers or ${size(limits.bytes)}, garbage included. `,
    rest > 0 && `Left out: ${plural(rest, "collection")} past the first ${limits.each_kind} of a kind, or past ${limits.data / 1000} kB of steps. `,
  ];
  const advice = ["To collect while the heap is small, call ", code("gc()"), " early in the program, or run it with ", code("--gc=generational --nursery 4K"), "."];
  if (!collections.length) return card("No collection to replay", h("p", {}, total ? leftOut : "This run never collected."), h("p", {}, advice));

  let [replay, done, timer] = [collections[0], 0, 0];
  /** Where each phase begins, with the two ends. @type {[string, number][]} */
  let phases = [];
  const last = () => phases[phases.length - 1][1];
  const [sentence, counter, phaseBar] = [h("p", { class: "lead sentence", "aria-live": "polite" }), h("span", { class: "faint number" }), h("p", { class: "bar choices" })];
  const [strips, arrows] = [h("div", { class: "strips" }), svg("svg", { class: "overlay", "aria-hidden": true })];
  const slider = h("input", { type: "range", "aria-label": "Step", oninput: () => go(+slider.value) });
  const everyArrow = h("input", { type: "checkbox", onchange: () => draw() });
  const chooser = h("select", { "aria-label": "Collection", onchange: () => choose(chooser.selectedIndex) },
    collections.map(({ about }) => h("option", {}, `Collection ${about.number}: ${about.minor ? "minor" : "major"}, ${about.cause}`)));
  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowLeft: () => go(done - 1), ArrowRight: () => go(done + 1), Home: () => go(0), End: () => go(last()), p: play,
    PageUp: () => go(phases.findLast(([, at]) => at < done)?.[1] ?? 0),
    PageDown: () => go(phases.find(([, at]) => at > done)?.[1] ?? done),
  };
  const button = (/** @type {string} */ text, /** @type {string} */ key) => h("button", { onclick: keys[key], "aria-keyshortcuts": key }, text);
  const player = button("Play", "p");

  /** @param {number} index */
  function choose(index) {
    replay = collections[index];
    const all = moments(replay);
    phases = [["before", 0]];
    all.forEach(([step], at) => step[0] === "phase" && phases.push([step[1], at + 1]));
    phases.push(["after", all.length + 1]);
    slider.max = String(last());
    go(0);
  }

  /** @param {number} to */
  function go(to, playing = false) {
    clearTimeout(timer);
    done = Math.max(0, Math.min(to, last()));
    timer = playing && done < last() ? setTimeout(() => strips.isConnected && go(done + 1, true), 1500) : 0;
    player.textContent = timer ? "Pause" : "Play";
    draw();
  }

  function play() {
    if (timer) go(done);
    else go(done === last() ? 0 : done + 1, true);
  }

  /** Draws the arrows of the step, and those of `pointed`. @type {(pointed?: Cell) => void} */
  let connect = () => {};

  function draw() {
    const { roots, cells, scene, spaceOf, where } = picture(replay, done);
    const about = new Set([...scene.cells ?? [], scene.slot?.holder]);
    /** @type {Map<Cell | Slot | undefined, HTMLElement>} */
    const elements = new Map();
    const keep = (/** @type {Cell | Slot} */ key, /** @type {HTMLElement} */ element) => (elements.set(key, element), element);
    const pointer = (/** @type {Slot} */ slot) => keep(slot, h("div", { class: `slot ${slot.target?.copy ? "stale" : ""} ${slot === scene.slot ? "chosen" : ""}` },
      h("span", {}, slot.name), h("span", {}, `→ ${where(slot.to)}`)));
    const box = (/** @type {Cell} */ it) => {
      const shown = it.slots.filter((slot, index) => index < 3 || slot === scene.slot);
      return keep(it, h("div", {
        class: `cell ${it.state} ${about.has(it) ? "chosen" : ""} ${it.remembered ? "remembered" : ""}`, style: hue(it.type),
        title: `${it.label} at ${where(it.at)}, ${size(it.bytes)}, age ${it.age}`, onmouseenter: () => connect(it), onmouseleave: () => connect(),
      },
        h("b", {}, it.label),
        h("div", { class: "slot faint" }, h("span", {}, `+${it.at % data.replay.space}`), !it.copy && h("span", {}, `age ${it.age}`)),
        it.copy && h("div", { class: "slot moves" }, `⇒ ${where(it.copy.at)}`),
        shown.map(pointer), shown.length < it.slots.length && h("div", { class: "slot faint" }, `${it.slots.length - shown.length} more`),
        it.plan != null && h("div", { class: "slot moves" }, `goes to +${it.plan % data.replay.space}`)));
    };
    const strip = (/** @type {string} */ title, /** @type {string} */ note, /** @type {Part[]} */ content) =>
      h("div", { class: "strip", "data-space": title }, h("div", {}, h("b", {}, title), h("div", { class: "faint" }, note)), h("div", {}, content));
    fill(strips, { class: replay.objects.length > 60 ? "strips dense" : "strips" },
      strip("roots", "", roots.map((root) => h("div", { class: "cell root" }, pointer(root)))),
      replay.spaces.map((space) => {
        const here = cells.filter(({ at }) => spaceOf(at) === space);
        // What allocation buffers left unused, or what a slide has vacated.
        const gap = (/** @type {number} */ index) => index ? here[index].at - here[index - 1].at - here[index - 1].bytes : here[0].at % data.replay.space;
        const boxes = here.flatMap((it, index) => [gap(index) > 0 && h("div", { class: "gap faint" }, `${size(gap(index))} unused`), box(it)]);
        return strip(space, here.length ? size(here.reduce((sum, { bytes }) => sum + bytes, 0)) : "empty", boxes);
      }), arrows);

    connect = (pointed) => {
      const origin = strips.getBoundingClientRect();
      /** @param {Cell | Slot} from @param {Cell | undefined} to @param {string} kind */
      const arrow = (from, to, kind) => {
        const start = elements.get(("holder" in from && from.holder) || from);
        const [a, b] = [start?.getBoundingClientRect(), elements.get(to)?.getBoundingClientRect()];
        if (!a || !b) return null;
        // It joins the edges that face each other, or dips under a row.
        const [leaves, arrives] = [a.top > b.bottom ? -1 : 1, b.top > a.bottom ? -1 : 1];
        const shift = kind === "moves" ? -12 : 12;
        const [x, y] = [(a.left + a.right) / 2 + shift - origin.left, (leaves < 0 ? a.top : a.bottom) - origin.top];
        const [endX, endY] = [(b.left + b.right) / 2 - (leaves === arrives ? shift : -shift) - origin.left, (arrives < 0 ? b.top : b.bottom) - origin.top];
        return svg("path", { class: `arrow ${kind}`, d: `M${x},${y} C${x},${y + leaves * 32} ${endX},${endY + arrives * 32} ${endX},${endY}` });
      };
      const wanted = (/** @type {Cell | undefined} */ it, told = true) => everyArrow.checked || (it && (it === pointed || (told && about.has(it) && about.size < 6)));
      const slots = [...roots, ...cells.flatMap((it) => it.slots)].filter((slot) => slot === scene.slot || wanted(slot.holder, !scene.slot) || (pointed && slot.target === pointed));
      fill(arrows, {},
        svg("marker", { id: "tip", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 10, markerHeight: 10, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0,0 L8,4 L0,8 z", fill: "context-stroke" })),
        slots.map((slot) => arrow(slot, slot.target, slot === scene.slot ? "chosen" : "")), cells.filter((it) => wanted(it)).map((it) => arrow(it, it.copy, "moves")));
    };
    connect();
    strips.querySelector(".cell.chosen:is(.grey, .black)")?.scrollIntoView({ block: "nearest" });

    fill(sentence, {}, scene.says);
    fill(counter, {}, `step ${done} of ${last()}`);
    slider.value = String(done);
    const current = phases.findLast(([, at]) => at <= done);
    fill(phaseBar, {}, phases.map((phase) => h("button", { "data-open": phase === current, tabindex: -1, onclick: () => go(phase[1]) }, phase[0])));
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (!strips.isConnected) return removeEventListener("keydown", onKey);
    if (!Object.hasOwn(keys, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    keys[event.key]();
  }
  addEventListener("keydown", onKey);
  whenSized(strips, () => connect());
  choose(0);
  const key = (/** @type {string} */ state, /** @type {string} */ text) => h("span", { class: `cell ${state}` }, h("b", {}, text));
  return h("section", { class: "replay" },
    h("div", { class: "controls" },
      h("p", { class: "bar" }, chooser, button("Previous", "ArrowLeft"), button("Next", "ArrowRight"), button("Next phase", "PageDown"), player,
        slider, counter, h("label", {}, everyArrow, " All pointers")),
      phaseBar, sentence),
    strips,
    h("p", { class: "bar key" }, key("", "white: not reached"), key("grey", "grey: reached"), key("black", "black: scanned"), key("forwarded", "⇒ forwarded"),
      key("dead", "garbage"), key("remembered", "in the remembered set")),
    hint("Keys: ← and → step, Page Up and Page Down go by phase, P plays. Objects are in address order. Point at one to see its pointers; an orange one is stale. ",
      leftOut, too_big > 0 && advice));
});
