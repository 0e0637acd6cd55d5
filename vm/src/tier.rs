//! Tiering: when code is hot enough to compile, and all that the VM knows of the compiler.

use std::cell::Cell;

use glasslox_gc::{Tag, Word};

use crate::Vm;
use crate::bytecode::{FunctionId, Global, Op, Pc, Reg};
use crate::value::Value;

/// A compiler to machine code. Its methods take `&self` because compiled code calls back into the
/// VM, which may call the compiler again.
pub trait Compiler {
    /// The calls and the loop iterations after which a function is hot.
    fn thresholds(&self) -> (u32, u32);

    /// `function` is hot. Once there is code, the compiler sets the function's `Tier::code`.
    fn hot_function(&self, vm: &mut Vm, function: FunctionId);

    /// The loop that starts at `start` is hot. Gives code that takes over there, if there is some.
    fn hot_loop(&self, vm: &mut Vm, start: Pc) -> Option<Code>;

    /// Throws away the code that relies on something that is no longer true.
    fn invalidate(&self, vm: &mut Vm, broken: Assumption);

    /// Throws away all code. What is running returns at its next opportunity.
    fn discard_all(&self, vm: &mut Vm);

    /// A collection is over: a good time to free code that is not running.
    fn sweep(&self, vm: &mut Vm);

    /// Visits the roots of a run of compiled frames.
    fn roots(&self, innermost: NativeFrame, visit: &mut dyn FnMut(&mut Word));

    /// Describes a run of compiled frames, inlined ones included, innermost first, for as long as
    /// `visit` returns true.
    fn frames(&self, innermost: NativeFrame, visit: &mut FrameVisitor) -> bool;

    /// The bytes of machine code that `function` has now, and of the tables that go with it.
    fn code_size(&self, function: FunctionId) -> (u64, u64);
}

/// Takes a frame's position and its roots, each with the register that holds it, if one does.
pub type FrameVisitor<'a> = dyn FnMut(Pc, &[(Option<Reg>, Value)]) -> bool + 'a;

/// The frame pointer of a function that compiled code has called.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct NativeFrame(pub usize);

/// Something that compiled code takes for granted without checking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// This global keeps its value.
    Global(Global),
    /// This class is loaded.
    Class(u32),
    /// New instances of this class start with the same shape.
    RootShape(u32),
    /// No instance of this shape has ever gained a field.
    Settled(Tag),
}

/// Machine code that the interpreter can run.
#[derive(Clone, Copy)]
pub struct Code {
    /// Runs `target` on the registers of a frame, and gives the function's result.
    pub enter: unsafe extern "C" fn(target: usize, registers: *const Value) -> Word,
    pub target: usize,
}

/// The state of one function, and what a call needs to know of it.
pub struct Tier {
    pub(crate) start: *const Op,
    pub(crate) registers: u16,
    pub(crate) arity: u8,
    /// Calls left until the interpreter looks up from its work: to poll, and to ask for code.
    pub calls: Cell<i32>,
    /// The same for loop iterations.
    pub iterations: Cell<i32>,
    /// While a profiler follows calls, `calls` stays at 0, and this counts them instead.
    pub(crate) followed_calls: Cell<i32>,
    pub code: Cell<Option<Code>>,
}

/// The budget of a function that has nothing to wait for, so that it still polls.
pub const POLL_INTERVAL: i32 = 10_000;

impl Vm {
    pub(crate) fn invalidate(&mut self, broken: Assumption) {
        if let Some(compiler) = self.compiler.clone() {
            compiler.invalidate(self, broken);
        }
    }

    /// Makes `function` wait until it is hot again, so that its feedback can settle.
    pub fn cool_down(&self, function: FunctionId) {
        let thresholds = self.compiler.as_ref().map(|compiler| compiler.thresholds());
        let budget = |n: u32| n.min(i32::MAX as u32) as i32;
        let (calls, iterations) =
            thresholds.map_or((POLL_INTERVAL, POLL_INTERVAL), |(c, i)| (budget(c), budget(i)));
        let tier = &self.tiers[function.index()];
        let is_followed = self.observers.wants_calls();
        tier.calls.set(if is_followed { 0 } else { calls });
        tier.followed_calls.set(if is_followed { calls } else { 0 });
        tier.iterations.set(iterations);
    }
}
