//! Why a run did not reach its end.

use std::fmt;

use glasslox_vm::{Stop, Vm};

use crate::{CompileError, Outcome};

/// Why a run did not reach its end. It displays as the `glasslox` command prints it.
///
/// ```
/// let mut lox = glasslox::Lox::builder().build()?;
/// let error = lox.run("oops.lox", "fun f() { return -nil; }\nf();").unwrap_err();
/// assert_eq!(error.to_string(), "Operand must be a number.\n[line 1] in f()\n[line 2] in script");
/// assert_eq!(error.outcome().exit_code(), 70);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The source is not UTF-8 text.
    NotUtf8 {
        /// The source's name.
        file: String,
        /// The line of the first bad byte.
        line: usize,
    },
    /// The source did not compile, so none of it ran.
    Compile(Vec<CompileError>),
    /// A runtime error, a limit, an interrupt or `exit()` ended the run.
    Stopped {
        /// Which of those it was.
        outcome: Outcome,
        /// What to tell the user. Empty after `exit()`.
        message: String,
        /// A line for each frame, innermost first, folded in the middle if very long.
        trace: String,
    },
}

impl Error {
    pub(crate) fn stopped(vm: &Vm, stop: &Stop) -> Error {
        let trace = vm.describe_stop(stop)[stop.message.len()..].trim_start().to_owned();
        Error::Stopped { outcome: stop.outcome, message: stop.message.clone(), trace }
    }

    /// The kind of ending, which also gives the exit code.
    pub fn outcome(&self) -> Outcome {
        match self {
            Error::NotUtf8 { .. } | Error::Compile(_) => Outcome::CompileError,
            Error::Stopped { outcome, .. } => *outcome,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::NotUtf8 { file, line } => write!(
                f,
                "[line {line}] Error: {file:?} is not UTF-8 text. Save it with the UTF-8 encoding."
            ),
            Error::Compile(errors) => {
                f.write_str(&errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
            }
            Error::Stopped { outcome: Outcome::Exit(code), .. } => write!(f, "Exited with {code}."),
            Error::Stopped { message, trace, .. } if trace.is_empty() => f.write_str(message),
            Error::Stopped { message, trace, .. } => write!(f, "{message}\n{trace}"),
        }
    }
}

impl std::error::Error for Error {}
