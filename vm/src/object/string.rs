//! Strings: every character has the same width, so that `s[i]` is one load. `layout::string` draws
//! them.
//!
//! Invariants: a string of one character is always an immediate, and a string is wide only if it
//! holds a character past Latin-1. So equal strings have equal bytes. The characters that a string
//! covers never change: a buffer only gains more after them.

use std::fmt;
use std::hash::Hasher;
use std::ops::Range;
use std::slice;

use glasslox_gc::{Full, Object, Tag, Word};
use memchr::memmem;
use rustc_hash::FxHasher;

use super::Allocator;
use super::layout::STRING;
use super::layout::string::*;
use crate::value::Value;

/// Lengths are integer values.
pub const MAX_LENGTH: usize = i32::MAX as usize;
/// Up to this length, copying a string again costs less than setting up a buffer.
const SHORT: usize = 96;
const FLAT_HASH_BYTE: usize = 16;
const VIEW_HASH_BYTE: usize = 28;
const BUFFER: usize = BUFFER_BYTE / size_of::<Word>();

/// A string of any form. Like a [`Value`], it is valid until the next collection.
#[derive(Clone, Copy)]
pub struct Str(Form);

#[derive(Clone, Copy)]
enum Form {
    Char(char),
    Object(Object),
}

/// Some characters of a string.
#[derive(Clone, Copy, PartialEq)]
pub enum Text<'a> {
    Latin1(&'a [u8]),
    Wide(&'a [char]),
}

impl Str {
    #[inline(always)]
    pub fn of(value: Value) -> Option<Str> {
        match value.as_object() {
            Some(object) => (object.tag().family() == STRING).then_some(Str(Form::Object(object))),
            None => value.as_char().map(|c| Str(Form::Char(c))),
        }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        match self.0 {
            Form::Char(_) => 1,
            Form::Object(object) => length(object),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        static LATIN1: [u8; 256] = {
            let (mut table, mut i) = ([0; 256], 0);
            while i < 256 {
                table[i] = i as u8;
                i += 1;
            }
            table
        };
        match &self.0 {
            Form::Char(c) => LATIN1
                .get(*c as usize)
                .map_or(Text::Wide(slice::from_ref(c)), |c| Text::Latin1(slice::from_ref(c))),
            &Form::Object(object) => {
                let start = buffer(object).unwrap_or(object).as_ptr().wrapping_add(CHARS_BYTE);
                // SAFETY: the string is live, and its characters are written and never change.
                unsafe {
                    if has(object, WIDE) {
                        Text::Wide(slice::from_raw_parts(start.cast(), length(object)))
                    } else {
                        Text::Latin1(slice::from_raw_parts(start, length(object)))
                    }
                }
            }
        }
    }

    /// # Panics
    /// If `index` is out of range.
    #[inline]
    pub fn at(self, index: usize) -> char {
        match self.text() {
            Text::Latin1(text) => text[index] as char,
            Text::Wide(text) => text[index],
        }
    }

    pub fn chars(self) -> impl Iterator<Item = char> {
        (0..self.len()).map(move |index| self.at(index))
    }

    /// The hash of the text. An object remembers it, with 0 for "not yet known".
    #[inline(always)]
    pub fn hash(self) -> u32 {
        let Form::Object(object) = self.0 else { return self.text().hash() };
        let byte = if has(object, VIEW) { VIEW_HASH_BYTE } else { FLAT_HASH_BYTE };
        if field(object, byte) == 0 {
            set_field(object, byte, self.text().hash());
        }
        field(object, byte)
    }

    /// Calls `found` with each index where `part` starts, without overlaps, while it returns true.
    /// `part` is not empty.
    pub fn search(self, part: Str, mut found: impl FnMut(usize) -> bool) {
        match (self.text(), part.text()) {
            (Text::Latin1(text), Text::Latin1(&[c])) => _ = memchr::memchr_iter(c, text).all(found),
            (Text::Latin1(text), Text::Latin1(part)) => {
                _ = memmem::find_iter(text, part).all(found)
            }
            (Text::Latin1(_), Text::Wide(_)) => {}
            (text @ Text::Wide(_), _) => {
                let part: Vec<char> = part.chars().collect();
                let finder = memmem::Finder::new(Text::Wide(&part).bytes());
                let mut next = 0;
                while let Some(offset) = finder.find(text.part(next..text.len()).bytes()) {
                    let index = next + offset / size_of::<char>();
                    // Bytes can also match across the middle of a character.
                    if !offset.is_multiple_of(size_of::<char>()) {
                        next = index + 1;
                    } else if found(index) {
                        next = index + part.len();
                    } else {
                        break;
                    }
                }
            }
        }
    }
}

impl From<Str> for Value {
    #[inline(always)]
    fn from(string: Str) -> Value {
        match string.0 {
            Form::Char(c) => Value::char(c),
            Form::Object(object) => object.into(),
        }
    }
}

impl fmt::Display for Str {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        self.text().push_to(&mut text);
        f.pad(&text)
    }
}

impl<'a> Text<'a> {
    #[inline(always)]
    fn len(self) -> usize {
        match self {
            Text::Latin1(text) => text.len(),
            Text::Wide(text) => text.len(),
        }
    }

    #[inline(always)]
    fn is_wide(self) -> bool {
        matches!(self, Text::Wide(_))
    }

    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        match self {
            Text::Latin1(text) => text,
            // SAFETY: a `char` is four initialised bytes.
            Text::Wide(text) => unsafe {
                slice::from_raw_parts(text.as_ptr().cast(), size_of_val(text))
            },
        }
    }

    fn hash(self) -> u32 {
        let mut hasher = FxHasher::default();
        hasher.write(self.bytes());
        (hasher.finish() as u32).max(1)
    }

    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Text<'a> {
        match self {
            Text::Latin1(text) => Text::Latin1(&text[range]),
            Text::Wide(text) => Text::Wide(&text[range]),
        }
    }

    /// Appends the text as UTF-8.
    #[inline]
    pub fn push_to(self, out: &mut String) {
        match self {
            // SAFETY: ASCII is UTF-8.
            Text::Latin1(text) if text.is_ascii() => {
                out.push_str(unsafe { str::from_utf8_unchecked(text) })
            }
            Text::Latin1(text) => out.extend(text.iter().map(|&c| c as char)),
            Text::Wide(text) => out.extend(text),
        }
    }
}

#[inline(always)]
fn has(string: Object, flag: u32) -> bool {
    string.tag().index() & flag != 0
}

/// The half of a word that starts at `byte`.
#[inline(always)]
fn field(object: Object, byte: usize) -> u32 {
    // SAFETY: callers name fields that the layout gives this object.
    unsafe { object.as_ptr().add(byte).cast::<u32>().read() }
}

#[inline(always)]
fn set_field(object: Object, byte: usize, value: u32) {
    // SAFETY: as in `field`.
    unsafe { object.as_ptr().add(byte).cast::<u32>().write(value) }
}

/// The length of a string, or how much of a buffer is used.
#[inline(always)]
fn length(object: Object) -> usize {
    field(object, LENGTH_BYTE) as usize
}

/// The buffer of a string that is a view.
#[inline(always)]
pub fn buffer(object: Object) -> Option<Object> {
    let is_view = object.tag().family() == STRING && has(object, VIEW);
    if is_view { Value::at(object, BUFFER).as_object() } else { None }
}

/// A flat string or a buffer, while characters are added to it.
#[derive(Clone, Copy)]
struct Writer {
    object: Object,
    wide: bool,
    length: usize,
}

impl Writer {
    #[inline(always)]
    fn words(capacity: usize, wide: bool) -> Result<usize, Full> {
        let bytes = CHARS_BYTE + capacity * if wide { size_of::<char>() } else { 1 };
        if capacity <= MAX_LENGTH { Ok(bytes.div_ceil(size_of::<Word>())) } else { Err(Full) }
    }

    #[inline(always)]
    fn start(object: Object, wide: bool) -> Writer {
        set_field(object, LENGTH_BYTE, 0);
        set_field(object, FLAT_HASH_BYTE, 0);
        Writer { object, wide, length: 0 }
    }

    #[inline(always)]
    fn flat(heap: &mut Allocator, length: usize, wide: bool) -> Result<Writer, Full> {
        let words = Writer::words(length, wide)?;
        Ok(Writer::start(heap.allocate(tag(wide as u32 * WIDE), words)?, wide))
    }

    #[inline(always)]
    fn fits(self, length: usize) -> bool {
        Writer::words(length, self.wide).is_ok_and(|words| words <= self.object.words())
    }

    /// Adds text that the writer's width can hold.
    #[inline(always)]
    fn push(&mut self, text: Text) {
        let at = self.length;
        self.length += text.len();
        assert!(self.fits(self.length));
        // SAFETY: the object has room, and no string covers that room yet.
        unsafe {
            let narrow = self.object.as_ptr().add(CHARS_BYTE);
            let wide = narrow.cast::<char>();
            match (text, self.wide) {
                (Text::Latin1(&[c]), false) => narrow.add(at).write(c),
                (Text::Latin1(text), false) => {
                    narrow.add(at).copy_from_nonoverlapping(text.as_ptr(), text.len())
                }
                (Text::Wide(text), true) => {
                    wide.add(at).copy_from_nonoverlapping(text.as_ptr(), text.len())
                }
                (Text::Latin1(text), true) => {
                    (at..).zip(text).for_each(|(i, &c)| wide.add(i).write(c as char))
                }
                (Text::Wide(text), false) => {
                    (at..).zip(text).for_each(|(i, &c)| narrow.add(i).write(c as u8))
                }
            }
        }
    }

    #[inline(always)]
    fn finish(self) -> Value {
        set_field(self.object, LENGTH_BYTE, self.length as u32);
        self.object.into()
    }
}

#[inline]
pub fn new(heap: &mut Allocator, text: &str) -> Result<Value, Full> {
    if text.is_ascii() {
        return copy(heap, Text::Latin1(text.as_bytes()));
    }
    decode(text, 0, |tag, words| heap.allocate(tag, words))
}

/// A string constant. The compiler makes only one for each text.
pub fn literal(heap: &mut Allocator, text: &str) -> Result<Value, Full> {
    decode(text, INTERNED, |tag, words| heap.allocate_old(tag, words))
}

fn decode(
    text: &str,
    flags: u32,
    allocate: impl FnOnce(Tag, usize) -> Result<Object, Full>,
) -> Result<Value, Full> {
    if let Ok(c) = text.parse() {
        return Ok(Value::char(c));
    }
    // In UTF-8, the first character past Latin-1 starts with C4.
    let wide = text.bytes().any(|byte| byte >= 0xC4);
    let words = Writer::words(text.chars().count(), wide)?;
    let mut writer = Writer::start(allocate(tag(flags | (wide as u32 * WIDE)), words)?, wide);
    text.chars().for_each(|c| writer.push(Str(Form::Char(c)).text()));
    Ok(writer.finish())
}

/// A string of these characters, in the narrowest form that holds them.
#[inline]
pub fn copy(heap: &mut Allocator, text: Text) -> Result<Value, Full> {
    let wide = match text {
        Text::Latin1(&[c]) => return Ok(Value::char(c as char)),
        Text::Wide(&[c]) => return Ok(Value::char(c)),
        Text::Latin1(_) => false,
        Text::Wide(text) => text.iter().any(|&c| c > '\u{FF}'),
    };
    let mut writer = Writer::flat(heap, text.len(), wide)?;
    writer.push(text);
    Ok(writer.finish())
}

/// `left + right`. A long result goes in a buffer with room to spare, where the next `+` can
/// extend it in place. Buffers grow geometrically, so a loop of `s = s + x` takes linear time.
#[inline]
pub fn concat(heap: &mut Allocator, left: Str, right: Str) -> Result<Value, Full> {
    // Nearly all text is Latin-1, and the compiler makes much of knowing that.
    match (left.text(), right.text()) {
        (head @ Text::Latin1(_), tail @ Text::Latin1(_)) => {
            join_two(heap, (left, head), (right, tail))
        }
        (head, tail) => join_wide(heap, (left, head), (right, tail)),
    }
}

#[cold]
fn join_wide(heap: &mut Allocator, left: (Str, Text), right: (Str, Text)) -> Result<Value, Full> {
    join_two(heap, left, right)
}

#[inline(always)]
fn join_two(
    heap: &mut Allocator,
    (left, head): (Str, Text),
    (right, tail): (Str, Text),
) -> Result<Value, Full> {
    if head.len() == 0 || tail.len() == 0 {
        return Ok(if head.len() == 0 { right } else { left }.into());
    }
    let (total, wide) = (head.len() + tail.len(), head.is_wide() || tail.is_wide());
    let mut spare = total / 8;
    if let Some(object) = Value::from(left).as_object().and_then(buffer) {
        let mut writer = Writer { object, wide, length: length(object) };
        if writer.length == head.len() {
            if wide == head.is_wide() && writer.fits(total) {
                // If this fails, the buffer must still end where `left` does.
                let view = view(heap, object, total, wide)?;
                writer.push(tail);
                writer.finish();
                return Ok(view);
            }
            spare = total / 2;
        }
    } else if total <= SHORT || head.len() < tail.len() {
        let mut writer = Writer::flat(heap, total, wide)?;
        writer.push(head);
        writer.push(tail);
        return Ok(writer.finish());
    }
    let words = Writer::words(total + spare.min(MAX_LENGTH.saturating_sub(total)), wide)?;
    let mut writer = Writer::start(heap.allocate(BUFFER_TAG, words)?, wide);
    writer.push(head);
    writer.push(tail);
    writer.finish();
    view(heap, writer.object, total, wide)
}

#[inline(always)]
fn view(heap: &mut Allocator, buffer: Object, length: usize, wide: bool) -> Result<Value, Full> {
    let tag = tag(VIEW | (wide as u32 * WIDE));
    let view = heap.allocate(tag, tag.words())?;
    view.init(1, (length as Word) << 32 | 1);
    view.init(BUFFER, buffer.to_word());
    view.init(3, 1);
    Ok(view.into())
}

/// The parts, with the separator between them; or `None`, unless every part is a string.
pub fn join(
    heap: &mut Allocator,
    parts: impl Iterator<Item = Value> + Clone,
    separator: Str,
) -> Result<Option<Value>, Full> {
    let between = separator.text();
    let (mut total, mut wide) = (0, false);
    for (i, part) in parts.clone().enumerate() {
        let Some(part) = Str::of(part) else { return Ok(None) };
        total += part.len() + if i > 0 { between.len() } else { 0 };
        wide |= part.text().is_wide() || (i > 0 && between.is_wide());
    }
    let mut writer = Writer::flat(heap, total, wide)?;
    for (i, part) in parts.filter_map(Str::of).enumerate() {
        if i > 0 && between.len() > 0 {
            writer.push(between);
        }
        writer.push(part.text());
    }
    let joined = writer.finish();
    Ok(Some(if total == 1 { Value::char(Str(Form::Object(writer.object)).at(0)) } else { joined }))
}

/// Whether both are strings, with the same text.
#[inline]
pub fn equal(a: Value, b: Value) -> bool {
    let (Some(left), Some(right)) = (Str::of(a), Str::of(b)) else { return false };
    match (left.0, right.0) {
        _ if a == b => true,
        (Form::Object(a), Form::Object(b)) if length(a) == length(b) => {
            !(has(a, INTERNED) && has(b, INTERNED)) && left.text().bytes() == right.text().bytes()
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heap() -> Allocator {
        Allocator::new(glasslox_gc::Config::default()).unwrap()
    }

    fn string(heap: &mut Allocator, text: &str) -> Str {
        Str::of(new(heap, text).unwrap()).unwrap()
    }

    #[test]
    fn strings_that_share_a_buffer_keep_their_own_text() {
        let (mut heap, mut state) = (heap(), std::hash::DefaultHasher::new());
        let mut random = |below: usize| {
            state.write_u8(1);
            state.finish() as usize % below
        };
        let pieces = ["", "a", "é", "bc", "ÿx", "Ā", "日本", "a longer piece of plain text"];
        let mut all = pieces.map(|text| (string(&mut heap, text), text.to_string())).to_vec();
        for _ in 0..1500 {
            let left = if random(100) == 0 { random(all.len()) } else { all.len() - 1 };
            let (left, right) = (&all[left], &all[random(pieces.len())]);
            let sum = Str::of(concat(&mut heap, left.0, right.0).unwrap()).unwrap();
            all.push((sum, left.1.clone() + &right.1));
        }
        for (sum, text) in all {
            let fresh = string(&mut heap, &text);
            assert_eq!(sum.to_string(), text);
            assert!(equal(sum.into(), fresh.into()));
            assert_eq!(sum.hash(), fresh.hash());
        }
    }

    #[test]
    fn appending_copies_a_linear_amount() {
        let mut heap = heap();
        let mut sum = string(&mut heap, "");
        let (mut last, mut copied) = (None, 0);
        for i in 0..20_000 {
            let piece = string(&mut heap, if i == 5000 { "日" } else { "x" });
            let value = concat(&mut heap, sum, piece).unwrap();
            sum = Str::of(value).unwrap();
            let buffer = value.as_object().and_then(buffer);
            if buffer.is_none() || buffer != last {
                copied += sum.len();
            }
            last = buffer;
        }
        assert!(copied < 4 * sum.len(), "{copied}");
    }

    #[test]
    fn search_ignores_bytes_that_straddle_characters() {
        let mut heap = heap();
        let (text, part) = (string(&mut heap, "ĀĀ\u{1}Ā\u{1}"), string(&mut heap, "\u{1}"));
        let mut found = Vec::new();
        text.search(part, |index| {
            found.push(index);
            true
        });
        assert_eq!(found, [2, 4]);
    }
}
