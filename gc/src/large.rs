//! The large-object space. Each object is a block from the system allocator and never moves. It
//! is old from birth, and is freed by the first major collection that does not mark it.

use std::alloc::{Layout, alloc, dealloc};

use crate::object::{Header, Object, WORD};
use crate::{Full, system};

/// Objects of this many bytes or more are large.
pub const LARGE: usize = 128 << 10;

#[derive(Default)]
pub struct LargeSpace {
    /// Oldest first.
    pub objects: Vec<Object>,
    /// How many of them were there at the last collection.
    pub settled: usize,
    pub bytes: usize,
    /// The most bytes held since memory was last given back.
    high_water: usize,
}

impl LargeSpace {
    /// The caller writes the header and the size at once.
    pub fn allocate(&mut self, bytes: usize) -> Result<usize, Full> {
        // SAFETY: the size is not zero.
        let address = unsafe { alloc(layout(bytes)) } as usize;
        if address == 0 {
            return Err(Full);
        }
        system::prefer_huge_pages(address..address + bytes);
        // SAFETY: the caller's part.
        self.objects.push(unsafe { Object::at(address) });
        self.bytes += bytes;
        self.high_water = self.high_water.max(self.bytes);
        Ok(address)
    }

    /// Marks and ages a large object. Returns false if it was marked already.
    pub fn mark(object: Object) -> bool {
        let first = !object.header().has(Header::MARKED);
        if first {
            object.set_header(Header(object.header().older().0 | Header::MARKED));
        }
        first
    }

    /// Frees the objects that are not marked, after showing each to `dying`, and unmarks the rest.
    pub fn sweep(&mut self, mut dying: impl FnMut(Object)) {
        self.objects.retain(|&object| {
            let header = object.header();
            object.set_header(Header(header.0 & !Header::MARKED));
            if !header.has(Header::MARKED) {
                dying(object);
                self.bytes -= object.bytes();
                // SAFETY: `allocate` made this block, and nothing reachable points to it.
                unsafe { dealloc(object.as_ptr(), layout(object.bytes())) };
            }
            header.has(Header::MARKED)
        });
    }

    /// Gives back freed memory, if there is much more of it than the `bytes` soon needed.
    pub fn release(&mut self, bytes: usize) {
        if self.high_water / 2 > bytes {
            system::trim_malloc();
            self.high_water = self.bytes;
        }
    }
}

impl Drop for LargeSpace {
    fn drop(&mut self) {
        self.sweep(|_| {});
    }
}

fn layout(bytes: usize) -> Layout {
    Layout::from_size_align(bytes, WORD).expect("an object has at most 2^32 words")
}
