//! What each pass makes of a small function. `UPDATE_EXPECT=1 cargo test` rewrites the snapshots.

use expect_test::{Expect, expect};
use glasslox_jit::{Jit, Options};
use glasslox_vm::Vm;
use glasslox_vm::bytecode::FunctionId;
use glasslox_vm::compiler::Mode;

/// Interprets `source` for its feedback, and gives the final IR of its function `f`.
fn compile(source: &str, disabled: &[&str]) -> String {
    let mut vm = Vm::new(Default::default(), Default::default()).unwrap();
    let disabled_passes = disabled.iter().map(ToString::to_string).collect();
    let tiering = glasslox_jit::Tiering::Threshold(u32::MAX);
    let jit = Jit::new(Options { tiering, disabled_passes, verify_ir: true }).unwrap();
    vm.compiler = Some(jit.clone());
    let script = vm.load("test.lox", source, Mode::Script).unwrap();
    vm.run(script).unwrap();
    let f = vm.program.functions.iter().position(|function| &*function.name == "f").unwrap();
    let explanation = jit.explain(&mut vm, FunctionId(f as u32), None, true).unwrap();
    let ir = explanation.stages.iter().rfind(|stage| stage.name != "cranelift").unwrap();
    ir.lines.iter().map(|line| format!("{}\n", line.text)).collect()
}

/// Checks the IR, and that it would be different without `pass`.
fn check(pass: &str, source: &str, expected: Expect) {
    let ir = compile(source, &[]);
    expected.assert_eq(&ir);
    assert_ne!(ir, compile(source, &[pass]), "`{pass}` did nothing");
}

#[test]
fn prune_leaves_out_what_has_not_run() {
    check("prune", "fun f(x) { if (x) print x; return 1; } f(nil);", expect![[""]]);
}

#[test]
fn constants_stand_in_for_globals_that_are_never_assigned() {
    check("constants", "var a = 2; var b; b = 3; fun f() { return a * a + b; } f();", expect![[""]]);
}

#[test]
fn inline_sees_through_a_closure_and_a_method() {
    let source = "class A { get() { return 7; } }
        fun f(a) { fun twice() { return a.get() + a.get(); } return twice(); } f(A());";
    check("inline", source, expect![[""]]);
}

#[test]
fn inline_gives_each_receiver_its_own_arm() {
    let source = "class A { n() { return 1; } } class B { n() { return 2; } }
        fun f(x) { return x.n(); } f(A()); f(B());";
    check("inline", source, expect![[""]]);
}

#[test]
fn intrinsics_divide_integers_for_floor() {
    check("intrinsics", "fun f(xs) { return floor(len(xs) / 2); } f([1, 2, 3]);", expect![[""]]);
}

#[test]
fn megamorphic_sites_probe_a_table() {
    let source = "fun f(o) { return o.x; }
        for (var i = 0; i < 9; i = i + 1) { class C {} var o = C(); o.x = i; f(o); }";
    check("megamorphic", source, expect![[""]]);
}

#[test]
fn phis_with_one_value_go() {
    let source = "fun f(x, n) { while (n) { var y = x; x = y; n = false; } return x; } f(1, true);";
    check("phis", source, expect![[""]]);
}

#[test]
fn gvn_reuses_a_load_but_not_across_a_store_that_may_alias() {
    let source = "class P { init() { this.x = 1; this.y = 2; } }
        fun f(p, q) { var a = p.x + p.y; q.y = 0; return a + p.x + p.y; } f(P(), P());";
    check("gvn", source, expect![[""]]);
}

#[test]
fn dead_code_goes_but_a_check_stays() {
    check("dead", "fun f(x) { sqrt(x); !x; } f(0.5);", expect![[""]]);
}

#[test]
fn escape_keeps_only_the_object_that_is_returned() {
    let source = "class P { init(x) { this.x = x; } }
        fun f(x) { return P(P(x).x); } f(1);";
    check("escape", source, expect![[""]]);
}

#[test]
fn globals_are_carried_round_a_loop() {
    check("globals", "var g = 0; fun f() { while (g < 9) g = g + 1; } f();", expect![[""]]);
}

#[test]
fn unbox_gives_a_loop_an_integer_and_a_double() {
    let source = "fun f(x) { for (var i = 0; i < 9; i = i + 1) x = x * 0.5; return x; } f(0.5);";
    check("unbox", source, expect![[""]]);
}

#[test]
fn hoist_leaves_a_scan_with_no_bounds_check() {
    let source = "fun f(xs) { for (var i = 0; i < len(xs); i = i + 1) if (xs[i]) return i; }
        f([nil, 1]); f([nil]);";
    check("hoist", source, expect![[""]]);
}

#[test]
fn polls_stay_only_in_loops_that_allocate() {
    let source = "fun f(a, b) { while (a) a = nil; while (b == 1) b = []; return b; } f(1, 1);";
    check("polls", source, expect![[""]]);
}

#[test]
fn initialise_writes_each_slot_once() {
    let source = "class P { init(x, y) { this.x = x; this.y = y; } } fun f(x) { return P(x, 2); } f(1);";
    check("initialise", source, expect![[""]]);
}

#[test]
fn barriers_stay_only_where_an_object_may_be_stored() {
    let source = "class P { init() { this.x = 1; this.y = 2; } }
        fun f(p, x) { p.x = x; p.y = 3; } f(P(), nil);";
    check("barriers", source, expect![[""]]);
}
