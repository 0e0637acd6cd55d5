//! Mark-compact collection: mark what is reachable, then slide it to the start of its space, in
//! order. It needs no second space to copy into, and pays for that with a second pass.
//!
//! The marks are a bitmap with a bit for every live *word*. An object's new address is the number
//! of live words before it, which is a count kept per block plus a population count, so no object
//! needs room for a forwarding address. (This is the scheme of Kermany and Petrank's Compressor.)
//!
//! ```text
//! space    | A A A . . B B . | . C C C C . . . |      ->      | A A A B B C C C | C
//! live       1 1 1 0 0 1 1 0   0 1 1 1 1 0 0 0
//! before     0                 5
//! ```

use std::ops::Range;

use glasslox_events::GcKind;

use crate::cycle::{Cycle, Owners};
use crate::large::LargeSpace;
use crate::object::{Header, Object, WORD, Word};
use crate::space::{Space, Span};
use crate::system::prefetch;

/// The words in a block.
const BLOCK: usize = u64::BITS as usize;
/// The words in a region.
const REGION: usize = 4096;
/// How many objects are being fetched from memory while one is scanned.
const PREFETCHED: usize = 8;

/// How many bytes of objects can be compacted in `memory`, which must hold the bitmap too.
pub fn capacity(memory: usize) -> usize {
    memory - memory / 32
}

/// Runs a whole collection of `space` and the large objects.
pub fn mark_compact(space: &mut Space, cycle: &mut Cycle) {
    let mut compactor = cycle.phase("mark", |cycle| Compactor::mark(space, cycle));
    cycle.phase("plan", |_| compactor.plan());
    cycle.phase("update pointers", |cycle| compactor.update(space, cycle));
    cycle.phase("compact", |cycle| compactor.slide(space, cycle));
}

/// What marking learnt of the live objects that start in one region.
#[derive(Clone, Copy)]
struct Region {
    /// The first of them, as a word of the space.
    first: usize,
    /// The highest word of the space that they point to.
    reach: usize,
}

struct Compactor {
    span: Span,
    /// For each block, a bit for each live word.
    live: Vec<u64>,
    /// For each block, the number of live words before it.
    before: Vec<usize>,
    regions: Vec<Region>,
    /// The number of words before the first dead one. Objects among them stay where they are.
    dense: usize,
    /// Objects that are marked but not yet scanned, as words of the space.
    stack: Vec<usize>,
    large: Vec<Object>,
    owners: Owners,
}

impl Compactor {
    fn mark(space: &Space, cycle: &mut Cycle) -> Compactor {
        let words = space.used().len() / WORD;
        let mut this = Compactor {
            span: Span::new(space.used()),
            // At least one bit to spare, so that every run of live words has an end.
            live: vec![0; words / BLOCK + 2],
            before: Vec::new(),
            regions: vec![Region { first: usize::MAX, reach: 0 }; words / REGION + 1],
            dense: 0,
            stack: Vec::new(),
            large: Vec::new(),
            owners: Owners::default(),
        };
        cycle.roots(GcKind::Major, |root| _ = this.visit(*root));
        loop {
            this.drain();
            if let Some(object) = this.large.pop() {
                this.owners.note(object.tag());
                for index in object.slots() {
                    this.visit(object.get(index));
                    // However big the object, the stack stays small.
                    if this.stack.len() > 1024 {
                        this.drain();
                    }
                }
            } else if let Some(owner) = this.owners.next(cycle) {
                this.visit(owner);
            } else {
                return this;
            }
        }
    }

    /// Marks the first word of the object that `word` points to, without touching the object.
    /// Returns which word of the space that is, or 0.
    #[inline(always)]
    fn visit(&mut self, word: Word) -> usize {
        if let Some(at) = self.span.index(word) {
            if !self.is_live(at) {
                self.live[at / BLOCK] |= 1 << (at % BLOCK);
                self.stack.push(at);
            }
            return at;
        }
        // SAFETY: the word is from a root or a reachable object.
        if let Some(object) = unsafe { Object::from_word(word) }
            && LargeSpace::mark(object)
        {
            self.large.push(object);
        }
        0
    }

    /// Scans objects until none is left. Each waits in a short queue while its memory is fetched.
    #[inline(never)]
    fn drain(&mut self) {
        let (mut queue, mut head, mut tail) = ([0; PREFETCHED], 0, 0);
        loop {
            while tail - head < PREFETCHED
                && let Some(at) = self.stack.pop()
            {
                prefetch(self.span.address(at));
                queue[tail % PREFETCHED] = at;
                tail += 1;
            }
            if head == tail {
                return;
            }
            self.scan(queue[head % PREFETCHED]);
            head += 1;
        }
    }

    #[inline(always)]
    fn scan(&mut self, at: usize) {
        let object = self.object(at);
        let (header, words, slots) = (object.header(), object.words(), object.slots());
        object.set_header(header.older());
        self.owners.note(header.tag());
        self.set_live(at..at + words);
        let reach = slots.rev().fold(0, |reach, index| self.visit(object.get(index)).max(reach));
        let region = &mut self.regions[at / REGION];
        *region = Region { first: region.first.min(at), reach: region.reach.max(reach) };
    }

    #[inline(always)]
    fn set_live(&mut self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let count = (end - start).min(BLOCK - start % BLOCK);
            self.live[start / BLOCK] |= u64::MAX >> (BLOCK - count) << (start % BLOCK);
            start += count;
        }
    }

    /// Counts the live words before each block, which fixes where every object will go.
    fn plan(&mut self) {
        let mut total = 0;
        self.before = Vec::from_iter(self.live.iter().map(|bits| {
            total += bits.count_ones() as usize;
            total - bits.count_ones() as usize
        }));
        self.dense = self.find(0, false).expect("the bitmap has a bit to spare");
    }

    /// Rewrites every pointer to an object that will move.
    fn update(&self, space: &Space, cycle: &mut Cycle) {
        let fate = |object: Object| match self.span.index(object.to_word()) {
            Some(at) => self.is_live(at).then(|| self.object(self.destination(at))),
            None => object.header().has(Header::MARKED).then_some(object),
        };
        cycle.update_weak(GcKind::Major, space.reserved(), fate);
        // SAFETY: nothing has moved yet.
        unsafe { cycle.report(space.used(), fate) };
        if self.find(self.dense, true).is_none() {
            return;
        }
        cycle.roots(GcKind::Major, |root| *root = self.relocate(*root).unwrap_or(*root));
        let large = cycle.common.large.objects.iter();
        large
            .filter(|object| object.header().has(Header::MARKED))
            .for_each(|&object| self.update_slots(object));
        // Long-lived objects settle in the dense prefix and point to each other: skip them.
        for (index, region) in self.regions.iter().enumerate() {
            let mut next = if region.reach < self.dense { usize::MAX } else { region.first };
            while let Some(at) = self.find(next, true).filter(|at| at / REGION == index) {
                self.update_slots(self.object(at));
                next = at + self.object(at).words();
            }
        }
    }

    #[inline(always)]
    fn update_slots(&self, object: Object) {
        for index in object.slots() {
            if let Some(word) = self.relocate(object.get(index)) {
                object.init(index, word);
            }
        }
    }

    /// Moves each run of live words down to the end of the one before.
    fn slide(&self, space: &mut Space, cycle: &mut Cycle) {
        let (mut to, mut end) = (self.dense, self.dense);
        while let Some(start) = self.find(end, true) {
            end = self.find(start, false).expect("the bitmap has a bit to spare");
            let (source, target) = (self.span.address(start), self.span.address(to));
            // SAFETY: both ranges are in the space, and what the target held is dead or has moved.
            unsafe { (source as *const Word).copy_to(target as *mut Word, end - start) };
            to += end - start;
        }
        cycle.copied += (to - self.dense) * WORD;
        // SAFETY: every live object is now below `to`.
        unsafe { cycle.vacate(self.span.address(to)..space.top) };
        space.settle(self.span.address(to));
    }

    /// The new value of `word`, if it points to an object that will move.
    #[inline(always)]
    fn relocate(&self, word: Word) -> Option<Word> {
        let at = self.span.index(word).filter(|&at| at >= self.dense)?;
        Some(self.span.address(self.destination(at)) as Word)
    }

    #[inline(always)]
    fn destination(&self, at: usize) -> usize {
        let earlier = self.live[at / BLOCK] & ((1 << (at % BLOCK)) - 1);
        self.before[at / BLOCK] + earlier.count_ones() as usize
    }

    /// The first word at or after `start` that is live, or the first that is dead.
    #[inline(always)]
    fn find(&self, start: usize, live: bool) -> Option<usize> {
        let flip = if live { 0 } else { u64::MAX };
        let mut block = start / BLOCK;
        let mut bits = (self.live.get(block)? ^ flip) & u64::MAX << (start % BLOCK);
        while bits == 0 {
            block += 1;
            bits = self.live.get(block)? ^ flip;
        }
        Some(block * BLOCK + bits.trailing_zeros() as usize)
    }

    #[inline(always)]
    fn is_live(&self, at: usize) -> bool {
        self.live[at / BLOCK] >> (at % BLOCK) & 1 != 0
    }

    #[inline(always)]
    fn object(&self, at: usize) -> Object {
        // SAFETY: the callers pass only the places where objects start, or soon will.
        unsafe { Object::at(self.span.address(at)) }
    }
}
