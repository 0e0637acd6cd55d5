//! The profilers that come with glasslox. They use nothing that yours cannot.

mod spans;

pub(crate) use spans::Spans;
