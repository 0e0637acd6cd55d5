// Saves a heap with what DevTools has special rules for: weak maps, weak references, contexts and
// backing stores.
import { argv } from "node:process";
import { writeHeapSnapshot } from "node:v8";

class Key {}
class Value {
  payload = new Array(100).fill("😀".repeat(600));
}
class Holder {
  constructor(held) {
    this.held = () => held;
  }
}

const keys = Array.from({ length: 50 }, () => new Key());
const shared = new Value();
globalThis.zoo = {
  keys,
  values: new WeakMap(keys.map((key) => [key, new Value()])),
  weak: new WeakRef(shared),
  holders: new Set([new Holder(shared), new Holder(shared), new Holder(new Value())]),
  bytes: new Uint8Array(1 << 16),
};
writeHeapSnapshot(argv[2]);
