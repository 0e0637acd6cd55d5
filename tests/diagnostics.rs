//! Errors on a terminal, and in a pipe. util-linux's `script` supplies the terminal.
#![cfg(target_os = "linux")]

mod common;

use std::fs;
use std::process::Command;

use common::{Run, TIERS};
use expect_test::{Expect, expect};

/// What an 80-column terminal is sent when `source` fails.
fn on_terminal(flags: &str, no_color: &str, source: impl AsRef<[u8]>) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("test.lox"), source).unwrap();
    let line = format!("stty cols 80 rows 24; \"$GLASSLOX\" {flags} test.lox");
    let run = Run::of(
        Command::new("script")
            .args(["-qec", &line, "/dev/null"])
            .current_dir(&folder)
            .env("GLASSLOX", env!("CARGO_BIN_EXE_glasslox"))
            .envs([("SHELL", "/bin/sh"), ("TERM", "xterm"), ("NO_COLOR", no_color)]),
    );
    assert!(matches!(run.code, Some(65 | 70)), "{run:?}");
    run.stdout.replace("\r\n", "\n")
}

fn check(source: &str, expected: Expect) {
    expected.assert_eq(&on_terminal("", "1", source));
}

#[test]
fn a_pipe_gets_the_books_words() {
    let run = common::run(&[], "var total = 1;\nprint totl;").exits(70);
    assert_eq!(run.stderr, "Undefined variable 'totl'.\n[line 2] in script\n");
    let run = common::run(&[], "pritn 1;").exits(65);
    assert_eq!(run.stderr, "[line 1] Error at '1': Expect ';' after expression.\n");
}

#[test]
fn each_compile_error_has_a_caret() {
    check(
        "var = 1;\r\nprint \"日本\" + @;\r\nfun f() { retrun 1; }\r\n",
        expect![[r#"
        error: Expect variable name.
         --> test.lox:1:5
          |
        1 | var = 1;
          |     ^

        error: Unexpected character.
         --> test.lox:2:14
          |
        2 | print "日本" + @;
          |                ^

        error: Expect ';' after expression.
         --> test.lox:3:11
          |
        3 | fun f() { retrun 1; }
          |           ^^^^^^ did you mean 'return'?
    "#]],
    );
}

#[test]
fn an_early_end_is_shown_after_the_last_token() {
    check(
        "print 1\n\n",
        expect![[r#"
        error: Expect ';' after value.
         --> test.lox:1:8
          |
        1 | print 1
          |        ^
    "#]],
    );
    check(
        "print \"one\ntwo",
        expect![[r#"
        error: Unterminated string.
         --> test.lox:1:7
          |
        1 | print "one
          |       ^^^^
    "#]],
    );
}

#[test]
fn a_runtime_error_shows_its_line_and_its_callers() {
    check(
        "fun f(x) {\n\treturn -x;\n}\nf(nil);",
        expect![[r#"
        error: Operand must be a number.
         --> test.lox:2:2
          |
        2 |     return -x;
          |     ^^^^^^^^^^
        [line 2] in f()
        [line 4] in script
    "#]],
    );
}

#[test]
fn the_caret_finds_the_name() {
    check(
        "class A {}\nvar total = A();\nprint \"totl\" + totl.totl;",
        expect![[r#"
        error: Undefined variable 'totl'.
         --> test.lox:3:16
          |
        3 | print "totl" + totl.totl;
          |                ^^^^ did you mean 'total'?
    "#]],
    );
}

#[test]
fn misspelt_names_get_a_suggestion_in_every_tier() {
    let class = "class A { static count = 0; area() {} }
        class B < A { init() { this.width = 1; } up() { super.arae(); } w() { return width; } }\n";
    let cases = [
        ("var total; totl = 1;", Some("total")),
        ("fun f(count) { return cuont; } f(1);", Some("count")),
        ("fun f(count) { fun g() { return cuont; } g(); } f(1);", Some("count")),
        ("print sizeof(1);", Some("sizeOf")),
        ("print True;", Some("true")),
        ("B().w();", Some("this.width")),
        ("print B().widht;", Some("width")),
        ("B().aera();", Some("area")),
        ("B().aera(clock());", Some("area")),
        ("B().up();", Some("area")),
        ("B.cont = 1;", Some("count")),
        ("[].apend(1);", Some("append")),
        (
            "fun f(o) { return o.width; } f(B()); f(B()); var a = A(); a.Width = 1; f(a);",
            Some("Width"),
        ),
        ("print zebra;", None),
        ("print A().widht;", None),
        ("print nil.widht;", None),
        ("B().area(1);", None),
        ("{ var count; } print cuont;", None),
        ("print cuont; var count;", None),
        ("var x; x = bar\nprint x;", None),
    ];
    for (source, meant) in cases {
        for tier in TIERS {
            let shown = on_terminal(tier, "1", format!("{class}{source}"));
            let suggested = shown.split("did you mean '").nth(1).and_then(|s| s.split('\'').next());
            assert_eq!(suggested, meant, "{tier}\n{shown}");
        }
    }
}

#[test]
fn colour_is_on_unless_no_color_is_set() {
    assert!(on_terminal("", "", "print x;").contains("\x1b["));
    assert!(!on_terminal("", "1", "print x;").contains('\x1b'));
}

#[test]
fn control_characters_stay_text() {
    check(
        "print \"\x1b[2J\u{9b}\u{202e}\r\x07\" + x;",
        expect![[r#"
        error: Undefined variable 'x'.
         --> test.lox:1:20
          |
        1 | print "\u{1b}[2J\u{9b}\u{202e}\r\u{7}" + x;
          |                                          ^
    "#]],
    );
}

#[test]
fn a_long_line_is_cut_around_the_caret() {
    let padding = "\"é\";".repeat(50_000);
    check(
        &format!("var abc; {padding} print abd; {padding}"),
        expect![[r#"
        error: Undefined variable 'abd'.
         --> test.lox:1:200017
          |
        1 | ..."é";"é";"é";"é"; print abd; "é";"é";"é";"é";"é";"é";"é";"é";"é";"é";"é...
          |                           ^^^ did you mean 'abc'?
    "#]],
    );
    assert!(on_terminal("", "1", format!("{padding} -nil; {padding}")).len() < 500);
    assert!(on_terminal("", "1", format!("print {};", "x".repeat(100_000))).len() < 1000);
}

#[test]
fn errors_with_no_token_to_point_at() {
    assert!(on_terminal("", "1", b"print \"\xff\";").contains("is not UTF-8"));
    let shown = on_terminal("--timeout 0.05", "1", "\nwhile (true) {}");
    assert!(shown.contains("Time limit exceeded.") && shown.contains("2 | while"), "{shown}");
}
