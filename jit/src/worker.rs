//! The background thread, on which graphs become machine code while the program runs on.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use crate::Options;
use crate::backend::{Backend, Compiled, Job};

/// Results come in the order of their jobs.
pub struct Worker {
    pub jobs: Sender<Job>,
    pub results: Receiver<Result<Compiled, String>>,
}

impl Worker {
    /// The thread ends when the worker is dropped.
    pub fn start(backend: Backend, options: Options) -> Option<Worker> {
        let ((jobs, queue), (done, results)) = (mpsc::channel(), mpsc::channel());
        let work = move || {
            queue.iter().try_for_each(|job| done.send(backend.compile(job, &options, &mut ())).ok())
        };
        thread::Builder::new().name("jit".into()).spawn(work).ok()?;
        Some(Worker { jobs, results })
    }
}
