//! Maps from objects to numbers: the identities that follow objects as they move, and scratch
//! numberings for heap walks.
//!
//! Like a page table, and unlike a hash map, such a map keeps neighbours together, so a walk in
//! allocation order reads it in order too.
//!
//! ```text
//! word of the space:  | page | offset |
//!                        |        |
//!      directory[page] --+--> leaf[offset] = number + 1
//! ```

use std::ops::Range;

use glasslox_events::GcKind;
use rustc_hash::FxHashMap;

use crate::Full;
use crate::heap::Heap;
use crate::object::{Object, WORD};
use crate::space::Span;

/// The words that one leaf covers.
const PAGE: usize = 32;

/// The numbers for one space.
struct Table {
    span: Span,
    /// For each page, 1 + the index of its leaf, or 0.
    directory: Vec<u32>,
    /// Each leaf, after the index of its page.
    leaves: Vec<(u32, [u32; PAGE])>,
}

impl Table {
    fn new(span: Span) -> Table {
        Table { span, directory: Vec::new(), leaves: Vec::new() }
    }

    #[inline]
    fn get(&self, word: usize) -> Option<u32> {
        let leaf = self.directory.get(word / PAGE)?.checked_sub(1)?;
        self.leaves[leaf as usize].1[word % PAGE].checked_sub(1)
    }

    #[inline]
    fn set(&mut self, word: usize, number: u32) {
        let page = word / PAGE;
        if page >= self.directory.len() {
            self.directory.resize(page + 1, 0);
        }
        if self.directory[page] == 0 {
            self.leaves.push((page as u32, [0; PAGE]));
            self.directory[page] = self.leaves.len() as u32;
        }
        self.leaves[self.directory[page] as usize - 1].1[word % PAGE] = number + 1;
    }

    /// Empties the table, and returns what it held.
    fn take(&mut self) -> impl Iterator<Item = (Object, u32)> + use<> {
        let (span, leaves) = (self.span, std::mem::take(&mut self.leaves));
        leaves.iter().for_each(|&(page, _)| self.directory[page as usize] = 0);
        leaves.into_iter().flat_map(move |(page, leaf)| {
            leaf.into_iter().enumerate().filter_map(move |(offset, entry)| {
                let number = entry.checked_sub(1)?;
                // SAFETY: only objects are given numbers.
                Some((unsafe { Object::at(span.address(page as usize * PAGE + offset)) }, number))
            })
        })
    }
}

/// A map from objects to numbers below `u32::MAX`. It is good until the next collection.
pub struct Numbering {
    young: Table,
    old: Table,
    large: FxHashMap<Object, u32>,
}

impl Numbering {
    pub(crate) fn new(young: Span, old: Range<usize>) -> Numbering {
        let (young, old) = (Table::new(young), Table::new(Span::new(old)));
        Numbering { young, old, large: FxHashMap::default() }
    }

    #[inline]
    pub fn get(&self, object: Object) -> Option<u32> {
        if let Some(word) = self.old.span.index(object.to_word()) {
            self.old.get(word)
        } else if let Some(word) = self.young.span.index(object.to_word()) {
            self.young.get(word)
        } else {
            self.large.get(&object).copied()
        }
    }

    #[inline]
    pub fn set(&mut self, object: Object, number: u32) {
        if let Some(word) = self.old.span.index(object.to_word()) {
            self.old.set(word, number);
        } else if let Some(word) = self.young.span.index(object.to_word()) {
            self.young.set(word, number);
        } else {
            self.large.insert(object, number);
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.young.leaves[..]) + size_of_val(&self.old.leaves[..])
    }

    /// Follows a collection, after which the old space is `old`. `fate` gives each object's new
    /// address, unless it died. A minor collection leaves the old entries alone.
    pub(crate) fn update(
        &mut self,
        kind: GcKind,
        old: Range<usize>,
        fate: impl Fn(Object) -> Option<Object>,
    ) {
        let young = self.young.take();
        let others = (kind == GcKind::Major).then(|| {
            let mut before = std::mem::replace(&mut self.old, Table::new(Span::new(old)));
            before.take().chain(std::mem::take(&mut self.large))
        });
        young.chain(others.into_iter().flatten()).for_each(|(object, number)| {
            if let Some(object) = fate(object) {
                self.set(object, number);
            }
        });
    }
}

impl Heap {
    /// A number, never 0, that stays with `object` when it moves. Numbers repeat only after four
    /// billion have been given out.
    #[inline]
    pub fn identity(&mut self, object: Object) -> u32 {
        self.known_identity(object).unwrap_or_else(|| {
            self.last_identity = self.last_identity % (u32::MAX - 1) + 1;
            self.common.identities.set(object, self.last_identity);
            self.last_identity
        })
    }

    /// The identity of `object`, if it has been given one.
    #[inline]
    pub fn known_identity(&self, object: Object) -> Option<u32> {
        self.common.identities.get(object)
    }

    /// An empty numbering, with the memory to number every object.
    pub fn numbering(&self) -> Result<Numbering, Full> {
        let space = self.collector.space();
        let mut map = Numbering::new(self.young, space.reserved());
        for (table, range) in [(&mut map.young, self.young.range()), (&mut map.old, space.used())] {
            let pages = range.len().div_ceil(PAGE * WORD);
            table.directory.try_reserve_exact(pages).map_err(|_| Full)?;
            table.leaves.try_reserve_exact(pages).map_err(|_| Full)?;
        }
        map.large.try_reserve(self.common.large.objects.len()).map_err(|_| Full)?;
        Ok(map)
    }
}
