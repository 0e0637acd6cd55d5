//! One collection of a small heap, step by step, as the collector logged it.

use std::ops::Range;

use crate::Address;

/// The heap just before a collection, and everything that the collector then did to it.
#[derive(Clone, Debug)]
pub struct Replay {
    /// Each space's name, and the addresses at which it holds or may receive objects.
    pub spaces: Vec<(&'static str, Range<usize>)>,
    /// Dead or alive, in address order. Storage, such as a list's, is an object of its own.
    pub objects: Vec<Resident>,
    /// The roots that point to objects.
    pub roots: Vec<Pointer>,
    pub steps: Vec<Step>,
}

impl Replay {
    /// A heap with more objects, pointers or bytes than these is not replayed.
    pub const MAX_OBJECTS: usize = 400;
    pub const MAX_POINTERS: usize = 1200;
    pub const MAX_BYTES: usize = 64 << 10;
}

/// An object, as the collector found it.
#[derive(Clone, Debug)]
pub struct Resident {
    pub at: Address,
    pub bytes: usize,
    pub age: u8,
    pub class: String,
    /// What tells it from others of its class, such as the start of a string.
    pub text: String,
    pub pointers: Vec<Pointer>,
}

/// A slot, in an object or a root, that points to an object.
#[derive(Clone, Debug)]
pub struct Pointer {
    pub slot: Address,
    pub name: String,
    pub to: Address,
}

/// One thing that a collector did. A `slot` that is neither a root nor in an object stands for the
/// hold that instances have on their class, or that compiled code has on an object.
/// An `age` is the object's after the step.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Began a phase.
    Phase(&'static str),
    /// Took from the remembered set an object, or a card of one, that the write barrier put there.
    Remembered { object: Address, is_card: bool },
    /// Took from the remembered set a slot that the last collection put there.
    Recalled { slot: Address },
    /// Began to scan an object that was allocated straight into the old space.
    BornOld { object: Address, age: u8 },
    /// Began to scan a copy.
    Scan { object: Address },
    /// Copied what `slot` pointed to, left a forwarding address, and pointed `slot` to the copy.
    Copy { slot: Address, from: Address, to: Address, age: u8 },
    /// Found a forwarding address where `slot` pointed, and followed it.
    Forward { slot: Address, to: Address },
    /// Put an old slot in the remembered set, since it still points to a young object.
    Remember { slot: Address },
    /// Made an object grey, which changes nothing if it was reached before.
    Reach { slot: Address, object: Address },
    /// Marked an object, and began to scan it.
    Mark { object: Address, age: u8 },
    /// Settled where compaction will put an object.
    Plan { object: Address, to: Address },
    /// Pointed `slot` to where its object will be.
    Update { slot: Address, to: Address },
    /// Moved a run of live objects.
    Slide { from: Address, to: Address, bytes: usize },
    /// Cleared a weak reference to an object.
    Clear { object: Address },
    /// Left an object behind as garbage.
    Free { object: Address },
}
