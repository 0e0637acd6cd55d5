//! A program's streams and files, and the limits on them.
//!
//! Input is UTF-8, and a byte-order mark at its start is skipped. Lines and files read CRLF as LF.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use glasslox_events::Outcome;

use crate::fault::{Fault, Result};
use crate::signal::Interrupter;

/// How many bytes are read or written at once.
const BLOCK: usize = 1 << 16;
/// How often a program that is waiting for input looks for a request to stop.
const PATIENCE: Duration = Duration::from_millis(10);
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub struct Io {
    /// What `args()` returns.
    pub args: Vec<String>,
    /// Whether files are out of bounds.
    pub sandbox: bool,
    /// The most bytes that the program may write, to both streams together.
    pub max_output: Option<u64>,
    pub(crate) started: Instant,
    output: Box<dyn Write>,
    error: Box<dyn Write>,
    input: Input,
    buffer: String,
    flush_each_line: bool,
    written: u64,
    /// A file that was read when the heap was full. If it is a pipe, it cannot be read again.
    unclaimed: Option<(String, String)>,
}

impl Default for Io {
    fn default() -> Io {
        Io {
            args: Vec::new(),
            sandbox: false,
            max_output: None,
            started: Instant::now(),
            output: Box::new(io::stdout()),
            error: Box::new(io::stderr()),
            input: Input::standard(Box::new(io::stdin())),
            buffer: String::new(),
            flush_each_line: io::stdout().is_terminal(),
            written: 0,
            unclaimed: None,
        }
    }
}

impl Io {
    pub fn set_output(&mut self, output: Box<dyn Write>) {
        (self.output, self.flush_each_line) = (output, false);
    }

    pub fn set_error(&mut self, error: Box<dyn Write>) {
        self.error = error;
    }

    pub fn set_input(&mut self, input: Box<dyn Read + Send>) {
        self.input = Input::standard(input);
    }

    /// The output that has yet to be written. Add a line to it, then call [`Io::end_line`].
    #[inline]
    pub(crate) fn buffer(&mut self) -> &mut String {
        &mut self.buffer
    }

    #[inline]
    pub(crate) fn end_line(&mut self) -> Result<()> {
        self.buffer.push('\n');
        let is_due = self.flush_each_line || self.buffer.len() > self.allowance().min(BLOCK);
        if is_due { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let allowance = self.allowance();
        self.written += self.buffer.len() as u64;
        let result = write(&mut self.output, "standard output", &self.buffer, allowance);
        self.buffer.clear();
        result
    }

    pub(crate) fn write_error(&mut self, text: &str) -> Result<()> {
        self.flush()?;
        let allowance = self.allowance();
        self.written += text.len() as u64;
        write(&mut self.error, "standard error", text, allowance)
    }

    #[inline]
    fn allowance(&self) -> usize {
        let left = self.max_output.map(|max| max.saturating_sub(self.written));
        left.and_then(|left| left.try_into().ok()).unwrap_or(usize::MAX)
    }

    /// Gives the next line, if there is one, to `claim`. The line stays unread if that fails. One of
    /// more than `longest` bytes is out of memory.
    pub fn read_line<T>(
        &mut self,
        interrupter: &Interrupter,
        longest: usize,
        claim: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut searched = 0;
        let length = loop {
            if let Some(offset) = memchr::memchr(b'\n', &self.input.unread()[searched..]) {
                break searched + offset + 1;
            }
            searched = self.input.unread().len();
            if !self.read_more(interrupter, longest)? {
                break searched;
            }
        };
        if length == 0 {
            return Ok(None);
        }
        let Ok(line) = str::from_utf8(&self.input.unread()[..length]) else {
            self.input.start += length;
            return Err(self.input.not_text());
        };
        let claimed = claim(line.lines().next().unwrap_or(""))?;
        self.input.start += length;
        Ok(Some(claimed))
    }

    pub(crate) fn read_char(&mut self, interrupter: &Interrupter) -> Result<Option<char>> {
        let width = loop {
            let unread = self.input.unread();
            let width = unread.first().map_or(1, |byte| byte.leading_ones().clamp(1, 4) as usize);
            if width <= unread.len() || !self.read_more(interrupter, usize::MAX)? {
                break width.min(self.input.unread().len());
            }
        };
        let c = str::from_utf8(&self.input.unread()[..width]).map(|text| text.chars().next());
        self.input.start += width;
        c.map_err(|_| self.input.not_text())
    }

    /// A prompt must be on the screen before the program waits for the answer.
    fn read_more(&mut self, interrupter: &Interrupter, longest: usize) -> Result<bool> {
        self.flush()?;
        self.input.read_more(interrupter, longest)
    }

    /// Gives the text of a file to `claim`, as [`Io::read_line`] does a line.
    pub(crate) fn read_file<T>(
        &mut self,
        path: &str,
        interrupter: &Interrupter,
        longest: usize,
        claim: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let name = format!("{path:?}");
        if self.sandbox {
            return Err(Fault::error(format!(
                "Can't read {name}: the sandbox allows no file access."
            )));
        }
        let text = match self.unclaimed.take() {
            Some((earlier, text)) if earlier == path => text,
            _ if std::fs::metadata(path).is_ok_and(|file| file.len() > longest as u64) => {
                return Err(Fault::limit(Outcome::OutOfMemory));
            }
            _ => {
                self.flush()?;
                let path = path.to_string();
                let open: Open = Box::new(|| Ok(Box::new(File::open(path)?)));
                Input::new(name, open).read_all(interrupter, longest)?
            }
        };
        claim(&text).inspect_err(|_| self.unclaimed = Some((path.to_string(), text)))
    }
}

/// Writes as much of `text` as is allowed.
fn write(stream: &mut dyn Write, name: &str, text: &str, allowance: usize) -> Result<()> {
    let allowed = &text[..text.floor_char_boundary(allowance)];
    match stream.write_all(allowed.as_bytes()).and_then(|()| stream.flush()) {
        Ok(()) if allowed.len() < text.len() => Err(Fault::limit(Outcome::OutputLimit)),
        Ok(()) => Ok(()),
        Err(error) => Err(match error.kind() {
            // The reader has seen enough, as in `glasslox program.lox | head`.
            ErrorKind::BrokenPipe => Fault::stop(Outcome::Exit(0), ""),
            // The stream has given up waiting for its reader.
            ErrorKind::TimedOut => Fault::limit(Outcome::Timeout),
            ErrorKind::Interrupted => Fault::limit(Outcome::Interrupted),
            _ => Fault::error(format!("Can't write to {name}: {error}.")),
        }),
    }
}

type Block = io::Result<Vec<u8>>;
type Open = Box<dyn FnOnce() -> io::Result<Box<dyn Read>> + Send>;

/// A stream that a thread of its own reads, because a blocked read cannot be interrupted but
/// waiting for a thread can. The thread reads only when asked, so it takes no input that was
/// typed for someone else.
struct Input {
    name: String,
    open: Option<Open>,
    reader: Option<(Sender<()>, Receiver<Block>)>,
    /// Whether a block has been asked for and has not come yet.
    asked: bool,
    bytes: Vec<u8>,
    /// Where the unread bytes start.
    start: usize,
}

impl Input {
    fn new(name: String, open: Open) -> Input {
        Input { name, open: Some(open), reader: None, asked: false, bytes: Vec::new(), start: 0 }
    }

    fn standard(stream: Box<dyn Read + Send>) -> Input {
        Input::new("standard input".into(), Box::new(|| Ok(stream)))
    }

    #[inline]
    fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// Waits for another block, which may be empty. Returns false at the end of the stream.
    fn read_more(&mut self, interrupter: &Interrupter, longest: usize) -> Result<bool> {
        if let Some(open) = self.open.take() {
            let ((ask, requests), (sender, blocks)) = (mpsc::channel(), mpsc::channel());
            let reader = move || {
                if let Err(error) = read_blocks(open, &requests, &sender) {
                    _ = sender.send(Err(error));
                }
            };
            std::thread::Builder::new().spawn(reader).map_err(|error| self.failed(error))?;
            self.reader = Some((ask, blocks));
        }
        let Some((ask, blocks)) = &self.reader else { return Ok(false) };
        if !std::mem::replace(&mut self.asked, true) {
            _ = ask.send(());
        }
        let block = loop {
            if let Some(outcome) = interrupter.pending() {
                return Err(Fault::limit(outcome));
            }
            match blocks.recv_timeout(PATIENCE) {
                Ok(block) => break block.map_err(|error| self.failed(error))?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(false),
            }
        };
        self.asked = false;
        self.bytes.drain(..std::mem::take(&mut self.start));
        if self.bytes.len() > longest || self.bytes.try_reserve(block.len()).is_err() {
            return Err(Fault::limit(Outcome::OutOfMemory));
        }
        self.bytes.extend(block);
        Ok(true)
    }

    fn read_all(mut self, interrupter: &Interrupter, longest: usize) -> Result<String> {
        while self.read_more(interrupter, longest)? {}
        let mut bytes = std::mem::take(&mut self.bytes);
        let (mut kept, mut from) = (0, 0);
        while let Some(offset) = memchr::memmem::find(&bytes[from..], b"\r\n") {
            bytes.copy_within(from..from + offset, kept);
            (kept, from) = (kept + offset, from + offset + 1);
        }
        bytes.drain(kept..from);
        String::from_utf8(bytes).map_err(|_| self.not_text())
    }

    fn not_text(&self) -> Fault {
        self.failed("it is not UTF-8 text")
    }

    fn failed(&self, why: impl std::fmt::Display) -> Fault {
        Fault::error(format!("Can't read {}: {why}.", self.name))
    }
}

/// Answers each request with a block, until the stream or the requests end.
fn read_blocks(open: Open, requests: &Receiver<()>, blocks: &Sender<Block>) -> io::Result<()> {
    let (mut stream, mut space) = (open()?, vec![0; BLOCK]);
    let mut read = |block: &mut Vec<u8>| loop {
        match stream.read(&mut space) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => break result.inspect(|&count| block.extend(&space[..count])),
        }
    };
    for (number, ()) in requests.iter().enumerate() {
        let mut block = Vec::new();
        let mut count = read(&mut block)?;
        // A pipe may deliver the mark in pieces.
        while number == 0 && count > 0 && BYTE_ORDER_MARK.starts_with(&block) {
            count = read(&mut block)?;
        }
        if number == 0 && block.starts_with(BYTE_ORDER_MARK) {
            block.drain(..BYTE_ORDER_MARK.len());
        }
        if blocks.send(Ok(block)).is_err() || count == 0 {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives one byte at a time, as a slow pipe may.
    struct Trickle(&'static [u8]);

    impl Read for Trickle {
        fn read(&mut self, space: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut space[..1])
        }
    }

    fn interrupter() -> Interrupter {
        Interrupter { alarm: Default::default(), reason: Default::default() }
    }

    #[test]
    fn input_may_arrive_in_pieces_and_waits_for_room() {
        let (mut io, stop) = (Io::default(), interrupter());
        io.set_input(Box::new(Trickle("\u{FEFF}日本\r\n\nend".as_bytes())));
        assert_eq!(io.read_char(&stop).unwrap(), Some('日'));
        assert!(io.read_line::<()>(&stop, 100, |_| Err(glasslox_gc::Full.into())).is_err());
        let next = || io.read_line(&stop, 100, |line| Ok(line.to_string())).unwrap();
        assert_eq!(std::iter::from_fn(next).collect::<Vec<_>>(), ["本", "", "end"]);
        assert_eq!(io.read_char(&stop).unwrap(), None);
    }

    #[test]
    fn a_file_reads_crlf_as_lf() {
        let input = Input::standard(Box::new(&b"\r\na\r\r\nb\rc\r\nd"[..]));
        assert_eq!(input.read_all(&interrupter(), 100).unwrap(), "\na\r\nb\rc\nd");
    }

    #[test]
    fn endless_input_is_refused() {
        let input = Input::standard(Box::new(io::repeat(b'x')));
        let fault = input.read_all(&interrupter(), 1 << 20).unwrap_err();
        assert!(matches!(*fault.0, crate::fault::FaultKind::Stop(Outcome::OutOfMemory, _)));
    }
}
