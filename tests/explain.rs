//! `glasslox explain`, and the library behind it.

mod common;
mod explained;

use explained::{explain, section};
use glasslox::explain::History;
use glasslox::{Capture, Lox};

const POINTS: &str = "class Point { init(x) { this.x = x; } get() { return this.x; } }
var kept;
fun sum(n) {
  var total = 0;
  for (var i = 0; i < n; i = i + 1) {
    total = total + Point(i).get();
    kept = [i];
  }
  return total;
}
fun idle(a) { return a * a; }
print sum(2000); print_error(\"hidden\");";

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[test]
fn it_says_in_words_what_was_done_and_why_not() {
    let run = explain(&[], POINTS).exits(0);
    assert_eq!(run.stderr, "");
    assert!(run.stdout.starts_with("== sum (hot loop at line 5) =="), "{}", run.stdout);
    has(&run.stdout, "You can also ask for Point.init:1, Point.get:1, script:1, idle:11.");
    let source = section(&run.stdout, "source");
    for remark in
        ["Inlined Point.get.", "Never allocated the Point", "Allocated the List: it is", "unboxed"]
    {
        has(source, remark);
    }
    has(section(&run.stdout, "bytecode"), "; .get  [monomorphic]");
    let plain = explain(&["sum", "--jit-passes=-inline"], POINTS).exits(0).stdout;
    has(&plain, "Did not inline Point.get: inlining is switched off.");
}

#[test]
fn a_pass_shows_only_what_it_changed() {
    let text = explain(&["sum"], POINTS).exits(0).stdout;
    let escape = section(&text, "escape");
    assert!(escape.lines().any(|line| line.starts_with(" 6 -") && line.contains("Allocate Point")));
    assert!(!escape.contains(" | ") && !text.contains("-0 +0"), "{text}");
    assert!(!section(&text, "optimised IR").contains("Allocate Point"));
}

#[test]
fn machine_code_is_linked_to_its_line() {
    let text = explain(&["idle"], &format!("{POINTS} idle(3);")).exits(0).stdout;
    let code = section(&text, "machine code");
    assert!(code.lines().any(|line| line.starts_with("11 |") && line.contains("mul")), "{code}");
    has(section(&text, "cranelift"), "smul_overflow");
    assert!(!code.contains("(bad)") && !code.contains("add [rax], al"), "{code}");
}

#[test]
fn a_failed_guard_is_explained_at_its_line_even_when_inlined() {
    let source = "fun twice(x) { return x + x; }
        fun f(x) { return twice(x); }
        for (var i = 0; i < 600; i = i + 1) f(i);
        f(\"a\");";
    let text = explain(&["f"], source).exits(0).stdout;
    has(&text, "1 | fun twice(x) { return x + x; }\n  |     ^ Deoptimised here");
    has(&text, "expected a small whole number.");
}

#[test]
fn a_name_and_a_line_choose_the_code() {
    let source = "class A { m() { return 1; } }\nclass B { m() { return 2; } }
        for (var i = 0; i < 900; i = i + 1) {}\nfor (var j = 0; j < 900; j = j + 1) {}\nB().m();";
    for (name, heading) in [
        ("A.m", "A.m (never ran)"),
        ("m", "B.m (never hot)"),
        ("m:1", "A.m (never ran)"),
        ("script", "script (hot loop at line 3)"),
        ("script:4", "script (hot loop at line 4)"),
    ] {
        has(&explain(&[name], source).exits(0).stdout, &format!("== {heading} =="));
    }
    has(&explain(&["scrip"], source).exits(64).stderr, "Did you mean 'script'?");
    has(&explain(&["nothing"], source).exits(64).stderr, "B.m:2");
}

#[test]
fn every_ending_is_clear() {
    has(&explain(&[], "").exits(0).stdout, "== script (never hot) ==");
    has(&explain(&[], "exit(3);").exits(0).stdout, "== machine code ==");
    assert_eq!(explain(&[], "var;").exits(65).stdout, "");
    has(&explain(&["--jit=off"], "").exits(70).stderr, "the JIT is off");
    has(
        &explain(&["idle", "--jit=eager"], &format!("{POINTS} idle(1);")).exits(0).stdout,
        "code is general",
    );
    let stopped = explain(&["--timeout=0.3"], "while (true) {}").exits(70);
    has(&stopped.stderr, "Time limit exceeded.");
    has(&stopped.stdout, "hot loop at line 1");
    assert!(!explain(&[], "print \"\x1b[2J\";").exits(0).stdout.contains('\x1b'));
}

#[test]
fn every_function_of_a_sample_is_explained_and_still_runs() {
    let (history, output) = (History::default(), Capture::new());
    let mut lox = Lox::builder().output(output.clone()).profiler(history.clone()).build().unwrap();
    let source = std::fs::read(common::path("samples/lisp.lox")).unwrap();
    lox.run("lisp.lox", &source).unwrap();
    let first = output.take();
    for subject in lox.subjects(&history) {
        let explanation = lox.explain(&subject, &history).unwrap();
        let lines = explanation.stages.iter().flat_map(|stage| &stage.lines);
        for place in lines.map(|line| &line.1).filter(|place| !place.is_empty()) {
            assert!(explanation.source.iter().any(|line| line.1 == *place), "{}", subject.name);
        }
    }
    lox.run("again.lox", &source).unwrap();
    assert_eq!(output.take(), first);
}
