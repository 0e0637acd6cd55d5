//! When a major collection is due, and when to give up. This is arithmetic only.

/// The old generation may always grow by this much between major collections.
const MIN_GROWTH: usize = 16 << 20;
/// This many collections in a row that free next to nothing are thrashing.
const FUTILE: u32 = 3;
/// An old generation that has stopped growing is collected once the program has allocated this
/// many times its size. Otherwise what was dropped after a peak would never be given back.
const PATIENCE: u64 = 16;

#[derive(Default)]
pub struct Budget {
    /// The most memory that the heap may take.
    pub limit: usize,
    /// The most that the process could afford to give it.
    ceiling: usize,
    /// Whether to fill all of `limit` before a major collection.
    fixed: bool,
    /// Whether to collect often enough to see the peak.
    pub often: bool,
    /// The host's bytes outside the heap.
    pub external: usize,
    /// The part of `external` that has outlived a major collection. The host frees the rest only
    /// after the collection that finds it dead.
    pub lasting_external: usize,
    /// The bytes alive at the last major collection, and the most at any.
    live: usize,
    peak_live: usize,
    /// The total allocated at the last major collection.
    allocated: u64,
    /// How many times patience has doubled, because running out of it freed little.
    doublings: u32,
    futile: u32,
}

impl Budget {
    pub fn new(limit: usize, ceiling: usize, fixed: bool) -> Budget {
        Budget { limit, ceiling, fixed, ..Budget::default() }
    }

    /// The limit, lowered if the process could not also afford `tables` bytes of side tables. Those
    /// double when full, are rebuilt beside their old selves, and abort if there is no memory.
    pub fn limit_beside(&self, tables: usize) -> usize {
        self.limit.min(self.ceiling.saturating_sub(4 * tables))
    }

    pub fn add_external(&mut self, bytes: isize) {
        self.external = self.external.saturating_add_signed(bytes);
        self.lasting_external = self.lasting_external.saturating_add_signed(bytes.min(0));
    }

    /// The size of the old generation, with large objects and external bytes, at which a major
    /// collection is due. Growth in proportion to what is live keeps the cost per byte constant.
    pub fn threshold(&self) -> usize {
        let live = self.live + self.lasting_external;
        if self.fixed { usize::MAX } else { live + (live / 4 * 3).max(MIN_GROWTH) }
    }

    /// The bytes in use at which the live ones could be a new peak worth seeing.
    pub fn next_peak(&self) -> usize {
        if self.often { self.peak_live + (self.peak_live / 5).max(16 << 10) } else { usize::MAX }
    }

    /// Whether a big old generation has gone unexamined for too long.
    pub fn is_stale(&self, old: usize, allocated: u64) -> bool {
        let waited = (allocated - self.allocated) >> self.doublings;
        !self.fixed && old > 2 * MIN_GROWTH && waited / PATIENCE > old as u64
    }

    /// Records a major collection that took the bytes in use from `before` to `live`.
    pub fn record(&mut self, before: usize, live: usize, allocated: u64) {
        if live < before / 2 {
            self.doublings = 0;
        } else if self.is_stale(live, allocated) {
            self.doublings = (self.doublings + 1).min(3);
        }
        (self.live, self.allocated, self.lasting_external) = (live, allocated, self.external);
        self.peak_live = self.peak_live.max(live);
    }

    /// Whether to give up, after a major collection that left `room` for objects. `forced` says
    /// that it was the limit that caused it.
    pub fn is_exhausted(&mut self, room: Option<usize>, forced: bool) -> bool {
        let Some(room) = room else { return true };
        self.futile = if room < self.live / 16 { self.futile + forced as u32 } else { 0 };
        forced && self.futile >= FUTILE
    }
}
