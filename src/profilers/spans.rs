//! The bridge to `tracing`: what has a start and an end is a span, and the rest are events.

use std::collections::HashMap;

use tracing::{Level, Span, debug, debug_span, enabled, info, trace};

use crate::Profiler;
use crate::events::{Collection, Event, EventKind, EventSet, Function, Runtime};

const VM: &str = "glasslox::vm";
const CLASS: &str = "glasslox::class";
const JIT: &str = "glasslox::jit";
const GC: &str = "glasslox::gc";
const OBJECT: &str = "glasslox::object";
const CALL: &str = "glasslox::call";

/// No span is ever entered, because a compilation can overlap collections and other compilations.
#[derive(Default)]
pub(crate) struct Spans {
    /// The collection under way, then its phase.
    collection: Vec<Span>,
    /// By function.
    compilations: HashMap<u32, Span>,
}

impl Spans {
    fn innermost(&self) -> Option<tracing::Id> {
        self.collection.last()?.id()
    }
}

impl Profiler for Spans {
    /// Only what the subscriber's filter lets through, so that the rest stays free.
    fn interests(&self) -> EventSet {
        use EventKind::*;
        let targets: [(bool, &[EventKind]); 6] = [
            (enabled!(target: VM, Level::INFO), &[VmStart, VmEnd, Mark]),
            (enabled!(target: CLASS, Level::DEBUG), &[ClassLoad, ClassUnload]),
            (enabled!(target: JIT, Level::DEBUG), &[JitStart, JitEnd, JitDecision, Deopt]),
            (enabled!(target: GC, Level::DEBUG), &[GcStart, GcEnd, PhaseStart, PhaseEnd]),
            (enabled!(target: OBJECT, Level::TRACE), &[Allocate, Move, Free]),
            (enabled!(target: CALL, Level::TRACE), &[FunctionEnter, FunctionExit]),
        ];
        let wanted = targets.into_iter().filter(|&(enabled, _)| enabled);
        wanted.flat_map(|(_, kinds)| kinds).copied().collect()
    }

    fn inspects(&self) -> bool {
        false
    }

    fn on_event(&mut self, event: &Event<'_>, _: &mut dyn Runtime) {
        match *event {
            Event::VmStart => info!(target: VM, "start"),
            Event::VmEnd { outcome } => info!(target: VM, ?outcome, "end"),
            Event::Mark { label } => info!(target: VM, label, "mark"),
            Event::ClassLoad(c) => debug!(target: CLASS, id = c.id, class = c.name, "loaded"),
            Event::ClassUnload(c) => debug!(target: CLASS, id = c.id, class = c.name, "unloaded"),

            Event::JitStart { function, reason } => {
                let span = debug_span!(target: JIT, "compile", function = function.name, reason);
                self.compilations.insert(function.id, span);
            }
            Event::JitEnd(c) => {
                let span = self.compilations.remove(&c.function.id).unwrap_or_else(Span::none);
                let (time, bytecode, code) = (c.duration, c.bytecode_bytes, c.code_bytes);
                let failure = c.failure;
                debug!(target: JIT, parent: &span, ?time, bytecode, code, failure, "compiled");
            }
            Event::JitDecision { function, line, pass, text } => {
                debug!(target: JIT, function = function.name, line, pass, text, "decided");
            }
            Event::Deopt { function, line, reason } => {
                debug!(target: JIT, function = function.name, line, reason, "deoptimised");
            }

            Event::GcStart { kind, cause } => {
                self.collection.push(debug_span!(target: GC, "collection", ?kind, cause));
            }
            Event::PhaseStart { name } => {
                let span = debug_span!(target: GC, parent: self.innermost(), "phase", name);
                self.collection.push(span);
            }
            Event::PhaseEnd { duration, .. } => {
                debug!(target: GC, parent: self.innermost(), ?duration, "done");
                self.collection.pop();
            }
            Event::GcEnd(Collection { before, after, copied, promoted, pause, .. }) => {
                let span = self.collection.pop().unwrap_or_else(Span::none);
                debug!(target: GC, parent: &span, before, after, copied, promoted, ?pause, "done");
            }

            Event::Allocate { object, class, bytes, function: Function { name, .. }, line } => {
                trace!(target: OBJECT, %object, class, bytes, function = name, line, "allocated");
            }
            Event::Move { from, to, bytes } => trace!(target: OBJECT, %from, %to, bytes, "moved"),
            Event::Free { object, bytes } => trace!(target: OBJECT, %object, bytes, "freed"),
            Event::FunctionEnter(f) => trace!(target: CALL, function = f.name, "entered"),
            Event::FunctionExit(f) => trace!(target: CALL, function = f.name, "returned"),
        }
    }
}
