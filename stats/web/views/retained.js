// The dominator tree, as a treemap and as an outline. Both zoom to the same row.
"use strict";

view("Retained", (target = 0) => {
  const { live } = data;
  if (!live) return hint("The heap was not seen in this run.");
  const { rows, objects } = live;
  /** @typedef {import("d3-hierarchy").HierarchyNode<Row>} Branch */
  const root = d3.stratify().id((row) => `${/** @type {Row} */ (row).id}`)
    .parentId((row) => /** @type {Row} */ (row).id ? `${/** @type {Row} */ (row).parent}` : null)(rows);
  const branches = new Map(/** @type {Branch} */ (root).descendants().map((branch) => [branch.data.id, branch]));
  const { panel, explain } = whyPanel(live);
  const [crumbs, map, outline] = [h("p", { class: "bar crumbs" }), h("div", { class: "treemap" }), h("div", { class: "outline" })];
  let [zoomed, chosen] = [0, target];
  const opened = new Set([0]);

  /** @param {Row} row */
  const colour = (row) => row.id > 0 && hue(objects[row.example].class);
  /** The path, without the part that the row above has said. @param {Row} row */
  function step(row) {
    const { path: above = "", links = 0 } = branches.get(row.parent)?.data ?? {};
    const rest = row.path.slice(above.length);
    if (row.parent === 0) return row.id === 0 ? "whole heap" : row.path;
    if (!links && row.path.startsWith(above) && /^[.[].{0,24}$/.test(rest)) return rest;
    const { via } = objects[row.example];
    return row.heads > 1 && via.startsWith("[") ? "[*]" : via || "(value)";
  }
  /** @param {Row} row */
  function what(row) {
    if (row.id === 0) return "";
    const object = objects[row.example];
    return (row.heads > 1 ? `${count(row.heads)} × ${object.class}` : nameOf(object)) + (row.links ? ` and ${count(row.links)} linked` : "");
  }

  /** @param {number} id @param {number} [zoom] */
  function choose(id, zoom = zoomed) {
    [chosen, zoomed] = [id, zoom];
    const branch = branches.get(id);
    if (!branch) return;
    for (const above of branch.ancestors().slice(1)) opened.add(above.data.id);
    const row = branch.data;
    if (id > 0) explain(row.example, row.heads > 1 && hint(`The largest of ${count(row.heads)}, which together retain ${size(row.retained)}:`));
    draw();
  }

  function draw() {
    const top = branches.get(zoomed);
    if (!top) return;
    const focused = document.activeElement?.getAttribute("data-key");
    fill(crumbs, {}, top.ancestors().reverse().map(({ data: row }) => link(code(step(row)), () => choose(row.id, row.id))));
    const rem = parseFloat(getComputedStyle(map).fontSize);
    // A row's own area is its members, and whatever rows were too small for the page.
    const sized = top.copy().sum((row) => row.retained - (branches.get(row.id)?.children ?? []).reduce((sum, child) => sum + child.data.retained, 0));
    const layout = /** @type {import("d3-hierarchy").TreemapLayout<Row>} */ (d3.treemap());
    const tiles = layout.size([map.clientWidth, map.clientHeight]).padding(3).paddingTop(1.6 * rem).round(true)(sized).descendants();
    fill(map, {}, tiles.filter(({ x0, x1, y0, y1 }) => x1 - x0 > 3 && y1 - y0 > 3).map(({ data: row, x0, x1, y0, y1 }) => h("div", {
      class: row.id === chosen && chosen > 0 ? "tile chosen" : "tile", title: `${row.path} ${what(row)}: ${size(row.retained)}`,
      style: `left: ${x0}px; top: ${y0}px; width: ${x1 - x0}px; height: ${y1 - y0}px; ${colour(row) || ""}`,
      onclick: () => choose(row.id, row.id === chosen ? row.id : zoomed),
    }, x1 - x0 > 3 * rem && y1 - y0 > 1.3 * rem && [h("b", {}, step(row)), ` ${what(row)} · ${size(row.retained)}`])));

    /** @param {Branch} branch @returns {Part[]} */
    const lines = ({ data: row, depth, children = [] }) => {
      const open = opened.has(row.id) || row.id === zoomed;
      const toggle = () => { if (!opened.delete(row.id)) opened.add(row.id); draw(); };
      const unseen = children.reduce((left, child) => left - child.data.retained, row.retained - row.bytes);
      const indent = `padding-left: ${1.1 * (depth - top.depth)}rem`;
      return [
        h("div", { class: row.id === chosen && chosen > 0 ? "share chosen" : "share", style: colour(row) },
          h("span", { style: indent },
            h("button", { class: "link twist", "aria-expanded": `${open}`, "aria-label": "Expand", "data-key": `twist ${row.id}`, disabled: !children.length && !unseen, onclick: toggle }),
            h("button", { class: "link", title: row.path, "data-key": `row ${row.id}`, onclick: () => choose(row.id) }, code(step(row))), ` ${what(row)}`),
          h("span", { class: "meter" }, h("i", { style: `width: ${percent(row.retained, top.data.retained)}` })), h("span", {}, size(row.retained))),
        ...(open ? children.flatMap(lines) : []),
        open && unseen > 0 && h("div", { class: "faint", style: `${indent}; margin-left: 2.3rem` }, `${size(unseen)} in smaller rows`),
      ];
    };
    fill(outline, {}, lines(top));
    /** @type {HTMLElement | null} */ (outline.querySelector(`[data-key="${focused}"]`))?.focus();
  }

  // Start with the heaviest branch open.
  for (let branch = branches.get(target); branch && opened.size < 5; branch = branch.children?.[0]) opened.add(branch.data.id);
  choose(target || (rows[1]?.id ?? 0));
  whenSized(map, draw);
  return h("div", { class: "beside" }, card(`What each object keeps alive ${moment()}`,
    hint("A box would be freed with the box around it. Click one to see why it is alive, and again to zoom in."), crumbs, map, outline), panel);
});
