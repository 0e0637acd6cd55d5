//! One compilation's code, and what that code relies on.

use std::cell::Cell;
use std::time::Duration;

use glasslox_vm::Vm;
use glasslox_vm::tier::Assumption;

use crate::backend::Memory;
use crate::build::{Dependencies, Entry};
use crate::runtime::Tables;

/// What a compilation has from its start.
pub struct Ticket {
    pub entry: Entry,
    pub reason: String,
    pub dependencies: Dependencies,
    /// The code checks this after each call, so it has an address of its own.
    pub valid: Box<Cell<bool>>,
    /// Why the code was thrown away, until that has been reported.
    pub broken: Cell<Option<Assumption>>,
    pub building: Duration,
}

/// The result of one compilation.
pub struct Unit {
    pub ticket: Ticket,
    pub tables: Tables,
    pub code: std::ops::Range<usize>,
    pub _memory: Memory,
}

/// Why code that relied on `broken` had to go.
pub fn describe(vm: &Vm, broken: Assumption) -> String {
    match broken {
        Assumption::Global(global) => {
            format!("'{}' was defined again", vm.program.globals[global.index()].name)
        }
        Assumption::Class(_) => "a class that it knew of was unloaded".into(),
        Assumption::RootShape(_) => "a class's instances outgrew their size".into(),
        Assumption::Settled(_) => "an instance gained a field that none of its shape had".into(),
    }
}

impl Ticket {
    pub fn release(&self, vm: &mut Vm) {
        self.dependencies.handles.iter().for_each(|&handle| vm.heap.drop_weak(handle));
    }

    /// Marks the code as invalid if it relies on something that is broken.
    pub fn breaks(&self, broken: Assumption) -> bool {
        let relies = self.dependencies.assumptions.contains(&broken);
        if relies {
            self.valid.set(false);
            self.broken.set(Some(broken));
        }
        relies
    }
}

impl Unit {
    pub fn bytes(&self) -> usize {
        self.code.len() + self.tables.bytes()
    }
}
