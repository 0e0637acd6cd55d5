//! Lox values, as a profiler holds them.

use std::error::Error;

use crate::{Address, Runtime};

/// A Lox value, on loan until the callback that obtained it returns. After that it is refused.
///
/// It is a number in a table of the runtime's, never an address, and is never 0. Within one
/// callback, two handles to one object are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub u64);

/// What a [`Handle`] stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Description<'a> {
    pub kind: ValueKind,
    /// Its class as reports name it, such as `Point` or `List`. Empty if it is not on the heap.
    pub class: &'a str,
    /// Its own bytes, with the storage that only it can own, as `sizeOf` gives.
    pub bytes: u64,
    /// Where it is now, if it is on the heap.
    pub address: Option<Address>,
    /// The value of a number, 1 for `true`, and otherwise 0.
    pub number: f64,
}

listed! {
    /// What a value is.
    pub enum ValueKind {
        /// `nil`.
        Nil,
        /// `true` or `false`.
        Bool,
        /// A number.
        Number,
        /// A string. One of a single character is not on the heap.
        String,
        /// A list.
        List,
        /// A map.
        Map,
        /// An instance of one of the program's classes.
        Instance,
        /// A class. It refers to its methods, its statics and its superclass.
        Class,
        /// The closure of a function.
        Closure,
        /// The closure of a method, which belongs to its class.
        Method,
        /// A method with its receiver.
        BoundMethod,
        /// A function that is not written in Lox.
        Native,
        /// A weak reference.
        WeakRef,
        /// Never seen by the program: a captured variable's cell, or text that strings share.
        Internal,
    }
}

/// A value for [`Runtime::make`] to make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal<'a> {
    Nil,
    Bool(bool),
    Number(f64),
    String(&'a str),
}

/// A function that a profiler adds to the library. An error from it is a runtime error.
pub type Native = Box<dyn Fn(&mut dyn Runtime, &[Handle]) -> Result<Handle, Box<dyn Error>>>;
