//! Measures what each class of events costs: `cargo run --release --example event_costs`.
//!
//! Each class gets a program that does little but cause it, and a profiler that only counts. Runs
//! with and without the profiler alternate, and the fastest of each is kept.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Instant;

use glasslox::events::{Event, EventKind, EventKind::*, EventSet, Runtime};
use glasslox::{Lox, Profiler, jit};

const ROUNDS: usize = 7;
const CALLS: &str = "fun f(n) { if (n < 2) return n; return f(n - 1) + f(n - 2); } f(28);";
const CLASSES: &str = "for (var i = 0; i < 100000; i = i + 1) { class C { m() {} } } gc();";
const COLLECTIONS: &str = "for (var i = 0; i < 10000; i = i + 1) gc();";
/// Every object is stored, so none can be elided, and some live long enough to move.
const OBJECTS: &str = "class P { init(x) { this.x = x; } } var all = List(20000, nil);
    for (var i = 0; i < 1000000; i = i + 1) all[i % 20000] = P(i);";

const CASES: [(&str, &[EventKind], &str); 7] = [
    ("VM start and end", &[VmStart, VmEnd], CALLS),
    ("JIT", &[JitStart, JitEnd, JitDecision, Deopt], CALLS),
    ("Class load and unload", &[ClassLoad, ClassUnload], CLASSES),
    ("GC and phases", &[GcStart, GcEnd, PhaseStart, PhaseEnd], COLLECTIONS),
    ("Allocate", &[Allocate], OBJECTS),
    ("Move and free", &[Move, Free], OBJECTS),
    ("Function entry and exit", &[FunctionEnter, FunctionExit], CALLS),
];

struct Counter(EventSet, Rc<Cell<u64>>);

impl Profiler for Counter {
    fn interests(&self) -> EventSet {
        self.0
    }

    fn on_event(&mut self, _: &Event<'_>, _: &mut dyn Runtime) {
        self.1.update(|count| count + 1);
    }
}

/// The milliseconds that a run takes, and the events that it fires.
fn measure(jit: bool, kinds: &[EventKind], source: &str) -> (f64, u64) {
    let (mut builder, count) = (Lox::builder().jit(jit.then(jit::Options::default)), Rc::default());
    if !kinds.is_empty() {
        builder = builder.profiler(Counter(EventSet::of(kinds), Rc::clone(&count)));
    }
    let mut lox = builder.build().expect("room for a heap");
    let started = Instant::now();
    lox.run("case.lox", source).expect("a correct program");
    lox.finish(glasslox::Outcome::Ok);
    (started.elapsed().as_secs_f64() * 1e3, count.get())
}

fn main() {
    println!("| Events | JIT | Fired | Without, ms | With, ms | Each, ns |");
    println!("|---|---|--:|--:|--:|--:|");
    for (jit, (name, kinds, source)) in
        [false, true].into_iter().flat_map(|j| CASES.map(|c| (j, c)))
    {
        let (mut without, mut with, mut fired) = (f64::MAX, f64::MAX, 0);
        for _ in 0..ROUNDS {
            without = without.min(measure(jit, &[], source).0);
            let (time, count) = measure(jit, kinds, source);
            (with, fired) = (with.min(time), count);
        }
        // Divided among a handful of events, the difference would be only noise.
        let each = (fired > 1000).then(|| format!("{:.0}", (with - without) * 1e6 / fired as f64));
        let (jit, each) = (if jit { "on" } else { "off" }, each.unwrap_or_default());
        println!("| {name} | {jit} | {fired} | {without:.1} | {with:.1} | {each} |");
    }
}
