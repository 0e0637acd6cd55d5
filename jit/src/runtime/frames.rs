//! Walking compiled frames, for the collector, for traces and for heap reports.

use std::rc::Rc;

use glasslox_gc::Word;
use glasslox_vm::bytecode::Reg;
use glasslox_vm::tier::{FrameVisitor, NativeFrame};
use glasslox_vm::value::Value;

use super::{Safepoint, Source, machine};
use crate::tiering::Jit;
use crate::unit::Unit;

/// A compiled frame that waits for a call.
pub struct Frame {
    pub unit: Rc<Unit>,
    node: u32,
    words: *mut Word,
}

impl Frame {
    fn safepoint(&self) -> Option<&Safepoint> {
        self.unit.tables.safepoints.get(&self.node)
    }

    /// A value that the frame's tables place. A virtual object gives `nil`.
    pub(super) fn read(&self, source: Source) -> Value {
        // SAFETY: the tables name only words of this frame, which the code has stored, and handles
        // that live as long as the unit. Collections keep both up to date.
        unsafe {
            Value::from_bits(match source {
                Source::Constant(bits) => bits,
                Source::Handle(address) => (address as *const Word).read(),
                Source::Word(word, spelling) => {
                    spelling.boxed(self.words.add(word as usize).read())
                }
                Source::Virtual(_) => Value::NIL.bits(),
            })
        }
    }
}

impl Jit {
    /// The compiled frames outside `frame`, up to the interpreter's call of the first.
    pub(crate) fn walk(&self, mut frame: NativeFrame) -> impl Iterator<Item = Frame> {
        std::iter::from_fn(move || {
            // SAFETY: the walk starts at a stub, and goes on only through frames that it knows.
            let (outer, return_address) = unsafe { machine::caller(frame) };
            let (unit, node) = self.returns.borrow().get(&return_address)?.clone();
            assert!(outer.0 > frame.0, "the stack grows down");
            frame = outer;
            Some(Frame { words: (frame.0 - unit.tables.frame_depth) as *mut Word, unit, node })
        })
    }

    pub(crate) fn visit_roots(&self, innermost: NativeFrame, visit: &mut dyn FnMut(&mut Word)) {
        for frame in self.walk(innermost) {
            let Some(safepoint) = frame.safepoint() else { continue };
            for &word in &safepoint.roots {
                // SAFETY: as in `read`.
                visit(unsafe { &mut *frame.words.add(word as usize) });
            }
            // The collector updates the handles themselves, but they keep nothing alive.
            for &handle in &safepoint.handles {
                visit(&mut frame.read(Source::Handle(handle)).bits());
            }
        }
    }

    pub(crate) fn visit_frames(&self, innermost: NativeFrame, visit: &mut FrameVisitor) -> bool {
        let mut roots = Vec::new();
        self.walk(innermost).all(|frame| {
            let Some(Safepoint { snapshot, .. }) = frame.safepoint() else { return true };
            let held = snapshot.objects.iter().flat_map(|(layout, slots)| {
                slots.iter().copied().chain(layout.class.map(Source::Handle))
            });
            roots.extend(held.map(|source| (None, frame.read(source))));
            snapshot.frames.iter().all(|(pc, registers)| {
                roots.extend(
                    (0..).zip(registers).map(|(r, &source)| (Some(Reg(r)), frame.read(source))),
                );
                let more = visit(*pc, &roots);
                roots.clear();
                more
            })
        })
    }
}
