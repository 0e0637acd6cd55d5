//! The listener, and what it may ask of the runtime.

use std::fmt;

use crate::{
    Description, Event, EventSet, Function, GcKind, GraphDetail, Handle, HeapGraph, Literal,
    Native, Program, Replay,
};

/// A listener for the runtime's events.
pub trait Profiler {
    /// The events to deliver. Asked once, when the profiler is attached.
    fn interests(&self) -> EventSet;

    /// Whether it may look at roots or objects. If no profiler does, compiled code is free to drop
    /// a variable after its last use.
    fn inspects(&self) -> bool {
        true
    }

    /// The callback. The program waits until it returns.
    fn on_event(&mut self, event: &Event<'_>, runtime: &mut dyn Runtime);

    /// Whether to record the steps of the collection that is about to begin.
    fn wants_replay(&self, _kind: GcKind) -> bool {
        false
    }

    /// Receives those steps just before `GcEnd`, unless the heap was past a limit of [`Replay`].
    fn on_replay(&mut self, _replay: &Replay) {}
}

/// The running VM, as a profiler sees it during a callback. Nothing here collects or runs Lox.
///
/// The default methods give the answers that hold during a collection, when objects are half moved.
pub trait Runtime {
    /// Every reachable object and reference. Taking it neither collects nor counts as a pause.
    fn heap_graph(&mut self, _detail: GraphDetail) -> Result<HeapGraph, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// The program's classes, functions, allocation sites and counters, as they stand.
    fn program(&mut self) -> Result<Program, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// Whether unreachable classes are collected.
    fn unloads_classes(&self) -> Result<bool, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// The innermost `depth` frames, innermost first, each with the line that it has reached.
    fn stack(&self, _depth: usize) -> Result<Vec<(Function<'_>, u32)>, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// The objects that the globals and the frames hold.
    fn roots(&mut self) -> Result<Vec<Handle>, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// The objects that a value keeps alive directly, an instance's class among them.
    fn referents(&mut self, _value: Handle) -> Result<Vec<Handle>, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// The object of the `Allocate` event under way, or `None` if that is about mere storage.
    fn allocated(&mut self) -> Result<Option<Handle>, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// A value's kind, class and size.
    fn describe(&self, _value: Handle) -> Result<Description<'_>, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// A value as `print` shows it.
    fn text(&self, _value: Handle) -> Result<String, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// Gives an object a number that follows it when it moves and does not keep it alive; 0 takes
    /// the tag off. Each profiler sees only its own tags.
    fn set_tag(&mut self, _object: Handle, _tag: u64) -> Result<(), Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// A value's tag, or 0.
    fn tag(&self, _value: Handle) -> Result<u64, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// The tagged objects that no collection has found dead, in the order of their tags.
    fn tagged(&mut self) -> Result<Vec<Handle>, Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// Adds a function to the library, under a name that the library does not have yet.
    fn add_native(&mut self, _name: &str, _arity: u8, _native: Native) -> Result<(), Refusal> {
        Err(Refusal::DuringCollection)
    }

    /// Makes the result of a [`Native`]; nothing else may allocate. A native that fails after
    /// finding the heap full is called once more, after a collection.
    fn make(&mut self, _value: Literal<'_>) -> Result<Handle, Refusal> {
        Err(Refusal::DuringCollection)
    }
}

listed! {
    /// Why the runtime turned a request down.
    pub enum Refusal {
        /// The heap cannot be used during a collection.
        DuringCollection,
        /// There is not enough memory.
        OutOfMemory,
        /// The handle is not from the callback under way.
        StaleHandle,
        /// It is too early or too late for this request.
        WrongPhase,
        /// An argument has a value that the function does not take.
        IllegalArgument,
        /// A pointer that is needed is null.
        NullPointer,
    }
}

impl fmt::Display for Refusal {
    /// The description as a clause, to go inside a sentence.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description().trim_end_matches('.').to_lowercase())
    }
}

impl std::error::Error for Refusal {}
