//! The JIT's options, and its installation in a VM.

use std::rc::Rc;

use glasslox_jit::Jit;
pub use glasslox_jit::{Options, Tiering, pass_names};
use glasslox_vm::Vm;
use glasslox_vm::bytecode::FunctionId;
use glasslox_vm::tier::Compiler;

/// The JIT of one VM.
pub(crate) struct Installed {
    /// None if it was switched off, and an error if this machine has none.
    jit: Option<Result<Rc<Jit>, String>>,
    /// The functions that have been interpreted.
    has_run: Vec<bool>,
}

impl Installed {
    pub fn new(vm: &mut Vm, options: Option<Options>) -> Installed {
        let installed = Installed { jit: options.map(Jit::new), has_run: Vec::new() };
        vm.compiler = installed.get().map(|jit| jit.clone() as _);
        installed
    }

    pub fn get(&self) -> Option<&Rc<Jit>> {
        self.jit.as_ref()?.as_ref().ok()
    }

    pub fn failure(&self) -> Option<&str> {
        self.jit.as_ref()?.as_ref().err().map(String::as_str)
    }

    /// Notes who has spent some of their budget of calls, which loading more source will refill.
    pub fn note_runs(&mut self, vm: &Vm) {
        let Some((budget, _)) = self.get().map(|jit| jit.thresholds()) else { return };
        self.has_run.resize(vm.tiers.len(), false);
        for (has_run, tier) in self.has_run.iter_mut().zip(&vm.tiers) {
            *has_run |= tier.calls.get() != budget.min(i32::MAX as u32) as i32;
        }
    }

    pub fn has_run(&self, function: FunctionId) -> bool {
        self.has_run.get(function.index()) == Some(&true)
    }

    /// Reports the compilations that are still under way.
    pub fn finish(&self, vm: &mut Vm) {
        self.get().inspect(|jit| jit.finish(vm));
    }
}
