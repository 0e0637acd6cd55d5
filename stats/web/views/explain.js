// One compilation: its source beside any two of its stages. A source line has one colour in all.
"use strict";

/** The stages in full, less the passes that changed nothing. @param {Explanation} explanation */
function stagesOf({ stages }) {
  /** @type {Line[]} */
  let before = [];
  return stages.flatMap(({ name, about, is_pass, lines: short }, index) => {
    let at = 0;
    const lines = short.map((line) => (line && line[0] !== "-" ? line : (at++, line || before[at - 1])));
    before = lines.filter(([mark]) => mark !== "-").map(([, place, text]) => [" ", place, text]);
    const marked = (/** @type {string} */ mark) => lines.filter((line) => line[0] === mark).length;
    const title = is_pass ? `${name}: −${marked("-")} +${marked("+")}` : name;
    const shown = !is_pass || marked(" ") < lines.length ? [{ title, about, lines }] : [];
    if (stages[index + 1]?.name === "cranelift") shown.push({ title: "optimised IR", about: "After every pass. Those not listed changed nothing.", lines: before });
    return shown;
  });
}

/** @param {Explanation} explanation @param {string[]} wanted The title of each pane's stage, kept up to date. */
function explorer(explanation, wanted) {
  const stages = stagesOf(explanation);
  const hues = new Map(explanation.source.map(([, place], index) => [place, (215 + 137.5 * index) % 360]));
  const used = new Set(stages.flatMap(({ lines }) => lines.map((line) => line[1])));
  const remarks = Map.groupBy(explanation.remarks, (remark) => remark.place);
  const panes = h("div", { class: "explorer" });
  let chosen = "";

  /** Marks a source line everywhere, and brings it into view in the other panes. @param {string} place @param {Element} [from] */
  function choose(place, from) {
    chosen = place;
    for (const listing of panes.querySelectorAll(".listing")) {
      const [first] = [...listing.querySelectorAll("div")].filter((row) => row.classList.toggle("chosen", row.dataset.place === place));
      if (first && !(from && listing.contains(from))) listing.scrollTop = first.offsetTop - listing.clientHeight / 4;
    }
  }
  /** @param {Line} line @param {Content} [content] */
  function row([mark, place, text], content = text) {
    const style = used.has(place) && hues.has(place) && `--hue: ${hues.get(place)}`;
    const element = h("div", { "data-place": place || null, "data-mark": mark.trim() || null, style }, h("span", { class: "faint" }, place), h("b", {}, mark), h("code", {}, content));
    if (place) element.onclick = () => choose(place, element);
    return element;
  }
  const source = explanation.source.flatMap((line) => [
    Object.assign(row(line, tokens(line[2]).map(coloured)), { tabIndex: 0, onfocus: () => choose(line[1], panes.querySelector(".listing") ?? undefined) }),
    ...(remarks.get(line[1]) ?? []).map(({ pass, text }) => h("p", { class: `remark ${pass === "deopt" ? pass : ""}` }, text)),
  ]);
  /** @param {number} side */
  function pane(side) {
    const [about, listing] = [hint(), h("div", { class: "listing", tabindex: 0 })];
    const select = h("select", { "aria-label": `Stage ${side + 1}` }, stages.map(({ title }) => h("option", { selected: title === wanted[side] }, title)));
    const draw = () => {
      const stage = stages[select.selectedIndex];
      wanted[side] = stage.title;
      fill(about, {}, stage.about);
      fill(listing, {}, stage.lines.map((line) => row(line)));
      const change = /** @type {HTMLElement | null} */ (listing.querySelector("[data-mark]"));
      listing.scrollTop = (change?.offsetTop ?? 0) - listing.clientHeight / 4;
      if (chosen) choose(chosen, change ?? undefined);
    };
    select.onchange = draw;
    draw();
    return h("section", {}, select, about, listing);
  }
  return fill(panes, {}, card("Source", hint("Click a line, here or in a stage, to find it in the others."), h("div", { class: "listing" }, source)), pane(0), pane(1));
}

view("Explain", () => {
  if (data.explain.length === 0) return card("Explain", hint(data.run.options.jit === "off" ? "The JIT was off." : "There is no compilation to show."));
  const [body, wanted] = [h("div"), ["optimised IR", "machine code"]];
  const select = h("select", { "aria-label": "Function" }, data.explain.map(({ title }) => h("option", {}, title)));
  const draw = () => {
    const subject = data.explain[select.selectedIndex];
    fill(body, {}, "failure" in subject ? card("No code", `It cannot be compiled: ${subject.failure}.`) : explorer(subject, wanted));
  };
  select.onchange = draw;
  draw();
  return [h("div", { class: "bar" }, select, h("span", { class: "faint" }, "Compiled again, from all the feedback of the run. For this report, the code also counts its objects and keeps every variable.")), body];
});
