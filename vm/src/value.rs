//! The value word.
//!
//! ```text
//! 0000 pppp pppp ppp0   pointer to an object (8-byte aligned, used as it is)
//! 0000 0000 0000 0001   nil
//! 0000 0000 0000 0002   false
//! 0000 0000 0000 0003   true
//! 0000 0000 0000 0004   "no value": an undefined global, a removed map entry
//! 0000 0000 cccc cc05   a string of one character, so that `s[i]` allocates nothing
//! 0000 0000 nnnn nn06   a native function
//! 0002 0000 0000 0000 \
//!         ...          > a double, plus 2^49
//! FFFA 0000 0000 0000 /
//! FFFE 0000 iiii iiii   a 32-bit integer
//! ```
//!
//! Lox has one kind of number. Integers are a second spelling of some doubles, which is faster
//! to count and index with; no program can tell 3 from 3.0.
//!
//! Invariant: a `Value` that points to an object is valid until the next collection, as
//! `glasslox_gc::Object` is. Collections happen between instructions, never inside one.

use glasslox_gc::{Object, Tag, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(Word);

impl Value {
    pub const NIL: Value = Value(1);
    pub const FALSE: Value = Value(2);
    pub const TRUE: Value = Value(3);
    pub const ABSENT: Value = Value(4);
    pub const CHAR_TAG: Word = 5;
    pub const NATIVE_TAG: Word = 6;
    pub const DOUBLE_OFFSET: Word = 1 << 49;
    pub const INT_TAG: Word = 0xFFFE << 48;

    /// # Safety
    /// `bits` must be the bits of a value that is still valid.
    #[inline(always)]
    pub const unsafe fn from_bits(bits: Word) -> Value {
        Value(bits)
    }

    /// The value with these bits, unless it is an object.
    pub fn immediate(bits: Word) -> Option<Value> {
        (bits & glasslox_gc::NOT_POINTER != 0).then_some(Value(bits))
    }

    #[inline(always)]
    pub const fn bits(self) -> Word {
        self.0
    }

    /// The word, for the collector to update.
    pub(crate) fn word_mut(&mut self) -> &mut Word {
        &mut self.0
    }

    #[inline(always)]
    pub const fn bool(b: bool) -> Value {
        Value(Value::FALSE.0 + b as Word)
    }

    #[inline(always)]
    pub const fn int(n: i32) -> Value {
        Value(Value::INT_TAG | n as u32 as Word)
    }

    /// The result of arithmetic, which makes no NaN with a payload.
    #[inline(always)]
    pub const fn float(x: f64) -> Value {
        Value(x.to_bits().wrapping_add(Value::DOUBLE_OFFSET))
    }

    /// Any number, as an integer if it is one.
    #[inline]
    pub fn number(x: f64) -> Value {
        if (x as i32 as f64).to_bits() == x.to_bits() {
            Value::int(x as i32)
        } else {
            Value::float(if x.is_nan() { f64::NAN } else { x })
        }
    }

    #[inline(always)]
    pub const fn char(c: char) -> Value {
        Value((c as Word) << 8 | Value::CHAR_TAG)
    }

    #[inline(always)]
    pub const fn native(index: u32) -> Value {
        Value((index as Word) << 8 | Value::NATIVE_TAG)
    }

    #[inline(always)]
    pub const fn is_truthy(self) -> bool {
        self.0 > Value::FALSE.0
    }

    #[inline(always)]
    pub const fn is_number(self) -> bool {
        self.0 >= Value::DOUBLE_OFFSET
    }

    #[inline(always)]
    pub fn as_bool(self) -> Option<bool> {
        (self.0 | 1 == Value::TRUE.0).then_some(self == Value::TRUE)
    }

    /// The number, if it is spelt as an integer.
    #[inline(always)]
    pub fn as_int(self) -> Option<i32> {
        (self.0 >= Value::INT_TAG).then_some(self.0 as i32)
    }

    #[inline(always)]
    pub fn as_number(self) -> Option<f64> {
        match self.as_int() {
            Some(n) => Some(n as f64),
            None if self.is_number() => Some(f64::from_bits(self.0 - Value::DOUBLE_OFFSET)),
            None => None,
        }
    }

    #[inline(always)]
    pub fn as_char(self) -> Option<char> {
        self.payload(Value::CHAR_TAG).and_then(char::from_u32)
    }

    #[inline(always)]
    pub fn as_native(self) -> Option<u32> {
        self.payload(Value::NATIVE_TAG)
    }

    #[inline(always)]
    fn payload(self, tag: Word) -> Option<u32> {
        (self.0 & !0xFFFF_FF00 == tag).then_some(self.0 as u32 >> 8)
    }

    #[inline(always)]
    pub fn as_object(self) -> Option<Object> {
        // SAFETY: the module's invariant.
        unsafe { Object::from_word(self.0) }
    }

    /// The object that this value is known to be.
    #[inline(always)]
    #[track_caller]
    pub fn object(self) -> Object {
        self.as_object().expect("an object")
    }

    /// The object, if it has exactly this tag.
    #[inline(always)]
    pub fn with_tag(self, tag: Tag) -> Option<Object> {
        self.as_object().filter(|object| object.tag() == tag)
    }

    /// The value in word `index` of an object that is not raw.
    #[inline(always)]
    pub fn at(object: Object, index: usize) -> Value {
        Value(object.get(index))
    }
}

impl From<Object> for Value {
    #[inline(always)]
    fn from(object: Object) -> Value {
        Value(object.to_word())
    }
}
