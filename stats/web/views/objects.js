// The objects nearest to the roots, which in a small heap is all of them.
"use strict";

view("Objects", () => {
  const { live } = data;
  if (!live) return hint("The heap was not seen in this run.");
  const { objects } = live;
  const boxes = new Map(live.boxes.map((box) => [box.node, box]));
  const [canvas, note] = [h("div", { class: "canvas" }), hint()];
  const withClasses = h("input", { type: "checkbox", onchange: draw });
  const fit = h("input", { type: "checkbox", onchange: () => canvas.classList.toggle("fit", fit.checked) });
  const { panel, explain } = whyPanel(live, trace);

  /** Picks out a node and the path to it. @param {number} node */
  function trace(node) {
    for (const old of canvas.querySelectorAll(".chosen")) old.classList.remove("chosen");
    canvas.querySelector(`[data-id="${node}"]`)?.classList.add("chosen");
    for (let at = node; objects[at]; at = objects[at].holder) {
      canvas.querySelector(`[data-from="${objects[at].holder}"][data-to="${at}"]:not(.weak)`)?.classList.add("chosen");
    }
  }

  function draw() {
    const shown = new Set([...boxes.keys()].filter((node) => objects[node].is_roots));
    const drawn = [];
    let partial = false;
    for (const id of shown) {
      const [box, object] = [boxes.get(id), objects[id]];
      partial ||= !box || box.more > 0;
      if (!box) continue;
      const fields = box.fields.filter((field) => withClasses.checked || !field.to_class);
      for (const { to } of fields) if (to != null) shown.add(to);
      const rows = fields.map((field) => ({ ...field, name: field.to == null ? `${field.name} nil` : field.name || "(value)" }));
      drawn.push({
        id, title: nameOf(object), fields: box.more ? [...rows, { name: `… ${count(box.more)} more` }] : rows,
        ...(object.is_roots ? {} : { note: size(object.bytes), style: hue(object.class) }),
      });
    }
    fill(canvas, {}, diagram(drawn, (node) => { if (!objects[node].is_roots) { explain(node); trace(node); } }));
    fill(note, {}, partial && `Of ${plural(data.heap.objects, "object")}, these are the nearest to the roots; a hollow dot leads to one that is not drawn. `,
      "Only references are drawn: numbers, booleans, nil and one-character strings live inside their holder. A dashed arrow is weak.");
  }

  draw();
  return h("div", { class: "beside" }, card(`The objects alive ${moment()}`, note,
    h("p", { class: "bar" }, h("label", {}, withClasses, " Classes and methods"), h("label", {}, fit, " Fit to width")), canvas), panel);
});
