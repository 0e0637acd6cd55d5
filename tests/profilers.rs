//! Profilers from the command line: the built-in ones, plug-ins in C, and the registry.

mod common;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use common::{Run, TIERS, glasslox, path, run, run_with_stats};
use expect_test::{expect, expect_file};
use glasslox::extensions::{self, Extension};
use tempfile::TempDir;

/// Builds `libglasslox-profiler-probe.so` in a new folder.
fn compile(source: &Path, flags: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-pthread", "-I"]).arg(path("include")).args(flags).arg(source);
    Run::of(cc.arg("-o").arg(folder.path().join("libglasslox-profiler-probe.so"))).exits(0);
    folder
}

fn probe(flags: &[&str]) -> TempDir {
    compile(&path("tests/plugins/probe.c"), flags)
}

/// Runs `source` with `folder` as the library path and the working folder.
fn run_in(folder: &TempDir, flags: &[&str], source: &str) -> Run {
    fs::write(folder.path().join("test.lox"), source).unwrap();
    let mut command = glasslox();
    command.env("LD_LIBRARY_PATH", folder.path()).current_dir(folder);
    Run::of(command.args(flags).arg("test.lox"))
}

#[test]
fn a_plugin_uses_the_whole_interface() {
    let source = "class Point { init(x) { this.x = x; } }
        fun look(value) { return inspect(value); }
        var point = Point(1); Point(2);
        { class Brief {} } gc();
        { class Unheard {} } gc();
        print look(point); print look(2.5); print look(\"a\" + chr(0));
        print keep(point);
        keep(point);";
    let expected = expect![[r#"
        A pointer that is needed is null.
        unloading 1
        major collection: gc() called
        unloaded Brief of test.lox:4
        major collection: gc() called
        Point instance: class 'Point', 16 bytes, number 0, tag 3, root 1, look:2 script:6
        2.5: class '', 0 bytes, number 2.5, tag 0, root 0, look:2 script:6
        a�: class 'String', 24 bytes, number 0, tag 0, root 1, look:2 script:6
        The result of a native function was refused: the handle is not from the callback under way.
        [line 8] in script
        runtime_error 70, 1 tagged
    "#]];
    let folder = probe(&[]);
    for tier in TIERS {
        let run = run_in(&folder, &[tier, "--profile", "probe"], source).exits(70);
        assert_eq!(run.stdout, "seen\ntrue\nseen\nnil\n");
        expected.assert_eq(&run.stderr);
    }

    let flags = ["--no-class-gc", "--profile", "libglasslox-profiler-probe.so"];
    let run = run_in(&folder, &flags, "{ class Brief {} } gc(); inspect(nil);").exits(70);
    assert!(run.stderr.contains("unloading 0\n") && !run.stderr.contains("Brief"), "{run:?}");
    assert!(run.stderr.contains("nil is not welcome.\n[line 1] in script"), "{run:?}");
}

#[test]
fn a_bad_profiler_stops_the_run_before_it_starts() {
    let good = probe(&[]);
    for (folder, profile, complaint) in [
        (&good, "absent", "libglasslox-profiler-absent.so: cannot open"),
        (&good, "absent", "LD_LIBRARY_PATH"),
        (&good, "./test.lox", "Cannot load the profiler './test.lox'"),
        (&good, "probe:no such: option", "'probe': no such: option."),
        (&good, "log:GcEnd,Lunch", "There is no event \"Lunch\""),
        (&good, "calls:fast", "has no options"),
        (&probe(&["-DVERSION=99"]), "probe", "built for version 99 of glasslox.h"),
        (&probe(&["-Dglx_plugin_version=other"]), "probe", "does not define glx_plugin_version"),
        (&probe(&["-Dglx_plugin_start=other"]), "probe", "does not define glx_plugin_start"),
        (&probe(&["-DUNBOUND"]), "probe", "undefined symbol: no_such_function"),
    ] {
        let run = run_in(folder, &["--profile", profile], "print 1;").exits(64);
        assert!(run.stdout.is_empty() && run.stderr.contains(complaint), "{run:?}");
    }
}

fn registry() -> Vec<Extension> {
    [extensions::functions(), extensions::events()].concat()
}

#[test]
fn rust_c_and_the_command_see_one_registry() {
    let mut expected = String::new();
    for Extension { id, index, description, parameters, errors } in registry() {
        expected += &format!("{index} {id}: {description}");
        for p in parameters {
            expected += &format!(" [{} {} {} {}]", p.name, p.kind, p.c_type, p.null_ok);
        }
        expected.extend(errors.iter().map(|&error| format!(" {}", error as u32 + 1)));
        expected += "\n";
    }
    assert_eq!(run_in(&probe(&[]), &["--profile", "probe:registry"], "").exits(0).stderr, expected);

    let text = Run::of(glasslox().arg("extensions")).exits(0).stdout;
    assert!(registry().iter().all(|it| text.contains(&it.id) && text.contains(it.description)));

    let json = Run::of(glasslox().args(["extensions", "--json"])).exits(0).stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let expected = serde_json::json!({
        "id": "IsClassUnloadingEnabled",
        "index": 4,
        "description": "Tells whether unreachable classes are collected.",
        "parameters": [{ "name": "enabled", "kind": "out", "type": "bool", "null_ok": false }],
        "errors": ["DuringCollection", "WrongPhase", "NullPointer"],
    });
    assert_eq!(
        (&json["functions"][4], &json["events"][3]["id"]),
        (&expected, &"ClassUnload".into())
    );
}

/// `UPDATE_EXPECT=1 cargo test --test profilers` rewrites both files.
#[test]
fn the_header_and_the_docs_are_current() {
    let header = Run::of(glasslox().args(["extensions", "--header"])).exits(0).stdout;
    expect_file![path("include/glasslox.h")].assert_eq(&header);

    let row = |it: &Extension| {
        let parameters = it.parameters.iter().map(|parameter| {
            format!(
                "`{}`{}",
                parameter.declaration(),
                if parameter.null_ok { " or NULL" } else { "" }
            )
        });
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        let errors = it.errors.iter().map(|error| format!("{error:?}")).collect::<Vec<_>>();
        let errors = if errors.is_empty() { String::new() } else { errors.join(", ") + " |" };
        let row =
            format!("| {} | `{}` | {} | {parameters} | {errors}", it.index, it.id, it.description);
        row.trim_end().to_owned() + "\n"
    };
    let [functions, events]: [String; 2] =
        [extensions::functions(), extensions::events()].map(|all| all.iter().map(row).collect());
    const MARK: &str = "<!-- The rest of this page is generated by tests/profilers.rs. -->";
    let docs = fs::read_to_string(path("docs/profilers.md")).unwrap();
    let (prose, _) = docs.split_once(MARK).unwrap();
    expect_file![path("docs/profilers.md")].assert_eq(&format!(
        "{prose}{MARK}\n\n### Events\n\n| | Event | When | Fields |\n|--:|---|---|---|\n{events}\n\
         ### Functions\n\n| | Function | What it does | Parameters | Errors |\n\
         |--:|---|---|---|---|\n{functions}"
    ));
}

#[test]
fn the_plugin_in_the_docs_works() {
    let docs = fs::read_to_string(path("docs/profilers.md")).unwrap();
    let (code, _) = docs.split_once("```c\n").unwrap().1.split_once("```").unwrap();
    let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&source, code).unwrap();
    let folder = compile(source.path(), &["-Wall", "-Werror"]);
    let run = run_in(&folder, &["--profile", "probe"], "var list = [1, 2]; gc();").exits(0);
    assert!(run.stderr.starts_with("major collection kept "), "{run:?}");
}

#[test]
fn the_size_sample_agrees_with_deep_size_of() {
    let folder = tempfile::tempdir().unwrap();
    for file in ["Makefile", "size.c", "size.lox"] {
        fs::copy(path("samples/plugins/size").join(file), folder.path().join(file)).unwrap();
    }
    let mut make = Command::new("make");
    make.current_dir(&folder).args(["--silent", "run"]).env("INCLUDE", path("include"));
    let run = Run::of(make.env("GLASSLOX", env!("CARGO_BIN_EXE_glasslox"))).exits(0);
    expect![[r#"
        a number: 0 bytes
        one node: 24 bytes
        a list of two nodes: 104 bytes
        a list of one node, twice: 80 bytes
        a ring of two nodes: 48 bytes
        a map: 256 bytes
        a chain of a million nodes: 24000000 bytes
    "#]]
    .assert_eq(&run.stdout);

    let source = r#"
        var text = "start"; for (var i = 0; i < 99; i = i + 1) text = text + "more";
        fun make(captured) { class A { m() { return captured; } static s() { return captured; } } return A; }
        fun counter() { var n = [0]; fun next() { n = [n]; } return next; }
        var A = make([1, 2]); var wide = A(); var map = Map();
        wide.a = text; wide.b = A; wide.c = wide; wide.d = map; wide.e = "literal"; map[wide] = [text];
        var all = [nil, true, "c", clock, text, A, A.s, A().m, counter(), wide, map, WeakRef(map), [].pop];
        all.append(all);
        for (var i = 0; i < len(all); i = i + 1) print getMemoryUsage(all[i]) - deepSizeOf(all[i]);"#;
    let run = run_in(&folder, &["--jit=eager", "--profile", "size"], source).exits(0);
    assert_eq!(run.stdout, "0\n".repeat(14));
}

#[test]
fn log_writes_a_line_for_each_event() {
    let source =
        "fun f() { class A {} return A(); }\nf(); gc(); snapshot(\"two\nlines\"); exit(3);";
    let lines = |profile| {
        let log = run(&["--jit=off", "--profile", profile], source).exits(3).stderr;
        log.lines()
            .map(|line| line.split_once(' ').unwrap().1.to_owned() + "\n")
            .collect::<String>()
    };
    let chosen = "log:VmStart,ClassLoad,ClassUnload,functionenter,FunctionExit,GcStart,Mark,VmEnd";
    expect![[r#"
        VmStart
        FunctionEnter function="script" function_id=1 file="test.lox" line=1
        FunctionEnter function="f" function_id=0 file="test.lox" line=1
        ClassLoad id=1 name="A" file="test.lox" line=1
        FunctionExit function="f" function_id=0 file="test.lox" line=1
        GcStart kind="major" cause="gc() called"
        ClassUnload id=1 name="A" file="test.lox" line=1
        Mark label="two\nlines"
        VmEnd outcome="exit" exit_code=3
    "#]]
    .assert_eq(&lines(chosen));
    let (usual, all) = (lines("log"), lines("log:all"));
    assert!(usual.contains("PhaseEnd name=\"mark\" duration_ns=") && !usual.contains("Allocate"));
    assert!(
        all.contains("class_name=\"A\" bytes=16 function=\"f\"") && all.contains("Free object=0x")
    );
}

#[test]
fn a_log_that_nobody_reads_does_not_defeat_the_time_limit() {
    let program = tempfile::NamedTempFile::new().unwrap();
    fs::write(&program, "fun f() {} while (true) f();").unwrap();
    let children = [("log:all", "off"), ("log:Mark", "trace")].map(|(profile, filter)| {
        let mut command = glasslox();
        command.env("GLASSLOX_LOG", filter).args(["--timeout=0.3", "--profile", profile]);
        command.arg(program.path()).stderr(Stdio::piped()).spawn().unwrap()
    });
    assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [Some(70); 2]);
}

#[test]
fn calls_prints_its_table_however_the_run_ends() {
    for tier in TIERS {
        let source = "fun f() {} for (var i = 0; i < 30000; i = i + 1) f(); f(1);";
        let table = run(&[tier, "--profile", "calls"], source).exits(70).stderr;
        let row = table.lines().find(|line| line.ends_with("  f (test.lox:1)")).unwrap();
        assert_eq!(row.split_whitespace().next(), Some("30,000"), "{table}");
    }
}

#[test]
fn glasslox_log_filters_spans_and_events() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("test.lox"), "class A {} fun f() { gc(); } f(); print 1;")
        .unwrap();
    let log = |filter| {
        Run::of(glasslox().env("GLASSLOX_LOG", filter).current_dir(&folder).arg("test.lox"))
    };
    let debug = log("debug").exits(0);
    assert_eq!(debug.stdout, "1\n");
    let phase =
        r#"collection{kind=Major cause="gc() called"}:phase{name="mark"}: glasslox::gc: done"#;
    for part in [phase, "loaded id=1 class=\"A\"", "glasslox::vm: end outcome=Ok"] {
        assert!(debug.stderr.contains(part), "{part} in {debug:?}");
    }
    assert!(!debug.stderr.contains("entered"));
    let calls = log("glasslox::call=trace").exits(0).stderr;
    assert_eq!((calls.lines().count(), calls.matches("function=\"f\"").count()), (4, 2), "{calls}");
    assert_eq!(log("").exits(0).stderr, "");
    assert!(log("gc=loud").exits(64).stderr.starts_with("GLASSLOX_LOG is not a filter"));
}

#[test]
fn glasslox_log_shows_compilations() {
    let mut command = glasslox();
    command.env("GLASSLOX_LOG", "glasslox::jit=debug").arg("--jit=eager");
    let log = Run::of(command.arg(path("samples/deoptimise.lox"))).exits(0).stderr;
    let is_compilation = |line: &str| line.contains("compile{function=") && line.contains(" code=");
    assert!(log.lines().any(is_compilation), "{log}");
}

/// Makes classes, each with an instance that caches and compiled code come to know.
const CLASSES: &str = "
    fun make(n) { class Made { init() { this.n = n; } get() { return this.n; } } return Made; }
    fun churn(count) { for (var i = 0; i < count; i = i + 1) if (make(i)().get() != i) exit(1); }";

#[test]
#[cfg(target_os = "linux")]
fn a_million_classes_take_no_more_memory_than_a_tenth_of_that() {
    let source = format!(
        r#"{CLASSES} fun peak() {{ print readFile("/proc/self/status").split("VmHWM:")[1].split("kB")[0]; }}
        churn(100000); peak(); churn(900000); peak();"#
    );
    let stdout = run(&[], source).exits(0).stdout;
    let peaks: Vec<u64> = stdout.split_whitespace().map(|kib| kib.parse().unwrap()).collect();
    // Four bytes kept for each class would be more than this.
    assert!(peaks[1] - peaks[0] < 3 << 10, "{peaks:?} KiB");
}

#[test]
fn no_class_gc_keeps_every_class() {
    let source = format!("{CLASSES} churn(30000); gc();");
    for tier in TIERS {
        let (run, stats) = run_with_stats(&[tier, "--max-heap=4M"], &source);
        run.exits(0);
        let counters = &stats["counters"];
        assert_eq!([&counters["classes_unloaded"], &counters["shapes"]], [30000, 0], "{tier}");
    }
    let (full, stats) = run_with_stats(&["--no-class-gc", "--max-heap=4M"], &source);
    assert!(full.exits(70).stderr.starts_with("Out of memory."));
    assert_eq!(stats["counters"]["classes_unloaded"], 0);
}
