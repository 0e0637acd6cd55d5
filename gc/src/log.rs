//! Logging a collection's steps, for a replay.
//!
//! The loops that copy, mark and update are compiled twice: once with a [`Tape`] for their [`Log`],
//! and once with `()`, which leaves no trace in the machine code. Each phase chooses as it begins.

use std::cell::RefCell;
use std::ops::Range;

use glasslox_events::{Address, GcKind, Replay, Step};

use crate::cycle::Host;
use crate::heap::Heap;
use crate::object::{Object, Word};
use crate::space;

pub type Tape = RefCell<Vec<Step>>;

pub trait Log: Copy {
    fn step(self, step: impl FnOnce() -> Step);
}

impl Log for () {
    #[inline(always)]
    fn step(self, _: impl FnOnce() -> Step) {}
}

impl Log for Option<&Tape> {
    fn step(self, step: impl FnOnce() -> Step) {
        if let Some(tape) = self {
            tape.borrow_mut().push(step());
        }
    }
}

/// Compiles `body` for each kind of [`Log`], and runs the one that suits the cycle.
macro_rules! logged {
    ($cycle:ident, |$log:ident| $body:expr) => {
        match ($cycle.tape, ()) {
            (None, $log) => $body,
            ($log, ()) => $crate::log::out_of_line(|| $body),
        }
    };
}
pub(crate) use logged;

#[cold]
#[inline(never)]
pub fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
    work()
}

pub fn address(slot: *const Word) -> Address {
    Address(slot as u64)
}

impl From<Object> for Address {
    fn from(object: Object) -> Address {
        Address(object.to_word())
    }
}

/// What a replay starts from. Ask just before the collection.
impl Heap {
    /// Every object, dead or alive, in address order, unless there are too many to replay. A heap
    /// this small has no large objects.
    pub fn few_objects(&mut self) -> Option<Vec<Object>> {
        if self.used() > Replay::MAX_BYTES || self.spaces().is_empty() {
            return None;
        }
        self.retire_buffer();
        let ranges = self.collector.young_objects().into_iter();
        let ranges = ranges.chain([self.collector.space().used()]);
        // SAFETY: with no buffer, the spaces are objects and gaps, end to end.
        let objects = ranges.flat_map(|range| unsafe { space::walk(range) });
        let mut objects: Vec<_> = objects.take(Replay::MAX_OBJECTS + 1).collect();
        objects.sort_by_key(|object| object.address());
        (objects.len() <= Replay::MAX_OBJECTS).then_some(objects)
    }

    /// The collector's spaces, by name.
    pub fn spaces(&self) -> Vec<(&'static str, Range<usize>)> {
        self.collector.spaces()
    }

    /// Each root that points to an object, in the order that a collection visits them.
    pub fn root_slots(&mut self, host: &mut dyn Host) -> Vec<(Address, Object)> {
        let mut slots = Vec::new();
        let outer = &raw const slots as u64;
        let mut visit = |root: &mut Word| {
            // A host may show a copy of a root, in a frame of its own. That is no lasting slot.
            if (&raw const root as u64..outer).contains(&address(root).0) {
                return;
            }
            // SAFETY: collections keep roots up to date.
            slots.extend(unsafe { Object::from_word(*root) }.map(|to| (address(root), to)));
        };
        host.roots(&mut visit);
        self.common.roots.update(GcKind::Major, visit);
        slots
    }
}
