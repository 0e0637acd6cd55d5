//! The attached profilers, and the delivery of events to them.

use glasslox_events::{Event, EventKind, EventSet, Profiler, Runtime};

use crate::Vm;
use crate::bytecode::FunctionId;
use crate::object::class::Class;

#[derive(Default)]
pub(crate) struct Observers {
    profilers: Vec<(EventSet, Box<dyn Profiler>)>,
    /// All that any of them wants.
    wanted: EventSet,
    started: bool,
}

impl Observers {
    pub fn deliver(&mut self, event: &Event, runtime: &mut dyn Runtime) {
        for (interests, profiler) in &mut self.profilers {
            if interests.contains(event.kind()) {
                profiler.on_event(event, runtime);
            }
        }
    }

    #[inline(always)]
    pub fn wants_calls(&self) -> bool {
        self.wanted.contains(EventKind::FunctionEnter)
            || self.wanted.contains(EventKind::FunctionExit)
    }
}

impl Vm {
    /// Attaches a profiler. Do it before loading source.
    pub fn attach(&mut self, profiler: Box<dyn Profiler>) {
        let interests = profiler.interests();
        self.observers.wanted = self.observers.wanted.union(interests);
        self.options.inspected |= profiler.inspects();
        self.observers.profilers.push((interests, profiler));
    }

    #[inline(always)]
    pub fn wants(&self, kind: EventKind) -> bool {
        self.observers.wanted.contains(kind)
    }

    /// Whether some profiler follows every call and return.
    pub fn reports_calls(&self) -> bool {
        self.observers.wants_calls()
    }

    /// Whether each allocation must be made by the VM, which can see the call stack and fire events.
    pub fn watches_allocations(&self) -> bool {
        self.options.site_depth > 1 || self.wants(EventKind::Allocate)
    }

    pub fn fire(&mut self, event: Event) {
        if self.wants(event.kind()) {
            // The profilers step out of the VM while they look at it.
            let profilers = std::mem::take(&mut self.observers.profilers);
            let mut observers = Observers { profilers, ..Observers::default() };
            observers.deliver(&event, self);
            self.observers.profilers = observers.profilers;
        }
    }

    pub(crate) fn start(&mut self) {
        if !std::mem::replace(&mut self.observers.started, true) {
            if self.wants(EventKind::Allocate) {
                self.heap.sites.unreported = Some(Vec::new());
                self.options.site_depth = self.options.site_depth.max(1);
            }
            let watch = self.wants(EventKind::Move) || self.wants(EventKind::Free);
            self.heap.watch_moves(watch);
            self.fire(Event::VmStart);
        }
    }

    /// Fires the event that `make` builds around a function.
    pub fn fire_about<'e>(
        &mut self,
        id: FunctionId,
        make: impl for<'a> FnOnce(glasslox_events::Function<'a>, &'a &'e ()) -> Event<'a>,
    ) {
        let function = self.program.function(id);
        let (name, line) = (function.qualified_name.clone(), function.line);
        let file = self.program.files[function.file as usize].name.clone();
        self.fire(make(
            glasslox_events::Function { id: id.0, name: &name, file: &file, line },
            &&(),
        ));
    }

    /// Fires `ClassLoad` or `ClassUnload`.
    pub(crate) fn fire_class(
        &mut self,
        kind: EventKind,
        id: u64,
        decl: crate::bytecode::ClassDeclId,
    ) {
        if self.wants(kind) {
            let decl = &self.program.classes[decl.index()];
            let (name, file) =
                (decl.name.clone(), self.program.files[decl.file as usize].name.clone());
            let class = glasslox_events::Class { id, name: &name, file: &file, line: decl.line };
            let loaded = kind == EventKind::ClassLoad;
            self.fire(if loaded { Event::ClassLoad(class) } else { Event::ClassUnload(class) });
        }
    }

    pub(crate) fn fire_unload(&mut self, class: &Class) {
        self.fire_class(EventKind::ClassUnload, class.serial, class.decl);
    }

    /// Fires an event for each object that the latest instruction allocated.
    #[inline]
    pub(crate) fn report_allocations(&mut self) {
        let Some(unreported) = &mut self.heap.sites.unreported else { return };
        for object in std::mem::take(unreported) {
            let Some(index) = object.header().site().checked_sub(1) else { continue };
            let site = &self.heap.sites.all[index as usize];
            let (class, pc) = (site.class.name(&self.program).to_owned(), site.stack[0]);
            let line = self.program.lines[pc.index()];
            let (object, bytes) =
                (glasslox_events::Address(object.to_word()), object.bytes() as u64);
            self.fire_about(self.program.function_at(pc), |function, _| Event::Allocate {
                object,
                class: &class,
                bytes,
                function,
                line,
            });
        }
    }
}
