//! Values as text, for `print`, `str` and error messages.
//!
//! A list that holds another twice, which holds another twice, and so on, is small in the heap and
//! endless as text. So text is made a chunk at a time, with the limits checked in between.

use glasslox_events::Outcome;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Vm;
use crate::fault::{Fault, Result};
use crate::object::list::List;
use crate::object::map::{Entries, Map};
use crate::object::string::{self, Str};
use crate::object::{Kind, layout};
use crate::value::Value;

const CHUNK: usize = 1 << 16;

/// The `print` statement.
pub fn print(vm: &mut Vm, value: Value) -> Result<()> {
    if let Some(x) = value.as_number() {
        spell(x, |text| vm.io.buffer().push_str(text));
    } else if let Some(string) = Str::of(value).filter(|string| string.len() <= CHUNK) {
        string.text().push_to(vm.io.buffer());
    } else {
        let mut printer = Printer::new(value);
        loop {
            let mut buffer = std::mem::take(vm.io.buffer());
            let finished = printer.write_chunk(vm, &mut buffer);
            *vm.io.buffer() = buffer;
            if finished {
                break;
            }
            vm.io.flush()?;
            vm.interrupted()?;
        }
    }
    vm.io.end_line()
}

/// What `print` would show.
pub fn to_text(vm: &Vm, value: Value) -> Result<String> {
    let mut text = String::new();
    append(vm, value, &mut text)?;
    Ok(text)
}

pub(super) fn join(vm: &Vm, list: List, separator: Str) -> Result<String> {
    let (mut text, mut checked) = (String::new(), 0);
    for (i, item) in list.iter().enumerate() {
        if i > 0 {
            append(vm, separator.into(), &mut text)?;
        }
        append(vm, item, &mut text)?;
        if text.len() > checked + CHUNK {
            if checked == 0 {
                let separators = separator.len() * (list.len() - 1);
                let brackets = 2 * list.len();
                check_length(vm, least_length(list.into()).saturating_sub(brackets))?;
                check_length(vm, separators)?;
            }
            checked = text.len();
            make_room(vm, &mut text)?;
        }
    }
    Ok(text)
}

#[inline]
fn append(vm: &Vm, value: Value, text: &mut String) -> Result<()> {
    if write_plain(vm, value, text) {
        return Ok(());
    }
    let (mut printer, mut measured) = (Printer::new(value), false);
    while !printer.write_chunk(vm, text) {
        if !std::mem::replace(&mut measured, true) {
            check_length(vm, least_length(value))?;
        }
        make_room(vm, text)?;
    }
    Ok(())
}

/// Refuses text that could never be a string in this heap.
fn check_length(vm: &Vm, bytes: usize) -> Result<()> {
    if bytes > vm.heap.limit().min(string::MAX_LENGTH) {
        return Err(Fault::limit(Outcome::OutOfMemory));
    }
    vm.interrupted()
}

/// Grows `text` ahead of the next chunk, since growing it by pushing would abort on failure.
fn make_room(vm: &Vm, text: &mut String) -> Result<()> {
    check_length(vm, text.len())?;
    text.try_reserve(8 * CHUNK).map_err(|_| Fault::limit(Outcome::OutOfMemory))
}

/// Calls `then` with the shortest text that reads back as `x`.
#[inline]
pub fn spell<T>(x: f64, then: impl FnOnce(&str) -> T) -> T {
    // Below 2^53, every digit of a whole number is needed.
    if x.abs() < (1u64 << 53) as f64 && (x as i64 as f64).to_bits() == x.to_bits() {
        return then(itoa::Buffer::new().format(x as i64));
    }
    let mut digits = ryu_js::Buffer::new();
    then(match x {
        0.0 => "-0",
        f64::INFINITY => "inf",
        f64::NEG_INFINITY => "-inf",
        _ if x.is_nan() => "nan",
        _ => digits.format_finite(x),
    })
}

/// A few words for an error message, however large the value is.
#[cold]
pub fn describe(value: Value) -> String {
    if let Some(x) = value.as_number() {
        return spell(x, str::to_string);
    }
    if let Some(string) = Str::of(value).filter(|string| string.len() <= 32) {
        return format!("{:?}", string.to_string());
    }
    String::from(match value.kind() {
        Kind::Bool if value.is_truthy() => "true",
        Kind::Bool => "false",
        Kind::String => "a long string",
        Kind::List => "a list",
        Kind::Map => "a map",
        Kind::Native | Kind::Closure | Kind::Bound => "a function",
        Kind::Class => "a class",
        Kind::Instance => "an instance",
        Kind::WeakRef => "a weak reference",
        Kind::Nil | Kind::Number | Kind::Internal => "nil",
    })
}

/// Writes a value whose text is short and in one piece. Returns false for any other.
#[inline]
fn write_plain(vm: &Vm, mut value: Value, out: &mut String) -> bool {
    if let Some(x) = value.as_number() {
        spell(x, |text| out.push_str(text));
        return true;
    }
    if let Some(string) = Str::of(value) {
        return (string.len() <= CHUNK).then(|| string.text().push_to(out)).is_some();
    }
    if let Some(bound) = value.with_tag(layout::bound::TAG) {
        value = Value::at(bound, layout::bound::METHOD);
    }
    match (value.kind(), value.as_object().map(|object| object.tag())) {
        (Kind::List | Kind::Map, _) => return false,
        (Kind::Closure, Some(tag)) => out.extend(["<fn ", vm.function_name(tag), ">"]),
        (Kind::Class, Some(tag)) => out.push_str(vm.class_name(tag)),
        (Kind::Instance, Some(tag)) => out.extend([vm.class_name(tag), " instance"]),
        (Kind::Native, _) => out.push_str("<native fn>"),
        (Kind::WeakRef, _) => out.push_str("<weak ref>"),
        (Kind::Bool, _) => out.push_str(if value.is_truthy() { "true" } else { "false" }),
        _ => out.push_str("nil"),
    }
    true
}

/// The values inside a list, or the keys and values of a map by turns.
enum Contents {
    List(List, usize),
    Map(Entries, Option<Value>),
}

impl Contents {
    fn of(value: Value) -> Option<Contents> {
        let list = List::of(value).map(|list| Contents::List(list, 0));
        list.or_else(|| Map::of(value).map(|map| Contents::Map(map.iter(), None)))
    }

    fn brackets(&self) -> [&'static str; 2] {
        if matches!(self, Contents::List(..)) { ["[", "]"] } else { ["{", "}"] }
    }

    /// The next value, and what separates it from the one before.
    fn next(&mut self) -> Option<(&'static str, Value)> {
        match self {
            Contents::List(list, next) => {
                *next += 1;
                Some((", ", list.get(*next - 1)?))
            }
            Contents::Map(_, value @ Some(_)) => Some((": ", value.take()?)),
            Contents::Map(entries, pending) => {
                let (key, value) = entries.next()?;
                *pending = Some(value);
                Some((", ", key))
            }
        }
    }
}

/// A depth-first walk that can pause.
struct Printer {
    /// The value to write next, and how many characters of it are written if it is a long string.
    next: Option<(Value, usize)>,
    /// The lists and maps that are open, outermost first.
    path: Vec<(Value, Contents)>,
    on_path: FxHashSet<Value>,
    just_opened: bool,
}

impl Printer {
    fn new(value: Value) -> Printer {
        let next = Some((value, 0));
        Printer { next, path: Vec::new(), on_path: FxHashSet::default(), just_opened: false }
    }

    /// Writes about a chunk of the text. Returns whether that was the last of it.
    fn write_chunk(&mut self, vm: &Vm, out: &mut String) -> bool {
        let end = out.len() + CHUNK;
        while out.len() < end {
            if let Some((value, written)) = self.next.take() {
                if !write_plain(vm, value, out) {
                    self.write_long(value, written, out);
                }
                continue;
            }
            let Some((container, contents)) = self.path.last_mut() else { return true };
            let is_first = std::mem::take(&mut self.just_opened);
            if let Some((separator, value)) = contents.next() {
                out.push_str(if is_first { "" } else { separator });
                self.next = Some((value, 0));
            } else {
                out.push_str(contents.brackets()[1]);
                self.on_path.remove(container);
                self.path.pop();
            }
        }
        false
    }

    fn write_long(&mut self, value: Value, written: usize, out: &mut String) {
        if let Some(string) = Str::of(value) {
            let end = string.len().min(written + CHUNK);
            string.text().part(written..end).push_to(out);
            self.next = (end < string.len()).then_some((value, end));
        } else if let Some(contents) = Contents::of(value) {
            let [open, close] = contents.brackets();
            out.push_str(open);
            if self.on_path.insert(value) {
                self.path.push((value, contents));
                self.just_opened = true;
            } else {
                out.extend(["...", close]);
            }
        }
    }
}

/// A lower bound on the length of a value's text, in time proportional to its size in the heap:
/// each list or map is measured once, however often it would be printed.
fn least_length(root: Value) -> usize {
    let Some(contents) = Contents::of(root) else { return 0 };
    let mut lengths = FxHashMap::from_iter([(root, 0)]);
    let mut path = vec![(root, contents, 0usize)];
    let mut finished = 0;
    while let Some((container, contents, length)) = path.last_mut() {
        *length = length.saturating_add(std::mem::take(&mut finished));
        let Some((separator, value)) = contents.next() else {
            finished = *length;
            lengths.insert(*container, finished);
            path.pop();
            continue;
        };
        *length = length.saturating_add(separator.len());
        match Contents::of(value) {
            None => finished = Str::of(value).map_or(1, Str::len),
            Some(_) if lengths.contains_key(&value) => finished = lengths[&value],
            Some(contents) => {
                lengths.insert(value, 0);
                path.push((value, contents, 0));
            }
        }
    }
    finished
}
