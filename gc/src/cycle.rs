//! One collection from start to end: what is the same whichever collector runs it.

use std::ops::Range;
use std::time::Instant;

use glasslox_events::{Collection, Event, GcKind, Step};

use crate::handles::{CLEARED, Weak};
use crate::heap::{CUSHION, Common, Heap};
use crate::log::{Log, Tape};
use crate::object::{Header, Object, Tag, Word};
use crate::space;

/// The program that uses the heap.
pub trait Host {
    /// Visits each root once. A root need not hold a pointer. One collection may ask many times.
    fn roots(&mut self, visit: &mut dyn FnMut(&mut Word));

    /// The object that all objects of family [`Tag::OWNED`] and this index keep alive, as
    /// instances keep their class. It must come from [`Heap::allocate_old`], since only major
    /// collections ask, once for each index.
    fn owner(&self, index: u32) -> Option<Weak>;

    /// Receives `GcStart`, `PhaseStart` and `PhaseEnd`. `GcEnd` is the host's to fire.
    fn event(&mut self, event: Event<'_>);

    /// An object moved. Called only after [`Heap::watch_moves`], and in such an order that `to`
    /// is always vacant. An object may move twice in one collection.
    fn moved(&mut self, _from: Word, _to: Word, _header: Header, _bytes: usize) {}

    /// An object died. Called only after [`Heap::watch_moves`].
    fn freed(&mut self, _at: Word, _header: Header, _bytes: usize) {}
}

#[derive(Clone, Copy, Debug)]
pub enum Request {
    /// The collection that the heap raised its alarm for.
    Due,
    /// A major collection, with its cause.
    Full(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Collected {
    pub collection: Collection,
    /// The heap is still over its limit, or is thrashing just under it.
    pub exhausted: bool,
}

impl Heap {
    /// Runs one collection. Afterwards, every [`Object`] from before it is stale.
    pub fn collect(&mut self, request: Request, host: &mut dyn Host) -> Collected {
        self.collect_onto(None, request, host)
    }

    /// The kind and cause of the collection that would answer `request`.
    pub fn answer(&self, request: Request) -> (GcKind, &'static str) {
        let due = self.due.unwrap_or((GcKind::Minor, "requested"));
        match request {
            Request::Due if self.has_nursery() => due,
            Request::Due => (GcKind::Major, due.1),
            Request::Full(cause) => (GcKind::Major, cause),
        }
    }

    /// Runs one collection, and logs its steps if there is a tape.
    pub fn collect_onto(
        &mut self,
        tape: Option<&Tape>,
        request: Request,
        host: &mut dyn Host,
    ) -> Collected {
        let (kind, cause) = self.answer(request);
        self.due = None;
        self.retire_buffer();
        self.verify(host);
        let before = self.used();
        self.peak_used = self.peak_used.max(before as u64);
        self.collections += 1;

        host.event(Event::GcStart { kind, cause });
        let start = Instant::now();
        let mut cycle = Cycle {
            host,
            common: &mut self.common,
            tape,
            watch_moves: self.watch_moves,
            poison: self.config.stress || self.config.verify,
            copied: 0,
            promoted: 0,
        };
        self.collector.collect(kind, &mut cycle);
        if kind == GcKind::Major {
            cycle.phase("sweep large", Cycle::sweep_large);
            self.gaps = 0;
        }
        let (copied, promoted) = (cycle.copied as u64, cycle.promoted as u64);
        self.common.large.settled = self.common.large.objects.len();
        let after = self.extent() - self.gaps + self.common.large.bytes;
        self.reclaimed += (before - after) as u64;
        let exhausted = kind == GcKind::Major && timed(host, "resize", |_| self.resize(before));
        let pause = start.elapsed();

        self.verify(host);
        let (before, after) = (before as u64, after as u64);
        let collection = Collection { kind, cause, before, after, copied, promoted, pause };
        Collected { collection, exhausted }
    }

    /// Sets the next budget, and gives back the memory beyond it. Returns whether to give up.
    fn resize(&mut self, before: usize) -> bool {
        let room = self.room(self.budget.lasting_external, 0);
        self.budget.record(before, self.used(), self.allocated());
        let needed = self.budget.threshold().min(self.budget.limit);
        self.common.large.release(needed);
        let small = needed.saturating_sub(self.common.large.bytes).max(self.extent());
        self.collector.release(small + small / 8 + CUSHION);
        self.budget.is_exhausted(room, std::mem::take(&mut self.at_limit))
    }
}

/// Runs `work` as a phase.
fn timed<T>(host: &mut dyn Host, name: &'static str, work: impl FnOnce(&mut dyn Host) -> T) -> T {
    host.event(Event::PhaseStart { name });
    let start = Instant::now();
    let result = work(host);
    host.event(Event::PhaseEnd { name, duration: start.elapsed() });
    result
}

/// A collection in progress: all that a collector needs beyond its own spaces.
pub struct Cycle<'a> {
    host: &'a mut dyn Host,
    pub common: &'a mut Common,
    pub tape: Option<&'a Tape>,
    watch_moves: bool,
    poison: bool,
    /// The bytes moved, and the part of them that left the nursery.
    pub copied: usize,
    pub promoted: usize,
}

impl Cycle<'_> {
    /// Runs `work` as a phase, which profilers see under `name`.
    pub fn phase<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Cycle) -> T) -> T {
        self.tape.step(|| Step::Phase(name));
        timed(self.host, name, |host| {
            let mut cycle = Cycle { host, common: self.common, ..*self };
            let result = work(&mut cycle);
            (self.copied, self.promoted) = (cycle.copied, cycle.promoted);
            result
        })
    }

    /// Visits the host's roots and the `Root` handles.
    pub fn roots(&mut self, kind: GcKind, mut visit: impl FnMut(&mut Word)) {
        self.host.roots(&mut visit);
        self.common.roots.update(kind, visit);
    }

    /// Brings weak handles and identities up to date. `fate` gives an object's new address, unless
    /// it died; `old` is the reservation of the space that now holds the old objects.
    pub fn update_weak(
        &mut self,
        kind: GcKind,
        old: Range<usize>,
        fate: impl Fn(Object) -> Option<Object>,
    ) {
        self.common.weaks.update(kind, |word| {
            // SAFETY: the table was right when the collection began.
            if let Some(object) = unsafe { Object::from_word(*word) } {
                *word = fate(object).map_or(CLEARED, Object::to_word);
                if *word == CLEARED {
                    self.tape.step(|| Step::Clear { object: object.into() });
                }
            }
        });
        self.common.identities.update(kind, old, fate);
    }

    /// Tells the tape, and a host that is watching, what becomes of each object in `range`.
    ///
    /// # Safety
    /// As for [`space::walk`].
    pub unsafe fn report(&mut self, range: Range<usize>, fate: impl Fn(Object) -> Option<Object>) {
        if self.tape.is_some() {
            // SAFETY: the caller's promise.
            let dead =
                unsafe { space::walk(range.clone()) }.filter(|&object| fate(object).is_none());
            dead.for_each(|object| self.tape.step(|| Step::Free { object: object.into() }));
        }
        if !self.watch_moves {
            return;
        }
        // SAFETY: the caller's promise.
        for object in unsafe { space::walk(range) } {
            let intact = object.forwarded().unwrap_or(object);
            let (from, header, bytes) = (object.to_word(), intact.header(), intact.bytes());
            match fate(object) {
                Some(to) if to == object => {}
                Some(to) => self.host.moved(from, to.to_word(), header, bytes),
                None => self.host.freed(from, header, bytes),
            }
        }
    }

    /// Says that `range` is now free, so that it is poisoned if the heap is being checked.
    ///
    /// # Safety
    /// As for [`space::poison`].
    pub unsafe fn vacate(&self, range: Range<usize>) {
        if self.poison {
            // SAFETY: the caller's promise.
            unsafe { space::poison(range) }
        }
    }

    fn sweep_large(cycle: &mut Cycle) {
        cycle.common.large.sweep(|object| {
            if cycle.watch_moves {
                cycle.host.freed(object.to_word(), object.header(), object.bytes());
            }
        });
    }
}

/// The owners that a major collection has found it must keep. See [`Host::owner`].
#[derive(Default)]
pub struct Owners {
    seen: Vec<bool>,
    waiting: Vec<u32>,
}

impl Owners {
    /// Notes that an object with this tag is alive.
    #[inline(always)]
    pub fn note(&mut self, tag: Tag) {
        if tag.family() == Tag::OWNED && self.seen.get(tag.index() as usize) != Some(&true) {
            self.add(tag.index());
        }
    }

    #[cold]
    fn add(&mut self, index: u32) {
        self.seen.resize(self.seen.len().max(index as usize + 1), false);
        self.seen[index as usize] = true;
        self.waiting.push(index);
    }

    /// An owner that has yet to be traced, at the address it had when the collection began.
    pub fn next(&mut self, cycle: &Cycle) -> Option<Word> {
        let weak =
            std::iter::from_fn(|| self.waiting.pop()).find_map(|index| cycle.host.owner(index))?;
        Some(*cycle.common.weaks.get(weak.0))
    }
}
