//! One space, compacted in place. It needs the least memory, and every pause is a whole-heap one.

use std::io;
use std::ops::Range;

use glasslox_events::GcKind;

use super::Collector;
use crate::cycle::Cycle;
use crate::space::Space;
use crate::{Config, compacting};

struct MarkCompact(Space);

pub fn new(_: &Config, limit: usize) -> io::Result<Box<dyn Collector>> {
    Ok(Box::new(MarkCompact(Space::new(limit)?)))
}

impl Collector for MarkCompact {
    fn collect(&mut self, _: GcKind, cycle: &mut Cycle) {
        compacting::mark_compact(&mut self.0, cycle);
    }

    fn space(&self) -> &Space {
        &self.0
    }

    fn space_mut(&mut self) -> &mut Space {
        &mut self.0
    }

    fn spaces(&self) -> Vec<(&'static str, Range<usize>)> {
        vec![("heap", self.0.used())]
    }

    fn capacity(&self, memory: usize) -> usize {
        compacting::capacity(memory)
    }
}
