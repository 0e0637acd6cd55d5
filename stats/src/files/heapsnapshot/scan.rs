//! Splitting a stream of JSON into its top-level values.
//!
//! Nearly all of a snapshot is two arrays of integers. Those are parsed here as they go by, so the
//! file is never in memory. Other values are only cut out, for a real parser.

use std::io::{self, BufRead};

use rustc_hash::FxHashMap;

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

pub fn damaged(what: impl std::fmt::Display) -> io::Error {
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

    /// The text of the next key or value.
    pub fn value(&mut self) -> io::Result<Vec<u8>> {
        let (mut text, mut depth, mut quoted, mut escaped) = (Vec::new(), 0u64, false, false);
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
            text.try_reserve(chunk.len())?;
            text.extend_from_slice(&chunk[..end.unwrap_or(chunk.len())]);
            Ok(end)
        })?;
        Ok(text)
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
