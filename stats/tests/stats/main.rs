//! The crate, through its public API, on heaps built by hand.

mod fixtures;
mod heaps;
mod listener;
