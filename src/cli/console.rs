//! Talking to the user. Unlike `println!`, nothing here panics when a stream is closed or full.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use glasslox::stats::FileError;

/// Why a command could not do its job.
pub struct Failure {
    code: i32,
    message: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

// The codes are those of `sysexits.h`, as in the book.
impl Failure {
    pub fn usage(message: impl Display) -> Self {
        Failure { code: 64, message: message.to_string() }
    }

    pub fn runtime(message: impl Display) -> Self {
        Failure { code: 70, message: message.to_string() }
    }

    pub fn io(message: impl Display) -> Self {
        Failure { code: 74, message: message.to_string() }
    }

    /// Tells the user, and gives the exit code.
    pub fn report(self) -> i32 {
        warn(self.message);
        self.code
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Failure::io(error)
    }
}

/// Writes a command's result to standard output.
pub fn print(text: &str) -> Result<()> {
    write(io::stdout(), "standard output", text)
}

/// Writes a run's report to standard error.
pub fn report(text: &str) -> Result<()> {
    write(io::stderr(), "standard error", text)
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn warn(message: impl Display) {
    _ = report(&format!("{message}\n"));
}

fn write(mut stream: impl Write, name: &str, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        // A reader such as `head` may leave once it has seen enough.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::io(format!("Cannot write to {name}: {error}.")))
        }
        _ => Ok(()),
    }
}
