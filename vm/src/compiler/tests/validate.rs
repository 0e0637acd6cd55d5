//! Checks what the interpreter, the collector and the JIT assume of compiled code.

use std::collections::BTreeSet;

use crate::bytecode::*;

pub fn validate(program: &Program) -> Result<(), String> {
    let mut end = 0;
    for (id, function) in (0..).map(FunctionId).zip(&program.functions) {
        assert_eq!(function.code.start, end, "functions are contiguous");
        end = function.code.end;
        validate_function(program, id).map_err(|why| why + "\n" + &disassemble(program, id))?;
    }
    assert_eq!((program.code.len(), program.lines.len()), (end as usize, end as usize));
    Ok(())
}

fn validate_function(program: &Program, id: FunctionId) -> Result<(), String> {
    let function = program.function(id);
    let code = &function.code;
    // The registers that some path from each instruction reads before it writes them. Temporaries
    // never cross a back edge, so one backward pass is enough for them.
    let mut needed = vec![BTreeSet::new(); code.len()];
    for pc in code.clone().rev().map(Pc) {
        let Op { instr, live, .. } = *program.op(pc);
        let check = |ok: bool, what: &str| if ok { Ok(()) } else { Err(format!("{pc}: {what}")) };
        let next = instr.falls_through().then_some(Pc(pc.0 + 1));
        let successors = Vec::from_iter(next.into_iter().chain(instr.target()));
        check(successors.iter().all(|next| code.contains(&next.0)), "leaves the function")?;
        check(pc.0 > code.start || live as usize >= function.inputs(), "drops an input")?;
        check(pc.0 + 1 < code.end || matches!(instr, Instr::Return { .. }), "no final return")?;
        match instr {
            Instr::LoopStart { end } => {
                let expected = Instr::Loop { start: pc, function: id };
                check(program.op(end).instr == expected, "no matching Loop")?;
            }
            Instr::Loop { start, .. } => {
                check(program.op(start).instr == Instr::LoopStart { end: pc }, "no LoopStart")?;
            }
            _ => check(instr.target().is_none_or(|target| target > pc), "jumps backward")?,
        }

        let mut writes = Vec::from_iter(instr.dst().map(|dst| dst.0));
        match instr {
            Instr::GetMethod { callee, .. } => writes.push(callee.0 - 1),
            Instr::Call { callee, argc, .. }
            | Instr::CallMethod { callee, argc, .. }
            | Instr::Invoke { callee, argc, .. } => {
                check(live == callee.0 + 1 + argc as u16, "arguments are not on top")?;
                check(live < function.registers, "no room for `this`")?;
            }
            _ => {}
        }
        check(live <= function.registers, "live registers outside the frame")?;
        check(writes.iter().all(|&r| r < function.registers), "writes outside the frame")?;

        let mut uses = BTreeSet::new();
        instr.reads(program, |register| _ = uses.insert(register.0));
        check(
            uses.iter().all(|&r| r < live && Some(r) != hole(program, pc)),
            "reads a dead register",
        )?;

        // By induction along every edge, each live register is set.
        let kept = instr.kept().unwrap_or(live);
        for next in successors {
            let is_set = |r| writes.contains(&r) || r < kept && Some(r) != hole(program, pc);
            let mut roots = (0..program.op(next).live).filter(|&r| Some(r) != hole(program, next));
            check(roots.all(is_set), "leaves a live register unset")?;
            let later = &needed[(next.0 - code.start) as usize];
            uses.extend(later.iter().filter(|&r| !writes.contains(r)));
        }

        // An assignment's object waits one more instruction, in which no collection can start.
        if !matches!(instr, Instr::Move { .. }) {
            let in_scope = function.locals.iter().filter(|local| local.scope.contains(&pc.0));
            let mut held = BTreeSet::from_iter(in_scope.map(|local| local.register.0));
            held.extend(uses.iter().copied().chain(hole(program, pc)));
            check((1..live).all(|r| held.contains(&r)), "holds a stale temporary")?;
        }
        needed[(pc.0 - code.start) as usize] = uses;
    }
    let entry = function.start();
    let set = (0..program.op(entry).live).filter(|&r| Some(r) != hole(program, entry)).count();
    if set == function.inputs() { Ok(()) } else { Err("starts with an unset register".into()) }
}

/// The unset `callee` of the `Invoke` that is at `pc`, or whose arguments have started before it.
fn hole(program: &Program, pc: Pc) -> Option<u16> {
    use Instr::*;
    let inert = |op: &Op| {
        matches!(op.instr, Move { .. } | Load { .. } | GetCapture { .. } | GetCell { .. })
    };
    let (before, rest) = program.code.split_at(pc.index());
    let distance = rest.iter().position(|op| !inert(op))?;
    let Invoke { callee, .. } = rest[distance].instr else { return None };
    let started = before.last().is_some_and(|op| inert(op) && op.instr.dst() > Some(callee));
    (distance == 0 || started && rest[..distance].iter().all(|op| op.live > callee.0))
        .then_some(callee.0)
}
