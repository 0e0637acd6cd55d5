//! Objects as a Lox programmer sees them: each with the storage that only it can own, and with
//! references that have the program's names.

use glasslox_gc::{Full, Object};

use crate::Vm;
use crate::bytecode::{FunctionId, Symbol};
use crate::object::layout::{bound, cell, class, list, map};
use crate::object::list::List;
use crate::object::map::Map;
use crate::object::{Kind, shape, string};
use crate::value::Value;

/// How one object holds another.
#[derive(Clone, Copy, Debug)]
pub enum Reference {
    Field(Symbol),
    Static(Symbol),
    Method(Symbol),
    Item(usize),
    /// A map holds the value under this key.
    Entry(Value),
    /// This capture of this function.
    Capture(FunctionId, usize),
    /// One that the program cannot spell. A cell's has no name.
    Internal(&'static str),
}

impl Vm {
    /// The bytes of an object, with the storage that only it can own.
    #[inline]
    pub fn size_of(&self, object: Object) -> u64 {
        let storage = |word| Value::at(object, word).as_object().map_or(0, Object::bytes);
        let owned = match Kind::of(object.tag()) {
            Kind::Instance if self.classes.shape(object.tag()).overflows() => {
                shape::overflow(object).bytes()
            }
            Kind::List => storage(list::ITEMS),
            Kind::Map => storage(map::ENTRIES) + storage(map::INDEX),
            Kind::Class => {
                let statics =
                    self.classes.of(object.tag()).map_or(0, |c| self.classes.all[c].statics.len());
                storage(class::MEMBERS) + statics * cell::TAG.words() * size_of::<Value>()
            }
            _ => 0,
        };
        (object.bytes() + owned) as u64
    }

    /// Visits the objects that `object` keeps alive, apart from an instance's class.
    #[inline]
    pub fn references(&self, object: Object, mut visit: impl FnMut(Reference, Object)) {
        let mut visit =
            |reference, value: Value| value.as_object().map_or((), |to| visit(reference, to));
        let tag = object.tag();
        match Kind::of(tag) {
            Kind::Instance => {
                for (name, place) in self.classes.fields(tag) {
                    visit(Reference::Field(name), place.get(object));
                }
            }
            Kind::List => {
                let items = List::of(object.into()).expect("a list").iter();
                items.enumerate().for_each(|(index, item)| visit(Reference::Item(index), item));
            }
            Kind::Map => {
                for (key, value) in Map::of(object.into()).expect("a map").iter() {
                    visit(Reference::Internal("key"), key);
                    visit(Reference::Entry(key), value);
                }
            }
            Kind::Closure => {
                for (index, word) in object.slots().enumerate() {
                    visit(
                        Reference::Capture(FunctionId(tag.index()), index),
                        Value::at(object, word),
                    );
                }
            }
            Kind::Bound => {
                visit(Reference::Internal("this"), Value::at(object, bound::RECEIVER));
                visit(Reference::Internal("method"), Value::at(object, bound::METHOD));
            }
            Kind::Class => {
                let record = &self.classes.all[self.classes.of(tag).expect("a loaded class")];
                for (&name, member) in &record.statics {
                    visit(Reference::Static(name), Value::at(member.get().object(), cell::VALUE));
                }
                record
                    .methods
                    .iter()
                    .for_each(|(&name, method)| visit(Reference::Method(name), method.get()));
                visit(Reference::Internal("superclass"), Value::at(object, class::SUPERCLASS));
            }
            Kind::String => {
                visit(
                    Reference::Internal("buffer"),
                    string::buffer(object).map_or(Value::NIL, Value::from),
                );
            }
            _ if tag == cell::TAG => visit(Reference::Internal(""), Value::at(object, cell::VALUE)),
            _ => {}
        }
    }

    /// The class object of an instance.
    #[inline]
    pub(super) fn class_object(&self, object: Object) -> Option<Object> {
        let class = (Kind::of(object.tag()) == Kind::Instance)
            .then(|| self.classes.shape(object.tag()).class)?;
        self.heap.weak_get(self.classes.all[class].object)
    }

    /// Whether `deepSizeOf` counts an object that it finds: it leaves out classes and their methods.
    pub fn is_data(&self, object: Object) -> bool {
        match Kind::of(object.tag()) {
            Kind::Class => false,
            Kind::Closure => {
                self.program.function(FunctionId(object.tag().index())).class.is_none()
            }
            _ => true,
        }
    }

    /// `size_of` summed over all the data that `value` reaches.
    pub fn deep_size_of(&self, value: Value) -> Result<u64, Full> {
        let Some(start) = value.as_object() else { return Ok(0) };
        if Kind::of(start.tag()) == Kind::Class {
            return Ok(self.size_of(start));
        }
        // A set, not the heap's numbering, so that the cost follows the answer and not the heap.
        let (mut seen, mut pending, mut total) =
            (rustc_hash::FxHashSet::from_iter([start]), vec![start], 0);
        while let Some(object) = pending.pop() {
            total += self.size_of(object);
            let mut room = true;
            self.references(object, |_, to| {
                room = room && seen.try_reserve(1).is_ok() && pending.try_reserve(1).is_ok();
                if room && self.is_data(to) && seen.insert(to) {
                    pending.push(to);
                }
            });
            room.then_some(()).ok_or(Full)?;
        }
        Ok(total)
    }

    /// The bytes that only `value` keeps alive.
    pub fn retained_size_of(&self, value: Value) -> Result<u64, Full> {
        let Some(start) = value.as_object() else { return Ok(0) };
        let mut marks = self.heap.numbering()?;
        marks.set(start, 0);
        // Marks what `pending` reaches and nothing has marked yet, and adds up its size.
        let mut mark = |mut pending: Vec<Object>, fresh: Vec<Object>| {
            let (mut total, mut room) = (0, true);
            let mut reach = |pending: &mut Vec<Object>, object| {
                room = room && pending.try_reserve(1).is_ok();
                if room && marks.get(object).is_none() {
                    marks.set(object, 0);
                    pending.push(object);
                }
            };
            fresh.into_iter().for_each(|object| reach(&mut pending, object));
            while let Some(object) = pending.pop() {
                total += self.size_of(object);
                self.references(object, |_, to| reach(&mut pending, to));
                self.class_object(object).into_iter().for_each(|class| reach(&mut pending, class));
            }
            room.then_some(total).ok_or(Full)
        };
        // First all that lives without `value`; then what is left for `value` to reach.
        mark(Vec::new(), self.root_objects())?;
        mark(vec![start], Vec::new())
    }

    /// The objects that globals, frames and the embedder hold.
    pub fn root_objects(&self) -> Vec<Object> {
        let frames = self.frame_roots();
        let frames = frames.iter().flat_map(|(_, roots)| roots).map(|&(_, value)| value);
        let values = self.globals.iter().copied().chain(frames).chain(self.handles());
        values.filter_map(Value::as_object).collect()
    }

    pub(super) fn handles(&self) -> impl Iterator<Item = Value> {
        // SAFETY: collections keep roots up to date.
        self.heap.root_words().map(|word| unsafe { Value::from_bits(word) })
    }
}
