//! One function under construction: its code, its stack of registers and its pending jumps.

use std::cell::Cell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::bytecode::*;
use crate::compiler::ast::VarId;

/// The target of a jump until its label is placed.
pub const PENDING: Pc = Pc(0);

/// A place further on, as the list of the jumps that go there.
pub type Label = Vec<Pc>;

#[derive(Default)]
pub struct Frame {
    /// Positions count from the start of the function, until `finish` moves it to the program.
    code: Vec<Op>,
    lines: Vec<u32>,
    /// Where a label with jumps to it was last placed.
    landing: Option<Pc>,
    /// How many registers are in use. All of them are set.
    pub live: usize,
    /// The size of the frame so far.
    pub registers: usize,
    locals: Vec<Local>,
    /// The indices of the `locals` that are still in scope.
    in_scope: Vec<usize>,
    /// How many functions enclose its body.
    pub level: usize,
    /// Where it finds the variables of enclosing functions.
    pub outer: FxHashMap<VarId, CaptureFrom>,
    /// The register of `this`, in an initializer.
    pub result: Option<Reg>,
    /// Where `break` and `continue` go in the innermost loop.
    pub breaks: Label,
    pub continues: Label,
}

impl Frame {
    pub fn here(&self) -> Pc {
        Pc(self.code.len() as u32)
    }

    /// The first free register. It wraps in a frame that is too big, whose code is never used.
    pub fn top(&self) -> Reg {
        Reg(self.live as u16)
    }

    /// Puts the first free register, which has just been set, on the stack.
    pub fn claim(&mut self) -> Reg {
        let register = self.top();
        self.live += 1;
        register
    }

    pub fn emit(&mut self, line: u32, instr: Instr) {
        // A call needs a register after its arguments, for the VM to put `this` in.
        let needed = match instr {
            Instr::Call { .. } | Instr::CallMethod { .. } | Instr::Invoke { .. } => self.live + 1,
            _ => self.live.max(instr.dst().map_or(0, |dst| dst.index() + 1)),
        };
        self.registers = self.registers.max(needed);
        let live = self.live as u16;
        self.code.push(Op { instr, live, seen: Cell::default(), misses: Cell::default() });
        self.lines.push(line);
    }

    /// Leaves `end` and the registers above it out of an instruction's roots.
    pub fn limit_live(&mut self, at: Pc, end: Reg) {
        // A tree that is too deep leaves instructions out.
        if let Some(op) = self.code.get_mut(at.index()) {
            op.live = end.0;
        }
    }

    /// Whether control may get here.
    pub fn is_reachable(&self) -> bool {
        self.landing == Some(self.here())
            || self.code.last().is_none_or(|op| op.instr.falls_through())
    }

    /// Whether the code could end here: in a `Return` that nothing jumps over.
    pub fn has_returned(&self) -> bool {
        !self.is_reachable()
            && matches!(self.code.last(), Some(Op { instr: Instr::Return { .. }, .. }))
    }

    /// Points the label's jumps at the next instruction.
    pub fn place(&mut self, label: Label) {
        for jump in label {
            self.retarget(jump, self.here());
            self.landing = Some(self.here());
        }
    }

    pub fn retarget(&mut self, jump: Pc, target: Pc) {
        *position(&mut self.code[jump.index()].instr).expect("a jump") = target;
    }

    /// Names the register at the top of the stack, until its scope ends.
    pub fn add_local(&mut self, name: &str) -> Reg {
        let (register, start) = (self.claim(), self.here().0);
        self.in_scope.push(self.locals.len());
        self.locals.push(Local { name: name.into(), register, scope: start..start });
        register
    }

    /// Frees the registers from `live` up, and ends the scope of the locals in them.
    pub fn end_scope(&mut self, live: usize) {
        let end = self.here().0;
        while let Some(local) =
            self.in_scope.pop_if(|&mut i| self.locals[i].register.index() >= live)
        {
            self.locals[local].scope.end = end;
        }
        self.live = live;
    }

    /// Sends a jump to a `Jump` straight on. They all go forward, so one pass from the end does it.
    fn thread_jumps(&mut self) {
        for at in (0..self.code.len()).rev() {
            if let Some(next) = self.code[at].instr.target()
                && let Instr::Jump { target } = self.code[next.index()].instr
            {
                self.retarget(Pc(at as u32), target);
            }
        }
    }

    /// Moves the code to the end of the program's, as that of the function that it gets next.
    pub fn finish(mut self, program: &mut Program) -> (Range<u32>, Vec<Local>) {
        self.end_scope(0);
        self.thread_jumps();
        let start = program.code.len() as u32;
        for op in &mut self.code {
            if let Some(pc) = position(&mut op.instr) {
                pc.0 += start;
            }
            if let Instr::Loop { function, .. } = &mut op.instr {
                *function = FunctionId(program.functions.len() as u32);
            }
        }
        for local in &mut self.locals {
            local.scope = start + local.scope.start..start + local.scope.end;
        }
        program.code.append(&mut self.code);
        program.lines.append(&mut self.lines);
        (start..program.code.len() as u32, self.locals)
    }
}

/// The operand that is a position in the code, if there is one.
fn position(instr: &mut Instr) -> Option<&mut Pc> {
    match instr {
        Instr::Jump { target }
        | Instr::JumpIf { target, .. }
        | Instr::JumpCompare { target, .. }
        | Instr::JumpCompareInt { target, .. }
        | Instr::JumpEqual { target, .. }
        | Instr::JumpEqualConst { target, .. }
        | Instr::LoopStart { end: target }
        | Instr::Loop { start: target, .. } => Some(target),
        _ => None,
    }
}
