// The heap's size, with collections, their phases and compilations on the same time axis.
"use strict";

/** @typedef {{lane: string, start: number, end: number, colour: string, name: string, text: string}} Span */

/** Everything that happened. A log gives the time at which each event ended. @returns {Span[]} */
function spans() {
  const { gc, jit, snapshots } = data;
  /** @type {(lane: string, end: number, ns: number, colour: string, name: string, text: string) => Span} */
  const span = (lane, end, ns, colour, name, text) => ({ lane, start: end - ns, end, colour, name, text });
  return [
    gc.collections.map((c) => span("collections", c.at_ns, c.pause_ns, c.kind === "minor" ? "green" : "orange", c.kind,
      `A ${c.kind} collection (${c.cause}) took ${time(c.pause_ns)}: ${size(c.before)} → ${size(c.after)}, ${size(c.copied)} moved, ${size(c.promoted)} promoted.`)),
    gc.collections.flatMap((c) => c.phases.map(([name, end, ns], at) => span("phases", c.at_ns - c.pause_ns + end, ns, at % 2 ? "faint" : "blue", name, `The phase “${name}” took ${time(ns)}.`))),
    jit.compilations.map((c) => span("JIT", c.at_ns, c.duration_ns, "purple", c.function, `Compiling ${c.function} (${c.reason}) took ${time(c.duration_ns)}: ${c.failure ?? `${size(c.code)} of code`}.`)),
    jit.deopts.map((d) => span("deopts", d.at_ns, 0, "red", d.function, `${d.function} went back to the interpreter at line ${d.line}: ${d.reason}.`)),
    snapshots.map((mark) => span("marks", mark.at_ns, 0, "ink", mark.label, `snapshot("${mark.label}")`)),
  ].flat();
}

/** The chart, with a plot of this height above its lanes. @param {number} rems */
function timeline(rems) {
  const { gc, heap, run } = data;
  const points = [[0, 0], ...gc.collections.flatMap((c) => [[c.at_ns - c.pause_ns, c.before], [c.at_ns, c.after]]), [run.duration_ns, heap.used_at_exit ?? 0]];
  points.forEach((point, at) => { point[0] = Math.max(point[0], points[at - 1]?.[0] ?? 0); });
  const all = spans();
  const lanes = [...new Set(all.map((span) => span.lane))];
  const holder = h("div", { class: "chart", role: "img", "aria-label": "Heap size over time" });
  const prompt = "Point at an event to read it, and click to zoom to it. Drag to zoom in; double-click to zoom out.";
  const caption = h("p", { class: "faint caption" }, prompt);
  /** @type {import("uplot") | undefined} */
  let plot;
  /** @type {Span | undefined} */
  let pointed;

  function draw() {
    const style = getComputedStyle(document.documentElement);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    const rem = parseFloat(style.fontSize);
    const [laneHeight, font] = [1.6 * rem, `${Math.round(0.85 * rem)}px ${style.fontFamily}`];
    const axis = { font, stroke: colour("faint"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };

    /** @param {import("uplot")} u */
    function drawLanes(u) {
      const { ctx, bbox } = u;
      const scale = devicePixelRatio;
      const laneTop = (/** @type {string} */ lane) => (lanes.indexOf(lane) * laneHeight + 2) * scale;
      const height = (laneHeight - 4) * scale;
      ctx.save();
      Object.assign(ctx, { font: font.replace(/\d+/, (px) => `${+px * scale}`), textBaseline: "middle", textAlign: "right" });
      for (const lane of lanes) {
        ctx.fillStyle = colour("faint");
        ctx.fillText(lane, bbox.left - 6 * scale, laneTop(lane) + height / 2);
        ctx.fillStyle = colour("page");
        ctx.fillRect(bbox.left, laneTop(lane), bbox.width, height);
      }
      ctx.textAlign = "left";
      for (const span of all) {
        const [left, right] = [Math.max(bbox.left, u.valToPos(span.start, "x", true)), Math.min(bbox.left + bbox.width, u.valToPos(span.end, "x", true))];
        if (right < left) continue;
        ctx.fillStyle = colour(span.colour);
        ctx.fillRect(left, laneTop(span.lane), Math.max(right - left, (span.end > span.start ? 1 : 3) * scale), height);
        ctx.fillStyle = colour("card");
        if (right - left > 20 && right - left > ctx.measureText(span.name).width + 8 * scale) ctx.fillText(span.name, left + 4 * scale, laneTop(span.lane) + height / 2);
      }
      ctx.restore();
    }

    /** @param {MouseEvent} event */
    holder.onmousemove = (event) => {
      if (!plot) return;
      const lane = lanes[Math.floor((event.clientY - holder.getBoundingClientRect().top) / laneHeight)] ?? "collections";
      const x = event.clientX - plot.over.getBoundingClientRect().left;
      const at = plot.posToVal(x, "x");
      const distance = (/** @type {Span} */ span) => Math.max(span.start - at, at - span.end, 0);
      const reach = plot.posToVal(x + rem, "x") - at;
      [pointed] = all.filter((span) => span.lane === lane && distance(span) < reach).sort((a, b) => distance(a) - distance(b));
      caption.textContent = pointed ? `${time(pointed.start)}: ${pointed.text}` : prompt;
    };

    plot?.destroy();
    plot = new uPlot({
      width: holder.clientWidth, height: rems * rem + lanes.length * laneHeight,
      padding: [lanes.length * laneHeight + 0.8 * rem, 2 * rem, 0, 0],
      legend: { show: false }, cursor: { y: false, points: { show: false } },
      scales: { x: { time: false }, y: { range: (_, __, max) => [0, Math.max(max ?? 0, 64) * 1.05] } },
      axes: [
        { ...axis, size: 2 * rem, space: 8 * rem, values: (_, ticks, __, ___, step) => ticks.map((ns) => step * 100 > ns ? time(ns) : `${+(ns / 1e6).toFixed(6)} ms`) },
        { ...axis, size: 6 * rem, space: 2.2 * rem, incrs: Array.from({ length: 48 }, (_, bit) => 2 ** bit), values: (_, ticks) => ticks.map(size) },
      ],
      series: [{}, { stroke: colour("blue"), fill: `${colour("blue")}30`, width: 2, points: { show: false } }],
      hooks: { draw: [drawLanes] },
    }, [points.map(([at]) => at), points.map(([, bytes]) => bytes)], holder);
  }

  holder.onclick = () => {
    const margin = pointed ? (pointed.end - pointed.start) / 4 : 0;
    if (pointed && margin > 0) plot?.setScale("x", { min: pointed.start - margin, max: pointed.end + margin });
  };
  holder.ondblclick = () => plot?.setScale("x", { min: 0, max: run.duration_ns });
  let width = 0;
  whenSized(holder, () => { if (width !== (width = holder.clientWidth)) draw(); });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => holder.isConnected && draw());
  return [holder, caption];
}

view("Time line", () => [
  card("Bytes in use, garbage included", timeline(20),
    hint("The size is measured before and after each collection and at the end, and joined by straight lines. Minor collections are green, and major ones orange.")),
  card("Phases of collection", sortable(data.gc.phases, [
    ["phase", (row) => row.name], ["count", (row) => row.count, count], ["shortest", (row) => row.min_ns, time],
    ["mean", (row) => row.mean_ns, time], ["longest", (row) => row.max_ns, time], ["total", (row) => row.total_ns, time],
  ])),
]);
