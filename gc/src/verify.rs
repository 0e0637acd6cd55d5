//! The heap verifier. It trusts no pointer until it has found the object by walking the spaces,
//! and stops the program at the first broken invariant.

use rustc_hash::FxHashSet;

use crate::cycle::Host;
use crate::heap::Heap;
use crate::object::{Header, Object, Word};
use crate::space;

impl Heap {
    /// Checks the whole heap, if the configuration asks for that.
    pub(crate) fn verify(&self, host: &mut dyn Host) {
        if !self.config.verify {
            return;
        }
        let objects = self.all_objects();
        let bytes: usize = objects.iter().map(|object| object.bytes()).sum();
        assert_eq!(bytes, self.used(), "the objects do not add up to the bytes in use");

        let is_sound = |word: Word| {
            // SAFETY: the object is only compared.
            unsafe { Object::from_word(word) }.is_none()
                || objects.binary_search_by_key(&word, |object| object.to_word()).is_ok()
        };
        host.roots(&mut |&mut word| {
            assert!(is_sound(word), "a root holds a stale pointer, {word:#x}")
        });
        for word in self.common.roots.words().chain(self.common.weaks.words()) {
            assert!(is_sound(word), "a handle holds a stale pointer, {word:#x}");
        }

        let (set, large, space) =
            (&self.common.remembered, &self.common.large, self.collector.space());
        let entries =
            set.entries().flat_map(|(object, slots)| slots.map(move |index| object.slot(index)));
        let remembered: FxHashSet<_> = entries.chain(set.slots.iter().copied()).collect();
        let unwatched: FxHashSet<_> = set.entries().map(|(object, _)| object).collect();
        let new_large: FxHashSet<_> = large.objects[large.settled..].iter().collect();
        for object in &objects {
            let needs_barrier = self.has_nursery()
                && !self.young.contains(object.to_word())
                && !(space.settled..space.top).contains(&object.address())
                && !new_large.contains(object);
            let header = object.header();
            assert!(
                header.has(Header::WATCHED) == needs_barrier || unwatched.contains(object),
                "the WATCHED bit is wrong in {object:?}, {header:x?}"
            );
            for index in object.slots() {
                let word = object.get(index);
                assert!(
                    is_sound(word),
                    "word {index} of {object:?}, {header:x?}, is a stale pointer, {word:#x}"
                );
                assert!(
                    !(needs_barrier && self.young.contains(word))
                        || remembered.contains(&object.slot(index)),
                    "word {index} of {object:?}, {header:x?}, was written with no barrier"
                );
            }
        }
    }

    /// Every object, dead or alive, in address order.
    fn all_objects(&self) -> Vec<Object> {
        let mut objects = self.common.large.objects.clone();
        let ranges =
            self.collector.young_objects().into_iter().chain([self.collector.space().used()]);
        for range in ranges {
            // SAFETY: the invariant of spaces. If it is broken, the walk stops at the first sign.
            for object in unsafe { space::walk(range.clone()) } {
                let header = object.header();
                assert!(
                    object.forwarded().is_none()
                        && !header.has(Header::MARKED)
                        && object.words() >= header.tag().first_slot()
                        && object.address() + object.bytes() <= range.end,
                    "{object:?} has a broken header, {header:x?}"
                );
                objects.push(object);
            }
        }
        objects.sort_by_key(|object| object.address());
        objects
    }
}
