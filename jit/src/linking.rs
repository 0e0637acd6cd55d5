//! How calls find code: one table with a row for each function, and the stubs that fill the gaps.

use glasslox_vm::Vm;
use glasslox_vm::bytecode::FunctionId;
use glasslox_vm::tier::Code;
use rustc_hash::FxHashMap;

use crate::Jit;
use crate::backend::Memory;
use crate::lower::Addresses;
use crate::lower::stubs::{Bridges, Stubs};
use crate::runtime::{Callable, helpers};

const TRIVIAL: usize = 6;

/// Nothing here is made until the first compilation, so a short program pays for none of it.
#[derive(Default)]
pub struct Links {
    /// Whether the user has left the choice of tier to us.
    may_interpret: bool,
    memory: Option<Memory>,
    stubs: Option<Stubs>,
    /// By number of inputs.
    bridges: FxHashMap<usize, Bridges>,
    /// Moves only when more source has been loaded, by which time all code has been thrown away.
    callables: Vec<Callable>,
}

impl Links {
    pub fn new(may_interpret: bool) -> Links {
        Links { may_interpret, ..Links::default() }
    }
    /// Brings the table up to date, and gives all that code must know of this VM.
    pub fn addresses(&mut self, jit: &Jit, vm: &mut Vm) -> Result<Addresses, String> {
        let (memory, address) =
            (self.memory.get_or_insert_with(|| jit.backend.memory()), &raw mut *vm as usize);
        let stubs = self.stubs.map_or_else(|| Stubs::new(&jit.backend, memory, address), Ok)?;
        self.stubs = Some(stubs);
        for function in &vm.program.functions[self.callables.len()..] {
            let known = self.bridges.get(&function.inputs()).copied();
            let bridges = known.map_or_else(
                || Bridges::new(&jit.backend, memory, address, function.inputs()),
                Ok,
            )?;
            self.bridges.insert(function.inputs(), bridges);
            self.callables.push(Callable {
                code: bridges.to_interpreter.into(),
                arity: function.arity.into(),
            });
        }
        let (alarm, stopping) = vm.interrupter.addresses();
        Ok(Addresses {
            vm: address,
            jit: std::ptr::from_ref(jit) as usize,
            alarm,
            stopping,
            buffer: vm.heap.buffer() as usize,
            young: vm.heap.young_range(),
            globals: vm.globals.as_mut_ptr() as usize,
            scratch: vm.stack.scratch_address() as usize,
            callables: self.callables.as_ptr() as usize,
            stubs,
        })
    }

    /// Sends calls from both tiers to `code`, or else to the interpreter.
    pub fn point(&self, vm: &Vm, function: FunctionId, code: Option<usize>) {
        let source = vm.program.function(function);
        let bridges = self.bridges[&source.inputs()];
        self.callables[function.index()].code.set(code.unwrap_or(bridges.to_interpreter));
        let (tier, enter) = (&vm.tiers[function.index()], helpers::bridge(bridges));
        // For the interpreter, crossing the bridge takes longer than a few instructions do.
        let ops = &vm.program.code[source.code.start as usize..source.code.end as usize];
        let is_trivial = ops.len() <= TRIVIAL
            && ops.iter().all(|op| op.instr.kept().is_none() && op.instr.target().is_none());
        tier.code.set(
            code.filter(|_| !is_trivial || !self.may_interpret)
                .map(|target| Code { enter, target }),
        );
        tier.calls.set(0);
    }
}
