//! Looking at a running program: for profilers, and for the program itself.
//!
//! `references` says what each object holds and how big it is, `graph` walks the heap with that,
//! `program` describes everything but the objects, and `natives` is the library's view.

mod graph;
pub mod natives;
mod program;
mod references;
mod weak;

use glasslox_events::{GraphDetail, HeapGraph, Program, Refusal, Runtime};
pub use references::Reference;
pub(crate) use weak::WeakRefs;

use crate::Vm;

impl Runtime for Vm {
    fn heap_graph(&mut self, detail: GraphDetail) -> Result<HeapGraph, Refusal> {
        graph::take(self, detail)
    }

    fn program(&mut self) -> Result<Program, Refusal> {
        Ok(self.describe_program())
    }
}

/// What a profiler has to work with during a collection.
pub(crate) struct Collecting;

impl Runtime for Collecting {
    fn heap_graph(&mut self, _: GraphDetail) -> Result<HeapGraph, Refusal> {
        Err(Refusal::DuringCollection)
    }

    fn program(&mut self) -> Result<Program, Refusal> {
        Err(Refusal::DuringCollection)
    }
}
