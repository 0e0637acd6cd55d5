//! Looking at a running program: for profilers, and for the program itself.
//!
//! `references` says what each object holds and how big it is, `graph` walks the heap with that,
//! and `program` describes everything but the objects. `runtime` is a profiler's view, with the
//! tables in `loans`, and `natives` is the library's.

mod graph;
mod loans;
pub mod natives;
mod program;
mod references;
mod runtime;
mod weak;

pub(crate) use loans::{Loans, Tags};
pub use references::Reference;
pub(crate) use runtime::Collecting;
pub(crate) use weak::WeakRefs;
