//! Why an instruction did not finish.

use glasslox_events::Outcome;
use glasslox_gc::Full;

/// Boxed, so that `Result<Value, Fault>` comes back in two registers.
#[derive(Debug)]
pub struct Fault(pub Box<FaultKind>);

#[derive(Debug)]
pub enum FaultKind {
    /// The heap is at its limit. The instruction is run again after a full collection, so it must
    /// not have changed anything that a program can see.
    Full,
    /// The run ends, with this message.
    Stop(Outcome, String),
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    /// A runtime error.
    #[cold]
    pub fn error(message: impl Into<String>) -> Fault {
        Fault::stop(Outcome::RuntimeError, message)
    }

    #[cold]
    pub fn stop(outcome: Outcome, message: impl Into<String>) -> Fault {
        Fault(Box::new(FaultKind::Stop(outcome, message.into())))
    }

    /// The end of the run for one of the limits, or for Ctrl-C.
    #[cold]
    pub fn limit(outcome: Outcome) -> Fault {
        let message = match outcome {
            Outcome::Timeout => "Time limit exceeded.",
            Outcome::OutputLimit => "Output limit exceeded.",
            Outcome::Interrupted => "Interrupted.",
            _ => "Out of memory.",
        };
        Fault::stop(outcome, message)
    }
}

impl From<Full> for Fault {
    #[cold]
    fn from(_: Full) -> Fault {
        Fault(Box::new(FaultKind::Full))
    }
}
