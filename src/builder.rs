//! The choices that must be made before any source is loaded.

use std::io::{self, Read, Write};
use std::time::Duration;

use glasslox_vm::io::Io;
use glasslox_vm::{Options, Vm};

use crate::events::EventSet;
use crate::profilers::Spans;
use crate::{HeapConfig, Lox, Profiler, jit, stats};

/// Builds a [`Lox`]. The defaults are those of the `glasslox` command.
///
/// ```
/// use std::time::Duration;
/// use glasslox::{HeapConfig, Lox, Outcome};
///
/// let mut lox = Lox::builder()
///     .heap(HeapConfig { max_heap: Some(16 << 20), ..HeapConfig::default() })
///     .timeout(Duration::from_millis(20))
///     .sandbox(true)
///     .build()?;
/// let error = lox.run("spin.lox", "while (true) {}").unwrap_err();
/// assert_eq!(error.outcome(), Outcome::Timeout);
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use]
pub struct Builder {
    heap: HeapConfig,
    jit: Option<jit::Options>,
    io: Io,
    options: Options,
    profilers: Vec<Box<dyn Profiler>>,
    timeout: Option<Duration>,
    site_depth: usize,
    track_sites: bool,
    collect_often: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Builder {
            heap: HeapConfig::default(),
            jit: Some(jit::Options::default()),
            io: Io::default(),
            options: Options::default(),
            profilers: Vec::new(),
            timeout: None,
            site_depth: 1,
            track_sites: false,
            collect_often: false,
        }
    }
}

impl Builder {
    /// Chooses the collector, its sizes and the heap's limit.
    pub fn heap(self, heap: HeapConfig) -> Self {
        Self { heap, ..self }
    }

    /// Configures the JIT. With `None`, everything is interpreted.
    pub fn jit(self, jit: Option<jit::Options>) -> Self {
        Self { jit, ..self }
    }

    /// Limits the time of each run.
    pub fn timeout(self, limit: impl Into<Option<Duration>>) -> Self {
        Self { timeout: limit.into(), ..self }
    }

    /// Limits the bytes written by `print` and `print_error`, over all runs.
    pub fn max_output(mut self, bytes: impl Into<Option<u64>>) -> Self {
        self.io.max_output = bytes.into();
        self
    }

    /// Forbids the program to read and write files.
    pub fn sandbox(mut self, on: bool) -> Self {
        self.io.sandbox = on;
        self
    }

    /// Sets what `args()` returns.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<String>>) -> Self {
        self.io.args = args.into_iter().map(Into::into).collect();
        self
    }

    /// Sends `print` somewhere other than standard output, such as a [`Capture`](crate::Capture).
    pub fn output(mut self, output: impl Write + 'static) -> Self {
        self.io.set_output(Box::new(output));
        self
    }

    /// Sends `print_error` somewhere other than standard error.
    pub fn error_output(mut self, output: impl Write + 'static) -> Self {
        self.io.set_error(Box::new(output));
        self
    }

    /// Feeds `readLine` and `getc` from somewhere other than standard input.
    pub fn input(mut self, input: impl Read + Send + 'static) -> Self {
        self.io.set_input(Box::new(input));
        self
    }

    /// Attaches a profiler. Each event reaches the profilers in the order of these calls.
    pub fn profiler(mut self, profiler: impl Profiler + 'static) -> Self {
        self.profilers.push(Box::new(profiler));
        self
    }

    /// Records where each object is allocated. Source that names `heapDump` turns this on itself.
    pub fn track_sites(self, on: bool) -> Self {
        Self { track_sites: on, ..self }
    }

    /// Sets how many call frames tell tracked allocation sites apart. The default is 1.
    pub fn site_depth(self, frames: usize) -> Self {
        Self { site_depth: frames.max(1), ..self }
    }

    /// Runs major collections often enough to see the peak of the live heap, as
    /// [`HeapAt::Peak`](crate::stats::HeapAt::Peak) needs.
    pub fn collect_often(self, on: bool) -> Self {
        Self { collect_often: on, ..self }
    }

    /// Whether unreachable classes are collected, as they are by default.
    pub fn unload_classes(mut self, on: bool) -> Self {
        self.options.unload_classes = on;
        self
    }

    /// Fails if there is no such collector, or no memory for the heap.
    ///
    /// The `tracing` subscriber in force now decides which events will also go to `tracing`.
    pub fn build(mut self) -> io::Result<Lox> {
        self.options.site_depth = if self.track_sites { self.site_depth } else { 0 };
        let mut vm = Vm::new(self.heap, self.options)?;
        vm.io = self.io;
        vm.heap.collect_often(self.collect_often);
        vm.dump_writer = Some(|path, graph, program| {
            stats::write_dump(path, graph, program).map_err(io::Error::other)
        });
        if Spans::default().interests() != EventSet::default() {
            vm.attach(Box::new(Spans::default()));
        }
        self.profilers.into_iter().for_each(|profiler| vm.attach(profiler));
        let jit = jit::Installed::new(&mut vm, self.jit);
        Ok(Lox { vm, jit, timeout: self.timeout, site_depth: self.site_depth })
    }
}
