//! A program's output, kept in memory.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

/// Collects output. Clones share one buffer: give one to the [`Builder`](crate::Builder), and keep
/// another to read from.
#[derive(Clone, Debug, Default)]
pub struct Capture(Rc<RefCell<Vec<u8>>>);

impl Capture {
    /// An empty buffer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes and returns what has been written. All of a run's output is here once it has ended.
    pub fn take(&self) -> String {
        String::from_utf8_lossy(&self.0.take()).into_owned()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
