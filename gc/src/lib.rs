//! A moving heap with three collectors. It knows nothing of Lox: the [`Host`] supplies the roots,
//! and each object's header says how big it is and whether it holds pointers.
//!
//! Allocation never collects. When a collection is due the heap raises its [alarm](Heap::alarm)
//! and goes on serving memory; the host calls [`Heap::collect`] at its next safepoint.
//!
//! Reading order:
//! - what is stored: `object`, `space`, `nursery`, `large`;
//! - how it is allocated and written: `heap`, `barrier`;
//! - the policies: `collectors`, run by `cycle` when `budget` says so;
//! - the two algorithms that they share: `copying`, and `marking` with `compacting`;
//! - tables of addresses that follow moves: `handles`, `numbering`;
//! - the rest: `log`, `verify`, `config`, `system`.

mod barrier;
mod budget;
mod collectors;
mod compacting;
mod config;
mod copying;
mod cycle;
mod handles;
mod heap;
mod large;
mod log;
mod marking;
mod numbering;
mod nursery;
mod object;
mod space;
mod system;
mod verify;

pub use collectors::{COLLECTORS, Constructor};
pub use config::Config;
pub use cycle::{Collected, Host, Request};
pub use handles::{CLEARED, Root, Weak};
pub use heap::{Buffer, Heap};
pub use log::Tape;
pub use numbering::Numbering;
pub use object::*;
pub use system::available;

/// The heap is at its limit.
#[derive(Debug)]
pub struct Full;
