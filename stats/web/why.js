// "Why is this alive?": an object's sizes, and a path to it from a root that can be followed.
"use strict";

/** `Point @12`, `"text"` or `Closure area`. @param {LiveObject} object */
function nameOf(object) {
  if (object.is_roots) return object.class;
  const text = object.text != null && object.text.length > 24 ? `${object.text.slice(0, 23)}…` : object.text;
  if (text == null) return `${object.class} @${object.id}`;
  return object.class === "String" ? `"${text}"` : `${object.class} ${text}`;
}

/** A panel, and the function that makes it explain a node. @param {Live} live @param {(node: number) => void} [onFollow] */
function whyPanel({ objects }, onFollow) {
  const panel = h("aside", { "aria-live": "polite" });
  /** @param {Content[]} content */
  const say = (...content) => fill(panel, {}, card("Why is this alive?", ...content));

  /** @param {number} node @param {Content} [preface] */
  function explain(node, preface) {
    const object = objects[node];
    const steps = [];
    let at = node;
    for (; objects[at] && steps.length < 12; at = objects[at].holder) {
      const [here, step] = [at, objects[at]];
      const name = h("span", { class: "chip", style: !step.is_roots && hue(step.class) }, nameOf(step));
      const follow = () => { explain(here); onFollow?.(here); };
      steps.unshift(h("li", {}, !step.is_roots && code(step.via || "(value)"), here === node || step.is_roots ? name : link(name, follow)));
    }
    if (at !== 0) steps.unshift(h("li", { class: "faint" }, "… from a root, by the path above"));
    const [, file, line] = object.site?.match(/^(.*):(\d+)$/) ?? [];
    const unnamed = object.other_count - object.others.length;
    say(
      preface,
      h("p", {}, h("b", {}, nameOf(object)), ` takes ${size(object.bytes)} and retains ${size(object.retained)}. `,
        file && ["It was made at ", place(file, +line), ". "]),
      h("p", { class: "path" }, code(object.path)),
      h("ol", { class: "steps" }, steps),
      object.other_count === 0
        ? hint("Nothing else refers to it: without that last reference, it would be garbage.")
        : [hint("It is also held by:"), h("ul", {}, object.others.map((path) => h("li", {}, code(path))), unnamed > 0 && h("li", {}, `${count(unnamed)} more`))],
    );
  }

  say(hint("Choose an object to see the path that leads to it from a root."));
  return { panel, explain };
}
