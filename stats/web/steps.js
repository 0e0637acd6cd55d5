// Applies a collector's logged steps to a picture of the heap, and puts each into words. It decides
// nothing: every address, age and order comes from the log.
"use strict";

/**
 * @typedef {{slot: number, name: string, to: number, target?: Cell, holder?: Cell}} Slot
 * @typedef {object} Cell An object, or what a copy left of one.
 * @property {number} at
 * @property {number} bytes
 * @property {number} age
 * @property {string} type
 * @property {string} label
 * @property {Slot[]} slots
 * @property {"" | "grey" | "black" | "forwarded" | "dead"} state
 * @property {Cell} [copy]
 * @property {number} [plan]
 * @property {boolean} [remembered]
 * @typedef {{says: Content, cells?: Cell[], slot?: Slot}} Scene A sentence, and what it is about.
 */

/** @type {Record<string, string>} */
const PHASES = {
  "roots": "The collector starts from the roots, and copies what each one points to.",
  "copy": "The copies are the queue of work: each is scanned in turn, until none is grey.",
  "weak tables": "Everything alive has been copied. Weak references learn what became of their objects.",
  "minor roots": "The collector copies the young objects that roots point to. It does not follow a pointer to an old one.",
  "minor remembered set": "Old objects are not traced, so those that may point to young ones are treated as roots.",
  "minor copy": "The copies are the queue of work: each is scanned in turn. An object is promoted if it is old enough, or if the survivor space is full.",
  "minor weak tables": "Every young survivor has been copied. Weak references learn what became of their objects.",
  "empty nursery": "A major collection first promotes every young survivor, which leaves one space to compact.",
  "mark": "Marking finds what is alive and moves nothing. An object is grey once reached, and black once scanned.",
  "plan": "Nothing is grey, so marking is over. An object's new address is the number of live bytes before it.",
  "update pointers": "Before anything moves, each pointer is changed to where its object will be.",
  "compact": "Runs of live objects slide down over the garbage, and keep their order.",
  "sweep large": "Large objects never move, and are swept instead. This heap has none.",
};

/** The steps, with each run that does one thing to many objects made into one. @param {Replay} replay */
function moments({ steps }) {
  /** @type {Step[][]} */
  const all = [];
  steps.forEach((step, index) => {
    const joins = ["bornOld", "plan", "free"].includes(step[0]) && steps[index - 1][0] === step[0];
    if (joins) all[all.length - 1].push(step);
    else all.push([step]);
  });
  return all;
}

/** The heap after `done` of its moments. One more than there are is the end. @param {Replay} replay @param {number} done */
function picture(replay, done) {
  const { about, spaces } = replay;
  /** @param {number} at */
  const spaceOf = (at) => spaces[Math.floor(at / data.replay.space) - 1];
  /** @param {number} at */
  const where = (at) => `${spaceOf(at).replace(/survivor |.space/, "")}+${at % data.replay.space}`;
  /** @param {Pointer} pointer @returns {Slot} */
  const toSlot = ([slot, name, to]) => ({ slot, name, to });
  const roots = replay.roots.map(toSlot);
  /** @type {Map<number, Cell>} */
  const cells = new Map(replay.objects.map(([at, bytes, age, type, text, pointers]) =>
    [at, { at, bytes, age, type, label: type === "String" ? text : `${type} ${text}`.trim(), slots: pointers.map(toSlot), state: "" }]));
  const cell = (/** @type {number} */ at) => /** @type {Cell} */ (cells.get(at));
  const holder = (/** @type {number} */ slot) => [...cells.values()].find(({ at, bytes }) => at <= slot && slot < at + bytes);
  /** @type {Map<number | null, Slot>} */
  const slots = new Map(roots.map((root) => [root.slot, root]));
  /** Puts a cell at an address, with its slots. @param {Cell} it @param {number} at */
  function put(it, at) {
    for (const slot of it.slots) slots.set(slot.slot += at - it.at, Object.assign(slot, { holder: it }));
    cells.set(it.at = at, it);
    return it;
  }
  for (const it of [...cells.values()]) put(it, it.at);
  for (const slot of slots.values()) slot.target = cell(slot.to);
  for (const [action, at] of replay.steps) {
    if (action === "remembered" || action === "recalled") Object.assign(holder(at) ?? {}, { remembered: true });
  }

  /** @param {Cell} it */
  const name = (it) => h("span", { class: "chip", style: hue(it.type) }, it.label);
  const address = (/** @type {number} */ at) => code(where(at));
  /** @param {Cell[]} some */
  const names = (some) => [...some.slice(0, 4).flatMap((it, index) => [index > 0 && ", ", name(it)]), some.length > 4 && ` and ${some.length - 4} more`];
  /** @param {Slot} [slot] @returns {Part[]} */
  const source = (slot) => !slot ? ["A hidden pointer, from an instance or from compiled code,"] : slot.holder ? [code(slot.name), " of ", name(slot.holder)] : ["The root ", code(slot.name)];
  const abandon = () => cells.forEach(({ at, state }) => (state === "dead" || state === "forwarded") && cells.delete(at));

  /** Applies a step, and gives a way to tell it. @param {Step} step @param {Cell[]} run @returns {() => Scene} */
  function apply(step, run) {
    if (step[0] === "phase") {
      if (step[1] === "mark") {
        abandon();
        for (const it of cells.values()) it.state = "";
      }
      return () => ({ says: PHASES[step[1]] ?? `The phase “${step[1]}” begins.` });
    }
    const [slot, it] = [slots.get(step[1]), cell(step[1] ?? -1)];
    if (it) run.push(it);
    const tell = (/** @type {Cell[]} */ cells, /** @type {() => Content} */ says) => () => ({ says: says(), cells, slot });
    switch (step[0]) {
      case "remembered":
        it.remembered = false;
        return tell(run, () => [name(it), ` is old, and the write barrier saw it get a pointer to a young object. Its ${step[2] ? "card of 16 words is" : "slots are"} scanned now.`]);
      case "recalled": {
        const old = /** @type {Cell} */ (holder(step[1]));
        old.remembered = false;
        return tell([old], () => ["The last collection left a slot of ", name(old), " pointing to a young object, so that slot is looked at again."]);
      }
      case "remember":
        Object.assign(slot?.holder ?? {}, { remembered: true });
        return tell([], () => [source(slot), " is an old slot that still points to a young object, so it is remembered for the next collection."]);
      case "bornOld":
        it.age = step[2];
        return tell(run, () => ["Born in the old space, with no write barrier, and so scanned this once: ", names(run), "."]);
      case "scan": case "mark":
        Object.assign(it, { state: "black", age: step[2] ?? it.age });
        return tell(run, () => [name(it), ` is ${step[0] === "mark" ? "marked and " : ""}scanned, and turns black. It has ${it.slots.length ? plural(it.slots.length, "pointer") : "no pointers"} to look at.`]);
      case "copy": {
        const [, , from, to, age] = step;
        const old = cell(from);
        const copy = put({ ...old, age, state: "grey" }, to);
        Object.assign(old, { state: "forwarded", slots: [], copy });
        Object.assign(slot ?? {}, { to, target: copy });
        const how = spaceOf(to) === "old space" ? "It is promoted" : "It is copied";
        return tell([old, copy], () => [source(slot), " leads to ", name(old), `. ${how} to `, address(to), ", and leaves a forwarding pointer behind."]);
      }
      case "forward": {
        const [old, copy] = [slot?.target ?? cell(step[2]), cell(step[2])];
        Object.assign(slot ?? {}, { to: copy.at, target: copy });
        return tell([old, copy], () => [source(slot), " leads to ", name(copy), ", which has been copied already. Its forwarding pointer gives the new address, ", address(copy.at), "."]);
      }
      case "reach": {
        const reached = cell(step[2]);
        const was = reached.state;
        reached.state ||= "grey";
        return tell([reached], () => [source(slot), " leads to ", name(reached), was ? `, which is ${was} already.` : ", which turns grey."]);
      }
      case "plan":
        it.plan = step[2];
        return tell(run, () => ["With garbage before them, these will move: ", names(run), "."]);
      case "update": {
        const moving = [...cells.values()].filter(({ plan }) => plan === step[2]);
        Object.assign(slot ?? {}, { to: step[2] });
        return tell(moving, () => [source(slot), " now holds ", address(step[2]), ", where ", names(moving), " is going to be."]);
      }
      case "slide": {
        const [, from, to, bytes] = step;
        const moved = [...cells.values()].filter(({ at }) => from <= at && at < from + bytes);
        for (const { at } of cells.values()) if (to <= at && at < to + bytes) cells.delete(at);
        for (const { at } of moved) cells.delete(at);
        for (const one of moved) put(one, one.at + to - from).plan = undefined;
        moved.sort((a, b) => a.at - b.at);
        return tell(moved, () => [`A run of ${size(bytes)} slides from `, address(from), " down to ", address(to), ": ", names(moved), "."]);
      }
      case "clear":
        return tell(run, () => [name(it), " was never reached, so a weak reference to it is cleared."]);
      case "free":
        it.state = "dead";
        return tell(run, () => ["Never reached, and so garbage: ", names(run), `. That frees ${size(run.reduce((sum, { bytes }) => sum + bytes, 0))}.`]);
    }
  }

  /** @type {() => Scene} */
  let scene = () => ({ says: `The program stops for a ${about.minor ? "minor" : "major"} collection (${about.cause}). The heap holds ${plural(replay.objects.length, "object")} in ${size(about.before)}. Which will survive?` });
  const all = moments(replay);
  for (const steps of all.slice(0, done)) {
    /** @type {Cell[]} */
    const run = [];
    for (const step of steps) scene = apply(step, run);
  }
  if (done > all.length) {
    abandon();
    for (const it of cells.values()) it.state = "";
    scene = () => ({ says: `The program goes on. Of ${size(about.before)}, ${size(about.after)} is still in use. The collector moved ${size(about.copied)}${about.promoted ? `, and promoted ${size(about.promoted)} of that` : ""}.` });
  }
  return { roots, cells: [...cells.values()].sort((a, b) => a.at - b.at), scene: scene(), spaceOf, where };
}
