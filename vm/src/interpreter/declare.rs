//! What running a function's or a class's declaration makes.

use std::time::Instant;

use glasslox_events::EventKind;
use glasslox_gc::{Full, Object, Tag};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Registers;
use crate::Vm;
use crate::bytecode::{CaptureFrom, ClassDeclId, FunctionId, Reg};
use crate::fault::{Fault, Result};
use crate::object::class::{Class, Member};
use crate::object::layout::{self, array, cell, closure};
use crate::object::shape::Shape;
use crate::object::sites::SiteClass;
use crate::value::Value;

impl Vm {
    /// A closure of `id`. `pending` stands in for a register that is about to be set.
    pub(super) fn make_closure(
        &mut self,
        id: FunctionId,
        r: Registers,
        pending: Option<(Reg, Value)>,
    ) -> Result<Object> {
        let captures = &self.program.function(id).captures;
        let tag = closure::tag(id.0, captures.len());
        let closure = self.heap.allocate(tag, tag.first_slot() + captures.len())?;
        for (word, capture) in (tag.first_slot()..).zip(captures) {
            let value = match (capture.from, pending) {
                (CaptureFrom::Register(register), Some((unset, value))) if register == unset => {
                    value
                }
                (CaptureFrom::Register(register), _) => r.get(register),
                (CaptureFrom::Word(word), _) => Value::at(r.object(Reg(0)), word as usize),
            };
            closure.init(word, value.bits());
        }
        Ok(closure)
    }

    pub(super) fn make_class(&mut self, id: ClassDeclId, r: Registers, dst: Reg) -> Result<Value> {
        let started = Instant::now();
        let decl = &self.program.classes[id.index()];
        let parent = decl.superclass.map(|register| r.get(register));
        let superclass = parent.map(|parent| {
            let class = parent.as_object().and_then(|parent| layout::class::of(parent.tag()));
            class.ok_or_else(|| Fault::error("Superclass must be a class."))
        });
        let superclass = superclass.transpose()?;
        let (methods, statics) = (decl.methods.clone(), decl.statics.clone());

        // Everything is allocated before the class is recorded, since allocation may fail.
        let index = self.classes.all.next();
        if index > Tag::MAX_INDEX - layout::class::FIRST_INDEX {
            return Err(Full.into());
        }
        let tag = layout::class::tag(index);
        let members = self.heap.array_for(
            SiteClass::Builtin(tag),
            methods.len() + statics.len(),
            Value::NIL,
        )?;
        let object = self.heap.allocate_old(tag, tag.words())?;
        object.init(layout::class::SUPERCLASS, parent.unwrap_or(Value::NIL).bits());
        object.init(layout::class::MEMBERS, members.to_word());
        let closure =
            |vm: &mut Vm, function| vm.make_closure(function, r, Some((dst, object.into())));
        for (slot, &(_, method)) in (array::SLOTS..).zip(&methods) {
            members.init(slot, closure(self, method)?.to_word());
        }
        for (slot, &(_, method)) in (array::SLOTS + methods.len()..).zip(&statics) {
            let value = method
                .map(|method| closure(self, method))
                .transpose()?
                .map_or(Value::NIL, Value::from);
            members.init(slot, self.heap.make(cell::TAG, &[value])?.to_word());
        }
        let inherited = superclass.into_iter().flat_map(|parent| self.classes.ancestry(parent));
        // This is only a guess, and must not make a long line of classes take quadratic time.
        let inherited = inherited.take(Shape::MAX_CAPACITY);
        let decls = inherited.map(|class| class.decl).chain([id]);
        let fields: FxHashSet<_> =
            decls.flat_map(|decl| &self.program.classes[decl.index()].fields).collect();
        let declared_fields = fields.len();
        let root = self.classes.add_shape(&mut self.heap, index, declared_fields, None)?;

        let mut slots = members.slots();
        let mut table = |names: &mut dyn Iterator<Item = _>| {
            let mut table = FxHashMap::default();
            for (name, slot) in names.zip(&mut slots) {
                let member = Member::new(&mut self.heap, Value::at(members, slot).object());
                // Of two members with one name, the later wins.
                table
                    .insert(name, member)
                    .inspect(|hidden: &Member| hidden.release(&mut self.heap));
            }
            table
        };
        let methods = table(&mut methods.iter().map(|&(name, _)| name));
        let statics = table(&mut statics.iter().map(|&(name, _)| name));
        self.counters.classes_loaded += 1;
        let serial = self.counters.classes_loaded;
        let class = Class {
            serial,
            decl: id,
            object: self.heap.weak(object),
            superclass,
            methods,
            statics,
            initializer: None,
            declared_fields,
            root,
            shapes: vec![root],
        };
        self.heap.add_external(class.bytes() as isize);
        self.classes.all.insert(class);
        let init = self.program.symbol_ids.get("init");
        self.classes.all[index].initializer =
            init.and_then(|&init| self.classes.method(index, init));
        if !self.options.unload_classes {
            self.pinned.push(self.heap.root(object.to_word()));
        }
        self.counters.class_load += started.elapsed();
        self.fire_class(EventKind::ClassLoad, serial, id);
        Ok(object.into())
    }
}
