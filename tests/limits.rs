//! No program can outlast, outgrow or outprint its limits. docs/limits.md lists them.
//!
//! Nothing here is timed. A limit that fails to hold hangs its test, or passes a cap on the process.

mod common;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use common::{Run, TIERS, run, run_with_stats};
use serde_json::Value;
use tempfile::TempDir;

/// Programs that never end. Each is on line 2, after [`HELD`].
const ENDLESS: [&str; 4] = [
    "while (true) {}",
    "fun spin() { for (var i = 0; true; i = i + 1) {} } spin();",
    "fun fork(n) { return n == 0 or fork(n - 1) == fork(n - 1); } fork(100);",
    "while (true) gc();",
];

/// Programs that want more memory than there is.
const GREEDY: [&str; 10] = [
    "List(1000000000000, 0);",
    "var s = \"ab\"; while (true) s = s + s;",
    "var xs = [1]; for (var i = 0; i < 60; i = i + 1) xs = [xs, xs]; str(xs);",
    "List(100000, List(100000, 1).join(\"\")).join(\"\");",
    "class Link { init(next) { this.next = next; } } var head; while (true) head = Link(head);",
    "var xs = []; while (true) xs.append(1);",
    "var m = Map(); while (true) m[[]] = 1;",
    "var xs = []; while (true) xs.append(WeakRef(xs));",
    "var xs = []; while (true) { class C { m() {} } xs.append(C); }",
    "var f; while (true) { var g = f; fun h() { g(); } f = h; }",
];

/// A first line that leaves something to find in the output and in the reports.
const HELD: &str = "class Held {} var held = Held(); print \"before\";\n";

/// The run ended on line 2 for this reason, and reported its heap.
#[track_caller]
fn assert_stopped((run, stats): &(Run, Value), outcome: &str) {
    let (code, message) = match outcome {
        "timeout" => (70, "Time limit exceeded."),
        "out_of_memory" => (70, "Out of memory."),
        "output_limit" => (70, "Output limit exceeded."),
        _ => (130, "Interrupted."),
    };
    assert!(run.stderr.starts_with(&format!("{message}\n[line 2] in ")), "{}", run.stderr);
    assert!(run.stdout.starts_with("before\n"));
    assert_eq!((run.code, stats["run"]["outcome"].as_str()), (Some(code), Some(outcome)));
    assert!(stats["objects"].as_array().unwrap().iter().any(|row| row["class"] == "Held"));
}

/// A run whose three streams are pipes that nobody is attending to.
struct Started {
    child: Child,
    folder: TempDir,
}

impl Started {
    /// `caps` are shell commands such as `ulimit -v 1000;`.
    fn new(caps: &str, flags: &str, source: &str) -> Started {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("test.lox"), source).unwrap();
        let script = format!("{caps} exec \"$0\" --stats-json stats.json {flags} test.lox");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_glasslox")]).current_dir(&folder);
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Started { child: shell.spawn().unwrap(), folder }
    }

    /// Waits for the program to call `print_error`, then presses Ctrl-C.
    fn interrupt(mut self) -> Started {
        BufReader::new(self.child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Run::of(Command::new("sh").args(["-c", &format!("kill -INT {}", self.child.id())]))
            .exits(0);
        self
    }

    /// Reads the pipes only once the process has ended.
    fn end(mut self) -> (Run, Value) {
        let _input = self.child.stdin.take();
        self.child.wait().unwrap();
        let run = Run::from(self.child.wait_with_output().unwrap());
        let json = fs::read(self.folder.path().join("stats.json"));
        (run, json.map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap()))
    }
}

#[test]
fn the_time_limit_stops_loops_and_recursion_in_every_tier() {
    for (source, tier) in ENDLESS.into_iter().flat_map(|source| TIERS.map(|tier| (source, tier))) {
        assert_stopped(
            &run_with_stats(&[tier, "--timeout=0.5"], [HELD, source].concat()),
            "timeout",
        );
    }
}

#[test]
#[cfg(unix)]
fn ctrl_c_stops_any_program() {
    for source in ENDLESS.into_iter().chain(["readLine();", "while (true) print 1;"]) {
        for tier in TIERS {
            let source = format!("{HELD}print_error(\"ready\"); {source}");
            assert_stopped(&Started::new("", tier, &source).interrupt().end(), "interrupted");
        }
    }
}

#[test]
#[cfg(unix)]
fn the_time_limit_stops_blocked_reads_and_writes() {
    for source in ["readLine();", "getc();", "readFile(\"/dev/stdin\");", "while (true) print 1;"] {
        assert_stopped(
            &Started::new("", "--timeout=0.5", &[HELD, source].concat()).end(),
            "timeout",
        );
    }
    // Here even the message cannot be written, or the program has nothing left to do but write.
    for (flags, source) in [
        ("--stats 2>&1", "while (true) print 1;"),
        ("", "while (true) print_error(1);"),
        ("", "print List(30000, 1);"),
    ] {
        let (run, stats) = Started::new("", &format!("--timeout=0.5 {flags}"), source).end();
        assert_eq!((run.code, stats["run"]["outcome"].as_str()), (Some(70), Some("timeout")));
    }
}

#[test]
fn the_output_limit_is_exact() {
    let endless_line = "var xs = [1]; for (var i = 0; i < 60; i = i + 1) xs = [xs, xs]; print xs;";
    for source in ["while (true) print 12345;", endless_line] {
        for tier in TIERS {
            let ended = run_with_stats(&[tier, "--max-output=100K"], [HELD, source].concat());
            assert_stopped(&ended, "output_limit");
            assert_eq!(ended.0.stdout.len(), 100 << 10);
        }
    }
    assert_eq!(run(&["--max-output=4"], "print 1; print_error(2);").exits(0).stdout, "1\n");
    run(&["--max-output=3"], "print 1; print_error(2);").exits(70);
}

#[test]
fn the_heap_limit_stops_greed_under_every_collector() {
    for source in GREEDY {
        for (collector, tier) in glasslox::collectors().chain(["generational"]).zip(TIERS) {
            let flags = ["--max-heap=4M", "--gc", collector, tier];
            let ended = run_with_stats(&flags, [HELD, source].concat());
            assert_stopped(&ended, "out_of_memory");
            let peak = ended.1["heap"]["peak_used_bytes"].as_u64().unwrap();
            assert!(peak <= 4 << 20, "{source} used {peak} under {flags:?}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_cap_on_the_process_is_the_same_error() {
    for source in GREEDY {
        for (cap, flags) in [
            ("ulimit -v 200000;", "--max-heap=1G"),
            ("ulimit -d 80000;", "--max-heap=1G"),
            ("ulimit -d 80000;", "--gc=semispace"),
        ] {
            let (run, stats) = Started::new(cap, flags, &[HELD, source].concat()).end();
            assert!(run.exits(70).stderr.starts_with("Out of memory.\n[line 2]"));
            assert_eq!(stats["run"]["outcome"], "out_of_memory");
            let is_missing = stats["notes"].to_string().contains("missing, not empty");
            assert_eq!(stats["objects"].as_array().unwrap().is_empty(), is_missing, "{source}");
        }
    }
    let (run, _) = Started::new("ulimit -d 20000;", "", "print 1;").end();
    assert!(run.exits(70).stderr.starts_with("Out of memory.\nNo room for a heap"));
}

/// The caps run from too little for any graph to enough for all. Identities taken in mid-run
/// must also live through a collection.
#[test]
#[cfg(target_os = "linux")]
fn looking_at_the_heap_never_aborts_under_a_cap() {
    let links = "class Link { init(next) { this.next = next; } } var head;
        for (var i = 0; i < 500000; i = i + 1) head = Link(head);";
    let keys = "var m = Map(); for (var i = 0; i < 150000; i = i + 1) m[str(i)] = [];";
    for (source, at) in [(links, "exit"), (links, "mark:m"), (keys, "exit")] {
        let flags = format!("--max-heap=1G --stats-at={at} --heap-dump=a.pb.gz");
        let source = format!("{source} snapshot(\"m\"); gc();");
        let dumped = (50..=140).step_by(10).map(|megabytes| {
            let (run, _) =
                Started::new(&format!("ulimit -d {megabytes}000;"), &flags, &source).end();
            assert!(matches!(run.code, Some(0 | 70)), "{megabytes} MB, {at}: {run:?}");
            run.code == Some(0) && run.stderr.is_empty()
        });
        let dumped = Vec::from_iter(dumped);
        assert!(!dumped[0] && dumped[9], "{at}: {dumped:?}");
    }
    // The budget knows nothing of the graph that the report keeps from the mark.
    let source = links.replace("500000", "1000000") + "snapshot(1); gc();";
    let flags = "--max-heap=1G --stats-at=mark:1 --heap-dump=a.pb.gz";
    for megabytes in (106..=118).step_by(4) {
        let (run, _) = Started::new(&format!("ulimit -d {megabytes}000;"), flags, &source).end();
        assert!(matches!(run.code, Some(0 | 70)), "{megabytes} MB: {run:?}");
    }
}

#[test]
fn dumps_are_written_after_a_limit() {
    let folder = tempfile::tempdir().unwrap();
    for (limit, source) in [("--max-heap=1M", GREEDY[4]), ("--timeout=0.5", ENDLESS[0])] {
        let dump = folder.path().join("end.heapsnapshot");
        run(&[limit, "--heap-dump", dump.to_str().unwrap()], [HELD, source].concat()).exits(70);
        let tables = Run::of(common::glasslox().args(["analyze", "--list", "Held"]).arg(&dump));
        assert!(tables.exits(0).stdout.contains("Held"));
        fs::remove_file(dump).unwrap();
    }
}

/// One list lives for each twenty that die, so every collection frees less than the last.
#[test]
fn thrashing_ends_after_a_few_collections() {
    let source = "var head; while (true) { head = [head]; for (var i = 0; i < 20; i = i + 1) \
                  held.last = [i, i, i]; }";
    for collector in glasslox::collectors() {
        let ended = run_with_stats(&["--max-heap=2M", "--gc", collector], [HELD, source].concat());
        assert_stopped(&ended, "out_of_memory");
        let majors = ended.1["gc"]["major"].as_u64().unwrap();
        assert!(majors < 150, "{majors} major collections under {collector}");
    }
}

/// Any of these tables would pass the cap if it kept its dead entries.
#[test]
#[cfg(target_os = "linux")]
fn side_tables_stay_bounded_under_churn() {
    for body in [
        "m[i] = i; m.remove(i - 100);",
        "var key = []; m[key] = i; m.remove(m[0]); m[0] = key;",
        "m[0] = WeakRef([]);",
        "if (i % 10 == 0) { class C { m() {} } C().x = i; }",
    ] {
        let source = format!("var m = Map(); for (var i = 0; i < 2000000; i = i + 1) {{ {body} }}");
        Started::new("ulimit -d 80000;", "--max-heap=4M", &source).end().0.exits(0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn memory_goes_back_to_the_system_after_a_peak() {
    let source = r#"
        fun resident() {
          return num(readFile("/proc/self/status").split("VmRSS:")[1].split("kB")[0]) / 1024;
        }
        var all = List(10000, nil);
        for (var i = 0; i < 10000; i = i + 1) all[i] = List(i % 500 == 0 and 250000 or 1250, 0);
        var peak = resident();
        all = nil;
        gc();
        print peak - resident();"#;
    for collector in glasslox::collectors() {
        let freed: f64 = run(&["--gc", collector], source).exits(0).stdout.trim().parse().unwrap();
        assert!(freed > 100.0, "{collector} gave back {freed} MiB of 133");
    }
}

/// `template` for each `#` from 0 up to `count`.
fn many(count: usize, template: &str) -> String {
    (0..count).map(|i| template.replace('#', &i.to_string())).collect()
}

fn nest(count: usize, open: &str, middle: &str, close: &str) -> String {
    [&open.repeat(count), middle, &close.repeat(count)].concat()
}

/// Each of these takes well under a second, and would take minutes if its cost were quadratic.
#[test]
#[cfg(unix)]
fn big_programs_below_the_limits_run() {
    let deep_list = "var xs; for (var i = 0; i < 500000; i = i + 1) xs = [xs]; print len(str(xs));";
    let deep_calls = "return n == 0 and 0 or 1 + f(n - 1);";
    for (source, output) in [
        (format!("var s = 0; {} print s;", many(70_000, "s = s + #.5;")), "2450000000"),
        (format!("{} print g69999;", many(70_000, "var g# = \"s#\";")), "s69999"),
        (format!("fun f() {{ {} print v59999; }} f();", many(60_000, "var v# = #;")), "59999"),
        (format!("class C {{}} var c = C(); {} print c.f0;", many(150_000, "c.f# = #;")), "0"),
        (format!("class C {{ {} }} print C().m7();", many(20_000, "m#() { return #; }")), "7"),
        (format!("var x = 49999; {} {{}}", many(50_000, "if (x == #) print #; else ")), "49999"),
        (format!("var a = 1; print a{};", " + a".repeat(200_000)), "200001"),
        (format!("print {};", nest(200_000, "(", "1", ")")), "1"),
        (format!("print len([{}1]);", "1, ".repeat(200_000)), "200001"),
        (nest(50_000, "{", "print 1;", "}"), "1"),
        (nest(20_000, "fun f() {", "print 1;", "} f();"), "1"),
        (deep_list.into(), "1000003"),
        (format!("fun f(n) {{ {} {deep_calls} }} print f(100000);", many(63, "var v#;")), "100000"),
    ] {
        for tier in ["--jit=auto", "--jit=eager"] {
            let (run, _) = Started::new("ulimit -t 20;", tier, &source).end();
            assert_eq!(run.stdout.trim_end(), output, "{source:.60} under {tier}: {}", run.stderr);
        }
    }
}

#[test]
#[cfg(unix)]
fn a_long_repl_session_keeps_its_early_functions() {
    let entries = format!("fun first() {{ return 7; }}\n{}first()", many(20_000, "var a# = #;\n"));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("entries"), entries).unwrap();
    let entries = fs::File::open(folder.path().join("entries")).unwrap();
    assert_eq!(Run::of(common::glasslox().stdin(entries)).exits(0).stdout, "7\n");
}

#[test]
fn members_are_found_through_deep_inheritance_and_forked_shapes() {
    let source = r#"
        fun tower(answer) {
          class Base { m() { return answer; } static s() { return -answer; } }
          var classes = [Base];
          for (var i = 0; i < 300; i = i + 1) {
            var parent = classes[i];
            class Same < parent {}
            class Other < parent { m() { return 0; } }
            classes.append(i == 199 and Other or Same);
          }
          var sum = 0;
          for (var i = 300; i >= 0; i = i - 1) sum = sum + classes[i]().m() * 1000 + classes[i].s();
          return sum;
        }
        print tower(1); gc(); print tower(2);
        class C {}
        var a = C(); a.x = 1; a.y = 2; a.z = 3;
        var b = C(); b.x = 1; b.y = 2; b.z = 3; b.w = 4;
        var c = C(); c.x = 5; c.z = 6; c.w = 7;
        print [b.x, b.z, b.w, c.x, c.z, c.w];
        c.y;"#;
    for tier in TIERS {
        let run = run(&[tier], source).exits(70);
        assert_eq!(run.stdout, "199699\n399398\n[1, 3, 4, 5, 6, 7]\n");
        assert!(run.stderr.starts_with("Undefined property 'y'."));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn source_past_a_limit_is_refused_by_name_also_under_a_cap() {
    let nesting = "Can't nest more than 250000 levels deep.";
    let captures = format!(
        "{{ {} {} }}",
        many(3000, "var v#;"),
        nest(3000, "fun f() {", &many(3000, "v#;"), "}")
    );
    for (source, message) in [
        (" ".repeat(glasslox::MAX_SOURCE_BYTES + 1), "Source is longer than 16777216 bytes."),
        (format!("{};", nest(250_001, "(", "1", ")")), nesting),
        (format!("1{};", "+1".repeat(250_001)), nesting),
        (nest(250_001, "fun f() {", "", "}"), nesting),
        (format!("{{ {} }}", many(65_536, "var v#;")), "Can't have more than 65535 variables"),
        (format!("f({}1);", "1, ".repeat(255)), "Can't have more than 255 arguments."),
        (captures, "Can't capture more than 4194304 variables."),
    ] {
        let refusal = |caps| Started::new(caps, "", &source).end().0.exits(65).stderr;
        assert!(refusal("ulimit -t 20;").contains(message), "{message}");
        let capped = refusal("ulimit -t 20; ulimit -v 300000;");
        assert!(capped.contains(message) || capped.contains("Not enough memory to compile"));
    }
    let (run, _) = Started::new("ulimit -v 300000;", "", &"a=1;".repeat(3_000_000)).end();
    assert!(run.exits(65).stderr.contains("Not enough memory to compile this much source."));
}
