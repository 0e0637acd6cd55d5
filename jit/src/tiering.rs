//! The life of compiled code: when it is made, installed, thrown away and freed.
//!
//! ```text
//! interpreted ──hot──▶ pending ──▶ installed ──a guard fails──▶ discarded ──no frames──▶ freed
//!      ▲                              or an assumption breaks       │
//!      └────────────────────────────────────────────────────────────┘
//! ```

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use glasslox_events::{Compilation, Event, EventKind};
use glasslox_gc::Word;
use glasslox_vm::Vm;
use glasslox_vm::bytecode::{FunctionId, Pc};
use glasslox_vm::tier::{Assumption, Code, Compiler, FrameVisitor, NativeFrame};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::backend::{Backend, Compiled, Job};
use crate::build::{self, Entry, Liveness, Plan};
use crate::ir::Reason;
use crate::linking::Links;
use crate::runtime::{Exit, helpers};
use crate::unit::{Ticket, Unit, describe};
use crate::worker::Worker;
use crate::{Options, Tiering};

/// When a function is hot, unless the user says otherwise.
const HOT_CALLS: u32 = 500;
const HOT_ITERATIONS: u32 = 1000;
const FEW_CALLS: i32 = 3;
/// How often the interpreter looks for code that it is waiting for.
const WAITING_INTERVAL: i32 = 200;
/// How often the interpreter must find a loop hot before it is worth code of its own.
const HOT_VISITS: u32 = 4;
/// After this many deoptimisations an entry's code leaves nothing out; after this many, it guesses
/// nothing; and after this many, there is no more of it.
const MAX_PRUNED: u32 = 16;
const MAX_GUESSED: u32 = 28;
const MAX_DEOPTS: u32 = 36;

/// The JIT of one VM.
pub struct Jit {
    pub(crate) options: Options,
    pub(crate) backend: Backend,
    worker: OnceCell<Option<Worker>>,
    /// The compilations that the worker has, oldest first.
    pending: RefCell<VecDeque<Ticket>>,
    records: RefCell<FxHashMap<Entry, Record>>,
    /// Code that may still be running, but will not be called again.
    discarded: RefCell<Vec<Rc<Unit>>>,
    /// For each return address in compiled code, the code and the node that made the call.
    pub(crate) returns: RefCell<FxHashMap<usize, (Rc<Unit>, u32)>>,
    pub(crate) links: RefCell<Links>,
    /// All that any code may rely on, so that most news can be ignored at once.
    assumed: RefCell<FxHashSet<Assumption>>,
    liveness: RefCell<FxHashMap<FunctionId, Rc<Liveness>>>,
}

/// What has become of one entry.
#[derive(Default)]
struct Record {
    unit: Option<Rc<Unit>>,
    /// Whether it is being compiled, or cannot be.
    is_blocked: bool,
    deopts: u32,
    /// How often the interpreter has found this loop hot.
    visits: u32,
}

impl Jit {
    /// Fails, with the reason, on a machine for which there is no JIT.
    pub fn new(options: Options) -> Result<Rc<Jit>, String> {
        Ok(Rc::new(Jit {
            backend: Backend::new(&options)?,
            links: Links::new(options.tiering == Tiering::Auto).into(),
            options,
            worker: OnceCell::new(),
            pending: RefCell::default(),
            records: RefCell::default(),
            discarded: RefCell::default(),
            returns: RefCell::default(),

            assumed: RefCell::default(),
            liveness: RefCell::default(),
        }))
    }

    /// Ends the compilations that are still under way, so that each start that was reported has
    /// its end.
    pub fn finish(&self, vm: &mut Vm) {
        if vm.wants(EventKind::JitEnd) {
            self.collect(vm, true);
        }
    }

    /// Does the part of a compilation that needs the VM.
    pub(crate) fn prepare(
        &self,
        vm: &mut Vm,
        entry: Entry,
        has_run: bool,
        wants_notes: bool,
    ) -> (Ticket, Result<Job, String>) {
        let started = Instant::now();
        let deopts = self.records.borrow().get(&entry).map_or(0, |record| record.deopts);
        let prune = self.options.is_on("prune")
            && self.options.tiering != Tiering::Eager
            && deopts < MAX_PRUNED;
        let liveness = &mut self.liveness.borrow_mut();
        let plan = Plan {
            entry,
            options: &self.options,
            has_run,
            is_general: deopts >= MAX_GUESSED,
            prune: prune && has_run,
            wants_notes,
            liveness,
        };
        let (graph, dependencies) = build::build(vm, plan);
        self.assumed.borrow_mut().extend(&dependencies.assumptions);
        let valid = Box::new(Cell::new(true));
        let job = graph.ok_or_else(|| "too big to compile".to_owned()).and_then(|graph| {
            let inputs = if entry.at_loop.is_some() {
                1
            } else {
                vm.program.function(entry.function).inputs()
            };
            let addresses = self.links.borrow_mut().addresses(self, vm)?;
            Ok(Job { graph, entry, inputs, addresses, valid: valid.as_ptr() as usize })
        });
        let reason = match entry.at_loop {
            Some(pc) => format!("hot loop at line {}", vm.program.lines[pc.index()]),
            None => if has_run { "hot function" } else { "first call" }.to_owned(),
        };
        (
            Ticket {
                entry,
                reason,
                dependencies,
                valid,
                broken: None.into(),
                building: started.elapsed(),
            },
            job,
        )
    }

    /// Gives the entry's code if it has some, and otherwise sees to it that it will.
    fn request(&self, vm: &mut Vm, entry: Entry) -> Option<Rc<Unit>> {
        self.collect(vm, false);
        let unit = || self.records.borrow()[&entry].unit.clone();
        let (is_needed, deopts) = {
            let mut records = self.records.borrow_mut();
            let record = records.entry(entry).or_default();
            (
                record.unit.is_none()
                    && record.deopts < MAX_DEOPTS
                    && !std::mem::replace(&mut record.is_blocked, true),
                record.deopts,
            )
        };
        if is_needed {
            self.sweep(vm);
            let is_first_call = self.thresholds().0 <= 1 && deopts == 0 && entry.at_loop.is_none();
            let (ticket, job) =
                self.prepare(vm, entry, !is_first_call, vm.wants(EventKind::JitDecision));
            // A profiler may break an assumption, so the ticket must be where that is noticed.
            let reason = ticket.reason.clone();
            self.pending.borrow_mut().push_back(ticket);
            vm.fire_about(entry.function, |function, _| Event::JitStart {
                function,
                reason: &reason,
            });
            match (job, self.worker()) {
                // If the worker has died, the entry stays pending, and so interpreted.
                (Ok(job), Some(worker)) => _ = worker.jobs.send(job),
                (job, _) => {
                    let ticket = self.pending.borrow_mut().pop_back().expect("a ticket");
                    self.install(
                        vm,
                        ticket,
                        job.and_then(|job| self.backend.compile(job, &self.options, &mut ())),
                    );
                }
            }
        }
        if self.is_pending(entry) {
            let tier = &vm.tiers[entry.function.index()];
            if entry.at_loop.is_some() { &tier.iterations } else { &tier.calls }
                .set(WAITING_INTERVAL);
        }
        unit()
    }

    /// Whether a loop that is hot should go on without code of its own for now.
    fn can_wait(&self, vm: &mut Vm, entry: Entry) -> bool {
        let (tier, whole) = (&vm.tiers[entry.function.index()], entry.function.into());
        let visits = {
            let mut records = self.records.borrow_mut();
            let record = records.entry(entry).or_default();
            if record.unit.is_some() || record.is_blocked {
                return false;
            }
            record.visits = record.visits.saturating_add(1);
            record.visits
        };
        // A function that is called again and again needs no second copy, entered at the loop.
        if tier.code.get().is_none() && HOT_CALLS as i32 - tier.calls.get() > FEW_CALLS {
            self.request(vm, whole);
        }
        self.collect(vm, false);
        visits < HOT_VISITS
            || self.pending.borrow().iter().any(|ticket| ticket.entry.function == entry.function)
    }

    fn is_pending(&self, entry: Entry) -> bool {
        self.pending.borrow().iter().any(|ticket| ticket.entry == entry)
    }

    fn worker(&self) -> Option<&Worker> {
        let start = || Worker::start(self.backend.clone(), self.options.clone());
        self.worker.get_or_init(|| (self.options.tiering == Tiering::Auto).then(start)?).as_ref()
    }

    /// Installs what the worker has finished or, with `wait`, all that it has.
    fn collect(&self, vm: &mut Vm, wait: bool) {
        while !self.pending.borrow().is_empty() {
            let results = &self.worker().expect("a worker for what is pending").results;
            let Some(result) = (if wait { results.recv().ok() } else { results.try_recv().ok() })
            else {
                return;
            };
            let ticket = self.pending.borrow_mut().pop_front().expect("a ticket");
            self.install(vm, ticket, result);
        }
    }

    fn install(&self, vm: &mut Vm, ticket: Ticket, result: Result<Compiled, String>) {
        let (entry, reason, building) = (ticket.entry, ticket.reason.clone(), ticket.building);
        let (notes, duration, code_bytes, failure) = match result {
            Ok(Compiled { memory, code, tables, notes, duration }) => {
                let unit = Rc::new(Unit { ticket, tables, code, _memory: memory });
                vm.heap.add_external(unit.bytes() as isize);
                let returns = unit
                    .tables
                    .returns
                    .iter()
                    .map(|&(address, node)| (address, (unit.clone(), node)));
                self.returns.borrow_mut().extend(returns);
                let record = Record {
                    unit: Some(unit.clone()),
                    is_blocked: false,
                    deopts: self.deopts(entry),
                    visits: HOT_VISITS,
                };
                self.records.borrow_mut().insert(entry, record);
                if !unit.ticket.valid.get() {
                    self.discard(vm, &unit);
                } else if entry.at_loop.is_none() {
                    self.links.borrow().point(vm, entry.function, Some(unit.code.start));
                }
                (notes, duration, unit.code.len() as u64, None)
            }
            Err(failure) => {
                ticket.release(vm);
                (Vec::new(), Duration::ZERO, 0, Some(failure))
            }
        };
        for note in notes {
            let (line, pass, text) = (vm.program.lines[note.pc.index()], note.pass, &note.text);
            vm.fire_about(vm.program.function_at(note.pc), |function, _| Event::JitDecision {
                function,
                line,
                pass,
                text,
            });
        }
        let (bytecode_bytes, duration) =
            (vm.program.function(entry.function).bytecode_bytes(), building + duration);
        vm.fire_about(entry.function, |function, _| {
            let failure = failure.as_deref();
            Event::JitEnd(Compilation {
                function,
                reason: &reason,
                failure,
                duration,
                bytecode_bytes,
                code_bytes,
            })
        });
    }

    /// Stops calls of the code. Frames that are running it leave when their own calls return.
    fn discard(&self, vm: &mut Vm, unit: &Rc<Unit>) {
        let entry = unit.ticket.entry;
        unit.ticket.valid.set(false);
        if let Some(record) = self.records.borrow_mut().get_mut(&entry) {
            (record.unit, record.deopts) = (None, record.deopts + 1);
        }
        if entry.at_loop.is_none() {
            self.links.borrow().point(vm, entry.function, None);
        }
        vm.cool_down(entry.function);
        vm.heap.add_external(-(unit.bytes() as isize));
        self.discarded.borrow_mut().push(unit.clone());
    }

    /// Compiled code has left for the interpreter.
    pub(crate) fn learn_from(&self, vm: &mut Vm, unit: &Rc<Unit>, exit: &Exit) {
        let reason = match exit.reason {
            // These are the interpreter's business, and nothing was guessed wrong.
            Reason::Interrupted => return,
            Reason::Invalidated => match unit.ticket.broken.take() {
                Some(assumption) => describe(vm, assumption),
                None => return,
            },
            _ if !unit.ticket.valid.get() => return,
            reason => {
                // Several pieces of code may share one wrong guess, which counts only once.
                let misses = &vm.program.op(exit.origin.pc).misses;
                misses.update(|misses| misses.max(exit.origin.misses.saturating_add(1)));
                self.discard(vm, unit);
                reason.text().to_owned()
            }
        };
        let line = vm.program.lines[exit.origin.pc.index()];
        vm.fire_about(vm.program.function_at(exit.origin.pc), |function, _| Event::Deopt {
            function,
            line,
            reason: &reason,
        });
    }

    fn deopts(&self, entry: Entry) -> u32 {
        self.records.borrow().get(&entry).map_or(0, |record| record.deopts)
    }

    fn units(&self) -> Vec<Rc<Unit>> {
        self.records.borrow().values().filter_map(|record| record.unit.clone()).collect()
    }
}

impl Compiler for Jit {
    fn thresholds(&self) -> (u32, u32) {
        match self.options.tiering {
            Tiering::Auto => (HOT_CALLS, HOT_ITERATIONS),
            Tiering::Eager => (1, 1),
            Tiering::Threshold(count) => (count, count),
        }
    }

    fn hot_function(&self, vm: &mut Vm, function: FunctionId) {
        self.request(vm, function.into());
    }

    fn hot_loop(&self, vm: &mut Vm, start: Pc) -> Option<Code> {
        let function = vm.program.function_at(start);
        let entry = Entry { function, at_loop: Some(start) };
        if self.options.tiering == Tiering::Auto && self.can_wait(vm, entry) {
            vm.tiers[function.index()].iterations.set(HOT_ITERATIONS as i32);
            return None;
        }
        let unit = self.request(vm, entry)?;
        // The next call that is still interpreted should not wait for this code again.
        vm.tiers[function.index()].iterations.set(1);
        Some(Code { enter: helpers::enter_loop, target: unit.code.start })
    }

    fn invalidate(&self, vm: &mut Vm, broken: Assumption) {
        if self.assumed.borrow_mut().remove(&broken) {
            self.pending.borrow().iter().for_each(|ticket| _ = ticket.breaks(broken));
            for unit in self.units().iter().filter(|unit| unit.ticket.breaks(broken)) {
                self.discard(vm, unit);
            }
        }
    }

    fn discard_all(&self, vm: &mut Vm) {
        self.pending.borrow().iter().for_each(|ticket| ticket.valid.set(false));
        self.units().iter().for_each(|unit| self.discard(vm, unit));
        self.records.borrow_mut().values_mut().for_each(|record| record.deopts = 0);
    }

    fn sweep(&self, vm: &mut Vm) {
        if self.discarded.borrow().is_empty() {
            return;
        }
        let frames = vm.stack.native_frames().flat_map(|innermost| self.walk(innermost));
        let running: FxHashSet<_> = frames.map(|frame| Rc::as_ptr(&frame.unit)).collect();
        for unit in
            self.discarded.borrow_mut().extract_if(.., |unit| !running.contains(&Rc::as_ptr(unit)))
        {
            let mut returns = self.returns.borrow_mut();
            unit.tables.returns.iter().for_each(|(address, _)| _ = returns.remove(address));
            unit.ticket.release(vm);
        }
    }

    fn roots(&self, innermost: NativeFrame, visit: &mut dyn FnMut(&mut Word)) {
        self.visit_roots(innermost, visit);
    }

    fn frames(&self, innermost: NativeFrame, visit: &mut FrameVisitor) -> bool {
        self.visit_frames(innermost, visit)
    }

    fn code_size(&self, function: FunctionId) -> (u64, u64) {
        let units = self.units().into_iter().filter(|unit| unit.ticket.entry.function == function);
        units.fold((0, 0), |(code, tables), unit| {
            (code + unit.code.len() as u64, tables + unit.tables.bytes() as u64)
        })
    }
}
