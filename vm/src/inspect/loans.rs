//! The values that a profiler has been lent, and the tags that it has put on objects.
//!
//! Invariant: every value on loan is valid, because each collection starts by recalling them all.
//! Handles count upward for ever, so one from before a recall matches nothing:
//!
//! ```text
//! handle   1 2 3 4 5 │ 6 7 8
//!          recalled  │ values[0], [1], [2]
//! ```

use glasslox_events::{Handle, Refusal};
use glasslox_gc::{Heap, Object, Weak};
use rustc_hash::FxHashMap;

use crate::value::Value;

#[derive(Default)]
pub(crate) struct Loans {
    recalled: u64,
    values: Vec<Value>,
    handles: FxHashMap<Value, Handle>,
}

impl Loans {
    pub fn lend(&mut self, value: impl Into<Value>) -> Result<Handle, Refusal> {
        let value = value.into();
        self.values.try_reserve(1)?;
        self.handles.try_reserve(1)?;
        Ok(*self.handles.entry(value).or_insert_with(|| {
            self.values.push(value);
            Handle(self.recalled + self.values.len() as u64)
        }))
    }

    pub fn get(&self, handle: Handle) -> Result<Value, Refusal> {
        let index = handle.0.checked_sub(self.recalled + 1);
        index.and_then(|i| self.values.get(i as usize).copied()).ok_or(Refusal::StaleHandle)
    }

    #[inline]
    pub fn recall(&mut self) {
        if !self.values.is_empty() {
            *self =
                Loans { recalled: self.recalled + self.values.len() as u64, ..Loans::default() };
        }
    }
}

/// One profiler's tags, by the identity that the heap keeps for an object as it moves.
#[derive(Default)]
pub(crate) struct Tags {
    entries: FxHashMap<u32, (Weak, u64)>,
    /// Sweeping only when the table has doubled keeps the cost of a tag constant.
    sweep_at: usize,
}

impl Tags {
    pub fn get(&self, heap: &Heap, object: Object) -> Option<u64> {
        self.entries.get(&heap.known_identity(object)?).map(|&(_, tag)| tag)
    }

    pub fn set(&mut self, heap: &mut Heap, object: Object, tag: u64) -> Result<(), Refusal> {
        if self.entries.len() > self.sweep_at {
            self.sweep(heap);
        }
        self.entries.try_reserve(1)?;
        let identity = heap.identity(object);
        let replaced = match tag {
            0 => self.entries.remove(&identity),
            _ => self.entries.insert(identity, (heap.weak(object), tag)),
        };
        replaced.into_iter().for_each(|(weak, _)| heap.drop_weak(weak));
        Ok(())
    }

    /// The objects that are still alive, in the order of their tags.
    pub fn objects(&mut self, heap: &mut Heap) -> Vec<Object> {
        self.sweep(heap);
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_unstable_by_key(|&(&identity, &(_, tag))| (tag, identity));
        entries.into_iter().filter_map(|(_, &(weak, _))| heap.weak_get(weak)).collect()
    }

    fn sweep(&mut self, heap: &mut Heap) {
        self.entries.retain(|_, &mut (weak, _)| {
            let is_alive = heap.weak_get(weak).is_some();
            if !is_alive {
                heap.drop_weak(weak);
            }
            is_alive
        });
        self.sweep_at = 2 * self.entries.len();
        self.entries.shrink_to(self.sweep_at);
    }
}
