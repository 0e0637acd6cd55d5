//! Who holds the memory, who allocated it and what grew: the tables, the dumps, `analyze` and `diff`.

mod common;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use common::{Run, TIERS, glasslox, path, run, run_with_stats};
use expect_test::expect;
use serde_json::{Value, json};

const ZOO: &str = include_str!("heaps/zoo.lox");
const COLLECTORS: [&str; 3] = ["--gc=generational", "--gc=semispace", "--gc=mark-compact"];

/// Between the marks, 30 entries are added and 10 dropped.
const CACHE: &str = r#"class Entry { init(next) { this.next = next; } }
class Cache { init() { this.entries = []; } }
var cache = Cache();
fun add(count) { for (var i = 0; i < count; i = i + 1) cache.entries.append(Entry(nil)); }
fun mark(label) { snapshot(label); if (len(args()) > 0) heapDump(label + ".heapsnapshot"); }
add(20);
cache.entries[3].next = List(1000, 0);
mark("before");
for (var i = 0; i < 10; i = i + 1) cache.entries.pop();
gc();
add(30);
mark("after");
"#;

fn stats(flags: &[&str], source: &str) -> Value {
    let (run, stats) = run_with_stats(flags, source);
    run.exits(0);
    stats
}

fn rows(table: &Value) -> &[Value] {
    table.as_array().expect("a table")
}

/// The only row that has all the fields of `key`.
#[track_caller]
fn row(table: &Value, key: Value) -> &Value {
    let matches = |row: &&Value| key.as_object().unwrap().iter().all(|(k, v)| &row[k] == v);
    let found: Vec<_> = rows(table).iter().filter(matches).collect();
    assert_eq!(found.len(), 1, "{key} in {table:#}");
    found[0]
}

fn number(value: &Value) -> u64 {
    value.as_u64().expect("a whole number")
}

fn total(table: &Value, field: &str) -> u64 {
    rows(table).iter().map(|row| number(&row[field])).sum()
}

/// A folder that holds a program as `a.lox`, to run several commands in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(source: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("a.lox", source);
        folder
    }

    fn run(&self, args: &str) -> Run {
        Run::of(glasslox().current_dir(&self.0).args(args.split(' ')))
    }

    fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(file), bytes).unwrap();
    }

    fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.0.path().join(file)).unwrap()
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_slice(&self.read(file)).unwrap()
    }

    fn files(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

#[test]
fn the_tables_add_up_and_are_sorted() {
    for collector in COLLECTORS {
        let (_, stats) = run_with_stats(&[collector], ZOO);
        for (table, field, sum) in [
            ("objects", "count", "objects"),
            ("objects", "bytes", "bytes"),
            ("sites", "allocated_objects", "allocated_objects"),
            ("sites", "allocated_bytes", "allocated_bytes"),
        ] {
            assert_eq!(total(&stats[table], field), stats["heap"][sum], "{table} {field}");
        }
        for class in ["List", "Map", "Closure", "Class", "Cell", "BoundMethod", "Shape", "Object"] {
            let sites =
                json!(Vec::from_iter(rows(&stats["sites"]).iter().filter(|s| s["class"] == class)));
            let (count, bytes) = (total(&sites, "live_objects"), total(&sites, "live_bytes"));
            row(&stats["objects"], json!({ "class": class, "count": count, "bytes": bytes }));
        }
        for (table, size) in [
            ("objects", "bytes"),
            ("classes", "total"),
            ("methods", "total"),
            ("retainers", "retained"),
            ("sites", "allocated_bytes"),
        ] {
            let sizes = rows(&stats[table]).iter().map(|row| number(&row[size]));
            assert!(sizes.len() > 5 && sizes.rev().is_sorted(), "{table}");
        }
    }
}

#[test]
fn the_tables_agree_with_what_the_program_measures() {
    let source =
        format!("{CACHE} print sizeOf(cache.entries); print retainedSizeOf(cache.entries);");
    let (run, stats) = run_with_stats(&[], source);
    let list = row(&stats["retainers"], json!({ "path": "cache.entries" }));
    assert_eq!(run.stdout, format!("{}\n{}\n", list["bytes"], list["retained"]));
}

#[test]
fn each_table_is_printed_when_asked_for_and_only_then() {
    let titles = [
        ("objects", "Objects by class"),
        ("retained", "Who holds the memory"),
        ("classes", "Classes"),
        ("methods", "Functions and methods"),
        ("sites", "Allocation sites"),
        ("gc", "Garbage collection"),
        ("jit", "JIT"),
        ("counters", "Counters"),
    ];
    for (table, title) in titles {
        let run = run(&[&format!("--stats={table}")], "class A {} var a = A(); gc(); print 1;");
        let headings: Vec<_> = run.stderr.lines().filter(|line| line.starts_with("==")).collect();
        assert_eq!(headings, ["== Summary ==", &format!("== {title} ==")]);
        assert_eq!(run.exits(0).stdout, "1\n");
    }
    assert!(run(&["--stats=object"], "").exits(64).stderr.contains("one of objects, retained"));
}

#[test]
fn the_summary_counts_objects_only_if_they_were_counted() {
    let summary = |flag| run(&[flag], "var a = [[], []];").exits(0).stderr;
    assert!(summary("--stats=sites").contains("allocated 3 objects, "));
    for text in ["--stats=gc", "--stats=jit"].map(summary) {
        assert!(text.contains(" allocated ") && !text.contains("object"), "{text}");
    }
}

#[test]
fn bare_stats_fit_two_screens_and_show_compilations() {
    let text = common::run_file(&["--stats"], path("samples/library.lox")).exits(0).stderr;
    assert!(text.lines().count() <= 80 && text.contains("hot function"), "{text}");
}

#[test]
fn the_heap_tables_as_text() {
    let flags = ["--jit=off", "--stats=objects,retained,sites", "--top=4"];
    let text = run(&flags, CACHE).exits(0).stderr;
    expect![[r#"
        Alive at exit: 49 objects, 9.16 KiB.

        == Objects by class ==
          class    count     bytes   average  cumulative  retained
          List         2  8.39 KiB  4.20 KiB       91.6%  9.02 KiB
          Entry       40     640 B      16 B       98.5%  8.48 KiB
          Class        2      96 B      48 B       99.5%     112 B
          Closure      4      32 B       8 B       99.8%      32 B
          … and 1 more (--top N)
        bytes: the objects themselves. retained: with all that only they keep alive; rows overlap.

        == Who holds the memory ==
          retained  share  object      made at     path
          9.03 KiB  98.6%  Cache       test.lox:3  cache
          9.02 KiB  98.5%    List      test.lox:2  cache.entries
          7.87 KiB  85.9%      Entry   test.lox:4  cache.entries[3]
          7.85 KiB  85.8%        List  test.lox:7  cache.entries[3].next
        retained: what would be freed with the object. An indented row is part of the one above.

        == Allocation sites ==
          class  made     bytes  elided  live  live bytes  age  site
          List      1  7.85 KiB       0     1    7.85 KiB  1.0  test.lox:7 in script
          List      0  1.05 KiB       0     0         0 B    -  test.lox:4 in add
          Entry    50     800 B       0    40       640 B  0.2  test.lox:4 in add
          Class     1      48 B       0     1        48 B  1.0  test.lox:1 in script
          … and 8 more (--top N)
        elided: the JIT kept them off the heap. age: collections the live ones survived, on average.

        == Growth between marks ==
        "before": 30 objects, 8.62 KiB
          class    count     bytes
          List         2  8.14 KiB
          Entry       20     320 B
          Class        2      96 B
          Closure      4      32 B
          … and 2 more (--top N)
        "after": 50 objects, 9.19 KiB, +576 B since "before"
          class  count  change     bytes  change
          Entry     40     +20     640 B  +320 B
          List       2       0  8.39 KiB  +256 B
    "#]]
    .assert_eq(&text[text.find("Alive").unwrap()..]);
}

#[test]
fn classes_with_one_name_are_told_apart_and_their_costs_add_up() {
    let (_, stats) = run_with_stats(&["--jit=eager"], ZOO);
    assert_eq!(row(&stats["objects"], json!({ "label": "Point (test.lox:17)" }))["count"], 2);
    assert_eq!(row(&stats["classes"], json!({ "class": "Point", "line": 20 }))["instances"], 2);
    let [shape, circle] = ["Shape", "Circle"].map(|c| row(&stats["classes"], json!({"class": c})));
    assert_eq!((&circle["superclass"], &shape["methods"]), (&json!("Shape"), &json!(3)));
    let family = number(&shape["footprint"]) + number(&circle["footprint"]);
    assert_eq!(shape["footprint_with_subclasses"], family);

    let parts = ["method_table", "descriptor", "shapes", "static_table", "statics", "method_bytes"];
    let parts = parts.map(|part| number(&shape[part]));
    assert!(!parts.contains(&0), "{shape}");
    assert_eq!(shape["total"], parts.iter().sum::<u64>() + number(&shape["code_bytes"]));
    let methods =
        json!(Vec::from_iter(rows(&stats["methods"]).iter().filter(|m| m["class"] == "Shape")));
    assert_eq!(shape["method_bytes"], total(&methods, "bytecode"));
    assert_eq!(shape["code_bytes"], total(&methods, "code"));
}

#[test]
fn a_methods_sizes_are_those_of_its_code() {
    let source =
        format!("fun a(x) {{ x = x * x; }} fun b(x) {{ {} }} b(1);", "x = x * x;".repeat(50));
    for tier in TIERS {
        let stats = stats(&[tier], &source);
        let [a, b] = ["a", "b"].map(|name| row(&stats["methods"], json!({ "method": name })));
        let [descriptor, bytecode, code, metadata] =
            ["descriptor", "bytecode", "code", "code_metadata"].map(|part| number(&b[part]));
        assert!(bytecode > 10 * number(&a["bytecode"]) && a["code"] == 0, "{a} {b}");
        assert_eq!([code > 0, metadata > 0], [tier == "--jit=eager"; 2], "{tier} {b}");
        assert_eq!(b["total"], descriptor + bytecode + code + metadata);
        assert!((b["ratio"].as_f64().unwrap() - code as f64 / bytecode as f64).abs() < 1e-9);
        let compiled = rows(&stats["jit"]["compilations"]).iter().rfind(|c| c["function"] == "b");
        assert_eq!(code, compiled.map_or(0, |compiled| number(&compiled["code"])));
        assert_eq!(stats["counters"]["bytecode_bytes"], total(&stats["methods"], "bytecode"));
    }
}

#[test]
fn counters_count_classes_as_they_come_and_go() {
    let source = "fun make() { class A {} } for (var i = 0; i < 7; i = i + 1) make(); gc();";
    let counters = &stats(&[], source)["counters"];
    assert_eq!([&counters["classes_loaded"], &counters["classes_unloaded"]], [7, 7]);
    assert_eq!(counters["source_bytes"], source.len());
    assert!(number(&counters["parse_ns"]) > 0 && number(&counters["class_load_ns"]) > 0);
}

#[test]
fn paths_are_in_the_programs_own_names() {
    for tier in TIERS {
        let (_, stats) = run_with_stats(&[tier, "--top=200"], ZOO);
        for (path, class, line) in [
            ("table[\"text\"]", "Function", 31),
            ("table[7].value", "Object", 32),
            ("count.(captured seen)", "Cell", 23),
            ("Shape.made[0]", "Circle", 38),
            ("wide.g", "List", 41),
            ("(locals of fail) local.value", "List", 53),
            ("(locals of fail) own", "Point", 50),
        ] {
            let found = row(&stats["retainers"], json!({ "path": path, "class": class }));
            assert_eq!(found["site"], format!("test.lox:{line}"), "{path}");
        }
    }
}

#[test]
fn a_key_of_any_kind_names_its_value() {
    let source = r#"var m = Map(); class A {} fun f() {}
        var keys = ["", "a", "日", "a longer key", 1, -1, 0.5, true, nil, A, A(), f, clock, [], m];
        for (var i = 0; i < len(keys); i = i + 1) m[keys[i]] = List(100, 0);"#;
    let stats = stats(&["--top=100"], source);
    let paths = rows(&stats["retainers"]).iter().map(|row| row["path"].as_str().unwrap());
    let paths = Vec::from_iter(paths.filter(|path| path.starts_with("m[")));
    assert!(paths.len() == 15 && paths.contains(&"m[\"a\"]"), "{paths:?}");
}

#[test]
fn a_million_links_are_one_row() {
    let source = "class Link { init(next) { this.next = next; } } var head;
        for (var i = 0; i < 1000000; i = i + 1) head = Link(head);";
    let stats = stats(&[], source);
    let chain = row(&stats["retainers"], json!({ "class": "Link" }));
    assert_eq!((&chain["path"], &chain["folded"]), (&json!("head"), &json!(999_999)));
    assert_eq!(chain["retained"], 1_000_000 * number(&chain["bytes"]));
}

const MAKERS: &str = "class P { init(x) { this.x = x; } }
fun make(x) { return P(x); }
var kept = [];
fun keep(i) { kept.append(make(i)); }
fun drop(i) { fun get() { return i; } return make(get()).x + len([i]) + len(Map()); }
for (var i = 0; i < 30000; i = i + 1) if (i % 100 == 0) keep(i); else drop(i);";

#[test]
fn sites_are_exact_and_split_by_caller() {
    let made = |site: &Value| [&site["allocated_objects"], &site["live_objects"]].map(number);
    for tier in TIERS {
        let sites = &stats(&[tier], MAKERS)["sites"];
        assert_eq!(made(row(sites, json!({ "class": "P", "line": 2 }))), [30_000, 300]);
        let growth = row(sites, json!({ "class": "List", "line": 4 }));
        assert!(made(growth) == [0, 0] && number(&growth["allocated_bytes"]) >= 8 * 300);

        let sites = &stats(&[tier, "--site-depth=2"], MAKERS)["sites"];
        for (function, line, counts) in [("keep", 4, [300, 300]), ("drop", 5, [29_700, 0])] {
            let callers = json!([{ "file": "test.lox", "line": line, "function": function }]);
            assert_eq!(made(row(sites, json!({ "class": "P", "callers": callers }))), counts);
        }
    }
}

#[test]
fn sites_count_the_collections_survived() {
    let source = "var old = [];\ngc(); gc();\nvar middle = [];\ngc();\nvar young = [];";
    for collector in COLLECTORS {
        let sites = &stats(&[collector], source)["sites"];
        let age = |line| number(&row(sites, json!({ "line": line }))["max_age"]);
        assert_eq!([1, 3, 5].map(age), [3, 1, 0], "{collector}");
    }
}

#[test]
fn every_tier_and_collector_counts_the_same_objects() {
    let projectiles = fs::read_to_string(path("samples/projectiles.lox")).unwrap();
    for source in [MAKERS, ZOO, &projectiles] {
        let counts = |flags: &[&str]| {
            let (_, stats) = run_with_stats(flags, source);
            let may_elide = !flags.iter().any(|f| f.ends_with("=off") || f.ends_with("-escape"));
            let mut counts = BTreeMap::new();
            for site in rows(&stats["sites"]) {
                let [made, elided] =
                    ["allocated_objects", "elided_objects"].map(|f| number(&site[f]));
                assert!(elided <= if may_elide { made } else { 0 }, "{site}");
                let class = site["class"].as_str().unwrap().to_owned();
                if made > 0 && !["String", "StringBuffer", "Cell", "BoundMethod"].contains(&&*class)
                {
                    counts.insert((number(&site["line"]), class), made);
                }
            }
            counts
        };
        let interpreted = counts(&["--jit=off"]);
        assert!(interpreted.len() > 3);
        for flag in TIERS.into_iter().chain(COLLECTORS) {
            assert_eq!(counts(&[flag]), interpreted, "{flag}");
        }
        for passes in ["-inline", "-escape", "-dead", "-gvn,-hoist", "-prune"] {
            let flags = ["--jit-threshold=2", "--jit-passes", passes];
            assert_eq!(counts(&flags), interpreted, "{passes}");
        }
    }
}

#[test]
fn an_object_that_dies_before_a_deoptimisation_is_counted() {
    let source = "class P {} fun f(k) { P(); return k + 1; }
        for (var i = 0; i < 9; i = i + 1) f(i); f(0.5);";
    let sites = &stats(&["--jit-threshold=2", "--jit-passes=-escape"], source)["sites"];
    assert_eq!(row(sites, json!({ "class": "P" }))["allocated_objects"], 10);
}

/// `leaf` and `middle` are inlined into `outer`. The `Pair`s and `box` need never be made.
const INLINED: &str = "class Pair { init(a, b) { this.a = a; this.b = b; } }
class Box { init(item) { this.item = item; } }
var kept = [];
fun leaf(i, box) { var own = List(100, i); snapshot(i); return len(own) + len(box.item); }
fun middle(i) {
  var box = Box(List(200, i));
  var pair = Pair(i, i + 1);
  return leaf(i, box) + pair.a + pair.b;
}
fun outer(i) {
  kept.append(Box(List(300, i)));
  var unused = Box(List(400, i)); kept.append(unused); kept.pop();
  return middle(i) + Pair(i, i).a;
}
for (var i = 0; i < 40; i = i + 1) outer(i);";

#[test]
fn only_objects_that_do_not_escape_are_elided() {
    let stats = stats(&["--jit-threshold=2"], INLINED);
    for (class, line, escapes) in
        [("Box", 6, false), ("Pair", 7, false), ("Pair", 13, false), ("Box", 11, true)]
    {
        let site = row(&stats["sites"], json!({ "class": class, "line": line }));
        let elided = number(&site["elided_objects"]);
        assert!(if escapes { elided == 0 } else { elided >= 35 }, "{site}");
        assert_eq!(site["allocated_objects"], 40);
    }
    let outer = row(&stats["methods"], json!({ "method": "outer" }));
    assert!(number(&outer["code"]) > 0 && number(&outer["code_metadata"]) > 0, "{outer}");
}

#[test]
fn a_heap_seen_from_inlined_frames_lacks_only_the_elided_objects() {
    let heap = |flags: &[&str]| {
        let stats = stats(&[flags, &["--stats-at=mark:39", "--top=1000"]].concat(), INLINED);
        let inlined = stats["jit"]["decisions"].to_string().contains("Inlined leaf.");
        assert_eq!(inlined, flags[0] != "--jit=off");
        let object = |row: &Value| {
            let [path, class] = ["path", "class"].map(|f| row[f].as_str().unwrap().to_owned());
            (path, class, row["site"].to_string(), number(&row["retained"]))
        };
        BTreeSet::from_iter(rows(&stats["retainers"]).iter().map(object))
    };
    let interpreted = heap(&["--jit=off"]);
    assert!(interpreted.iter().any(|(path, ..)| path == "(locals of outer) unused.item"));
    assert_eq!(heap(&["--jit-threshold=2", "--jit-passes=-escape"]), interpreted);

    for collector in COLLECTORS {
        let compiled = heap(&["--jit-threshold=2", collector, "--gc-stress"]);
        let lost = Vec::from_iter(interpreted.difference(&compiled));
        let paths =
            Vec::from_iter(lost.iter().map(|(path, ..)| path.replace("(locals of middle) ", "")));
        assert_eq!(paths, ["box", "box.item", "pair"]);
        // What an elided object holds is still alive, but its path has no names.
        let (_, class, site, retained) = lost[1].clone();
        let orphan = ("(temporaries) (temporary)".to_owned(), class, site, retained);
        assert_eq!(Vec::from_iter(compiled.difference(&interpreted)), [&orphan]);
    }
}

#[test]
fn marks_record_the_census_and_can_be_the_subject() {
    let entries = |objects: &Value| number(&row(objects, json!({ "class": "Entry" }))["count"]);
    for (at, taken, count) in
        [("exit", "exit", 40), ("mark:before", "mark:before", 20), ("mark:no", "exit", 40)]
    {
        let stats = stats(&["--stats-at", at], CACHE);
        assert_eq!((&stats["heap"]["at"], entries(&stats["objects"])), (&json!(taken), count));
        assert_eq!(stats["notes"].to_string().contains("never called snapshot"), at != taken);
        let marks = rows(&stats["snapshots"]).iter();
        let marks = marks.map(|mark| (mark["label"].as_str().unwrap(), entries(&mark["objects"])));
        assert_eq!(Vec::from_iter(marks), [("before", 20), ("after", 40)]);
    }
    assert!(run(&["--stats-at=never"], "").exits(64).stderr.contains("exit, peak or mark:LABEL"));
}

#[test]
fn the_peak_is_found_to_within_a_fifth() {
    for links in [3_000, 20_000, 300_000] {
        let source = format!(
            "class Link {{ init(next) {{ this.next = next; }} }}
            fun main() {{ var head; for (var i = 0; i < {links}; i = i + 1) head = Link(head); }}
            main(); for (var i = 0; i < 1000; i = i + 1) Link(nil);"
        );
        for collector in COLLECTORS {
            let peak = stats(&[collector, "--stats-at=peak"], &source);
            let found = row(&peak["objects"], json!({ "class": "Link" }));
            let missed = links - number(&found["count"]);
            let bytes = missed * number(&found["bytes"]) / number(&found["count"]);
            assert!(missed <= links / 5 || bytes <= 16 << 10, "{collector} {links}: {found}");
            assert_eq!(peak["retainers"][0]["path"], "(locals of main) head");
        }
        let said = run(&["--stats"], &source).stderr.contains("small part of the peak");
        assert!(said || links == 3_000);
    }
}

#[test]
fn every_ending_has_tables_and_dumps_of_the_heap_before_it_unwinds() {
    for (ending, outcome, code) in [
        ("exit(3);", "exit", 3),
        ("nil();", "runtime_error", 70),
        ("while (true) print 1;", "output_limit", 70),
        ("while (true) {}", "timeout", 70),
        ("while (true) held = [held, List(999, 0)];", "out_of_memory", 70),
    ] {
        let folder = Folder::with(&format!(
            "class Held {{}} fun main() {{ var held = Held(); {ending} }} main();"
        ));
        let limits = if outcome == "timeout" { "--timeout=0.3" } else { "--max-output=1K" };
        let reports = "--stats --stats-json=a.json --heap-dump=a.heapsnapshot --trace=t.json";
        let run = folder.run(&format!("{limits} --max-heap=8M {reports} a.lox")).exits(code);
        assert!(run.stderr.contains("Held"), "{run:?}");
        assert_eq!(folder.json("a.json")["run"]["outcome"], outcome);
        let why = folder.run("analyze a.heapsnapshot --why Held").exits(0).stdout;
        assert!(why.contains("(locals of main) held"), "{why}");
        row(&folder.json("t.json")["traceEvents"], json!({ "args": { "exit_code": code } }));
    }
}

#[test]
fn analyze_gives_the_tables_of_the_run() {
    for at in ["exit", "peak", "mark:built"] {
        let folder = Folder::with(ZOO);
        let dumps = "--heap-dump=a.heapsnapshot --heap-dump=a.hprof --heap-dump=a.pb.gz";
        folder
            .run(&format!("--jit=off --stats-at={at} --stats-json=run.json {dumps} a.lox"))
            .exits(70);
        assert!(folder.read("a.hprof").starts_with(b"JAVA PROFILE 1.0.2\0"));
        assert!(folder.read("a.pb.gz").starts_with(&[0x1f, 0x8b]));
        let text = folder.run("analyze a.heapsnapshot --stats-json=file.json").exits(0).stdout;
        assert!(text.contains("Who holds the memory") && text.contains("Allocation sites"));
        let tables = ["objects", "classes", "retainers", "sites", "methods"];
        for table in &tables[..if at == "exit" { 5 } else { 3 }] {
            assert_eq!(folder.json("run.json")[table], folder.json("file.json")[table], "{at}");
        }
    }
}

#[test]
fn analyze_lists_objects_and_says_why_they_live() {
    let folder = Folder::with(CACHE);
    folder.run("--heap-dump=a.heapsnapshot a.lox").exits(0);
    let ask = |question: &str| folder.run(&format!("analyze a.heapsnapshot --top=2 {question}"));
    let list = ask("--list Entry").exits(0).stdout;
    let id = list.lines().nth(2).unwrap().split_whitespace().next().unwrap();
    let whys = [id, "Entry"].map(|what| ask(&format!("--why {what}")).exits(0).stdout);
    expect![[r#"
        == Entry: 40 objects ==
          id  size  retained  made at  references
          12  16 B  7.87 KiB  a.lox:4  .next → List @49, .(class) → Class @1
           9  16 B      16 B  a.lox:4  .(class) → Class @1
          … and 38 more (--top N)
        --why ID shows who holds one of them.
        == Why 12 is alive ==
        Entry @12, made at a.lox:4, takes 16 B and retains 7.87 KiB.
        Path from a root: cache.entries[3]

        It is referred to by:
          holder   through  holder's path
          List @8  [3]      cache.entries

        It would be freed with any one of these, nearest first:
          object    retained  path
          List @8   9.02 KiB  cache.entries
          Cache @3  9.03 KiB  cache
        == Why Entry is alive ==
          count  bytes   share  an id  held as
             40  640 B  100.0%      9  cache.entries[*]
        Each object is counted under one path. --why ID shows all that hold it.
    "#]]
    .assert_eq(&(list + &whys.concat()));
    assert!(ask("--list Entyr").exits(64).stderr.contains("List, Entry"));
    assert!(ask("--why 9999").exits(64).stderr.contains("No object has the id 9999"));
}

#[test]
fn diff_follows_objects_as_they_move() {
    for flag in COLLECTORS.into_iter().chain(["--gc-stress"]) {
        let folder = Folder::with(CACHE);
        folder.run(&format!("{flag} a.lox -- dump")).exits(0);
        let diff =
            |more| folder.run(&format!("diff before.heapsnapshot after.heapsnapshot {more}"));
        assert!(diff("--stats-json=d.json".into()).exits(0).stdout.contains("matched by identity"));
        let json = folder.json("d.json");
        row(
            &json["objects"],
            json!({ "class": "Entry", "new": 30, "freed": 10, "path": "cache.entries[*]" }),
        );
        let growth = number(&json["bytes_delta"]);
        diff(format!("--fail-over={growth}")).exits(0);
        assert!(diff(format!("--fail-over={}", growth - 1)).exits(1).stderr.contains("grew"));
        folder.run("diff after.heapsnapshot before.heapsnapshot --fail-over=0").exits(0);
    }
}

#[test]
fn diff_compares_two_runs_by_class() {
    let folder = Folder::with(CACHE);
    folder.run("--stats-at=mark:before --heap-dump=a.heapsnapshot a.lox").exits(0);
    folder.run("--heap-dump=b.heapsnapshot a.lox").exits(0);
    let diff = folder.run("diff a.heapsnapshot b.heapsnapshot --stats-json=d.json").exits(0);
    assert!(diff.stdout.contains("different runs"));
    row(&folder.json("d.json")["objects"], json!({ "class": "Entry", "new": 20, "freed": 0 }));
}

#[test]
fn an_unwritable_path_is_reported_before_the_program_runs() {
    let folder = Folder::with("print 1;");
    for (option, code, cause) in [
        ("--heap-dump=no/a.hprof", 74, "no/a.hprof"),
        ("--trace=no/t.json", 74, "no/t.json"),
        ("--stats-json=.", 74, "directory"),
        ("--heap-dump=a.txt", 64, ".heapsnapshot, .hprof or .pb.gz"),
        ("--trace=a.lox", 64, "is an input"),
    ] {
        let run = folder.run(&format!("--heap-dump=fine.hprof {option} a.lox")).exits(code);
        assert!(run.stdout.is_empty() && run.stderr.contains(cause), "{run:?}");
    }
    assert_eq!(folder.files(), 1);
    for (flags, file, cause) in [
        (&[][..], "no/a.hprof", "no/a.hprof"),
        (&[], "a.txt", ".heapsnapshot, .hprof or .pb.gz"),
        (&["--sandbox"], "a.hprof", "sandbox"),
    ] {
        let run = run(flags, format!("heapDump(\"{file}\");")).exits(70);
        assert_eq!(run.stderr.lines().next().unwrap().matches(cause).count(), 1, "{run:?}");
    }
}

#[test]
#[cfg(unix)]
fn a_failed_dump_leaves_the_earlier_one_whole() {
    let folder = Folder::with(CACHE);
    folder.write("a.heapsnapshot", "earlier");
    let mut full_disk = std::process::Command::new("sh");
    full_disk.current_dir(&folder.0).args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh"]);
    full_disk.args([env!("CARGO_BIN_EXE_glasslox"), "--heap-dump=a.heapsnapshot", "a.lox"]);
    assert!(Run::of(&mut full_disk).exits(74).stderr.contains("Cannot write 'a.heapsnapshot'"));

    folder.write("a.lox", "print;");
    folder.run("--heap-dump=a.heapsnapshot a.lox").exits(65);
    assert_eq!((folder.read("a.heapsnapshot"), folder.files()), (b"earlier".to_vec(), 2));
}

#[test]
fn a_file_that_is_no_snapshot_is_refused_with_the_cause() {
    let folder = Folder::with(CACHE);
    folder.run("--heap-dump=a.heapsnapshot --heap-dump=a.hprof --stats-json=a.json a.lox").exits(0);
    folder.write("cut", &folder.read("a.heapsnapshot")[..2000]);
    for (file, cause) in [
        ("cut", "truncated"),
        ("a.hprof", "an HPROF dump"),
        ("a.json", "without a \"snapshot\" key"),
        ("a.lox", "not a .heapsnapshot"),
        ("absent", "Cannot read 'absent'"),
    ] {
        for command in ["analyze", "diff a.heapsnapshot"] {
            let run = folder.run(&format!("{command} {file}")).exits(74);
            assert!(run.stdout.is_empty() && run.stderr.contains(cause), "{run:?}");
        }
    }
    folder.run("analyze a.heapsnapshot --stats-json=a.heapsnapshot").exits(64);
}

/// Each field of `old` is in `new`, with a value of the same type.
fn assert_has_fields(new: &Value, old: &Value, at: &str) {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            for (key, old) in old {
                let at = format!("{at}.{key}");
                assert_has_fields(new.get(key).unwrap_or_else(|| panic!("{at} is gone")), old, &at);
            }
        }
        (Value::Array(new), Value::Array(old)) => {
            assert!(old.is_empty() || !new.is_empty(), "{at} is empty");
            new.iter().zip(old).for_each(|(new, old)| assert_has_fields(new, old, at));
        }
        _ if new.is_null() || old.is_null() => {}
        _ => assert_eq!(std::mem::discriminant(new), std::mem::discriminant(old), "{at}"),
    }
}

/// One run of `heaps/zoo.lox` wrote both files. They are never to be regenerated.
#[test]
fn version_1_of_both_formats_still_holds() {
    let old: Value = serde_json::from_str(include_str!("heaps/version-1.json")).unwrap();
    let folder = Folder::with(ZOO);
    folder.write("old.heapsnapshot", include_str!("heaps/version-1.heapsnapshot"));
    folder.run("analyze old.heapsnapshot --stats-json=read.json").exits(0);
    let read = folder.json("read.json");
    for table in ["objects", "classes", "methods", "retainers", "sites"] {
        assert_eq!(rows(&read[table]).len(), rows(&old[table]).len());
        for (read, old) in rows(&read[table]).iter().zip(rows(&old[table])) {
            row(&json!([read]), old.clone());
        }
    }
    folder.run("--jit=off --stats-json=new.json a.lox").exits(70);
    let new = folder.json("new.json");
    assert_eq!(new["version"], 1);
    assert_has_fields(&new, &old, "");
}
