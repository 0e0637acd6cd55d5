//! A moving heap.
mod object;
pub use object::*;

/// The heap is at its limit.
#[derive(Debug)]
pub struct Full;
