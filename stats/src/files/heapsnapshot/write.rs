//! Writing a snapshot. The order of its keys is the one that DevTools demands.

use std::io::{self, Write};

use glasslox_events::{EdgeName, HeapGraph, NodeId, NodeKind, Program};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Additions, EDGE_FIELDS, FIRST_SITE, NODE_FIELDS};
use crate::files::unique_ids;
use crate::heap::{Classes, full_name, sites};

#[rustfmt::skip]
const NODE_TYPES: [&str; 10] = [
    "hidden", "array", "string", "object", "code", "closure", "regexp", "number", "native",
    "synthetic",
];
const EDGE_TYPES: [&str; 7] =
    ["context", "element", "property", "internal", "hidden", "shortcut", "weak"];
/// DevTools holds all the strings in one of JavaScript's, whose limit is 2^29 characters.
const PREVIEW_BUDGET: usize = 300 << 20;

pub fn write(graph: &HeapGraph, program: &Program, out: &mut impl Write) -> io::Result<()> {
    // The strings are the graph's symbols, then these names, then the previews.
    let mut names = Names { first: graph.symbols().len(), ..Names::default() };
    let unnamed = names.index("?");
    let classes = Classes::new(graph, program);
    let class_names = Vec::from_iter(classes.rows.iter().map(|row| match &*row.label {
        // DevTools has rows of its own by these names.
        "Function" | "Object" => names.index(&full_name(row)),
        label => names.index(label),
    }));
    let (frames, tree) = allocation_tree(program, &mut names);

    let live_edges = |node| graph.edges(node).filter_map(|edge| Some((edge, graph.target(edge)?)));
    let header = json!({
        "meta": {
            "node_fields": NODE_FIELDS,
            "node_types": [
                NODE_TYPES, "string", "number", "number", "number", "number", "number", "number"
            ],
            "edge_fields": EDGE_FIELDS,
            "edge_types": [EDGE_TYPES, "string_or_number", "node"],
            "trace_function_info_fields":
                ["function_id", "name", "script_name", "script_id", "line", "column"],
            "trace_node_fields": ["id", "function_info_index", "count", "size", "children"],
            "sample_fields": ["timestamp_us", "last_assigned_id"],
            "location_fields": ["object_index", "script_id", "line", "column"],
        },
        "node_count": graph.node_count(),
        "edge_count": graph.nodes().flat_map(live_edges).count(),
        "trace_function_count": if program.sites.is_empty() { 0 } else { frames.len() },
    });
    let header = header.to_string();
    write!(out, "{{\"snapshot\":{},\"glasslox\":", header.strip_suffix('}').unwrap_or_default())?;
    serde_json::to_writer(&mut *out, &Additions::save(graph, program))?;

    write!(out, "}},\n\"nodes\":[")?;
    let [string, object, closure, synthetic] =
        codes(&NODE_TYPES, ["string", "object", "closure", "synthetic"]);
    let (id, mut next_preview) = (unique_ids(graph), (names.first + names.list.len()) as u64..);
    for node in graph.nodes() {
        let kind = match graph.type_of(node).kind {
            NodeKind::Roots => synthetic,
            NodeKind::String => string,
            NodeKind::Closure => closure,
            NodeKind::Instance(_) | NodeKind::Builtin => object,
        };
        let name = preview(graph, node).and_then(|_| next_preview.next());
        let name = name.unwrap_or(class_names[classes.of(graph, node)]);
        let site = graph.site(node).map_or(0, |site| u64::from(site) + u64::from(FIRST_SITE));
        let (edges, ty, age) = (live_edges(node).count(), graph.type_id(node), graph.age(node));
        let fields =
            [kind, name, id(node), graph.size(node), edges as u64, site, ty.into(), age.into()];
        row(out, node == 0, fields)?;
    }

    write!(out, "],\n\"edges\":[")?;
    let [context, element, property, internal, weak] =
        codes(&EDGE_TYPES, ["context", "element", "property", "internal", "weak"]);
    for (at, (edge, target)) in graph.nodes().flat_map(live_edges).enumerate() {
        let (kind, name) = match graph.edge_name(edge) {
            Some(EdgeName::Field(name) | EdgeName::Key(name)) => (property, name.into()),
            Some(EdgeName::Index(index)) => (element, index.into()),
            Some(EdgeName::Variable(name)) => (context, name.into()),
            Some(EdgeName::Internal(name)) => (internal, name.into()),
            None => (internal, unnamed),
        };
        let (kind, name) = match graph.strong_target(edge) {
            Some(_) => (kind, name),
            None => (weak, if kind == element { unnamed } else { name }),
        };
        row(out, at == 0, [kind, name, u64::from(target) * NODE_FIELDS.len() as u64])?;
    }

    write!(out, "],\n\"trace_function_infos\":[")?;
    frames.iter().enumerate().try_for_each(|(at, &frame)| row(out, at == 0, frame))?;
    write!(out, "],\n\"trace_tree\":[{tree}],\n\"samples\":[],\n\"locations\":[],\n\"strings\":[")?;
    let mut budget = PREVIEW_BUDGET;
    let previews = graph.nodes().filter_map(|node| preview(graph, node)).map(|text| {
        let escapes = text.bytes().filter(|&b| b < b' ' || b == b'"' || b == b'\\').count();
        budget = budget.saturating_sub(text.len() + 5 * escapes + 4);
        if budget > 0 { text } else { "" }
    });
    let symbols = graph.symbols().iter().map(|symbol| &**symbol);
    for (at, text) in symbols.chain(names.list.iter().map(|n| &**n)).chain(previews).enumerate() {
        out.write_all(if at == 0 { b"" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, text)?;
    }
    writeln!(out, "]}}")
}

/// DevTools groups strings and closures by type, which leaves their names free to say more.
fn preview(graph: &HeapGraph, node: NodeId) -> Option<&str> {
    let named = matches!(graph.type_of(node).kind, NodeKind::String | NodeKind::Closure);
    named.then(|| graph.preview(node))?
}

/// The sites, as V8's table of frames and its tree of calls, in which each gets its own branch.
fn allocation_tree(program: &Program, names: &mut Names) -> (Vec<[u64; 6]>, String) {
    let mut frames = vec![[0, names.index("(root)"), names.index(""), 0, 0, 0]];
    let (mut known, mut branches) = (FxHashMap::default(), Vec::new());
    let mut spare_id = program.sites.len() + FIRST_SITE as usize;
    for (site, id) in program.sites.iter().zip(FIRST_SITE..) {
        let mut indices = site.stack.iter().map(|frame| {
            *known.entry(frame).or_insert_with(|| {
                let (at, index) = (sites::caller(program, frame), frames.len() as u64);
                let (function, file) = (names.index(&at.function), names.index(&at.file));
                frames.push([index, function, file, 0, at.line.into(), 1]);
                index
            })
        });
        let (leaf, mut branch) = (indices.next().unwrap_or(0), String::new());
        for caller in indices.rev() {
            branch += &format!("{spare_id},{caller},0,0,[");
            spare_id += 1;
        }
        let (count, bytes, close) =
            (site.allocated_objects, site.allocated_bytes, site.stack.len());
        branches.push(format!("{branch}{id},{leaf},{count},{bytes},[{}", "]".repeat(close.max(1))));
    }
    (frames, format!("1,0,0,0,[{}]", branches.join(",")))
}

#[derive(Default)]
struct Names {
    first: usize,
    list: Vec<String>,
    known: FxHashMap<String, u64>,
}

impl Names {
    fn index(&mut self, name: &str) -> u64 {
        *self.known.entry(name.to_owned()).or_insert_with(|| {
            self.list.push(name.to_owned());
            (self.first + self.list.len() - 1) as u64
        })
    }
}

fn codes<const N: usize>(types: &[&str], wanted: [&str; N]) -> [u64; N] {
    wanted.map(|name| types.iter().position(|&ty| ty == name).expect("a listed type") as u64)
}

#[inline]
fn row<const N: usize>(out: &mut impl Write, first: bool, fields: [u64; N]) -> io::Result<()> {
    for (at, field) in fields.into_iter().enumerate() {
        if at > 0 || !first {
            out.write_all(b",")?;
        }
        match field {
            0..10 => out.write_all(&[b'0' + field as u8])?,
            _ => out.write_all(itoa::Buffer::new().format(field).as_bytes())?,
        }
    }
    out.write_all(b"\n")
}
