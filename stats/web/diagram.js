// Draws objects as boxes and references as arrows. It knows nothing of the report's data.
"use strict";

/**
 * @typedef {object} Box
 * @property {number} id
 * @property {string} title
 * @property {string} [note] Shown beside the title.
 * @property {string} [style] Such as `hue(name)`. A box without one is grey.
 * @property {{name: string, to?: number | null, weak?: boolean}[]} fields
 */

/** @param {string} tag @param {Record<string, unknown>} attributes @param {Content[]} content */
function svg(tag, attributes, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, ...content);
}

/**
 * Each box's group has `data-id`, and each arrow `data-from` and `data-to`, to style them by.
 * @param {Box[]} boxes Those that no earlier box refers to start at the left.
 * @param {(id: number) => void} [onPick]
 */
function diagram(boxes, onPick) {
  const [CHAR, ROW, ACROSS, DOWN, MARGIN] = [7.9, 21, 64, 12, 14];
  const short = (/** @type {string} */ text) => text.length > 28 ? `${text.slice(0, 27)}…` : text;
  const nodes = new Map(boxes.map((box) => {
    const chars = Math.max(short(box.title).length + (box.note ? box.note.length + 1 : 0), ...box.fields.map(({ name }) => short(name).length));
    const [width, height] = [chars * CHAR + 18, (box.fields.length + 1) * ROW + 2];
    return [box.id, { box, width, height, column: -1, x: 0, y: 0, children: /** @type {number[]} */ ([]) }];
  }));

  // A breadth-first spanning tree gives each box its column, and keeps fields in their order.
  const tops = [];
  for (const top of nodes.values()) {
    if (top.column >= 0) continue;
    top.column = 0;
    tops.push(top.box.id);
    const queue = [top];
    for (const { box, column, children } of queue) {
      for (const child of box.fields.map(({ to }) => nodes.get(to ?? -1))) {
        if (!child || child.column >= 0) continue;
        child.column = column + 1;
        children.push(child.box.id);
        queue.push(child);
      }
    }
  }
  const all = [...nodes.values()];
  const lefts = [MARGIN];
  for (let column = 0; all.some((node) => node.column === column); column++) {
    const members = all.filter((node) => node.column === column);
    const width = Math.max(...members.map((node) => node.width));
    for (const node of members) node.width = width;
    lefts.push(lefts[column] + width + ACROSS);
  }
  const free = lefts.map(() => MARGIN);
  /** @param {number} id @param {number} least */
  function settle(id, least) {
    const node = nodes.get(id);
    if (!node) return;
    [node.x, node.y] = [lefts[node.column], Math.max(least, free[node.column])];
    free[node.column] = node.y + node.height + DOWN;
    for (const child of node.children) settle(child, node.y);
  }
  for (const top of tops) settle(top, 0);

  const arrows = all.flatMap((from) => from.box.fields.map(({ to: id, weak }, index) => {
    const to = nodes.get(id ?? -1);
    if (!to) return null;
    // An arrow to an earlier column leaves on the left. Only one that goes forward arrives there.
    const [forward, back] = [to.column > from.column, to.column < from.column];
    const [x, y] = [back ? from.x : from.x + from.width, from.y + (index + 1.5) * ROW];
    const [endX, endY] = [forward ? to.x : to.x + to.width, to.y + (forward ? 0.5 : 0.7) * ROW];
    const d = `M${x},${y} C${x + (back ? -40 : 40)},${y} ${endX + (forward ? -40 : 40)},${endY} ${endX},${endY}`;
    return svg("path", { class: weak ? "arrow weak" : "arrow", d, "data-from": from.box.id, "data-to": id });
  }));
  const groups = all.map(({ box, x, y, width, height, column }) => svg("g", {
    class: "box", style: box.style, transform: `translate(${x} ${y})`, "data-id": box.id, tabindex: onPick && 0,
    onclick: () => onPick?.(box.id),
    onkeydown: (/** @type {KeyboardEvent} */ event) => { if (event.key === "Enter") onPick?.(box.id); },
  },
    svg("rect", { width, height, rx: 5 }),
    svg("rect", { class: "head", x: 1, y: 1, width: width - 2, height: ROW, rx: 4 }),
    svg("text", { class: "title", x: 8, y: 16 }, short(box.title)),
    svg("text", { class: "note", x: width - 7, y: 16 }, box.note),
    box.fields.map(({ name, to }, index) => [
      svg("text", { x: 8, y: (index + 1) * ROW + 16 }, short(name)),
      to != null && svg("circle", { class: nodes.has(to) ? "" : "open", cx: (nodes.get(to)?.column ?? column) < column ? 0 : width, cy: (index + 1.5) * ROW, r: 3 }),
    ]),
  ));
  const [width, height] = [lefts[lefts.length - 1], Math.max(...free)];
  const head = svg("marker", { id: "tip", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0,0 L8,4 L0,8 z" }));
  return svg("svg", { class: "diagram", viewBox: `0 0 ${width} ${height}`, style: `width: ${width / 14}rem` }, head, groups, arrows);
}
