//! The functions and methods that every program starts with.
//!
//! A native never collects, so its values stay valid throughout. If it finds the heap full it is
//! run again after a collection, so it allocates before it changes anything.
//!
//! Reading order: the table here, then `index`, `collections`, `strings`, `text`, `math`, `system`.

mod collections;
pub mod index;
pub mod math;
mod strings;
mod system;
pub mod text;

use crate::Vm;
use crate::fault::{Fault, Result};
use crate::inspect::natives as inspect;
use crate::object::Kind;
use crate::object::string::Str;
use crate::value::Value;

pub type NativeFn = fn(&mut Vm, &[Value]) -> Result<Value>;

#[derive(Clone, Copy)]
pub struct Native {
    pub name: &'static str,
    /// The caller checks this. It does not count the receiver.
    pub arity: u8,
    /// What this is a method of. The receiver comes after the arguments.
    pub receiver: Option<Receiver>,
    /// A leaf looks at no frames or roots, fires no event, and has changed nothing if it fails.
    /// Compiled code calls it directly, and leaves the interpreter to repeat a call that fails.
    pub leaf: bool,
    pub call: NativeFn,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Receiver {
    List,
    Map,
    String,
    WeakRef,
}

impl Receiver {
    #[inline]
    pub fn of(value: Value) -> Option<Receiver> {
        match value.kind() {
            Kind::List => Some(Receiver::List),
            Kind::Map => Some(Receiver::Map),
            Kind::String => Some(Receiver::String),
            Kind::WeakRef => Some(Receiver::WeakRef),
            _ => None,
        }
    }
}

const fn leaf(name: &'static str, arity: u8, call: NativeFn) -> Native {
    Native { name, arity, receiver: None, leaf: true, call }
}

const fn function(name: &'static str, arity: u8, call: NativeFn) -> Native {
    Native { leaf: false, ..leaf(name, arity, call) }
}

const fn method(receiver: Receiver, name: &'static str, arity: u8, call: NativeFn) -> Native {
    Native { receiver: Some(receiver), ..leaf(name, arity, call) }
}

/// A function from numbers to a number.
macro_rules! numeric {
    ($name:literal, |$x:ident| $result:expr) => {
        leaf($name, 1, |_, args| {
            let $x = number($name, args[0])?;
            Ok(Value::number(f64::from($result)))
        })
    };
    ($name:literal, |$x:ident, $y:ident| $result:expr) => {
        leaf($name, 2, |_, args| {
            let ($x, $y) = (number($name, args[0])?, number($name, args[1])?);
            Ok(Value::number(f64::from($result)))
        })
    };
}

/// `Value::native(i)` is `NATIVES[i]`.
pub static NATIVES: &[Native] = &[
    leaf("len", 1, collections::len),
    leaf("List", 2, collections::list),
    method(Receiver::List, "append", 1, collections::append),
    method(Receiver::List, "pop", 0, collections::pop),
    method(Receiver::List, "insert", 2, collections::insert),
    method(Receiver::List, "remove", 1, collections::remove_at),
    method(Receiver::List, "slice", 2, collections::slice),
    method(Receiver::List, "join", 1, collections::join),
    leaf("Map", 0, collections::map),
    method(Receiver::Map, "has", 1, collections::has),
    method(Receiver::Map, "remove", 1, collections::remove_key),
    method(Receiver::Map, "keys", 0, collections::keys),
    leaf("str", 1, strings::str),
    leaf("num", 1, strings::num),
    leaf("chr", 1, strings::chr),
    leaf("ord", 1, strings::ord),
    method(Receiver::String, "slice", 2, strings::slice),
    method(Receiver::String, "find", 1, strings::find),
    method(Receiver::String, "split", 1, strings::split),
    numeric!("floor", |x| x.floor()),
    numeric!("ceil", |x| x.ceil()),
    numeric!("round", |x| math::round(x)),
    numeric!("abs", |x| x.abs()),
    numeric!("sqrt", |x| x.sqrt()),
    numeric!("exp", |x| x.exp()),
    numeric!("log", |x| x.ln()),
    numeric!("sin", |x| x.sin()),
    numeric!("cos", |x| x.cos()),
    numeric!("atan2", |y, x| y.atan2(x)),
    numeric!("pow", |x, y| math::pow(x, y)),
    numeric!("min", |x, y| math::min(x, y)),
    numeric!("max", |x, y| math::max(x, y)),
    numeric!("bitAnd", |x, y| math::to_int32(x) & math::to_int32(y)),
    numeric!("bitOr", |x, y| math::to_int32(x) | math::to_int32(y)),
    numeric!("bitXor", |x, y| math::to_int32(x) ^ math::to_int32(y)),
    numeric!("shiftLeft", |x, n| math::to_int32(x) << (math::to_int32(n) & 31)),
    numeric!("shiftRight", |x, n| math::to_int32(x) >> (math::to_int32(n) & 31)),
    leaf("clock", 0, system::clock),
    leaf("args", 0, system::args),
    function("readLine", 0, system::read_line),
    function("getc", 0, system::getc),
    function("readFile", 1, system::read_file),
    function("print_error", 1, system::print_error),
    function("exit", 1, system::exit),
    function("gc", 0, inspect::gc),
    function("sizeOf", 1, inspect::size_of),
    function("deepSizeOf", 1, inspect::deep_size_of),
    function("retainedSizeOf", 1, inspect::retained_size_of),
    leaf("WeakRef", 1, inspect::weak_ref),
    method(Receiver::WeakRef, "get", 0, inspect::weak_get),
    function("snapshot", 1, inspect::snapshot),
    function("heapDump", 1, inspect::heap_dump),
];

#[inline(always)]
fn number(function: &str, value: Value) -> Result<f64> {
    value.as_number().ok_or_else(|| expected(function, "a number", value))
}

#[inline(always)]
pub(crate) fn string(function: &str, value: Value) -> Result<Str> {
    Str::of(value).ok_or_else(|| expected(function, "a string", value))
}

/// The value, if it is a whole number that is not negative. A huge one becomes `usize::MAX`.
#[inline(always)]
fn whole(value: Value) -> Option<usize> {
    match value.as_int() {
        Some(n) => usize::try_from(n).ok(),
        None => value.as_number().filter(|x| *x >= 0.0 && x.fract() == 0.0).map(|x| x as usize),
    }
}

#[cold]
fn expected(function: &str, wanted: &str, got: Value) -> Fault {
    Fault::error(format!("{function}() expects {wanted} but got {}.", text::describe(got)))
}
