//! A pprof heap profile: gzipped protocol buffers, with a sample for each allocation site.
//!
//! The field numbers are those of pprof's `profile.proto`. Its fields may come in any order, so
//! each is written as it is met, and a string just before its first use.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use glasslox_events::{HeapGraph, Program};
use rustc_hash::FxHashMap;

use crate::Caller;
use crate::heap::{Classes, sites};

const SAMPLE_TYPE: u64 = 1;
const SAMPLE: u64 = 2;
const MAPPING: u64 = 3;
const LOCATION: u64 = 4;
const FUNCTION: u64 = 5;
const STRING: u64 = 6;

pub fn write(graph: &HeapGraph, program: &Program, out: &mut impl Write) -> io::Result<()> {
    let out = GzEncoder::new(out, Compression::fast());
    let mut file = Writer { out, strings: FxHashMap::default(), places: FxHashMap::default() };
    file.string("")?;
    for kind in ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"] {
        let unit = if kind.ends_with("space") { "bytes" } else { "count" };
        let sample_type = Message::of(&[(1, file.string(kind)?), (2, file.string(unit)?)]);
        file.field(SAMPLE_TYPE, &sample_type.0)?;
    }
    // id, filename, has_functions
    let mapping = Message::of(&[(1, 1), (5, file.string("glasslox")?), (7, 1)]);
    file.field(MAPPING, &mapping.0)?;

    for (site, live) in program.sites.iter().zip(sites::live(Some(graph), program)) {
        let stack = site.stack.iter().map(|frame| sites::caller(program, frame));
        let values = [site.allocated_objects, site.allocated_bytes, live.objects, live.bytes];
        file.sample(stack, &site.class, values)?;
    }
    // Objects from no known site are charged to their class, so that the total is the whole heap.
    let classes = Classes::new(graph, program);
    let mut rows = classes.rows.clone();
    let has_site =
        |node| graph.site(node).is_some_and(|site| (site as usize) < program.sites.len());
    for node in graph.nodes().filter(|&node| graph.size(node) > 0 && !has_site(node)) {
        let row = &mut rows[classes.of(graph, node)];
        (row.count, row.bytes) = (row.count + 1, row.bytes + graph.size(node));
    }
    for row in rows.iter().filter(|row| row.count > 0) {
        let at = Caller { function: format!("{}, site unknown", row.label), ..Caller::default() };
        file.sample([at].into_iter(), &row.class, [0, 0, row.count, row.bytes])?;
    }
    file.out.finish().map(drop)
}

struct Writer<W> {
    out: W,
    strings: FxHashMap<String, u64>,
    /// The id of the location, and of the function, for each name, file and line.
    places: FxHashMap<[u64; 3], u64>,
}

impl<W: Write> Writer<W> {
    fn field(&mut self, number: u64, bytes: &[u8]) -> io::Result<()> {
        self.out.write_all(&Message::default().bytes(number, bytes).0)
    }

    fn string(&mut self, text: &str) -> io::Result<u64> {
        let fresh = self.strings.len() as u64;
        let index = *self.strings.entry(text.to_owned()).or_insert(fresh);
        if index == fresh {
            self.field(STRING, text.as_bytes())?;
        }
        Ok(index)
    }

    fn location(&mut self, at: &Caller) -> io::Result<u64> {
        let (name, file, line) =
            (self.string(&at.function)?, self.string(&at.file)?, at.line.into());
        let fresh = self.places.len() as u64 + 1;
        let id = *self.places.entry([name, file, line]).or_insert(fresh);
        if id == fresh {
            self.field(FUNCTION, &Message::of(&[(1, id), (2, name), (4, file)]).0)?;
            let line = Message::of(&[(1, id), (2, line)]);
            self.field(LOCATION, &Message::of(&[(1, id), (2, 1)]).bytes(4, &line.0).0)?;
        }
        Ok(id)
    }

    fn sample(
        &mut self,
        stack: impl Iterator<Item = Caller>,
        class: &str,
        values: [u64; 4],
    ) -> io::Result<()> {
        let mut fields =
            stack.map(|at| Ok((1, self.location(&at)?))).collect::<io::Result<Vec<_>>>()?;
        fields.extend(values.map(|value| (2, value)));
        let label = Message::of(&[(1, self.string("class")?), (2, self.string(class)?)]);
        self.field(SAMPLE, &Message::of(&fields).bytes(3, &label.0).0)
    }
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    /// Integer fields, by number.
    fn of(fields: &[(u64, u64)]) -> Self {
        fields
            .iter()
            .fold(Self::default(), |to, &(number, value)| to.varint(number << 3).varint(value))
    }

    fn bytes(mut self, number: u64, bytes: &[u8]) -> Self {
        self = self.varint(number << 3 | 2).varint(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
        self
    }

    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}
