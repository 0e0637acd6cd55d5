//! The heap as the VM uses it: values in place of words, and a site in every header.

use std::ops::{Deref, DerefMut};

use glasslox_gc::{Config, Full, Header, Heap, Object, Tag};

use super::layout::{array, bytes, list, map};
use super::sites::{SiteClass, Sites};
use crate::value::Value;

pub struct Allocator {
    heap: Box<Heap>,
    pub sites: Sites,
}

impl Allocator {
    pub fn new(config: Config) -> std::io::Result<Allocator> {
        Ok(Allocator { heap: Heap::new(config)?, sites: Sites::default() })
    }

    /// A built-in object. The caller fills every word after the header and the count.
    #[inline(always)]
    pub fn allocate(&mut self, tag: Tag, words: usize) -> Result<Object, Full> {
        let owner = match tag {
            array::TAG => list::TAG,
            bytes::TAG => map::TAG,
            _ => tag,
        };
        self.allocate_as(SiteClass::Builtin(owner), tag, words)
    }

    /// An object of `class`, or storage for one.
    #[inline(always)]
    pub fn allocate_as(
        &mut self,
        class: SiteClass,
        tag: Tag,
        words: usize,
    ) -> Result<Object, Full> {
        let object = self.heap.allocate(Header::new(tag, 0), words)?;
        self.sites.record(class, object);
        Ok(object)
    }

    /// A built-in object that is expected to last.
    pub fn allocate_old(&mut self, tag: Tag, words: usize) -> Result<Object, Full> {
        let object = self.heap.allocate_old(Header::new(tag, 0), words)?;
        self.sites.record(SiteClass::Builtin(tag), object);
        Ok(object)
    }

    /// A built-in object with these slots.
    #[inline(always)]
    pub fn make(&mut self, tag: Tag, slots: &[Value]) -> Result<Object, Full> {
        let object = self.allocate(tag, 1 + slots.len())?;
        slots.iter().enumerate().for_each(|(i, slot)| object.init(1 + i, slot.bits()));
        Ok(object)
    }

    /// Storage for a list.
    #[inline]
    pub fn array(&mut self, capacity: usize, fill: Value) -> Result<Object, Full> {
        self.array_for(SiteClass::Builtin(list::TAG), capacity, fill)
    }

    /// Storage for an object of class `owner`.
    #[inline]
    pub fn array_for(
        &mut self,
        owner: SiteClass,
        capacity: usize,
        fill: Value,
    ) -> Result<Object, Full> {
        let words = capacity.saturating_add(array::SLOTS);
        let array = self.allocate_as(owner, array::TAG, words)?;
        (array::SLOTS..words).for_each(|slot| array.init(slot, fill.bits()));
        Ok(array)
    }

    /// Writes a slot, with the write barrier.
    #[inline(always)]
    pub fn store(&mut self, object: Object, index: usize, value: Value) {
        self.heap.store(object, index, value.bits());
    }
}

impl Deref for Allocator {
    type Target = Heap;

    #[inline(always)]
    fn deref(&self) -> &Heap {
        &self.heap
    }
}

impl DerefMut for Allocator {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Heap {
        &mut self.heap
    }
}
