//! Shapes, or hidden classes: which fields an instance has, and where.
//!
//! Instances that gained the same fields in the same order share a shape, so a field's name is
//! stored once and an instance is only its values. The shape's number is in the instance's tag.
//!
//! ```text
//! {} ──x──▶ {x} ──y──▶ {x, y} ──z──▶ {x, y, z}
//!
//! [header][ x ][ y ]           [header][ x ][ ● ]──▶ [header][words][ y ][ z ][nil][nil]
//! ```
//!
//! An instance has room for the fields that its class is expected to need. When it outgrows that,
//! its last slot becomes a pointer to an array of the rest.

use glasslox_gc::{Object, Tag};
use rustc_hash::FxHashMap;

use super::layout::array;
use crate::bytecode::Symbol;
use crate::value::Value;

pub struct Shape {
    /// The tag of instances of this shape.
    pub tag: Tag,
    pub class: u32,
    /// The shape without the newest field, and that field's name.
    pub parent: Option<(Tag, Symbol)>,
    pub fields: usize,
    /// The shape that starts this one's run. A shape's first child continues its run, and any
    /// other starts a new one.
    pub(super) run: Tag,
    pub transitions: FxHashMap<Symbol, Tag>,
}

/// Where an instance keeps a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In this word of the instance.
    Inline(u32),
    /// In this word of the array that the instance's last word points to.
    Overflow(u32),
}

impl Shape {
    /// The most fields that an instance holds inline.
    pub const MAX_CAPACITY: usize = 64;

    pub fn capacity(&self) -> usize {
        self.tag.words() - 1
    }

    pub fn overflows(&self) -> bool {
        self.fields > self.capacity()
    }

    /// The place of the field that was added `index`th.
    pub fn place(&self, index: usize) -> Place {
        match (index + 1).checked_sub(self.capacity()) {
            Some(past) if self.overflows() => Place::Overflow((array::SLOTS + past) as u32),
            _ => Place::Inline(1 + index as u32),
        }
    }

    pub fn bytes(&self) -> usize {
        size_of::<Shape>() + self.transitions.capacity() * size_of::<(Symbol, Tag)>()
    }
}

impl Place {
    /// The object and word that hold this field of `instance`.
    #[inline(always)]
    pub fn slot(self, instance: Object) -> (Object, usize) {
        match self {
            Place::Inline(word) => (instance, word as usize),
            Place::Overflow(word) => (overflow(instance), word as usize),
        }
    }

    #[inline(always)]
    pub fn get(self, instance: Object) -> Value {
        let (holder, word) = self.slot(instance);
        Value::at(holder, word)
    }
}

/// The array of an instance whose shape overflows.
pub fn overflow(instance: Object) -> Object {
    Value::at(instance, instance.words() - 1).object()
}
