//! The heap, and allocation from it.
//!
//! Small objects come from a [`Buffer`], which the collector carves from its nursery or its space.
//! Everything slow, from checking the limit to deciding that a collection is due, happens only
//! when a buffer runs out.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use glasslox_events::{GcKind, HeapTotals};

use crate::barrier::Remembered;
use crate::budget::Budget;
use crate::collectors::{COLLECTORS, Collector};
use crate::handles::Handles;
use crate::large::{LARGE, LargeSpace};
use crate::object::{Header, Object, WORD};
use crate::space::{self, Span};
use crate::{Config, Full, Numbering};

const BUFFER: usize = 32 << 10;
/// The biggest object that is worth abandoning a buffer for.
const SMALL: usize = 2 << 10;
/// Memory committed ahead of need, for allocations that cannot fail when the system has no more.
pub(crate) const CUSHION: usize = 1 << 20;

/// The free memory between `limit` and `top`, which is allocated downward:
///
/// ```text
/// if top - bytes < limit { refill(bytes) }
/// top -= bytes
/// ```
#[repr(C)]
pub struct Buffer {
    pub top: usize,
    pub limit: usize,
}

/// Where the buffer points when there is none: high enough that `top - bytes` cannot wrap.
const NO_BUFFER: Buffer = Buffer { top: 1 << 46, limit: 1 << 46 };

/// The parts of the heap that are the same under every collector.
pub struct Common {
    pub large: LargeSpace,
    pub remembered: Remembered,
    pub roots: Handles,
    pub weaks: Handles,
    pub identities: Numbering,
}

pub struct Heap {
    buffer: Buffer,
    pub(crate) young: Span,
    pub(crate) collector: Box<dyn Collector>,
    pub(crate) common: Common,
    pub(crate) budget: Budget,
    pub(crate) config: Config,
    alarm: Arc<AtomicUsize>,
    /// The collection that the alarm was raised for, and its cause.
    pub(crate) due: Option<(GcKind, &'static str)>,
    /// Whether an allocation has met the limit since the last major collection.
    pub(crate) at_limit: bool,
    /// Whether the system has ever refused memory that was within the limit.
    refused: bool,
    /// The bytes ever handed out, the rest of the buffer among them, and those since reclaimed.
    claimed: u64,
    pub(crate) reclaimed: u64,
    pub(crate) peak_used: u64,
    /// The bytes of the gaps in the collector's space.
    pub(crate) gaps: usize,
    pub(crate) collections: u64,
    pub(crate) last_identity: u32,
    pub(crate) watch_moves: bool,
}

impl Heap {
    pub fn new(mut config: Config) -> io::Result<Box<Heap>> {
        let Some((_, construct)) = COLLECTORS.iter().find(|(name, _)| *name == config.collector)
        else {
            let message = format!("there is no collector named '{}'", config.collector);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        };
        let (limit, ceiling) = config.settle();
        if ceiling < CUSHION {
            let message = "the process may use too little memory";
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        let mut collector = construct(&config, limit)?;
        if !collector.commit(CUSHION) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let young = Span::new(collector.young_range());
        let common = Common {
            large: LargeSpace::default(),
            remembered: Remembered::default(),
            roots: Handles::new(young),
            weaks: Handles::new(young),
            identities: Numbering::new(young, collector.space().reserved()),
        };
        Ok(Box::new(Heap {
            buffer: NO_BUFFER,
            young,
            collector,
            common,
            budget: Budget::new(limit, ceiling, config.heap.is_some()),
            config,
            alarm: Arc::default(),
            due: None,
            at_limit: false,
            refused: false,
            claimed: 0,
            reclaimed: 0,
            peak_used: 0,
            gaps: 0,
            collections: 0,
            last_identity: 0,
            watch_moves: false,
        }))
    }

    /// Allocates `words` words and writes the header, and for a long tag the size. The caller
    /// fills in the rest before the next collection, and needs no barrier until then.
    #[inline(always)]
    pub fn allocate(&mut self, header: Header, words: usize) -> Result<Object, Full> {
        match self.bump(words) {
            Some(address) => Ok(create(address, header, words)),
            None => self.allocate_slowly(header, words, false),
        }
    }

    /// Allocates an object that no minor collection frees or moves.
    pub fn allocate_old(&mut self, header: Header, words: usize) -> Result<Object, Full> {
        self.allocate_slowly(header, words, true)
    }

    /// Allocates an object of at most 2 KiB, past the limit if need be.
    #[inline(always)]
    pub fn allocate_anyway(&mut self, header: Header, words: usize) -> Object {
        loop {
            match self.bump(words) {
                Some(address) => return create(address, header, words),
                None => self.refill(words * WORD),
            }
        }
    }

    /// The buffer, for compiled code. Its address never changes.
    pub fn buffer(&mut self) -> *mut Buffer {
        &raw mut self.buffer
    }

    /// Gives the buffer room for `bytes`, at most 2 KiB, past the limit if need be.
    #[cold]
    pub fn refill(&mut self, bytes: usize) {
        self.retire_buffer();
        // The buffer ends where the next thing to notice happens.
        let room = self.admit(bytes, 0).unwrap_or(0);
        let to_peak = self.budget.next_peak().saturating_sub(self.used());
        let most = self.buffer_size().min(room).min(to_peak);
        let Range { start, end } = self.carve(bytes..bytes.max(most / WORD * WORD), false);
        self.buffer = Buffer { top: end, limit: start };
        self.check_budget(bytes);
    }

    #[inline(always)]
    fn bump(&mut self, words: usize) -> Option<usize> {
        (words <= (self.buffer.top - self.buffer.limit) / WORD).then(|| {
            self.buffer.top -= words * WORD;
            self.buffer.top
        })
    }

    #[cold]
    fn allocate_slowly(&mut self, header: Header, words: usize, old: bool) -> Result<Object, Full> {
        let bytes = u32::try_from(words).map_err(|_| Full)? as usize * WORD;
        let address = if bytes >= LARGE {
            self.admit(0, bytes)?;
            let address = self.common.large.allocate(bytes)?;
            self.claimed += bytes as u64;
            address
        } else {
            self.admit(bytes, 0)?;
            if bytes <= SMALL && !old {
                return Ok(self.allocate_anyway(header, words));
            }
            self.carve(bytes..bytes, old).start
        };
        self.check_budget(0);
        Ok(create(address, header, words))
    }

    /// Checks that there is memory for more small and large objects. Returns the room for small ones.
    fn admit(&mut self, small: usize, large: usize) -> Result<usize, Full> {
        let room = self.room(self.budget.external, large).filter(|&room| room >= small);
        if let Some(room) = room {
            let needed = self.extent() + small + CUSHION;
            let spare = if self.refused { 0 } else { needed / 8 };
            if self.collector.commit(needed + spare) {
                return Ok(room);
            }
            // The rest of the process has taken the memory. Settle for what the heap has now, and
            // hand back the spare, so that there is some left to collect and report with.
            (self.budget.limit, self.refused) = (self.budget.limit - room, true);
            self.collector.release(needed);
        }
        self.meet_limit();
        Err(Full)
    }

    fn meet_limit(&mut self) {
        self.at_limit = true;
        self.request(GcKind::Major, "heap full");
    }

    /// Takes between `bytes.start` and `bytes.end` bytes. If the nursery is full they come from
    /// the space, and the objects in them are born old.
    fn carve(&mut self, bytes: Range<usize>, old: bool) -> Range<usize> {
        let room = if old { 0 } else { self.collector.young_room() };
        let size = if bytes.start <= room { bytes.end.min(room) } else { bytes.end };
        // Asking one buffer early means that the nursery seldom overflows.
        if !old && self.has_nursery() && room < size + self.buffer_size() {
            self.request(GcKind::Minor, "nursery full");
        }
        self.claimed += size as u64;
        let collector = &mut self.collector;
        let start = if size <= room {
            collector.carve_young(size)
        } else {
            collector.space_mut().carve(size)
        };
        start..start + size
    }

    fn buffer_size(&self) -> usize {
        if self.config.stress { 0 } else { BUFFER.min(self.config.nursery / 32) }
    }

    /// Gives up what is left of the buffer.
    pub(crate) fn retire_buffer(&mut self) {
        let Buffer { top, limit } = std::mem::replace(&mut self.buffer, NO_BUFFER);
        self.claimed -= (top - limit) as u64;
        let space = self.collector.space_mut();
        if space.used().contains(&limit) {
            self.gaps += top - limit;
        }
        // SAFETY: nothing was allocated in this part of the buffer.
        unsafe { space::leave_gap(limit..top) };
    }

    /// Asks for a collection if one is due once `coming` more bytes are taken from the buffer.
    fn check_budget(&mut self, coming: usize) {
        let old = self.collector.space().used().len() + self.common.large.bytes;
        if old + self.budget.external >= self.budget.threshold() {
            self.request(GcKind::Major, "heap grew");
        } else if self.used() + coming >= self.budget.next_peak() {
            self.request(GcKind::Major, "possible peak");
        } else if self.budget.is_stale(old, self.allocated()) {
            self.request(GcKind::Major, "old space stale");
        } else if self.config.stress {
            let major = self.collections % 8 == 7;
            self.request(if major { GcKind::Major } else { GcKind::Minor }, "stress");
        }
    }

    /// Raises the alarm. The first cause stands, unless a major collection replaces a minor one.
    pub(crate) fn request(&mut self, kind: GcKind, cause: &'static str) {
        if self.due.is_none_or(|(due, _)| due == GcKind::Minor && kind == GcKind::Major) {
            self.due = Some((kind, cause));
        }
        self.alarm.store(usize::MAX, Ordering::Relaxed);
    }

    /// The heap stores `usize::MAX` here when it wants a collection, and never anything else.
    pub fn alarm(&self) -> &Arc<AtomicUsize> {
        &self.alarm
    }

    #[inline]
    pub fn wants_collection(&self) -> bool {
        self.due.is_some()
    }

    /// Counts memory outside the heap, such as machine code, toward collections and the limit.
    pub fn add_external(&mut self, bytes: isize) {
        self.budget.add_external(bytes);
        if bytes > 0 && self.room(self.budget.external, 0).is_none() {
            self.meet_limit();
        } else if bytes > 0 {
            self.check_budget(0);
        }
    }

    /// Makes a major collection due whenever the bytes in use pass the most seen alive by a fifth,
    /// or by 16 KiB if that is more.
    pub fn collect_often(&mut self, on: bool) {
        self.budget.often = on;
        self.retire_buffer();
    }

    /// Whether a collection must follow the allocation that asks for it at once, not just soon.
    pub fn is_impatient(&self) -> bool {
        self.config.stress || self.budget.often
    }

    /// Whether collections tell the host of each object that moves or dies.
    pub fn watch_moves(&mut self, on: bool) {
        self.watch_moves = on;
    }

    /// Sizes in bytes. The heap does not count objects, since compiled code allocates unseen.
    pub fn totals(&self) -> HeapTotals {
        let (used_bytes, allocated_bytes) = (self.used() as u64, self.allocated());
        let peak_used_bytes = self.peak_used.max(used_bytes);
        HeapTotals { used_bytes, peak_used_bytes, allocated_objects: 0, allocated_bytes }
    }

    /// The most memory that the heap may take, copy reserves included.
    pub fn limit(&self) -> usize {
        self.budget.limit
    }

    /// The settings in force, which are those asked for, brought within bounds.
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn has_nursery(&self) -> bool {
        !self.young.range().is_empty()
    }

    pub(crate) fn allocated(&self) -> u64 {
        self.claimed - (self.buffer.top - self.buffer.limit) as u64
    }

    pub(crate) fn used(&self) -> usize {
        (self.allocated() - self.reclaimed) as usize
    }

    /// The bytes that the collector has handed out, gaps and all.
    pub(crate) fn extent(&self) -> usize {
        let young = self.collector.young_objects().into_iter().map(|range| range.len());
        young.sum::<usize>() + self.collector.space().used().len()
    }

    /// The bytes of small objects that still fit beside `external` bytes and `large` more of large
    /// objects, unless that passes the limit.
    pub(crate) fn room(&self, external: usize, large: usize) -> Option<usize> {
        let limit = self.budget.limit_beside(external + self.common.identities.bytes());
        let memory = limit.checked_sub(self.common.large.bytes + large + external)?;
        self.collector.capacity(memory).checked_sub(self.extent())
    }
}

#[inline(always)]
fn create(address: usize, header: Header, words: usize) -> Object {
    let tag = header.tag();
    debug_assert!(if tag.is_long() { words >= 2 } else { words == tag.words() });
    // SAFETY: the callers have just taken `words` words at `address`.
    let object = unsafe { Object::at(address) };
    object.set_header(header);
    if tag.is_long() {
        // SAFETY: as above, and a long object has a second word.
        unsafe { object.slot(1).write(words as u64) };
    }
    object
}
