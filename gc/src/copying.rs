//! Copying collection: move what is reachable out of from-space, and abandon the rest. The cost
//! is in proportion to what survives, however much has died.
//!
//! This is Cheney's algorithm. The first visit to an object copies it and leaves a forwarding
//! address, which later visits follow. The copies themselves are the queue of work:
//!
//! ```text
//! start                          scan                             top
//!   | point only outside from-space | may still point into from-space | free ...
//! ```
//!
//! A minor collection has two such queues, one in a survivor space and one in the old space.

use std::ops::Range;

use glasslox_events::{Address, GcKind, Step};

use crate::barrier;
use crate::cycle::{Cycle, Owners};
use crate::heap::Common;
use crate::large::LargeSpace;
use crate::log::{Log, address, logged};
use crate::object::{Header, Object, WORD, Word};
use crate::space::{self, Space, Span};
use crate::system::prefetch;

/// How many entries of the remembered set are being fetched while one is scanned.
const AHEAD: usize = 8;

/// Where an object goes if it is to stay young.
#[derive(Default)]
pub struct Survivors {
    /// When this is full, objects are promoted early.
    pub space: Range<usize>,
    /// The age from which objects are promoted.
    pub tenure: u8,
}

/// A copying collection of the whole heap if `MAJOR`, and otherwise of the nursery.
pub struct Copier<const MAJOR: bool> {
    mover: Mover<MAJOR>,
    /// The parts of from-space that hold objects.
    occupied: Vec<Range<usize>>,
    survivor_space: Span,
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
        let Survivors { space, tenure } = survivors;
        let (from, young_top, young_end) = (Span::new(from), space.start, space.end);
        Copier {
            mover: Mover { from, top: to.top, young_top, young_end, tenure, ageing: true },
            occupied: occupied.to_vec(),
            survivor_space: Span::new(space),
            old_to_young: Vec::new(),
            large: Vec::new(),
            owners: Owners::default(),
        }
    }

    /// For the first step of a collection whose later steps will age the objects.
    pub fn without_ageing(mut self) -> Self {
        self.mover.ageing = false;
        self
    }

    /// Copies the objects that roots point to.
    pub fn roots(&mut self, cycle: &mut Cycle) {
        let mut mover = self.mover;
        logged!(cycle, |log| {
            // SAFETY: a root is a slot.
            cycle.roots(Self::KIND, |root| unsafe { self.visit(&mut mover, root, false, log) })
        });
        self.mover = mover;
    }

    /// Copies the young objects that old ones point to. Those are the ones that the barrier
    /// remembered, and the ones born old, which were filled in with no barrier.
    pub fn remembered(&mut self, cycle: &mut Cycle, old: &Space) {
        logged!(cycle, |log| self.scan_remembered(cycle.common, old, log))
    }

    fn scan_remembered(&mut self, common: &mut Common, old: &Space, log: impl Log) {
        let mut mover = self.mover;
        let slots = std::mem::take(&mut common.remembered.slots);
        for (index, &slot) in slots.iter().enumerate() {
            let later = |by| *slots.get(index + by).unwrap_or(&slot);
            prefetch(later(2 * AHEAD) as usize);
            log.step(|| Step::Recalled { slot: address(slot) });
            // SAFETY: old objects have not moved since these slots were noted.
            unsafe {
                prefetch(*later(AHEAD) as usize);
                self.visit(&mut mover, slot, true, log);
            }
        }
        let ahead = common.remembered.starts().skip(AHEAD).chain(std::iter::repeat(0));
        for ((object, slots), later) in common.remembered.entries().zip(ahead) {
            (0..3).for_each(|line| prefetch(later + 64 * line));
            log.step(|| Step::Remembered {
                object: object.into(),
                is_card: slots != object.slots(),
            });
            self.scan(&mut mover, object, slots, true, log);
        }
        common.remembered.rearm();
        // SAFETY: the invariant of spaces.
        let born_old = unsafe { space::walk(old.settled..old.top) };
        for object in born_old.chain(common.large.objects[common.large.settled..].iter().copied()) {
            object.set_header(mover.aged(object.header()));
            barrier::watch(object);
            log.step(|| Step::BornOld { object: object.into(), age: object.header().age() });
            self.scan(&mut mover, object, object.slots(), true, log);
        }
        self.mover = mover;
    }

    /// Copies everything reachable from what has been copied so far.
    pub fn trace(&mut self, cycle: &Cycle, to: &Space) {
        logged!(cycle, |log| self.scan_copies(cycle, to, log))
    }

    fn scan_copies(&mut self, cycle: &Cycle, to: &Space, log: impl Log) {
        let (mut scan, mut young_scan) = (to.top, self.survivor_space.range().start);
        let mut mover = self.mover;
        loop {
            while young_scan < mover.young_top {
                young_scan = self.scan_copy(&mut mover, young_scan, false, log);
            }
            while scan < mover.top {
                scan = self.scan_copy(&mut mover, scan, true, log);
            }
            if young_scan < mover.young_top {
                continue;
            } else if let Some(object) = self.large.pop() {
                self.scan_copy(&mut mover, object.address(), true, log);
            } else if let Some(mut owner) = self.owners.next(cycle) {
                // SAFETY: it is as good as a root.
                unsafe { self.visit(&mut mover, &mut owner, false, log) };
            } else {
                return self.mover = mover;
            }
        }
    }

    /// Updates the weak tables and abandons from-space. Returns the used part of the survivor space.
    pub fn finish(self, cycle: &mut Cycle, to: &mut Space) -> Range<usize> {
        let Mover { from, top, young_top, .. } = self.mover;
        let fate = |object: Object| match from.contains(object.to_word()) {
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
        let survivors = self.survivor_space.range().start..young_top;
        cycle.copied += top - to.top + survivors.len();
        cycle.promoted += if MAJOR { 0 } else { top - to.top };
        cycle.common.remembered.slots = self.old_to_young;
        to.settle(top);
        survivors
    }

    /// Scans the object at `address`, and returns the address of the next.
    #[inline(always)]
    fn scan_copy(
        &mut self,
        mover: &mut Mover<MAJOR>,
        address: usize,
        old: bool,
        log: impl Log,
    ) -> usize {
        // SAFETY: copies lie end to end.
        let object = unsafe { Object::at(address) };
        log.step(|| Step::Scan { object: object.into() });
        if MAJOR {
            self.owners.note(object.tag());
        }
        // The common sizes get code of their own, as in `Mover::copy`.
        let ((), words) = match object.tag().plain_words() {
            Some(2) => (self.scan(mover, object, 1..2, old, log), 2),
            Some(3) => (self.scan(mover, object, 1..3, old, log), 3),
            Some(4) => (self.scan(mover, object, 1..4, old, log), 4),
            _ => (self.scan(mover, object, object.slots(), old, log), object.words()),
        };
        address + words * WORD
    }

    #[inline(always)]
    fn scan(
        &mut self,
        mover: &mut Mover<MAJOR>,
        object: Object,
        slots: Range<usize>,
        old: bool,
        log: impl Log,
    ) {
        for index in slots {
            // SAFETY: this is one of the object's slots.
            unsafe { self.visit(mover, object.slot(index), old, log) };
        }
    }

    /// Brings one slot up to date.
    ///
    /// # Safety
    /// `slot` is a root or a slot of an object outside from-space, which is `old` or not.
    #[inline(always)]
    unsafe fn visit(
        &mut self,
        mover: &mut Mover<MAJOR>,
        slot: *mut Word,
        old: bool,
        log: impl Log,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            let word = *slot;
            if mover.from.contains(word) {
                let object = Object::at(word as usize);
                let copy = match object.forwarded() {
                    Some(copy) => {
                        log.step(|| Step::Forward { slot: address(slot), to: copy.into() });
                        copy.to_word()
                    }
                    None => {
                        let copy = mover.copy(object);
                        let (slot, from, to) = (address(slot), Address(word), copy.into());
                        log.step(|| Step::Copy { slot, from, to, age: copy.header().age() });
                        copy.to_word()
                    }
                };
                *slot = copy;
                if !MAJOR && old && self.survivor_space.contains(copy) {
                    log.step(|| Step::Remember { slot: address(slot) });
                    self.old_to_young.push(slot);
                }
            } else if MAJOR
                && let Some(object) = Object::from_word(word)
                && LargeSpace::mark(object)
            {
                self.large.push(object);
            }
        }
    }
}

/// The state of the inner loop. Each phase works on a local copy, which stays in registers.
#[derive(Clone, Copy)]
struct Mover<const MAJOR: bool> {
    from: Span,
    top: usize,
    young_top: usize,
    young_end: usize,
    tenure: u8,
    /// Whether this counts as a collection survived.
    ageing: bool,
}

impl<const MAJOR: bool> Mover<MAJOR> {
    #[inline(always)]
    fn copy(&mut self, object: Object) -> Object {
        // The common sizes get code of their own. The processor then guesses the branch, and goes
        // on to the next copy without waiting for this header, which is seldom in the cache.
        match object.tag().words() {
            2 => self.copy_sized(object, 2),
            3 => self.copy_sized(object, 3),
            4 => self.copy_sized(object, 4),
            _ => self.copy_sized(object, object.words()),
        }
    }

    #[inline(always)]
    fn copy_sized(&mut self, object: Object, words: usize) -> Object {
        let mut header = self.aged(object.header());
        let bytes = words * WORD;
        let address =
            if !MAJOR && header.age() < self.tenure && self.young_top + bytes <= self.young_end {
                self.young_top += bytes;
                self.young_top - bytes
            } else {
                header.0 |= if MAJOR { 0 } else { Header::WATCHED };
                self.top += bytes;
                self.top - bytes
            };
        // SAFETY: `Copier::new` made room for all of from-space, and both objects have `words` words.
        unsafe {
            let copy = Object::at(address);
            let copy_words =
                |at, count| copy.slot(at).copy_from_nonoverlapping(object.slot(at), count);
            // Two overlapping moves of a fixed size are much faster than a call to `memcpy`.
            match words {
                2..=4 => _ = (copy_words(0, 2), copy_words(words - 2, 2)),
                5..=8 => _ = (copy_words(0, 4), copy_words(words - 4, 4)),
                _ => copy_words(0, words),
            }
            copy.set_header(header);
            // The children are far away, and the scan comes to them only after the rest of the queue.
            prefetch(object.get(words.min(2) - 1) as usize);
            prefetch(object.get(words - 1) as usize);
            object.forward_to(copy);
            copy
        }
    }

    #[inline(always)]
    fn aged(&self, header: Header) -> Header {
        if self.ageing { header.older() } else { header }
    }
}
