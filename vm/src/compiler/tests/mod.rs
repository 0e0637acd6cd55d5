mod validate;

use std::fs;
use std::path::{Path, PathBuf};

use expect_test::{Expect, expect};
use validate::validate;

use super::*;
use crate::bytecode::*;

fn compiled(source: &str, mode: Mode) -> Program {
    let mut program = Program::default();
    compile(&mut program, "test.lox", source, mode).unwrap();
    validate(&program).unwrap_or_else(|why| panic!("{why}"));
    program
}

/// Compares the code of the first function to be finished.
fn check(source: &str, mode: Mode, expected: Expect) {
    expected.assert_eq(&disassemble(&compiled(source, mode), FunctionId(0)));
}

fn errors(source: &str) -> Vec<CompileError> {
    compile(&mut Program::default(), "test.lox", source, Mode::Repl).err().unwrap_or_default()
}

fn messages(source: &str) -> String {
    errors(source).iter().map(|error| format!("{error}\n")).collect()
}

fn numbered(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn conditions_are_fused_with_their_jumps() {
    let source = "fun f(a) { while (!(5 > a) and a != nil) { if (a) break; a = a - 1; } }";
    check(
        source,
        Mode::Script,
        expect![[r#"
        f0 f: 3 registers
          @0    line 1   live 2  LoopStart      end=@5
          @1    line 1   live 2  JumpCompareInt test=< lhs=r1 rhs=5 target=@6
          @2    line 1   live 2  JumpEqualConst when=true lhs=r1 rhs=k0 target=@6  ; nil
          @3    line 1   live 2  JumpIf         when=true src=r1 target=@6
          @4    line 1   live 2  SubInt         dst=r1 lhs=r1 rhs=1
          @5    line 1   live 2  Loop           start=@0 function=f0
          @6    line 1   live 2  Load           dst=r2 index=k0  ; nil
          @7    line 1   live 3  Return         src=r2
    "#]],
    );
}

#[test]
fn a_local_is_copied_only_if_a_later_operand_assigns() {
    check(
        "fun f(a) { a = a * a; return a + (a = -5); }",
        Mode::Script,
        expect![[r#"
        f0 f: 3 registers
          @0    line 1   live 2  Mul            dst=r1 lhs=r1 rhs=r1
          @1    line 1   live 2  Move           dst=r2 src=r1
          @2    line 1   live 3  Load           dst=r1 index=k0  ; -5
          @3    line 1   live 3  Add            dst=r2 lhs=r2 rhs=r1
          @4    line 1   live 3  Return         src=r2
    "#]],
    );
}

#[test]
fn invoke_needs_inert_arguments_and_an_object_that_stays_alive() {
    let source = "fun f(o) { o.m(1); o.m(g); g.m(); g.field(); } g.field = f;";
    check(
        source,
        Mode::Script,
        expect![[r#"
        f0 f: 6 registers
          @0    line 1   live 2  Load           dst=r3 index=k0  ; 1
          @1    line 1   live 4  Invoke         argc=1 dst=r2 callee=r2 object=r1 cache=ic0  ; .m
          @2    line 1   live 2  GetMethod      callee=r3 object=r1 cache=ic1  ; .m
          @3    line 1   live 4  GetGlobal      dst=r4 global=g0  ; g
          @4    line 1   live 5  CallMethod     argc=1 dst=r2 callee=r3 cache=ic2
          @5    line 1   live 2  GetGlobal      dst=r2 global=g0  ; g
          @6    line 1   live 4  Invoke         argc=0 dst=r2 callee=r3 object=r2 cache=ic3  ; .m
          @7    line 1   live 2  GetGlobal      dst=r2 global=g0  ; g
          @8    line 1   live 3  GetMethod      callee=r3 object=r2 cache=ic4  ; .field
          @9    line 1   live 4  CallMethod     argc=0 dst=r2 callee=r3 cache=ic5
          @10   line 1   live 2  Load           dst=r2 index=k1  ; nil
          @11   line 1   live 3  Return         src=r2
    "#]],
    );
}

#[test]
fn only_an_assigned_capture_has_a_cell() {
    check(
        "{ var a; var b; fun f() { b = a; return f; } }",
        Mode::Script,
        expect![[r#"
        f0 f: 3 registers
          captures a from r1
          captures b from r2
          @0    line 1   live 1  GetCapture     dst=r1 word=1
          @1    line 1   live 2  GetCapture     dst=r2 word=2
          @2    line 1   live 3  SetCell        cell=r2 src=r1
          @3    line 1   live 1  Return         src=r0
    "#]],
    );
}

#[test]
fn a_driver_sees_the_original_library_unless_it_declares_the_name() {
    let mode = Mode::Driver { library: &["len", "str"] };
    let program = compiled("len(str(other)); fun str(x) {}", mode);
    let names = Vec::from_iter(program.globals.iter().map(|global| &*global.name));
    assert_eq!(names, ["library.len", "str", "other"]);
}

#[test]
fn the_repl_returns_a_final_expression() {
    for source in ["a; b", "a; b;"] {
        let code = compiled(source, Mode::Repl).code;
        let [_, get, ret] = &code[..] else { panic!("{code:?}") };
        assert_eq!(get.instr, Instr::GetGlobal { dst: Reg(1), global: Global(1) });
        assert_eq!(ret.instr, Instr::Return { src: Reg(1) });
    }
}

#[test]
fn a_long_closure_starts_its_captures_a_word_later() {
    for (count, word) in [(126, 1), (127, 2)] {
        let variables = numbered(count, |i| format!("var v{i};"));
        let uses = numbered(count, |i| format!("print v{i};"));
        let program = compiled(&format!("{{ {variables} fun f() {{ {uses} }} }}"), Mode::Script);
        assert_eq!(program.code[0].instr, Instr::GetCapture { dst: Reg(1), word });
    }
}

#[test]
fn the_parser_recovers_at_the_next_statement() {
    expect![[r#"
        [line 1] Error at '=': Expect variable name.
        [line 2] Error at ';': Expect ']' after list elements.
        [line 3] Error: Unexpected character.
        [line 4] Error at '=': Invalid assignment target.
        [line 5] Error at end: Expect expression.
    "#]]
    .assert_eq(&messages("var = 1;\nprint [1;\nprint é;\n-a = 2;\n{{ f("));
}

#[test]
fn the_resolver_reports_misplaced_names() {
    let source = "{ var a = a; var a; }
        class A < A { static x = this; static f() { super.f(); } init() { return 1; } }
        return super.x;";
    expect![[r#"
        [line 1] Error at 'a': Can't read local variable in its own initializer.
        [line 1] Error at 'a': Already a variable with this name in this scope.
        [line 2] Error at 'A': A class can't inherit from itself.
        [line 2] Error at 'this': Can't use 'this' in a static member.
        [line 2] Error at 'super': Can't use 'super' in a static member.
        [line 2] Error at 'return': Can't return a value from an initializer.
        [line 3] Error at 'super': Can't use 'super' outside of a class.
        [line 3] Error at 'return': Can't return from top-level code.
    "#]]
    .assert_eq(&messages(source));
}

#[test]
fn errors_know_their_place_in_the_text_as_saved() {
    let [error] = &errors("\u{feff}#!/bin/lox\r\n\"é\" \"a\r\nb\"")[..] else { panic!() };
    assert_eq!((error.first_line, error.column, error.length, error.line), (2, 5, 5, 3));
}

#[test]
fn incomplete_input_is_told_from_wrong_input() {
    for (source, at_end) in [("fun f() {", true), ("f(\"a", true), ("1 +", true), ("1 + )", false)]
    {
        assert_eq!(errors(source).iter().map(|e| e.at_end).collect::<Vec<_>>(), [at_end]);
    }
}

#[test]
fn large_programs_compile() {
    for source in [
        numbered(70_000, |i| format!("print {i}.5;\n")),
        format!("{{ {} }}", numbered(65_000, |i| format!("var v{i};"))),
        numbered(10_000, |i| format!("if (a == {i}) print {i}; else ")) + "{}",
        "a + ".repeat(200_000) + "a",
        format!("[{}a]", "a, ".repeat(70_000)),
        "(".repeat(20_000) + "a" + &")".repeat(20_000),
        "fun f() {".repeat(20_000) + &"}".repeat(20_000),
    ] {
        assert_eq!(messages(&source), "");
    }
}

#[test]
fn a_program_over_a_limit_is_refused_and_adds_no_code() {
    let deep = MAX_NESTING as usize + 1;
    let locals = |count| numbered(count, |i| format!("var v{i};"));
    let uses = numbered(2100, |i| format!("v{i};"));
    let captures = "fun f() {".repeat(2100) + &uses + &"}".repeat(2100);
    for (source, limit) in [
        ("{".repeat(deep), "250000 levels"),
        ("!".repeat(deep), "250000 levels"),
        ("a".to_owned() + &".b".repeat(deep) + ";", "250000 levels"),
        (format!("{{ {} }}", locals(66_000)), "65535 variables"),
        (format!("{{ {} {captures} }}", locals(2100)), "4194304 variables"),
    ] {
        let mut program = compiled("print 1;", Mode::Script);
        let source = "class A { m() { f(); } }".to_owned() + &source;
        let errors = compile(&mut program, "big.lox", &source, Mode::Script).unwrap_err();
        assert!(matches!(&errors[..], [error] if error.message.contains(limit)), "{errors:?}");
        assert_eq!(
            (program.functions.len(), program.classes.len(), program.caches.len()),
            (1, 0, 0)
        );
        validate(&program).unwrap();
    }
}

#[test]
fn the_validator_notices_a_wrong_live_count() {
    let mut program = compiled("print f(a) + b;", Mode::Script);
    for pc in 0..program.code.len() {
        for change in [-1, 1] {
            let live = program.code[pc].live;
            program.code[pc].live = live.wrapping_add_signed(change);
            assert!(validate(&program).is_err(), "{pc} {change}");
            program.code[pc].live = live;
        }
    }
}

#[test]
fn every_sample_and_test_compiles_to_valid_code() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut paths: Vec<PathBuf> = vec![root.join("samples"), root.join("tests/lox")];
    let mut count = 0;
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "lox") {
            let (source, mut program) = (fs::read_to_string(&path).unwrap(), Program::default());
            let result = compile(&mut program, "test.lox", &source, Mode::Script);
            assert!(result.is_ok() || source.contains("Error"), "{path:?}: {result:?}");
            validate(&program).unwrap_or_else(|why| panic!("{path:?}: {why}"));
            count += 1;
        }
    }
    assert!(count > 50);
}
