//! What the heap asks of the operating system and the processor.

use std::io;
use std::ops::Range;

use region::Protection;
use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// The size of a huge page, and the unit in which memory is taken and given back.
pub const GRANULE: usize = 2 << 20;

/// The bytes of memory and of address space that this process may use. If addresses are scarce,
/// it also tells `malloc` to spare them.
pub fn available() -> (usize, usize) {
    // Where there is no `/proc` to ask, assume a small machine.
    let memory = physical_memory().unwrap_or(4 << 30) as usize;
    #[cfg(unix)]
    {
        let soft_limit = |resource| {
            let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
            // SAFETY: the call only fills in `limit`.
            unsafe { libc::getrlimit(resource, &mut limit) };
            limit.rlim_cur as usize
        };
        let addresses = soft_limit(libc::RLIMIT_AS);
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        if addresses < 4 << 30 {
            // SAFETY: this only stops `malloc` from reserving 64 MiB more for each thread.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
        }
        (memory.min(soft_limit(libc::RLIMIT_DATA)), addresses)
    }
    #[cfg(not(unix))]
    (memory, usize::MAX)
}

/// The machine's memory, or the limit of this process's control group if that is less.
fn physical_memory() -> Option<u64> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
    let group = system.process(pid).and_then(Process::cgroup_limits);
    Some(group.map_or(system.total_memory(), |group| group.total_memory)).filter(|&bytes| bytes > 0)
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
    /// The pages before this offset have been faulted in, or soon will be.
    prepared: usize,
    size: usize,
}

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Reservation> {
        let size = bytes.next_multiple_of(GRANULE);
        let mapping = region::alloc(size + GRANULE, Protection::NONE).map_err(io::Error::other)?;
        let start = (mapping.as_ptr::<u8>() as usize).next_multiple_of(GRANULE);
        Ok(Reservation { _mapping: mapping, start, committed: 0, prepared: 0, size })
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.size
    }

    /// Makes the first `bytes` usable, unless the system refuses.
    pub fn commit(&mut self, bytes: usize) -> bool {
        if bytes > self.committed && bytes <= self.size {
            let end = bytes.next_multiple_of(GRANULE);
            // Held meanwhile, so that some memory is left for the bitmaps of a collection.
            let bitmaps = region::alloc(end / 16 + GRANULE, Protection::READ_WRITE);
            if bitmaps.is_ok() && self.protect(self.committed..end, Protection::READ_WRITE) {
                // A small program stays in the first granule, and pays only for what it touches.
                prefer_huge_pages(self.start + self.committed.max(GRANULE)..self.start + end);
                self.committed = end;
            }
        }
        bytes <= self.committed
    }

    /// Has another thread fault in `part`, which is about to be filled. A fresh page costs more
    /// than copying objects into it does, and this takes that cost out of the pause.
    pub fn prepare(&mut self, part: Range<usize>) {
        let (start, end) = (part.start.max(self.prepared), part.end.next_multiple_of(GRANULE));
        // Committing waits for that thread's lock on the page tables, so do it in big steps.
        if start < end && (end <= self.committed || self.commit(end + 8 * GRANULE)) {
            self.prepared = end;
            populate(self.start + start / GRANULE * GRANULE..self.start + end);
        }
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
            (self.committed, self.prepared) = (keep, self.prepared.min(keep));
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

/// Faults in `range` in the background. It is only a hint, so every failure is ignored.
pub fn populate(_range: Range<usize>) {
    #[cfg(target_os = "linux")]
    {
        use std::sync::{LazyLock, mpsc};
        static RANGES: LazyLock<mpsc::Sender<Range<usize>>> = LazyLock::new(|| {
            let (sender, ranges) = mpsc::channel::<Range<usize>>();
            let thread = std::thread::Builder::new().name("populate".into()).stack_size(64 << 10);
            _ = thread.spawn(|| {
                for Range { start, end } in ranges {
                    for at in (start.next_multiple_of(region::page::size())..end).step_by(GRANULE) {
                        let bytes = GRANULE.min(end - at);
                        // SAFETY: the advice changes no contents, whatever is mapped there by now.
                        unsafe { libc::madvise(at as _, bytes, libc::MADV_POPULATE_WRITE) };
                    }
                }
            });
            sender
        });
        _ = RANGES.send(_range);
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

/// Starts to load `address` into the cache. Any address will do: it is only a hint.
#[inline(always)]
pub fn prefetch(_address: usize) {
    // SAFETY: a prefetch cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(_address as *const i8, _MM_HINT_T0)
    };
}
