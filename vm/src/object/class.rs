//! The table of classes and their shapes.
//!
//! A class is a small heap object, which decides how long the class lives, and a record here. The
//! record refers to the heap only weakly, and goes when a collection finds the object dead.

use std::cell::RefCell;

use glasslox_gc::{Full, Heap, Tag, Weak, Word};
use rustc_hash::FxHashMap;

use super::layout;
use super::shape::{Place, Shape};
use crate::bytecode::{ClassDeclId, Symbol};
use crate::value::Value;

pub struct Class {
    /// Unlike its index in the table, this is never used again.
    pub serial: u64,
    pub decl: ClassDeclId,
    pub object: Weak,
    pub superclass: Option<u32>,
    /// The closures of its own methods.
    pub methods: FxHashMap<Symbol, Member>,
    /// The cells of its own statics.
    pub statics: FxHashMap<Symbol, Member>,
    /// The `init` method, which may be inherited.
    pub initializer: Option<Member>,
    /// How many fields its methods and its superclasses' assign through `this`.
    pub declared_fields: usize,
    /// The shape of a new instance.
    pub root: Tag,
    pub shapes: Vec<Tag>,
}

/// A weak reference to a method's closure or a static's cell. It is good while the class lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    weak: Weak,
    address: *const Word,
}

impl Member {
    pub fn new(heap: &mut Heap, object: glasslox_gc::Object) -> Member {
        let weak = heap.weak(object);
        Member { weak, address: heap.weak_address(weak) }
    }

    #[inline(always)]
    pub fn get(self) -> Value {
        // SAFETY: the heap keeps the address valid and up to date until `Classes::unload` drops
        // the handle, and the caches that copy members forget them in the same collection.
        unsafe { Value::from_bits(self.address.read()) }
    }

    pub fn address(self) -> *const Word {
        self.address
    }

    pub(crate) fn release(self, heap: &mut Heap) {
        heap.drop_weak(self.weak);
    }
}

/// A table that reuses the indices of removed items.
pub struct Slab<T> {
    items: Vec<Option<T>>,
    free: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Slab { items: Vec::new(), free: Vec::new() }
    }
}

impl<T> Slab<T> {
    /// The index that the next item will have.
    pub fn next(&self) -> u32 {
        self.free.last().copied().unwrap_or(self.items.len() as u32)
    }

    pub fn insert(&mut self, item: T) -> u32 {
        let index = self.next();
        match self.free.pop() {
            Some(_) => self.items[index as usize] = Some(item),
            None => self.items.push(Some(item)),
        }
        index
    }

    pub fn remove(&mut self, index: u32) -> T {
        self.free.push(index);
        self.items[index as usize].take().expect("an item in use")
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.items).filter_map(|(index, item)| Some((index, item.as_ref()?)))
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        self.items.get(index as usize)?.as_ref()
    }
}

impl<T> std::ops::Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        self.get(index).expect("an item in use")
    }
}

impl<T> std::ops::IndexMut<u32> for Slab<T> {
    fn index_mut(&mut self, index: u32) -> &mut T {
        self.items[index as usize].as_mut().expect("an item in use")
    }
}

#[derive(Default)]
pub struct Classes {
    pub all: Slab<Class>,
    pub shapes: Slab<Shape>,
    /// The position of each field that a run of shapes adds. The shapes of a run share these
    /// entries, so an object with many fields needs neither a search nor a table for each shape.
    positions: FxHashMap<(Tag, Symbol), u32>,
    /// What long searches of superclasses found, by class, name and kind.
    inherited: RefCell<FxHashMap<(u32, Symbol, MemberKind), Option<Member>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MemberKind {
    Method,
    Static,
}

impl Classes {
    pub fn shape(&self, tag: Tag) -> &Shape {
        &self.shapes[tag.index()]
    }

    /// The class that a tag belongs to: an instance's class, or a class object's own.
    pub fn of(&self, tag: Tag) -> Option<u32> {
        match tag.family() {
            layout::INSTANCE => self.shapes.get(tag.index()).map(|shape| shape.class),
            _ => layout::class::of(tag).filter(|&class| self.all.get(class).is_some()),
        }
    }

    /// A class, then its superclasses.
    pub fn ancestry(&self, class: u32) -> impl Iterator<Item = &Class> {
        let parent = |class: &&Class| class.superclass.map(|parent| &self.all[parent]);
        std::iter::successors(Some(&self.all[class]), parent)
    }

    pub fn method(&self, class: u32, name: Symbol) -> Option<Member> {
        self.member(class, name, MemberKind::Method)
    }

    pub fn static_cell(&self, class: u32, name: Symbol) -> Option<Member> {
        self.member(class, name, MemberKind::Static)
    }

    /// Searches a class, then its superclasses. A long search leaves its answer with the 1st, 2nd,
    /// 4th, 8th... class that it passed, so that later ones are short wherever they start.
    fn member(&self, class: u32, name: Symbol, kind: MemberKind) -> Option<Member> {
        const LONG: usize = 16;
        const MOST_REMEMBERED: usize = 1 << 16;
        let chain = || std::iter::successors(Some(class), |&class| self.all[class].superclass);
        let (mut inherited, mut steps) = (self.inherited.borrow_mut(), 0);
        let found = chain().inspect(|_| steps += 1).find_map(|class| {
            let own = match kind {
                MemberKind::Method => self.all[class].methods.get(&name),
                MemberKind::Static => self.all[class].statics.get(&name),
            };
            own.map(|&own| Some(own)).or_else(|| inherited.get(&(class, name, kind)).copied())
        });
        if steps > LONG {
            if inherited.len() > MOST_REMEMBERED {
                inherited.clear();
            }
            let passed = (1..steps).zip(chain()).filter(|(step, _)| step.is_power_of_two());
            inherited.extend(passed.map(|(_, class)| ((class, name, kind), found.flatten())));
        }
        found.flatten()
    }

    /// The fields of a shape, newest first.
    pub fn fields(&self, tag: Tag) -> impl Iterator<Item = (Symbol, Place)> {
        let shape = self.shape(tag);
        let steps = std::iter::successors(shape.parent, |&(parent, _)| self.shape(parent).parent);
        steps.zip((0..shape.fields).rev()).map(|((_, name), index)| (name, shape.place(index)))
    }

    pub fn field(&self, tag: Tag, name: Symbol) -> Option<Place> {
        let shape = self.shape(tag);
        let before_run = |last: &&Shape| Some(self.shape(self.shape(last.run).parent?.0));
        let position = std::iter::successors(Some(shape), before_run).find_map(|last| {
            // A run may go on past the shape at which this object left it.
            self.positions.get(&(last.run, name)).filter(|&&at| (at as usize) < last.fields)
        })?;
        Some(shape.place(*position as usize))
    }

    /// The shape that follows `from` when field `name` is added.
    pub fn transition(&mut self, heap: &mut Heap, from: Tag, name: Symbol) -> Result<Tag, Full> {
        let shape = self.shape(from);
        if let Some(&next) = shape.transitions.get(&name) {
            return Ok(next);
        }
        let class = shape.class;
        let next = self.add_shape(heap, class, shape.capacity(), Some((from, name)))?;
        self.all[class].shapes.push(next);
        self.shapes[from.index()].transitions.insert(name, next);
        Ok(next)
    }

    pub(crate) fn add_shape(
        &mut self,
        heap: &mut Heap,
        class: u32,
        capacity: usize,
        parent: Option<(Tag, Symbol)>,
    ) -> Result<Tag, Full> {
        if self.shapes.next() > Tag::MAX_INDEX {
            return Err(Full);
        }
        let words = 1 + capacity.clamp(1, Shape::MAX_CAPACITY);
        let tag = Tag::new(layout::INSTANCE, self.shapes.next(), words);
        let fields = parent.map_or(0, |(parent, _)| self.shape(parent).fields + 1);
        let from = parent.map(|(parent, _)| self.shape(parent));
        let run = from.filter(|from| from.transitions.is_empty()).map_or(tag, |from| from.run);
        self.positions.extend(parent.map(|(_, name)| ((run, name), fields as u32 - 1)));
        let transitions = FxHashMap::default();
        self.shapes.insert(Shape { tag, class, parent, fields, run, transitions });
        heap.add_external(size_of::<Shape>() as isize);
        Ok(tag)
    }

    /// Removes a dead class, with its shapes.
    pub(crate) fn unload(&mut self, heap: &mut Heap, class: u32) -> Class {
        let class = self.all.remove(class);
        heap.drop_weak(class.object);
        class
            .methods
            .values()
            .chain(class.statics.values())
            .for_each(|member| member.release(heap));
        for shape in &class.shapes {
            if let Shape { run, parent: Some((_, name)), .. } = self.shapes.remove(shape.index()) {
                self.positions.remove(&(run, name));
            }
        }
        self.inherited.take();
        heap.add_external(-((class.bytes() + class.shapes.len() * size_of::<Shape>()) as isize));
        class
    }
}

impl Class {
    /// The size of this record and its two tables.
    pub fn bytes(&self) -> usize {
        size_of::<Class>() + table_bytes(&self.methods) + table_bytes(&self.statics)
    }
}

pub fn table_bytes(table: &FxHashMap<Symbol, Member>) -> usize {
    table.capacity() * size_of::<(Symbol, Member)>()
}
