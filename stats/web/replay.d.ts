// From src/cli/page/replay.rs. events/src/replay.rs says what each step means.

interface Data {
  replay: Numbers<"total" | "too_big" | "space"> & {
    collections: Replay[];
    limits: Numbers<"objects" | "pointers" | "bytes" | "each_kind" | "data">;
  };
}

/** An address is `(1 + its space's index) * data.replay.space + its offset`. A root's slot is its index. */
interface Replay {
  about: { minor: boolean; cause: string } & Numbers<"number" | "before" | "after" | "copied" | "promoted">;
  spaces: string[];
  roots: Pointer[];
  objects: [at: number, bytes: number, age: number, type: string, text: string, pointers: Pointer[]][];
  steps: Step[];
}
type Pointer = [slot: number, name: string, to: number];

/** A slot of `null` is the hold that instances have on their class, or that compiled code has on an object. */
type Step =
  | ["phase", name: string]
  | ["remembered", object: number, isCard: boolean]
  | ["recalled" | "remember", slot: number]
  | ["bornOld" | "mark", object: number, age: number]
  | ["scan" | "clear" | "free", object: number]
  | ["copy", slot: number | null, from: number, to: number, age: number]
  | ["forward" | "reach" | "update", slot: number | null, to: number]
  | ["plan", object: number, to: number]
  | ["slide", from: number, to: number, bytes: number];
