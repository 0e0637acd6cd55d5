//! The crate, through its public API, on heaps built by hand.

mod files;
mod fixtures;
mod heaps;
mod listener;
mod questions;
