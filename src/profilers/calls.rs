//! `--profile calls`

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::Profiler;
use crate::events::{Event, EventKind, EventSet, Function, Runtime};
use crate::stats::units::{count, percent, printable, time};

/// Counts and times every call of a Lox function. Clones share one record.
///
/// ```
/// let calls = glasslox::profilers::Calls::default();
/// let mut lox = glasslox::Lox::builder().profiler(calls.clone()).build()?;
/// lox.run("fib.lox", "fun fib(n) { if (n < 2) return n; return fib(n - 1) + fib(n - 2); } fib(10);")?;
/// assert_eq!(calls.counts().iter().find(|row| row.function == "fib").unwrap().calls, 177);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Calls(Rc<RefCell<Record>>);

/// The calls of one function.
#[derive(Clone, Debug, Default)]
pub struct CallCount {
    /// `area`, or `Circle.area` for a method.
    pub function: String,
    /// Where it is declared, as `file:line`.
    pub place: String,
    /// How often it was entered.
    pub calls: u64,
    /// The time for which it was the innermost Lox function.
    pub own: Duration,
    /// The time for which it was on the stack, however many times over.
    pub total: Duration,
    /// How many of its frames are on the stack.
    active: u32,
}

#[derive(Default)]
struct Record {
    functions: BTreeMap<u32, CallCount>,
    /// Each frame's function, and when it was entered.
    stack: Vec<(u32, Instant)>,
    /// The time that has been charged up to.
    latest: Option<Instant>,
}

impl Calls {
    /// Each function that was called, in descending order of its own time.
    pub fn counts(&self) -> Vec<CallCount> {
        let mut counts: Vec<_> = self.0.borrow().functions.values().cloned().collect();
        counts.sort_by_key(|row| std::cmp::Reverse(row.own));
        counts
    }

    /// The counts, for people to read.
    pub fn table(&self) -> String {
        let (counts, nanos) = (self.counts(), |time: Duration| time.as_nanos() as u64);
        let all = counts.iter().map(|row| nanos(row.own)).sum();
        let mut text = String::from("Calls by function; self time leaves out the callees\n");
        let mut line = |[calls, own, share, total, function]: [&str; 5]| {
            _ = writeln!(text, "{calls:>13} {own:>9} {share:>7} {total:>9}  {function}");
        };
        line(["calls", "self", "self %", "total", "function"]);
        for row in counts {
            let (own, total) = (nanos(row.own), nanos(row.total));
            let function = printable(&format!("{} ({})", row.function, row.place));
            line([&count(row.calls), &time(own), &percent(own, all), &time(total), &function]);
        }
        text
    }
}

impl Profiler for Calls {
    fn interests(&self) -> EventSet {
        EventSet::of(&[EventKind::FunctionEnter, EventKind::FunctionExit, EventKind::VmEnd])
    }

    fn on_event(&mut self, event: &Event<'_>, runtime: &mut dyn Runtime) {
        let (record, now) = (&mut *self.0.borrow_mut(), Instant::now());
        match *event {
            Event::FunctionEnter(function) => {
                // The frames that an error ended never return, so a new run must clear them.
                if function.name == "script" && runtime.stack(2).is_ok_and(|s| s.len() < 2) {
                    while record.leave() {}
                }
                record.advance(now);
                record.enter(function, now);
            }
            Event::FunctionExit(_) => {
                record.advance(now);
                record.leave();
            }
            _ => {
                record.advance(now);
                while record.leave() {}
            }
        }
    }
}

impl Record {
    /// Charges the time since the latest event to the innermost function.
    fn advance(&mut self, now: Instant) {
        if let (Some(before), Some(&(id, _))) = (self.latest.replace(now), self.stack.last()) {
            self.functions.entry(id).or_default().own += now - before;
        }
    }

    fn enter(&mut self, Function { id, name, file, line }: Function, now: Instant) {
        let row = self.functions.entry(id).or_insert_with(|| {
            let (function, place) = (name.to_owned(), format!("{file}:{line}"));
            CallCount { function, place, ..CallCount::default() }
        });
        row.calls += 1;
        row.active += 1;
        self.stack.push((id, now));
    }

    /// Ends the innermost frame, and says whether there was one.
    fn leave(&mut self) -> bool {
        let (Some((id, entered)), Some(now)) = (self.stack.pop(), self.latest) else {
            return false;
        };
        let row = self.functions.entry(id).or_default();
        row.active -= 1;
        if row.active == 0 {
            row.total += now - entered;
        }
        true
    }
}
