//! Splitting a stream of JSON into its top-level values.
//!
//! Nearly all of a snapshot is two arrays of integers and one of strings. Those are parsed as they
//! go by, so the file is never in memory, and no count in it decides the size of an allocation.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, BufRead};

use rustc_hash::FxHashMap;
use serde::{Deserializer, de};

/// The most that is cut out in one piece: the header, or one string.
const MAX_VALUE_BYTES: usize = 256 << 20;
/// The bytes kept of each string. V8 itself keeps about 1,024 characters.
const STRING_BYTES: usize = 4096;

pub struct Scanner<R>(pub R);

/// Integers that nearly all fit in 32 bits.
#[derive(Default)]
pub struct Integers {
    low: Vec<u32>,
    large: FxHashMap<usize, u64>,
}

impl Integers {
    pub fn len(&self) -> usize {
        self.low.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> u64 {
        match self.low[at] {
            u32::MAX => self.large[&at],
            low => low.into(),
        }
    }

    #[inline]
    fn push(&mut self, value: u64) -> io::Result<()> {
        if value >= u32::MAX.into() {
            self.large.try_reserve(1)?;
            self.large.insert(self.len(), value);
        }
        self.low.try_reserve(1)?;
        self.low.push(value.min(u32::MAX.into()) as u32);
        Ok(())
    }
}

/// Many strings in one allocation.
#[derive(Default)]
pub struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> &str {
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[at]]
    }
}

/// Reads a string that may hold half of a surrogate pair, as V8's do when it has cut one short.
struct Lossy;

impl<'a> de::Visitor<'a> for Lossy {
    type Value = Cow<'a, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Self::Value, E> {
        Ok(String::from_utf8_lossy(bytes))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned().into())
    }
}

pub fn damaged(what: impl fmt::Display) -> io::Error {
    io::Error::other(format!("the file is damaged: {what}"))
}

impl<R: BufRead> Scanner<R> {
    /// Feeds `step` until it says how much of a chunk was the last that it wanted.
    fn chunks(
        &mut self,
        mut step: impl FnMut(&[u8]) -> io::Result<Option<usize>>,
    ) -> io::Result<()> {
        loop {
            let chunk = self.0.fill_buf()?;
            if chunk.is_empty() {
                return Err(io::Error::other("the file is truncated: it ends in mid-snapshot"));
            }
            let (used, all) = (step(chunk)?, chunk.len());
            self.0.consume(used.unwrap_or(all));
            if used.is_some() {
                return Ok(());
            }
        }
    }

    /// Takes `byte` if it comes next, after any white space.
    pub fn eat(&mut self, byte: u8) -> io::Result<bool> {
        let mut found = false;
        self.chunks(|chunk| {
            let at = chunk.iter().position(|b| !b.is_ascii_whitespace());
            found = at.is_some_and(|at| chunk[at] == byte);
            Ok(at.map(|at| at + usize::from(found)))
        })?;
        Ok(found)
    }

    pub fn expect(&mut self, byte: u8) -> io::Result<()> {
        self.eat(byte)?
            .then_some(())
            .ok_or_else(|| damaged(format!("a '{}' is missing", byte as char)))
    }

    /// Appends the text of the next key or value to `text`.
    pub fn value(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        self.pass(|piece| {
            if text.len() + piece.len() > MAX_VALUE_BYTES {
                return Err(io::Error::other(
                    "its header or a string is over the limit of 256 MiB",
                ));
            }
            text.try_reserve(piece.len())?;
            text.extend_from_slice(piece);
            Ok(())
        })
    }

    /// Goes past the next key or value, showing its text to `see` in pieces.
    pub fn pass(&mut self, mut see: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let (mut depth, mut quoted, mut escaped) = (0u64, false, false);
        self.chunks(|chunk| {
            let end = chunk.iter().position(|&byte| {
                match byte {
                    _ if escaped => escaped = false,
                    b'\\' => escaped = quoted,
                    b'"' => quoted = !quoted,
                    _ if quoted => {}
                    b',' | b':' | b']' | b'}' if depth == 0 => return true,
                    b'[' | b'{' => depth += 1,
                    b']' | b'}' => depth -= 1,
                    _ => {}
                }
                false
            });
            see(&chunk[..end.unwrap_or(chunk.len())]).map(|()| end)
        })
    }

    pub fn strings(&mut self) -> io::Result<Strings> {
        let (mut strings, mut json) = (Strings::default(), Vec::new());
        self.expect(b'[')?;
        while !self.eat(b']')? {
            if strings.len() > 0 {
                self.expect(b',')?;
            }
            json.clear();
            self.value(&mut json)?;
            let text = serde_json::Deserializer::from_slice(&json).deserialize_bytes(Lossy);
            let text = text.map_err(|_| damaged("its strings are not all strings"))?;
            strings.text.try_reserve(STRING_BYTES)?;
            strings.ends.try_reserve(1)?;
            strings.text += &text[..text.floor_char_boundary(STRING_BYTES)];
            strings.ends.push(strings.text.len());
        }
        Ok(strings)
    }

    pub fn integers(&mut self) -> io::Result<Integers> {
        let mut integers = Integers::default();
        self.expect(b'[')?;
        if self.eat(b']')? {
            return Ok(integers);
        }
        let (mut value, mut digits, mut ended) = (0u64, 0, false);
        self.chunks(|chunk| {
            for (at, &byte) in chunk.iter().enumerate() {
                match byte {
                    b'0'..=b'9' if digits < 16 && !ended => {
                        (value, digits) = (value * 10 + u64::from(byte - b'0'), digits + 1);
                    }
                    b',' | b']' if digits > 0 => {
                        integers.push(value)?;
                        (value, digits, ended) = (0, 0, false);
                        if byte == b']' {
                            return Ok(Some(at + 1));
                        }
                    }
                    b'\n' | b'\r' | b' ' | b'\t' => ended = digits > 0,
                    _ => return Err(damaged("its nodes or edges are not all whole numbers")),
                }
            }
            Ok(None)
        })?;
        Ok(integers)
    }
}
