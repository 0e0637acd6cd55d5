// The heaps of graphs.lox, built in node and saved by it.
//
//     node samples/heaps/graphs.mjs mixed 2000000 node.heapsnapshot
import { argv } from "node:process";
import { writeHeapSnapshot } from "node:v8";

class Tree {
  /** @param {unknown} left @param {unknown} right @param {unknown} item */
  constructor(left, right, item) {
    this.left = left;
    this.right = right;
    this.item = item;
  }
}

class Link {
  /** @param {Link | null} next @param {unknown} item */
  constructor(next, item) {
    this.next = next;
    this.item = item;
  }
}

class Item {
  /** @param {number} id */
  constructor(id) {
    this.id = id;
  }
}

let seed = 1;
/** @param {unknown[]} list @returns {unknown} */
function pick(list) {
  seed = (seed * 16807) % 2147483647;
  return list[seed % list.length];
}

/** @param {number} count @returns {Item[]} */
const items = (count) => Array.from({ length: count }, (_, id) => new Item(id));

/** @param {number} count @param {unknown[]} pool @returns {Tree | null} */
function tree(count, pool) {
  if (count === 0) return null;
  const left = Math.floor((count - 1) / 2);
  return new Tree(tree(left, pool), tree(count - 1 - left, pool), pick(pool));
}

/** @param {number} count @param {unknown[]} pool @returns {Link | null} */
function chain(count, pool) {
  let head = null;
  for (let i = 0; i < count; i++) head = new Link(head, pick(pool));
  return head;
}

/** @type {Record<string, (count: number) => unknown>} */
const SHAPES = {
  mixed(count) {
    const pool = items(Math.floor(count * 0.025));
    return [tree(Math.floor(count * 0.525), pool), chain(Math.floor(count * 0.45), pool), pool];
  },
  deep: (count) => chain(count, [null]),
  wide: items,
  shared(count) {
    const nodes = Array.from({ length: count }, () => new Tree(null, null, null));
    for (const node of nodes) {
      Object.assign(node, { left: pick(nodes), right: pick(nodes), item: pick(nodes) });
    }
    return nodes;
  },
  keyed: (count) => new Map(items(Math.ceil(count / 2)).map((item) => [`key ${item.id}`, item])),
};

const [shape, count, file] = argv.slice(2);
Object.assign(globalThis, { heap: SHAPES[shape](Number(count)) });
writeHeapSnapshot(file);
