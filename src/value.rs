//! A look at a Lox value from Rust.
//!
//! The VM's own value is an address, which the next collection makes wrong. Everything that can
//! collect takes the VM by `&mut`, so a value that borrows the VM cannot outlive its address.

use std::fmt;

use glasslox_vm::Vm;
use glasslox_vm::library::text;
use glasslox_vm::object::Kind;
use glasslox_vm::object::list::List;
use glasslox_vm::object::map::Map;
use glasslox_vm::object::string::Str;
use glasslox_vm::value::Value as Raw;

/// A Lox value, borrowed from its runtime. It displays as `print` shows it.
///
/// Objects move, so a value cannot be kept across anything that may collect:
///
/// ```compile_fail,E0502
/// let mut lox = glasslox::Lox::builder().build().unwrap();
/// lox.run("primes.lox", "var primes = [2, 3, 5];").unwrap();
/// let primes = lox.global("primes").unwrap();
/// lox.collect();
/// assert_eq!(primes.to_string(), "[2, 3, 5]");
/// ```
///
/// Leave it in a global, which the collector keeps up to date, and ask again:
///
/// ```
/// let mut lox = glasslox::Lox::builder().build().unwrap();
/// lox.run("primes.lox", "var primes = [2, 3, 5];").unwrap();
/// lox.collect();
/// let primes = lox.global("primes").unwrap();
/// assert_eq!(primes.to_string(), "[2, 3, 5]");
/// ```
#[derive(Clone, Copy)]
pub struct Value<'lox> {
    vm: &'lox Vm,
    pub(crate) raw: Raw,
}

impl<'lox> Value<'lox> {
    /// `raw` must be valid in `vm` now.
    pub(crate) fn new(vm: &'lox Vm, raw: Raw) -> Self {
        Value { vm, raw }
    }

    /// Whether it is `nil`.
    pub fn is_nil(self) -> bool {
        self.raw == Raw::NIL
    }

    /// Its value, if it is `true` or `false`.
    pub fn as_bool(self) -> Option<bool> {
        self.raw.as_bool()
    }

    /// Its value, if it is a number.
    pub fn as_number(self) -> Option<f64> {
        self.raw.as_number()
    }

    /// A copy of its text, if it is a string.
    pub fn as_string(self) -> Option<String> {
        Str::of(self.raw).map(|string| string.to_string())
    }

    /// Its elements, if it is a list.
    pub fn elements(self) -> Option<impl ExactSizeIterator<Item = Value<'lox>>> {
        Some(List::of(self.raw)?.iter().map(move |raw| Value { raw, ..self }))
    }

    /// Its keys and values in insertion order, if it is a map.
    pub fn entries(self) -> Option<impl Iterator<Item = (Value<'lox>, Value<'lox>)>> {
        let borrow = move |raw| Value { raw, ..self };
        Some(Map::of(self.raw)?.iter().map(move |(key, value)| (borrow(key), borrow(value))))
    }

    /// The name of its class, if it is an instance.
    pub fn class_name(self) -> Option<&'lox str> {
        Some(self.vm.class_name(self.instance()?.tag()))
    }

    /// A field, if it is an instance that has one of this name.
    pub fn field(self, name: &str) -> Option<Value<'lox>> {
        let instance = self.instance()?;
        let mut fields = self.vm.classes.fields(instance.tag());
        let (_, place) =
            fields.find(|&(symbol, _)| *self.vm.program.symbols[symbol.index()] == *name)?;
        Some(Value { raw: place.get(instance), ..self })
    }

    fn instance(self) -> Option<glasslox_gc::Object> {
        self.raw.as_object().filter(|_| self.raw.kind() == Kind::Instance)
    }

    /// Its own bytes, with the storage that only it can own, as `sizeOf` gives.
    pub fn size(self) -> u64 {
        self.raw.as_object().map_or(0, |object| self.vm.size_of(object))
    }

    /// The bytes of all that it reaches, as `deepSizeOf` gives. `None` if memory runs out.
    pub fn deep_size(self) -> Option<u64> {
        self.vm.deep_size_of(self.raw).ok()
    }

    /// The bytes that would be freed with it, as `retainedSizeOf` gives. `None` if memory runs out.
    pub fn retained_size(self) -> Option<u64> {
        self.vm.retained_size_of(self.raw).ok()
    }
}

impl fmt::Display for Value<'_> {
    /// A value whose text would not fit in the heap is only described.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::to_text(self.vm, self.raw).unwrap_or_else(|_| text::describe(self.raw)))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
