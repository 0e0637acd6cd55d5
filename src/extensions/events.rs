//! Each event as a flat list of parameters.

use std::time::Duration;

use super::{Extension, Parameter};
use crate::events::{Address, Event, EventKind, GcKind};

/// The value of a parameter. In C, each takes eight bytes.
#[derive(Clone, Copy)]
pub(crate) enum Argument<'a> {
    Int(i64),
    Bytes(u64),
    Time(Duration),
    At(Address),
    Text(&'a str),
    MaybeText(Option<&'a str>),
}

/// Each row is an event's pattern, then its parameters as `name: Argument = value`.
macro_rules! parameters {
    ($($kind:ident $pattern:tt => { $($name:ident: $type:ident = $value:expr),* $(,)? })*) => {
        /// Shows `then` the names and values of an event's parameters.
        pub(crate) fn with_arguments<T>(
            event: &Event,
            then: impl FnOnce(&[(&str, Argument)]) -> T,
        ) -> T {
            match *event {
                $(Event::$kind $pattern => {
                    then(&[$((stringify!($name), Argument::$type($value))),*])
                })*
            }
        }

        fn parameters(kind: EventKind) -> Vec<Parameter> {
            match kind {
                $(EventKind::$kind => vec![$(parameter(stringify!($name), stringify!($type))),*],)*
            }
        }
    };
}

parameters! {
    VmStart {} => {}
    VmEnd { outcome } => {
        outcome: Text = outcome.name(), exit_code: Int = outcome.exit_code().into(),
    }
    ClassLoad(c) => {
        id: Int = c.id as i64, name: Text = c.name, file: Text = c.file, line: Int = c.line.into(),
    }
    ClassUnload(c) => {
        id: Int = c.id as i64, name: Text = c.name, file: Text = c.file, line: Int = c.line.into(),
    }
    JitStart { function: f, reason } => {
        function: Text = f.name, function_id: Int = f.id.into(), reason: Text = reason,
    }
    JitEnd(c) => {
        function: Text = c.function.name, function_id: Int = c.function.id.into(),
        reason: Text = c.reason, failure: MaybeText = c.failure, duration_ns: Time = c.duration,
        bytecode_bytes: Bytes = c.bytecode_bytes, code_bytes: Bytes = c.code_bytes,
    }
    JitDecision { function: f, line, pass, text } => {
        function: Text = f.name, function_id: Int = f.id.into(), line: Int = line.into(),
        pass: Text = pass, text: Text = text,
    }
    Deopt { function: f, line, reason } => {
        function: Text = f.name, function_id: Int = f.id.into(), line: Int = line.into(),
        reason: Text = reason,
    }
    GcStart { kind, cause } => { kind: Text = name(kind), cause: Text = cause }
    GcEnd(c) => {
        kind: Text = name(c.kind), cause: Text = c.cause, before: Bytes = c.before,
        after: Bytes = c.after, copied: Bytes = c.copied, promoted: Bytes = c.promoted,
        pause_ns: Time = c.pause,
    }
    PhaseStart { name } => { name: Text = name }
    PhaseEnd { name, duration } => { name: Text = name, duration_ns: Time = duration }
    Mark { label } => { label: Text = label }
    Allocate { object, class, bytes, function: f, line } => {
        object: At = object, class_name: Text = class, bytes: Bytes = bytes,
        function: Text = f.name, function_id: Int = f.id.into(), file: Text = f.file,
        line: Int = line.into(),
    }
    Move { from, to, bytes } => { from: At = from, to: At = to, bytes: Bytes = bytes }
    Free { object, bytes } => { object: At = object, bytes: Bytes = bytes }
    FunctionEnter(f) => {
        function: Text = f.name, function_id: Int = f.id.into(), file: Text = f.file,
        line: Int = f.line.into(),
    }
    FunctionExit(f) => {
        function: Text = f.name, function_id: Int = f.id.into(), file: Text = f.file,
        line: Int = f.line.into(),
    }
}

fn name(kind: GcKind) -> &'static str {
    if kind == GcKind::Minor { "minor" } else { "major" }
}

fn parameter(name: &'static str, argument: &str) -> Parameter {
    let c_type = match argument {
        "Int" => "int64_t",
        "Text" | "MaybeText" => "const char *",
        _ => "uint64_t",
    };
    Parameter { name, kind: "in", c_type, null_ok: argument == "MaybeText" }
}

/// Every event, by index.
pub fn events() -> Vec<Extension> {
    let describe = |&kind: &EventKind| Extension {
        id: format!("{kind:?}"),
        index: kind as u32,
        description: kind.description(),
        parameters: parameters(kind),
        errors: Vec::new(),
    };
    EventKind::ALL.iter().map(describe).collect()
}
