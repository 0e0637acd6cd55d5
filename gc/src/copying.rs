//! Copying collection: move what is reachable out of from-space, and abandon the rest. The cost
//! is in proportion to what survives, however much has died.
//!
//! The first visit to an object copies it and leaves a forwarding address; later visits follow
//! that. Slots still to be visited wait on a stack, so a child is copied next to its parent, where
//! Cheney's queue would scatter them.
//!
//! Invariant: each slot on the stack lies outside from-space, and holds a pointer.

use std::ops::Range;

use glasslox_events::GcKind;

use crate::barrier;
use crate::cycle::{Cycle, Owners};
use crate::large::LargeSpace;
use crate::object::{Header, Object, WORD, Word};
use crate::space::{self, Space, Span};

/// Where an object goes if it is to stay young.
#[derive(Clone, Default)]
pub struct Survivors {
    /// The free part of the survivor space. When it is full, objects are promoted early.
    pub free: Range<usize>,
    /// The age from which objects are promoted.
    pub tenure: u8,
}

/// A copying collection of the whole heap if `MAJOR`, and otherwise of the nursery.
pub struct Copier<const MAJOR: bool> {
    from: Span,
    /// The parts of from-space that hold objects.
    occupied: Vec<Range<usize>>,
    survivors: Survivors,
    survivor_space: Span,
    /// The part of the target space that has been copied into.
    copies: Range<usize>,
    /// Whether this counts as a collection survived.
    ageing: bool,
    stack: Vec<*mut Word>,
    /// Old slots that were left pointing into the survivor space.
    old_to_young: Vec<*mut Word>,
    /// Large objects that are marked but not yet scanned.
    large: Vec<Object>,
    owners: Owners,
}

impl<const MAJOR: bool> Copier<MAJOR> {
    const KIND: GcKind = if MAJOR { GcKind::Major } else { GcKind::Minor };

    /// Starts to empty `from`, whose objects are in `occupied`, into `to`.
    pub fn new(
        from: Range<usize>,
        occupied: &[Range<usize>],
        to: &mut Space,
        survivors: Survivors,
    ) -> Self {
        to.make_room(occupied.iter().map(|range| range.len()).sum());
        Copier {
            from: Span::new(from),
            occupied: occupied.to_vec(),
            survivor_space: Span::new(survivors.free.clone()),
            survivors,
            copies: to.top..to.top,
            ageing: true,
            stack: Vec::new(),
            old_to_young: Vec::new(),
            large: Vec::new(),
            owners: Owners::default(),
        }
    }

    /// For the first step of a collection whose later steps will age the objects.
    pub fn without_ageing(self) -> Self {
        Copier { ageing: false, ..self }
    }

    /// Copies the objects that roots point to.
    pub fn roots(&mut self, cycle: &mut Cycle) {
        cycle.roots(Self::KIND, |root| {
            if self.concerns(*root) {
                *root = self.forward(*root);
            }
        });
    }

    /// Finds the young pointers in old objects: those that the barrier remembered, and those in
    /// objects born old, which were filled in with no barrier.
    pub fn remembered(&mut self, cycle: &mut Cycle, old: &Space) {
        let common = &mut *cycle.common;
        // SAFETY: old objects have not moved since these slots were noted.
        common.remembered.slots.drain(..).for_each(|slot| unsafe { self.push(slot) });
        common.remembered.entries().for_each(|(object, slots)| self.scan(object, slots));
        common.remembered.rearm();
        // SAFETY: the invariant of spaces.
        let born_old = unsafe { space::walk(old.settled..old.top) };
        for object in born_old.chain(common.large.objects[common.large.settled..].iter().copied()) {
            object.set_header(self.aged(object.header()));
            barrier::watch(object);
            self.scan(object, object.slots());
        }
    }

    /// Copies everything reachable from what has been found so far.
    pub fn trace(&mut self, cycle: &Cycle) {
        loop {
            self.drain();
            if let Some(object) = self.large.pop() {
                self.scan(object, object.slots());
            } else if let Some(owner) = self.owners.next(cycle) {
                if self.concerns(owner) {
                    self.forward(owner);
                }
            } else {
                return;
            }
        }
    }

    /// Updates the weak tables and abandons from-space. Returns the used part of the survivor space.
    pub fn finish(self, cycle: &mut Cycle, to: &mut Space) -> Range<usize> {
        let fate = |object: Object| match self.from.contains(object.to_word()) {
            true => object.forwarded(),
            false => (!MAJOR || object.header().has(Header::MARKED)).then_some(object),
        };
        cycle.update_weak(Self::KIND, to.reserved(), fate);
        for range in &self.occupied {
            // SAFETY: from-space can still be walked, and nothing points into it any more.
            unsafe {
                cycle.report(range.clone(), fate);
                cycle.vacate(range.clone());
            }
        }
        let survivors = self.survivor_space.address(0)..self.survivors.free.start;
        cycle.copied += self.copies.len() + survivors.len();
        cycle.promoted += if MAJOR { 0 } else { self.copies.len() };
        cycle.common.remembered.slots = self.old_to_young;
        to.settle(self.copies.end);
        survivors
    }

    /// Whether `word` points to an object that this collection must visit.
    #[inline(always)]
    fn concerns(&self, word: Word) -> bool {
        // SAFETY: the object is not used.
        if MAJOR { unsafe { Object::from_word(word) }.is_some() } else { self.from.contains(word) }
    }

    /// # Safety
    /// `slot` is a slot of an object outside from-space.
    #[inline(always)]
    unsafe fn push(&mut self, slot: *mut Word) {
        // SAFETY: the caller's promise.
        if self.concerns(unsafe { *slot }) {
            self.stack.push(slot);
        }
    }

    fn scan(&mut self, object: Object, slots: Range<usize>) {
        for index in slots {
            // SAFETY: only old and large objects are scanned.
            unsafe { self.push(object.slot(index)) };
            // However big the object, the stack stays small.
            if self.stack.len() > 1 << 16 {
                self.drain();
            }
        }
    }

    #[inline(never)]
    fn drain(&mut self) {
        while let Some(slot) = self.stack.pop() {
            // SAFETY: the module's invariant.
            let word = unsafe { *slot };
            // An old slot can be remembered twice, and is then up to date at the second visit.
            if !MAJOR && !self.from.contains(word) {
                continue;
            }
            let moved = self.forward(word);
            // SAFETY: as above.
            unsafe { *slot = moved };
            let young = self.survivor_space;
            if !MAJOR && young.contains(moved) && !young.contains(slot as Word) {
                self.old_to_young.push(slot);
            }
        }
    }

    /// The address that the object at `word` has after this collection.
    #[inline(always)]
    fn forward(&mut self, word: Word) -> Word {
        // SAFETY: the callers have checked that it `concerns` us.
        let object = unsafe { Object::at(word as usize) };
        if MAJOR && !self.from.contains(word) {
            if LargeSpace::mark(object) {
                self.owners.note(object.tag());
                self.large.push(object);
            }
            return word;
        }
        match object.forwarded() {
            Some(copy) => copy.to_word(),
            None => self.copy(object).to_word(),
        }
    }

    #[inline(always)]
    fn copy(&mut self, object: Object) -> Object {
        let (tag, words) = (object.tag(), object.words());
        let mut header = self.aged(object.header());
        let Survivors { free, tenure } = &mut self.survivors;
        let top = if !MAJOR && header.age() < *tenure && free.start + words * WORD <= free.end {
            &mut free.start
        } else {
            header.0 |= if MAJOR { 0 } else { Header::WATCHED };
            &mut self.copies.end
        };
        // SAFETY: `new` made room for all of from-space.
        let copy = unsafe { Object::at(*top) };
        *top += words * WORD;
        copy.set_header(header);
        if MAJOR {
            self.owners.note(tag);
        }
        // SAFETY: both objects have `words` words, and the copy is outside from-space.
        unsafe {
            if tag.is_raw() {
                copy.slot(1).copy_from_nonoverlapping(object.slot(1), words - 1);
            } else {
                if tag.is_long() {
                    *copy.slot(1) = *object.slot(1);
                }
                // Last slot first, so that the first comes off the stack first.
                for index in (tag.first_slot()..words).rev() {
                    *copy.slot(index) = *object.slot(index);
                    self.push(copy.slot(index));
                }
            }
        }
        object.forward_to(copy);
        copy
    }

    #[inline(always)]
    fn aged(&self, header: Header) -> Header {
        if self.ageing { header.older() } else { header }
    }
}
