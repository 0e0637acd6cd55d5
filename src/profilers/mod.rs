//! The profilers that come with glasslox. They use nothing that yours cannot.
//!
//! Reading order: `callbacks`, `log`, `calls`, `spans`.

mod callbacks;
mod calls;
mod log;
mod spans;

pub use callbacks::Callbacks;
pub(crate) use callbacks::Table;
pub use calls::{CallCount, Calls};
pub use log::Log;
pub(crate) use spans::Spans;
