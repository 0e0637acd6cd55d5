// The page's data: the `--stats-json` file (stats/src/report.rs) and what stats/src/html adds.

declare const d3: typeof import("d3-hierarchy");

type Numbers<Names extends string> = Record<Names, number>;
type Place = { file: string; line: number };
type JitEvent = Place & { at_ns: number; function: string };
type Census = ({ label: string; retained: number | null } & Numbers<"count" | "bytes">)[];

interface Data {
  run: Numbers<"exit_code" | "duration_ns"> & {
    outcome: "ok" | "exit" | "compile_error" | "runtime_error" | "out_of_memory" | "timeout" | "output_limit" | "interrupted";
    options: { gc: string; jit: string; jit_threshold: number | null; jit_passes: string[] };
  };
  notes: string[];
  /** A sentence for each thing that was cut to fit. */
  folded: string[];
  sources: { name: string; lines: string[] }[];
  heap: { at: string | null; used_at_exit: number | null } & Numbers<"objects" | "bytes" | "allocated_bytes">;
  live?: Live;
  objects: Census;
  snapshots: { label: string; at_ns: number; objects: Census }[];
  classes: (Place & { class: string; superclass: string | null }
    & Numbers<"instances" | "footprint" | "footprint_with_subclasses" | "shapes" | "methods" | "total">)[];
  methods: (Place & { method: string; class: string | null } & Numbers<"descriptor" | "bytecode" | "code" | "code_metadata" | "total">)[];
  sites: (Place & { function: string; class: string; callers: { function: string }[] }
    & Numbers<"allocated_objects" | "allocated_bytes" | "elided_objects" | "live_objects" | "live_bytes">)[];
  gc: Numbers<"minor" | "major" | "copied_bytes" | "census_ns"> & {
    collections: ({ kind: string; cause: string; phases: [name: string, end: number, duration: number][] }
      & Numbers<"at_ns" | "before" | "after" | "copied" | "promoted" | "pause_ns">)[];
    phases: ({ name: string } & Numbers<"count" | "min_ns" | "max_ns" | "mean_ns" | "total_ns">)[];
    pauses: Numbers<"count" | "max_ns" | "total_ns">;
  };
  jit: Numbers<"total_ns" | "code_bytes" | "compilation_count" | "deopt_count"> & {
    compilations: (JitEvent & { reason: string; failure: string | null } & Numbers<"duration_ns" | "code">)[];
    deopts: (JitEvent & { reason: string })[];
    decisions: (JitEvent & { pass: string; text: string })[];
  };
  counters: Record<string, number>;
  explain: ({ title: string } & (Explanation | { failure: string }))[];
}

/** From src/explain.rs. In a pass, 0 stands for the next line of the stage before. */
interface Explanation {
  source: Line[];
  remarks: Record<"place" | "pass" | "text", string>[];
  stages: { name: string; about: string; is_pass: boolean; lines: (Line | 0)[] }[];
}
type Line = [mark: " " | "+" | "-", place: string, text: string];

/** From objects.rs. Rows are largest first, and objects are keyed by node. */
interface Live {
  rows: Row[];
  boxes: { node: number; more: number; fields: { name: string; to: number | null; weak: boolean; to_class: boolean }[] }[];
  objects: Record<number, LiveObject>;
}
type Row = { path: string } & Numbers<"id" | "parent" | "example" | "heads" | "links" | "bytes" | "retained">;
type LiveObject = { class: string; is_roots: boolean; text: string | null; site: string | null; path: string; via: string; others: string[] }
  & Numbers<"id" | "bytes" | "retained" | "holder" | "other_count">;
