//! What the heap asks of the operating system and the processor.

use std::io;
use std::ops::Range;

use region::Protection;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// The size of a huge page, and the unit in which memory is taken and given back.
pub const GRANULE: usize = 2 << 20;

/// The bytes of memory and of address space that this process may use.
pub fn available() -> (usize, usize) {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    // Where there is no `/proc` to ask, assume a small machine.
    let system = System::new_with_specifics(ram).ok().filter(|system| system.total_memory() > 0);
    let memory = system.map_or(4 << 30, |system| {
        system.cgroup_limits().map_or(system.total_memory(), |group| group.total_memory) as usize
    });
    #[cfg(unix)]
    {
        let soft_limit = |resource| {
            let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
            // SAFETY: the call only fills in `limit`.
            unsafe { libc::getrlimit(resource, &mut limit) };
            limit.rlim_cur as usize
        };
        (memory.min(soft_limit(libc::RLIMIT_DATA)), soft_limit(libc::RLIMIT_AS))
    }
    #[cfg(not(unix))]
    (memory, usize::MAX)
}

/// Address space that costs no memory until it is committed.
///
/// ```text
/// start            start + committed                    start + size
///   | read and write |             no access              |
/// ```
pub struct Reservation {
    _mapping: region::Allocation,
    start: usize,
    committed: usize,
    size: usize,
}

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Reservation> {
        let size = bytes.next_multiple_of(GRANULE);
        let mapping = region::alloc(size + GRANULE, Protection::NONE).map_err(io::Error::other)?;
        let start = (mapping.as_ptr::<u8>() as usize).next_multiple_of(GRANULE);
        Ok(Reservation { _mapping: mapping, start, committed: 0, size })
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.size
    }

    /// Makes the first `bytes` usable, unless the system refuses.
    pub fn commit(&mut self, bytes: usize) -> bool {
        if bytes > self.committed && bytes <= self.size {
            let end = bytes.next_multiple_of(GRANULE);
            if self.protect(self.committed..end, Protection::READ_WRITE) {
                // A small program stays in the first granule, and pays only for what it touches.
                prefer_huge_pages(self.start + self.committed.max(GRANULE)..self.start + end);
                self.committed = end;
            }
        }
        bytes <= self.committed
    }

    /// Gives back the memory past the first `bytes`, which must hold all that is in use.
    pub fn release(&mut self, bytes: usize) {
        let keep = bytes.min(self.size).next_multiple_of(GRANULE);
        if keep < self.committed {
            #[cfg(unix)]
            {
                let advice =
                    if cfg!(target_os = "linux") { libc::MADV_DONTNEED } else { libc::MADV_FREE };
                // SAFETY: the pages are ours, and hold nothing.
                unsafe { libc::madvise((self.start + keep) as _, self.committed - keep, advice) };
            }
            self.protect(keep..self.committed, Protection::NONE);
            self.committed = keep;
        }
    }

    fn protect(&mut self, part: Range<usize>, protection: Protection) -> bool {
        // SAFETY: the pages are ours, and no object lies in those that lose access.
        unsafe { region::protect((self.start + part.start) as *const u8, part.len(), protection) }
            .is_ok()
    }
}

/// Asks for huge pages in the whole granules of `range`: one fault in place of 512.
pub fn prefer_huge_pages(range: Range<usize>) {
    let whole = range.start.next_multiple_of(GRANULE)..range.end / GRANULE * GRANULE;
    if !whole.is_empty() {
        // SAFETY: the advice changes no contents.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::madvise(whole.start as _, whole.len(), libc::MADV_HUGEPAGE)
        };
    }
}

/// Makes `malloc` give back what was freed. Other C libraries do so unasked.
pub fn trim_malloc() {
    // SAFETY: the call touches only free memory.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Starts to load the cache line at `address`.
#[inline(always)]
pub fn prefetch(_address: usize) {
    // SAFETY: a prefetch never faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address as *const i8);
    }
}
