//! Which registers will still be read. Frame states leave out the others.

use glasslox_vm::bytecode::{FunctionId, Instr, Pc, Program, Reg};

/// For each instruction, a bit for each of the first 128 registers. The rest count as live.
pub struct Liveness {
    start: Pc,
    before: Vec<u128>,
}

impl Liveness {
    pub fn new(program: &Program, function: FunctionId) -> Liveness {
        let code = program.function(function).code.clone();
        let bit = |register: Reg| 1u128.checked_shl(register.0.into()).unwrap_or(0);
        let mut before = vec![0u128; code.len()];
        // Each pass carries what is live round one more level of loops.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for pc in code.clone().rev() {
                let (index, instr) = ((pc - code.start) as usize, program.op(Pc(pc)).instr);
                let mut live = if instr.falls_through() { before[index + 1] } else { 0 };
                live |= instr.target().map_or(0, |target| before[(target.0 - code.start) as usize]);
                live &= !instr.dst().map_or(0, bit);
                if let Instr::GetMethod { callee, .. } = instr {
                    live &= !bit(Reg(callee.0 - 1));
                }
                instr.reads(program, |register| live |= bit(register));
                let is_new = std::mem::replace(&mut before[index], live) != live;
                changed |= is_new && matches!(instr, Instr::LoopStart { .. });
            }
        }
        Liveness { start: Pc(code.start), before }
    }

    pub fn is_live(&self, pc: Pc, register: usize) -> bool {
        register >= 128 || self.before[pc.index() - self.start.index()] >> register & 1 != 0
    }
}
