//! The JVM's HPROF 1.0.2, for VisualVM and Eclipse MAT.
//!
//! In HPROF all instances of a class have the same fields and size. So a class declares every name
//! that its instances use, and the least size that they have. What is left of an object goes into
//! an array, which its field `(storage)` holds:
//!
//! ```text
//!   List, 8 bytes    Object[], the other 96        String, 8 bytes    byte[]
//!   (storage) ─────▶ [0] [1] null null ...         (storage) ───────▶ "text"
//! ```

use std::io::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use glasslox_events::{EdgeName, HeapGraph, NodeKind, Program, Symbol};
use rustc_hash::FxHashMap;

use super::unique_ids;
use crate::heap::{Classes, filled, sites};

// Records, and the sub-records of a segment.
const STRING: u8 = 0x01;
const LOAD_CLASS: u8 = 0x02;
const FRAME: u8 = 0x04;
const TRACE: u8 = 0x05;
const SEGMENT: u8 = 0x1c;
const END: u8 = 0x2c;
const ROOT: u8 = 0xff;
const CLASS_ROOT: u8 = 0x05;
const CLASS: u8 = 0x20;
const INSTANCE: u8 = 0x21;
const OBJECT_ARRAY: u8 = 0x22;
const PRIMITIVE_ARRAY: u8 = 0x23;
// The types of fields and elements.
const OBJECT: u8 = 2;
const BYTE: u8 = 8;

/// The classes without which readers refuse a file, each with its superclass.
const JAVA: [(&str, Option<usize>); 9] = [
    ("java/lang/Object", None),
    ("[Ljava/lang/Object;", Some(0)),
    ("[B", Some(0)),
    ("java/lang/Class", Some(0)),
    ("java/lang/ref/Reference", Some(0)),
    ("java/lang/ref/WeakReference", Some(4)),
    ("java/lang/ref/SoftReference", Some(4)),
    ("java/lang/ref/FinalReference", Some(4)),
    ("java/lang/ref/PhantomReference", Some(4)),
];
/// The stack trace with no frames. Those of the sites follow it.
const NO_TRACE: u32 = 1;
/// What readers charge for an array, besides its elements, before they round up to 8.
const ARRAY_HEADER: u64 = 20;
/// A record's length has 32 bits.
const MAX_ARRAY_BYTES: u64 = i32::MAX as u64 - 64;
const SEGMENT_BYTES: usize = 1 << 20;

/// Appends numbers, big-endian.
macro_rules! put {
    ($to:expr, $($number:expr),*) => {{ $($to.extend_from_slice(&$number.to_be_bytes());)* }};
}

#[derive(Clone, Default)]
struct Layout {
    size: Option<u64>,
    slots: FxHashMap<Symbol, usize>,
}

pub fn write(graph: &HeapGraph, program: &Program, out: &mut impl Write) -> io::Result<()> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let mut header = b"JAVA PROFILE 1.0.2\0".to_vec();
    put!(header, 8u32, now.as_millis() as u64);
    out.write_all(&header)?;

    let classes = Classes::new(graph, program);
    let layouts = layouts(graph, &classes);
    let mut file = Writer { out, strings: FxHashMap::default(), segment: Vec::new() };
    for (index, (name, superclass)) in JAVA.into_iter().enumerate() {
        let fields: &[_] = if name.ends_with("/Reference") { &["referent"] } else { &[] };
        file.class(index, name, superclass, 16, fields)?;
    }
    for (index, (row, layout)) in classes.rows.iter().zip(&layouts).enumerate() {
        let mut fields = vec!["(storage)"; layout.slots.len() + 1];
        for (&name, &slot) in &layout.slots {
            fields[slot] =
                Some(&*graph.symbols()[name as usize]).filter(|n| !n.is_empty()).unwrap_or("value");
        }
        file.class(JAVA.len() + index, &row.label, Some(0), layout.size.unwrap_or(8), &fields)?;
    }
    file.traces(program)?;

    let unique = unique_ids(graph);
    let id = |node| 16 * (unique(node) + 1);
    let (mut fields, mut elements) = (Vec::new(), Vec::new());
    for node in graph.nodes().skip(1) {
        let class = classes.of(graph, node);
        let layout = &layouts[class];
        fields.clear();
        fields.resize(layout.slots.len(), 0u64);
        elements.clear();
        for edge in graph.edges(node) {
            let Some(target) = graph.strong_target(edge) else { continue };
            let name = graph.edge_name(edge);
            match field_name(name).and_then(|name| layout.slots.get(&name)) {
                Some(&slot) if fields[slot] == 0 => fields[slot] = id(target),
                _ => {
                    elements.try_reserve(1)?;
                    elements.push((name, id(target)));
                }
            }
        }
        let site = graph.site(node).filter(|&site| (site as usize) < program.sites.len());
        let trace = site.map_or(NO_TRACE, |site| NO_TRACE + 1 + site);
        let rest = graph.size(node).saturating_sub(layout.size.unwrap_or(0));
        let text = graph.preview(node).filter(|_| graph.type_of(node).kind == NodeKind::String);
        let room = rest.saturating_sub(ARRAY_HEADER).min(MAX_ARRAY_BYTES) as usize;
        let storage = id(node) + 8;
        if !elements.is_empty() {
            file.object_array(storage, trace, room / 8, &elements)?;
        } else if room > 0 || text.is_some() {
            file.byte_array(storage, trace, room, text.unwrap_or_default().as_bytes())?;
        }
        fields.push(if room > 0 || text.is_some() || !elements.is_empty() { storage } else { 0 });
        let length = 8 * fields.len() as u32;
        put!(file.segment, INSTANCE, id(node), trace, class_id(JAVA.len() + class), length);
        fields.iter().for_each(|field| put!(file.segment, field));
        file.flush_past(SEGMENT_BYTES)?;
    }
    for group in graph.nodes().take(1).flat_map(|root| graph.successors(root)) {
        put!(file.segment, ROOT, id(group));
    }
    file.flush_past(0)?;
    record(file.out, END, 0, &[])
}

fn layouts(graph: &HeapGraph, classes: &Classes) -> Vec<Layout> {
    let mut layouts = vec![Layout::default(); classes.rows.len()];
    for node in graph.nodes() {
        let (layout, kind) = (&mut layouts[classes.of(graph, node)], graph.type_of(node).kind);
        // Every instance pays for every field, but a group of roots has only one instance.
        let most = if kind == NodeKind::Roots { 60_000 } else { 64 };
        let mut needs_array = kind == NodeKind::String;
        for edge in graph.edges(node).filter(|&edge| graph.strong_target(edge).is_some()) {
            match field_name(graph.edge_name(edge)) {
                Some(name) if layout.slots.len() < most => {
                    let next = layout.slots.len();
                    layout.slots.entry(name).or_insert(next);
                }
                Some(_) => {}
                None => needs_array = true,
            }
        }
        let size = if needs_array { 8 } else { graph.size(node).clamp(8, 1 << 30) };
        layout.size = Some(layout.size.map_or(size, |least| least.min(size)));
    }
    layouts
}

fn field_name(name: Option<EdgeName>) -> Option<Symbol> {
    match name? {
        EdgeName::Field(name) | EdgeName::Variable(name) | EdgeName::Internal(name) => Some(name),
        EdgeName::Index(_) | EdgeName::Key(_) => None,
    }
}

/// Above the id of any object.
fn class_id(index: usize) -> u64 {
    (1 << 40) + 8 * index as u64
}

/// Starts a record of `length` bytes, which begin with `body`.
fn record(out: &mut impl Write, tag: u8, length: usize, body: &[u8]) -> io::Result<()> {
    let length =
        u32::try_from(length).map_err(|_| io::Error::other("a list is too long for HPROF"))?;
    let mut head = Vec::new();
    put!(head, tag, 0u32, length);
    out.write_all(&head)?;
    out.write_all(body)
}

struct Writer<'a, W> {
    out: &'a mut W,
    strings: FxHashMap<String, u64>,
    /// Sub-records wait here, since a segment begins with its length.
    segment: Vec<u8>,
}

impl<W: Write> Writer<'_, W> {
    fn record(&mut self, tag: u8, body: &[u8]) -> io::Result<()> {
        record(self.out, tag, body.len(), body)
    }

    fn flush_past(&mut self, bytes: usize) -> io::Result<()> {
        if self.segment.len() > bytes {
            record(self.out, SEGMENT, self.segment.len(), &self.segment)?;
            self.segment.clear();
        }
        Ok(())
    }

    fn string(&mut self, text: &str) -> io::Result<u64> {
        let fresh = self.strings.len() as u64 + 1;
        let id = *self.strings.entry(text.to_owned()).or_insert(fresh);
        if id == fresh {
            self.record(STRING, &[&id.to_be_bytes(), text.as_bytes()].concat())?;
        }
        Ok(id)
    }

    fn class(
        &mut self,
        index: usize,
        name: &str,
        superclass: Option<usize>,
        size: u64,
        fields: &[&str],
    ) -> io::Result<()> {
        let (id, mut load) = (class_id(index), Vec::new());
        put!(load, index as u32 + 1, id, NO_TRACE, self.string(name)?);
        self.record(LOAD_CLASS, &load)?;
        put!(self.segment, CLASS_ROOT, id, CLASS, id, NO_TRACE, superclass.map_or(0, class_id));
        // No loader, signers or protection domain; two reserved words; no constants or statics.
        self.segment.extend([0; 5 * 8]);
        put!(self.segment, size as u32, 0u16, 0u16, fields.len() as u16);
        for field in fields {
            let name = self.string(field)?;
            put!(self.segment, name, OBJECT);
        }
        Ok(())
    }

    fn traces(&mut self, program: &Program) -> io::Result<()> {
        let mut frames = FxHashMap::default();
        let stacks = program.sites.iter().map(|site| &site.stack[..]);
        for (stack, serial) in [&[][..]].into_iter().chain(stacks).zip(NO_TRACE..) {
            let mut trace = Vec::new();
            put!(trace, serial, 0u32, stack.len() as u32);
            for frame in stack {
                let fresh = frames.len() as u64 + 1;
                let id = *frames.entry(frame).or_insert(fresh);
                if id == fresh {
                    let (at, mut body) = (sites::caller(program, frame), Vec::new());
                    put!(body, id, self.string(&at.function)?, self.string("()V")?);
                    put!(body, self.string(&at.file)?, 1u32, at.line);
                    self.record(FRAME, &body)?;
                }
                put!(trace, id);
            }
            self.record(TRACE, &trace)?;
        }
        Ok(())
    }

    /// An element keeps its index. Other references take the places that are left.
    fn object_array(
        &mut self,
        id: u64,
        trace: u32,
        length: usize,
        elements: &[(Option<EdgeName>, u64)],
    ) -> io::Result<()> {
        let mut slots = filled([0; 8], length.max(elements.len())).map_err(io::Error::other)?;
        let mut free = 0;
        for &(name, target) in elements {
            let index = if let Some(EdgeName::Index(index)) = name { index as usize } else { free };
            while slots[free] != [0; 8] {
                free += 1;
            }
            let index = if slots.get(index) == Some(&[0; 8]) { index } else { free };
            slots[index] = target.to_be_bytes();
        }
        let mut head = Vec::new();
        put!(head, OBJECT_ARRAY, id, trace, slots.len() as u32, class_id(1));
        self.array(&head, slots.as_flattened(), 0)
    }

    fn byte_array(&mut self, id: u64, trace: u32, length: usize, text: &[u8]) -> io::Result<()> {
        let (padding, mut head) = (length.saturating_sub(text.len()), Vec::new());
        put!(head, PRIMITIVE_ARRAY, id, trace, (text.len() + padding) as u32, BYTE);
        self.array(&head, text, padding)
    }

    /// A large array is a segment by itself, and so needs no second copy.
    fn array(&mut self, head: &[u8], body: &[u8], padding: usize) -> io::Result<()> {
        let length = head.len() + body.len() + padding;
        let to: &mut dyn Write = if length > SEGMENT_BYTES {
            self.flush_past(0)?;
            record(self.out, SEGMENT, length, &[])?;
            self.out
        } else {
            &mut self.segment
        };
        to.write_all(head)?;
        to.write_all(body)?;
        (0..padding)
            .step_by(512)
            .try_for_each(|at| to.write_all(&[0; 512][..512.min(padding - at)]))
    }
}
