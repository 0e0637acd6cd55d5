//! A profiler made of closures, one for each event. A plug-in is one of these.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::Profiler;
use crate::events::{Event, EventKind, EventSet, Refusal, Runtime};

/// A callback for each event, by its index in the [registry](crate::extensions::events). Clones
/// share one table, so a callback can be set or cleared while the program runs.
///
/// ```
/// use glasslox::events::{Event, EventKind};
/// use glasslox::profilers::Callbacks;
///
/// let (sender, unloaded) = std::sync::mpsc::channel();
/// let callbacks = Callbacks::default();
/// callbacks.set(EventKind::ClassUnload as usize, move |event, _| {
///     if let Event::ClassUnload(class) = event {
///         sender.send(class.name.to_owned()).unwrap();
///     }
/// })?;
/// let mut lox = glasslox::Lox::builder().profiler(callbacks).build()?;
/// lox.run("brief.lox", "{ class Brief {} } gc();")?;
/// assert_eq!(unloaded.try_recv()?, "Brief");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Callbacks(pub(crate) Rc<Table>);

type Callback = Rc<dyn Fn(&Event<'_>, &mut dyn Runtime)>;

#[derive(Default)]
pub(crate) struct Table {
    callbacks: RefCell<[Option<Callback>; EventKind::ALL.len()]>,
    /// What the runtime will deliver, once it has asked.
    subscribed: Cell<Option<EventSet>>,
}

impl Callbacks {
    /// Sets or replaces a callback. An unknown index is an `IllegalArgument`. It is the
    /// `WrongPhase` for a [frequent](EventSet::FREQUENT) event that had no callback when the
    /// table was attached, since code may have been compiled without it.
    pub fn set(
        &self,
        event: usize,
        callback: impl Fn(&Event<'_>, &mut dyn Runtime) + 'static,
    ) -> Result<(), Refusal> {
        self.replace(event, Some(Rc::new(callback)))
    }

    /// Removes a callback, if there is one. An unknown index is an `IllegalArgument`.
    pub fn clear(&self, event: usize) -> Result<(), Refusal> {
        self.replace(event, None)
    }

    fn replace(&self, event: usize, callback: Option<Callback>) -> Result<(), Refusal> {
        let &kind = EventKind::ALL.get(event).ok_or(Refusal::IllegalArgument)?;
        if callback.is_some() && self.0.subscribed.get().is_some_and(|set| !set.contains(kind)) {
            return Err(Refusal::WrongPhase);
        }
        self.0.callbacks.borrow_mut()[event] = callback;
        Ok(())
    }

    fn get(&self, kind: EventKind) -> Option<Callback> {
        self.0.callbacks.borrow()[kind as usize].clone()
    }
}

impl Profiler for Callbacks {
    fn interests(&self) -> EventSet {
        let set = EventKind::ALL.iter().copied().filter(|&kind| self.get(kind).is_some());
        let interests = EventSet::OCCASIONAL.union(set.collect());
        self.0.subscribed.set(Some(interests));
        interests
    }

    fn on_event(&mut self, event: &Event<'_>, runtime: &mut dyn Runtime) {
        if let Some(callback) = self.get(event.kind()) {
            callback(event, runtime);
        }
    }
}
