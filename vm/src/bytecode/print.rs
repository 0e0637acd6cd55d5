//! The disassembler.

use std::fmt;

use super::{CaptureFrom, Constant, FunctionId, Instr, Pc, Program, Seen};

/// A function's heading and its instructions, each after its position, line and live registers.
pub fn disassemble(program: &Program, id: FunctionId) -> String {
    let function = program.function(id);
    let (name, registers) = (&function.qualified_name, function.registers);
    let mut text = format!("{id} {name}: {registers} registers\n");
    for capture in &function.captures {
        text += &match capture.from {
            CaptureFrom::Register(register) => {
                format!("  captures {} from {register}\n", capture.name)
            }
            CaptureFrom::Word(word) => format!("  captures {} from word {word}\n", capture.name),
        };
    }
    for pc in function.code.clone().map(Pc) {
        let (line, live) = (program.lines[pc.index()], program.op(pc).live);
        let instr = disassemble_instr(program, pc);
        text += &format!("  {:<5} line {line:<3} live {live:<2} {instr}\n", pc.to_string());
    }
    text
}

/// One instruction, then what its indices stand for, then its feedback.
pub fn disassemble_instr(program: &Program, pc: Pc) -> String {
    let op = program.op(pc);
    let mut text = op.instr.to_string();
    if let Some(subject) = subject(program, op.instr) {
        text += &format!("  ; {subject}");
    }
    if op.seen.get() != Seen::NOTHING {
        text += &format!("  [{}]", op.seen.get());
    }
    text
}

/// The constant, global, property, function or class that an instruction names.
fn subject(program: &Program, instr: Instr) -> Option<String> {
    use Instr::*;
    Some(match instr {
        Load { index, .. } | JumpEqualConst { rhs: index, .. } => {
            program.constants[index.index()].to_string()
        }
        GetGlobal { global, .. } | SetGlobal { global, .. } | DefineGlobal { global, .. } => {
            program.globals[global.index()].name.to_string()
        }
        GetProperty { cache, .. }
        | SetProperty { cache, .. }
        | GetMethod { cache, .. }
        | GetSuper { cache, .. }
        | Invoke { cache, .. } => {
            format!(".{}", program.symbols[program.caches[cache.index()]?.index()])
        }
        Closure { function, .. } => program.function(function).qualified_name.to_string(),
        Class { class, .. } => program.classes[class.index()].name.to_string(),
        _ => return None,
    })
}

/// A string is quoted, escaped and cut short, so that it stays on its line.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Constant::Nil => f.write_str("nil"),
            Constant::Bool(value) => write!(f, "{value}"),
            Constant::Number(bits) => write!(f, "{}", f64::from_bits(*bits)),
            Constant::String(text) => match text.char_indices().nth(40) {
                Some((cut, _)) => write!(f, "{:?}...", &text[..cut]),
                None => write!(f, "{text:?}"),
            },
        }
    }
}
