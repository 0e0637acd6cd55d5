//! The virtual machine: all the state of a running program, and how a run starts and ends.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use glasslox_events::{Event, HeapGraph, Outcome};
use glasslox_gc::{Config, Root, Tag};
use rustc_hash::FxHashMap;

use crate::bytecode::{Constant, Function, FunctionId, Global, Pc, Program};
use crate::cache::{Cache, SharedCache};
use crate::compiler::{self, CompileError, Mode};
use crate::fault::{self, Fault, FaultKind};
use crate::inspect::WeakRefs;
use crate::interpreter::{Stack, Stopped};
use crate::io::Io;
use crate::library::NATIVES;
use crate::object::class::Classes;
use crate::object::{Allocator, string};
use crate::observers::Observers;
use crate::signal::Interrupter;
use crate::tier::{Assumption, Compiler, Tier};
use crate::value::Value;

/// Compiled code holds the VM's address, so a VM stays in its box.
pub struct Vm {
    pub heap: Allocator,
    pub program: Program,
    pub io: Io,
    pub options: Options,
    pub classes: Classes,

    // These four follow the tables of `program`, and move only when more source is loaded.
    pub constants: Vec<Value>,
    pub globals: Vec<Value>,
    pub caches: Vec<Cache>,
    pub tiers: Vec<Tier>,
    /// The size of the largest frame.
    most_registers: u16,

    pub shared_cache: SharedCache,
    pub stack: Stack,
    pub interrupter: Interrupter,
    pub counters: Counters,
    pub compiler: Option<Rc<dyn Compiler>>,
    /// Writes the files that `heapDump` asks for. An error is a sentence for the user.
    pub dump_writer: Option<DumpWriter>,
    pub(crate) observers: Observers,
    pub(crate) weak_refs: WeakRefs,
    /// The native functions that the embedder has added, numbered after `NATIVES`.
    pub(crate) host_natives: Vec<HostNative>,
    /// What a global of each name starts as.
    pub(crate) library: FxHashMap<Box<str>, Value>,
    /// Holds every class, if they are never to be unloaded.
    pub(crate) pinned: Vec<Root>,
    /// Tells this VM's dumps from those of any other.
    pub(crate) run_id: u64,
    /// Why the run is ending, while its frames unwind.
    pub(crate) stop: Option<Stop>,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The call frames that tell allocation sites apart. With 0, sites are not tracked.
    pub site_depth: usize,
    pub unload_classes: bool,
    /// Whether something outside the program, such as a REPL, will look at the heap.
    pub inspected: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options { site_depth: 0, unload_classes: true, inspected: false }
    }
}

#[derive(Default)]
pub struct Counters {
    pub classes_loaded: u64,
    pub classes_unloaded: u64,
    pub class_load: Duration,
    pub parse: Duration,
}

pub type DumpWriter = fn(&Path, &HeapGraph, &glasslox_events::Program) -> std::io::Result<()>;
pub type HostFn = Rc<dyn Fn(&mut Vm, &[Value]) -> fault::Result<Value>>;

pub(crate) struct HostNative {
    pub arity: u8,
    pub call: HostFn,
}

/// Why a run ended early.
#[derive(Clone, Debug)]
pub struct Stop {
    pub outcome: Outcome,
    pub message: String,
    /// Where each frame was, innermost first.
    pub trace: Vec<Pc>,
}

/// The native stack that a run gets. Deeper recursion goes on in the interpreter's own stack.
const NATIVE_STACK: usize = 16 << 20;
/// The part of that kept for the collector, the compiler and the profilers.
const NATIVE_RESERVE: usize = 2 << 20;

impl Vm {
    pub fn new(heap: Config, options: Options) -> std::io::Result<Box<Vm>> {
        let heap = Allocator::new(heap)?;
        let functions = (0..).zip(NATIVES).filter(|(_, native)| native.receiver.is_none());
        Ok(Box::new(Vm {
            interrupter: Interrupter { alarm: heap.alarm().clone(), reason: Arc::default() },
            library: functions.map(|(i, native)| (native.name.into(), Value::native(i))).collect(),
            heap,
            options,
            program: Program::default(),
            io: Io::default(),
            classes: Classes::default(),
            constants: Vec::new(),
            globals: Vec::new(),
            caches: Vec::new(),
            tiers: Vec::new(),
            most_registers: 0,
            shared_cache: SharedCache::default(),
            stack: Stack::default(),
            counters: Counters::default(),
            compiler: None,
            dump_writer: None,
            observers: Observers::default(),
            weak_refs: WeakRefs::default(),
            host_natives: Vec::new(),
            pinned: Vec::new(),
            run_id: glasslox_events::Program::new_run_id(),
            stop: None,
        }))
    }

    /// Compiles source, and gives the function that is its top-level code.
    ///
    /// # Panics
    /// If a program is running.
    pub fn load(
        &mut self,
        file: &str,
        source: &str,
        mode: Mode,
    ) -> Result<FunctionId, Vec<CompileError>> {
        assert!(!self.stack.is_running(), "source cannot be loaded during a run");
        self.start();
        if let Some(compiler) = self.compiler.clone() {
            compiler.discard_all(self);
        }
        let started = Instant::now();
        let script = compiler::compile(&mut self.program, file, source, mode);
        self.counters.parse += started.elapsed();
        self.link();
        script
    }

    /// Extends the VM's tables to match the program's.
    fn link(&mut self) {
        for global in &self.program.globals[self.globals.len()..] {
            let name = global.name.strip_prefix("library.").unwrap_or(&global.name);
            self.globals.push(self.library.get(name).copied().unwrap_or(Value::ABSENT));
        }
        self.caches.resize(self.program.caches.len(), Cache::EMPTY);
        let code = self.program.code.as_ptr();
        let start = |function: &Function| code.wrapping_add(function.start().index());
        let (old, new) = self.program.functions.split_at(self.tiers.len());
        // The code moves only when its buffer doubles, so a long REPL session seldom pays for this.
        if old.first().is_some_and(|first| self.tiers[0].start != start(first)) {
            self.tiers.iter_mut().zip(old).for_each(|(tier, old)| tier.start = start(old));
        }
        for function in new {
            self.tiers.push(Tier {
                start: start(function),
                registers: function.registers,
                arity: function.arity,
                calls: 0.into(),
                iterations: 0.into(),
                followed_calls: 0.into(),
                code: None.into(),
            });
            self.cool_down(FunctionId(self.tiers.len() as u32 - 1));
        }
        let registers = new.iter().map(|function| function.registers).max().unwrap_or(0);
        if registers > self.most_registers {
            self.most_registers = registers;
            self.stack.fit_scratch(&self.program);
        }
    }

    fn make_constants(&mut self) -> fault::Result<()> {
        self.heap.sites.leave();
        while let Some(constant) = self.program.constants.get(self.constants.len()) {
            self.constants.push(match constant {
                Constant::Nil => Value::NIL,
                Constant::Bool(b) => Value::bool(*b),
                Constant::Number(bits) => Value::number(f64::from_bits(*bits)),
                Constant::String(text) => string::literal(&mut self.heap, text)?,
            });
        }
        Ok(())
    }

    /// Runs top-level code. The result is valid until the next collection.
    ///
    /// After a [`Stop`], the variables of the frames that it ended stay roots until the next run,
    /// so that a report can show the heap as it was.
    pub fn run(&mut self, script: FunctionId) -> Result<Value, Stop> {
        assert!(!self.stack.is_running(), "a run cannot start inside another");
        self.stack.forget_wreckage();
        let result = stacker::grow(NATIVE_STACK, || {
            self.stack.native_limit =
                crate::interpreter::stack_pointer() - (NATIVE_STACK - NATIVE_RESERVE);
            self.interrupter.alarm.store(crate::signal::RAISED, Ordering::SeqCst);
            self.make_constants().map_err(|fault| self.raise(fault))?;
            self.run_script(script)
        });
        self.stack.reset();
        let flushed = self.io.flush();
        match (result, flushed) {
            (Ok(value), Ok(())) => return Ok(value),
            // Lost output matters more than a clean exit.
            (_, Err(fault)) if self.stop.as_ref().is_none_or(|stop| stop.message.is_empty()) => {
                self.raise(fault);
            }
            _ => {}
        }
        Err(self.stop.take().expect("a reason to stop"))
    }

    /// Ends the run. The frames are still in place, so this is when to look at them.
    #[cold]
    pub(crate) fn raise(&mut self, fault: Fault) -> Stopped {
        let (outcome, message) = match *fault.0 {
            FaultKind::Stop(outcome, message) => (outcome, message),
            FaultKind::Full => return self.raise(Fault::limit(Outcome::OutOfMemory)),
        };
        self.stop = Some(Stop { outcome, message, trace: self.call_stack(usize::MAX) });
        // An error message needs only the innermost frame.
        self.stack.wreckage = self.copy_frames(if self.is_inspected() { usize::MAX } else { 1 });
        self.interrupter.withdraw();
        if let Some(compiler) = self.compiler.clone() {
            compiler.discard_all(self);
        }
        Stopped
    }

    /// Whether the run is ending, so that every frame must return at once.
    pub fn is_stopping(&self) -> bool {
        self.stop.is_some()
    }

    /// Tells the profilers that there will be no more runs.
    pub fn finish(&mut self, outcome: Outcome) {
        self.start();
        self.fire(Event::VmEnd { outcome });
    }

    /// Fails if Ctrl-C or the time limit has asked the run to end.
    pub fn interrupted(&self) -> fault::Result<()> {
        self.interrupter.pending().map_or(Ok(()), |outcome| Err(Fault::limit(outcome)))
    }

    /// Adds a function to the library, unless the program has defined that name for itself.
    pub fn define_native(&mut self, name: &str, arity: u8, call: HostFn) {
        let native = Value::native((NATIVES.len() + self.host_natives.len()) as u32);
        self.host_natives.push(HostNative { arity, call });
        let before = self.library.insert(name.into(), native).unwrap_or(Value::ABSENT);
        if let Some(&global) = self.program.global_ids.get(name)
            && self.globals[global.index()] == before
        {
            self.define_global(global, native);
        }
    }

    pub fn global(&self, name: &str) -> Option<Value> {
        let global = self.program.global_ids.get(name)?;
        Some(self.globals[global.index()]).filter(|&value| value != Value::ABSENT)
    }

    pub(crate) fn define_global(&mut self, global: Global, value: Value) {
        if std::mem::replace(&mut self.globals[global.index()], value) != Value::ABSENT {
            self.invalidate(Assumption::Global(global));
        }
    }

    /// The name of a class, given its tag or an instance's.
    pub fn class_name(&self, tag: Tag) -> &str {
        let class = self.classes.of(tag).expect("the tag of a class or an instance");
        &self.program.classes[self.classes.all[class].decl.index()].name
    }

    /// The name of a closure's function.
    pub fn function_name(&self, tag: Tag) -> &str {
        &self.program.function(FunctionId(tag.index())).name
    }

    /// A stop's message and trace, as the book prints them.
    pub fn describe_stop(&self, stop: &Stop) -> String {
        const ENDS: usize = 10;
        let mut lines = vec![stop.message.clone()];
        let folded =
            if stop.trace.len() > 10 * ENDS { ENDS..stop.trace.len() - ENDS } else { 0..0 };
        for (depth, &pc) in stop.trace.iter().enumerate() {
            if !folded.contains(&depth) {
                let function = self.program.function(self.program.function_at(pc));
                let call =
                    if function.kind == crate::bytecode::FunctionKind::Script { "" } else { "()" };
                let line = self.program.lines[pc.index()];
                lines.push(format!("[line {line}] in {}{call}", function.name));
            } else if depth == folded.start {
                lines.push(format!("... {} more frames ...", folded.len()));
            }
        }
        lines.join("\n")
    }
}
