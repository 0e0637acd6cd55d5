//! What a running program tells its observers, as plain data.
//!
//! The runtime fires [`Event`]s at [`Profiler`]s, which may ask the [`Runtime`] for more, such as
//! the [`HeapGraph`]. This crate knows nothing of how Lox runs or how the heap is laid out.
//!
//! Reading order: `event`, `profiler`, `value`, `graph`, `program`, `replay`.
#![forbid(unsafe_code)]

/// Declares an enum that can list its variants and say what each means, as the extension registry
/// must. A variant's index is part of the C interface, so new ones go last.
macro_rules! listed {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[doc = $doc:literal])+ $variant:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u32)]
        pub enum $name {
            $($(#[doc = $doc])+ $variant,)*
        }

        impl $name {
            /// Every variant, by index.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The variant's documentation.
            pub fn description(self) -> &'static str {
                [$(concat!($($doc),+)),*][self as usize].trim()
            }
        }
    };
}

mod event;
mod graph;
mod profiler;
mod program;
mod replay;
mod value;

pub use event::*;
pub use graph::*;
pub use profiler::*;
pub use program::*;
pub use replay::*;
pub use value::*;
