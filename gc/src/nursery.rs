//! The young generation: one chunk of a bumpalo arena.
//!
//! ```text
//! | survivors A ->     |     <- eden |  survivors B ->     |
//! ```
//!
//! Eden is allocated downward by the arena. A minor collection copies what is alive in eden and in
//! one survivor space into the other. Eden lies between the two, so from-space is one range
//! whichever way round they are.

use std::alloc::Layout;
use std::io;
use std::ops::Range;

use bumpalo::Bump;

use crate::object::WORD;
use crate::system;

/// A program that has allocated this much is likely to fill the nursery.
const WARM: usize = 1 << 20;

pub struct Nursery {
    arena: Bump<WORD>,
    all: Range<usize>,
    /// The size of each survivor space.
    survivor_bytes: usize,
    /// The used part of eden.
    eden: Range<usize>,
    /// The used part of the survivor space that is in use.
    survivors: Range<usize>,
    /// Whether all of the pages have been faulted in, or soon will be.
    warm: bool,
}

impl Nursery {
    pub fn new(eden_bytes: usize) -> io::Result<Nursery> {
        let survivor_bytes = eden_bytes / 2;
        let bytes = eden_bytes + 2 * survivor_bytes;
        let arena =
            Bump::try_with_min_align_and_capacity(bytes).map_err(|_| io::ErrorKind::OutOfMemory)?;
        // Holds the arena to its one chunk.
        arena.set_allocation_limit(Some(arena.allocated_bytes()));
        let start = bump(&arena, bytes);
        let all = start..start + bytes;
        let mut nursery =
            Nursery { arena, all, survivor_bytes, eden: 0..0, survivors: 0..0, warm: false };
        nursery.reset(start..start);
        Ok(nursery)
    }

    pub fn range(&self) -> Range<usize> {
        self.all.clone()
    }

    /// The parts that hold objects.
    pub fn used(&self) -> [Range<usize>; 2] {
        [self.eden.clone(), self.survivors.clone()]
    }

    /// The bytes of eden that are free.
    pub fn room(&self) -> usize {
        self.eden.start - (self.all.start + self.survivor_bytes)
    }

    pub fn carve(&mut self, bytes: usize) -> usize {
        assert!(bytes <= self.room());
        self.eden.start = bump(&self.arena, bytes);
        if !self.warm && self.eden.len() >= WARM {
            // Otherwise page faults would double the first two pauses.
            system::populate(self.range());
            self.warm = true;
        }
        self.eden.start
    }

    /// From-space and to-space for the next collection.
    pub fn flip(&self) -> (Range<usize>, Range<usize>) {
        let Range { start, end } = self.all;
        let (low, high) = (start + self.survivor_bytes, end - self.survivor_bytes);
        if self.survivors.start == start {
            (start..high, high..end)
        } else {
            (low..end, start..low)
        }
    }

    /// Frees everything but `survivors`.
    pub fn reset(&mut self, survivors: Range<usize>) {
        self.arena.reset();
        // A reset arena starts again at the top of its chunk, with survivor space B.
        let top = bump(&self.arena, self.survivor_bytes);
        assert_eq!(top + self.survivor_bytes, self.all.end);
        (self.eden, self.survivors) = (top..top, survivors);
    }
}

fn bump(arena: &Bump<WORD>, bytes: usize) -> usize {
    let layout = Layout::from_size_align(bytes, WORD).expect("the size fits in the chunk");
    arena.alloc_layout(layout).as_ptr() as usize
}
