//! Which registers an instruction reads and writes, and where it jumps.

use super::{CaptureFrom, FunctionId, Instr, Pc, Program, Reg};

impl Instr {
    /// Calls `read` with each register that the instruction reads.
    pub fn reads(self, program: &Program, mut read: impl FnMut(Reg)) {
        use Instr::*;
        let mut all = |registers: &[Reg]| registers.iter().copied().for_each(&mut read);
        let span = |first: u16, count: u16| (first..first + count).map(Reg).collect::<Vec<_>>();
        let captured = |function: FunctionId| {
            program.function(function).captures.iter().map(|capture| match capture.from {
                CaptureFrom::Register(register) => register,
                CaptureFrom::Word(_) => Reg(0),
            })
        };
        match self {
            Load { .. } | GetGlobal { .. } | Jump { .. } | LoopStart { .. } | Loop { .. } => {}
            GetCapture { .. } => all(&[Reg(0)]),
            Move { src, .. }
            | SetGlobal { src, .. }
            | DefineGlobal { src, .. }
            | NewCell { src, .. }
            | Negate { src, .. }
            | Not { src, .. }
            | JumpIf { src, .. }
            | Return { src }
            | Print { src }
            | GetCell { cell: src, .. }
            | AddInt { lhs: src, .. }
            | SubInt { lhs: src, .. }
            | JumpCompareInt { lhs: src, .. }
            | JumpEqualConst { lhs: src, .. }
            | GetProperty { object: src, .. }
            | GetMethod { object: src, .. }
            | GetSuper { class: src, .. } => all(&[src]),
            Add { lhs, rhs, .. }
            | Sub { lhs, rhs, .. }
            | Mul { lhs, rhs, .. }
            | Div { lhs, rhs, .. }
            | Rem { lhs, rhs, .. }
            | Compare { lhs, rhs, .. }
            | Equal { lhs, rhs, .. }
            | JumpCompare { lhs, rhs, .. }
            | JumpEqual { lhs, rhs, .. }
            | SetCell { cell: lhs, src: rhs }
            | Append { list: lhs, src: rhs }
            | GetIndex { object: lhs, index: rhs, .. }
            | SetProperty { object: lhs, src: rhs, .. }
            | Bind { receiver: lhs, method: rhs, .. } => all(&[lhs, rhs]),
            SetIndex { object, index, src } => all(&[object, index, src]),
            NewList { first, count, .. } => all(&span(first.0, count.into())),
            Call { callee, argc, .. } => all(&span(callee.0, argc as u16 + 1)),
            CallMethod { callee, argc, .. } => all(&span(callee.0 - 1, argc as u16 + 2)),
            Invoke { callee, object, argc, .. } => {
                all(&[object]);
                all(&span(callee.0 + 1, argc.into()));
            }
            Closure { function, .. } => captured(function).for_each(read),
            Class { dst, class } => {
                let class = &program.classes[class.index()];
                let methods = class.methods.iter().map(|&(_, method)| method);
                let statics = class.statics.iter().filter_map(|&(_, method)| method);
                let captures = methods.chain(statics).flat_map(captured);
                captures.filter(|&register| register != dst).chain(class.superclass).for_each(read);
            }
        }
    }

    /// The register that gets the result. `GetMethod` also writes the one below it.
    #[inline]
    pub fn dst(self) -> Option<Reg> {
        use Instr::*;
        match self {
            Move { dst, .. }
            | Load { dst, .. }
            | GetGlobal { dst, .. }
            | GetCapture { dst, .. }
            | NewCell { dst, .. }
            | GetCell { dst, .. }
            | Add { dst, .. }
            | Sub { dst, .. }
            | Mul { dst, .. }
            | Div { dst, .. }
            | Rem { dst, .. }
            | AddInt { dst, .. }
            | SubInt { dst, .. }
            | Negate { dst, .. }
            | Not { dst, .. }
            | Compare { dst, .. }
            | Equal { dst, .. }
            | NewList { dst, .. }
            | GetIndex { dst, .. }
            | GetProperty { dst, .. }
            | GetMethod { callee: dst, .. }
            | GetSuper { dst, .. }
            | Bind { dst, .. }
            | Call { dst, .. }
            | CallMethod { dst, .. }
            | Invoke { dst, .. }
            | Closure { dst, .. }
            | Class { dst, .. } => Some(dst),
            SetGlobal { .. }
            | DefineGlobal { .. }
            | SetCell { .. }
            | Jump { .. }
            | JumpIf { .. }
            | JumpCompare { .. }
            | JumpCompareInt { .. }
            | JumpEqual { .. }
            | JumpEqualConst { .. }
            | LoopStart { .. }
            | Loop { .. }
            | Append { .. }
            | SetIndex { .. }
            | SetProperty { .. }
            | Return { .. }
            | Print { .. } => None,
        }
    }

    /// Where the instruction may jump.
    pub fn target(self) -> Option<Pc> {
        use Instr::*;
        match self {
            Jump { target }
            | JumpIf { target, .. }
            | JumpCompare { target, .. }
            | JumpCompareInt { target, .. }
            | JumpEqual { target, .. }
            | JumpEqualConst { target, .. }
            | Loop { start: target, .. } => Some(target),
            _ => None,
        }
    }

    /// The instruction's inline cache.
    pub fn cache(self) -> Option<super::CacheId> {
        use Instr::*;
        match self {
            GetProperty { cache, .. }
            | SetProperty { cache, .. }
            | GetMethod { cache, .. }
            | GetSuper { cache, .. }
            | Call { cache, .. }
            | CallMethod { cache, .. }
            | Invoke { cache, .. } => Some(cache),
            _ => None,
        }
    }

    /// Whether the next instruction may run next.
    pub fn falls_through(self) -> bool {
        !matches!(self, Instr::Jump { .. } | Instr::Loop { .. } | Instr::Return { .. })
    }

    /// For a call, how many registers the caller still owns while the callee runs.
    pub fn kept(self) -> Option<u16> {
        match self {
            Instr::Call { callee, .. } | Instr::Invoke { callee, .. } => Some(callee.0),
            Instr::CallMethod { callee, .. } => Some(callee.0 - 1),
            _ => None,
        }
    }
}
