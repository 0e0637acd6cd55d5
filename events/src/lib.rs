//! What a running program tells its observers, as plain data.
//!
//! The runtime fires [`Event`]s at [`Profiler`]s, which may ask the [`Runtime`] for more, such as
//! the [`HeapGraph`]. This crate knows nothing of how Lox runs or how the heap is laid out.
//!
//! Reading order: `event`, `profiler`, `graph`, `program`.
#![forbid(unsafe_code)]

mod event;
mod graph;
mod profiler;
mod program;

pub use event::*;
pub use graph::*;
pub use profiler::*;
pub use program::*;
