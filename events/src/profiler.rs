//! The listener, and what it may ask of the runtime.

use std::fmt;

use crate::{Event, EventSet, GraphDetail, HeapGraph, Program};

/// A listener for the runtime's events.
pub trait Profiler {
    /// The events to deliver. Asked once, when the profiler is attached.
    fn interests(&self) -> EventSet;

    /// Whether it may look at roots or objects. If no profiler does, compiled code is free to drop
    /// a variable after its last use.
    fn inspects(&self) -> bool {
        true
    }

    fn on_event(&mut self, event: &Event<'_>, runtime: &mut dyn Runtime);
}

/// The running VM, as a profiler sees it during a callback.
pub trait Runtime {
    /// Every reachable object and reference. Taking it neither collects nor counts as a pause.
    fn heap_graph(&mut self, detail: GraphDetail) -> Result<HeapGraph, Refusal>;

    /// The program's classes, functions, allocation sites and counters, as they stand.
    fn program(&mut self) -> Result<Program, Refusal>;
}

/// Why the runtime turned a request down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Objects are being moved.
    DuringCollection,
    /// There is no memory for the answer.
    OutOfMemory,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Refusal::DuringCollection => "the heap cannot be used during a collection",
            Refusal::OutOfMemory => "there is not enough memory",
        })
    }
}

impl std::error::Error for Refusal {}
