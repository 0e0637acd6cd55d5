//! Reading a snapshot, ours or node's. Every index in the file is checked before any is used.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use glasslox_events::{EdgeName, GraphDetail, HeapGraph, Node, NodeKind, Refusal};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::scan::{Integers, Scanner, damaged};
use super::{Additions, EDGE_FIELDS, FIRST_SITE, NODE_FIELDS, VERSION, devtools};
use crate::Heap;
use crate::heap::filled;

pub fn read(file: impl Read) -> io::Result<Heap> {
    let mut input = Scanner(BufReader::with_capacity(1 << 16, file));
    let foreign = |what| io::Error::other(format!("it is {what}, not a .heapsnapshot"));
    match input.0.fill_buf()? {
        [] => return Err(foreign("an empty file")),
        [0x1f, 0x8b, ..] => return Err(foreign("gzip data, such as a pprof profile")),
        start if start.starts_with(b"JAVA PROFILE") => return Err(foreign("an HPROF dump")),
        _ => {}
    }
    if !input.eat(b'{')? {
        return Err(foreign("something other than a JSON object"));
    }
    let (mut header, mut nodes, mut edges, mut strings) = (None, None, None, None);
    let mut more = !input.eat(b'}')?;
    while more {
        let key = input.value()?;
        input.expect(b':')?;
        match key.trim_ascii() {
            b"\"snapshot\"" => header = Some(input.value()?),
            b"\"nodes\"" if header.is_some() => nodes = Some(input.integers()?),
            b"\"edges\"" if header.is_some() => edges = Some(input.integers()?),
            b"\"strings\"" => strings = Some(input.value()?),
            _ => drop(input.value()?),
        }
        more = input.eat(b',')?;
        if !more {
            input.expect(b'}')?;
        }
    }
    let header = header.ok_or_else(|| foreign("JSON without a \"snapshot\" key"))?;
    let (Some(nodes), Some(edges), Some(strings)) = (nodes, edges, strings) else {
        return Err(damaged("its nodes, edges or strings are missing"));
    };

    let header: Header = serde_json::from_slice(&header).map_err(damaged)?;
    let version = header.glasslox["version"].as_u64().unwrap_or(0);
    if version > VERSION.into() {
        return Err(io::Error::other(format!(
            "its format version, {version}, needs a newer glasslox"
        )));
    }
    let additions = Option::<Additions>::deserialize(&header.glasslox).map_err(damaged)?;
    let strings = serde_json::from_slice(&strings).map_err(damaged)?;
    let file = Snapshot::new(&header, nodes, edges, strings, additions.as_ref())?;
    file.into_heap(additions).map_err(io::Error::other)
}

#[derive(Deserialize)]
struct Header {
    meta: Meta,
    node_count: usize,
    edge_count: usize,
    #[serde(default)]
    glasslox: Value,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    node_types: Value,
    edge_fields: Vec<String>,
    edge_types: Value,
}

/// A string that may hold half of a surrogate pair, as V8's do when it has cut one short.
struct Text<'a>(Cow<'a, str>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl<'a> de::Visitor<'a> for Lossy {
            type Value = Text<'a>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }
            fn visit_borrowed_bytes<E>(self, bytes: &'a [u8]) -> Result<Text<'a>, E> {
                Ok(Text(String::from_utf8_lossy(bytes)))
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'a>, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned().into()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}

/// Rows of integers, whose columns the file names.
struct Rows<const N: usize> {
    cells: Integers,
    width: usize,
    /// Where in a row each field that we know of stands.
    columns: [Option<usize>; N],
    /// What the numbers in the `type` column mean.
    types: Vec<String>,
}

impl<const N: usize> Rows<N> {
    fn new(
        cells: Integers,
        fields: &[String],
        types: &Value,
        known: [&str; N],
    ) -> io::Result<Self> {
        let columns = known.map(|name| fields.iter().position(|field| field == name));
        if let Some(missing) = (0..N.min(SITE)).find(|&field| columns[field].is_none()) {
            return Err(damaged(format!("it has no {} field", known[missing])));
        }
        let types = Vec::deserialize(&types[columns[TYPE].unwrap_or(0)]).map_err(damaged)?;
        Ok(Self { cells, width: fields.len(), columns, types })
    }

    /// A field that the file lacks is 0.
    #[inline]
    fn get(&self, row: usize, field: usize) -> u64 {
        self.columns[field].map_or(0, |column| self.cells.get(row * self.width + column))
    }
}

// Positions in `NODE_FIELDS`, of which those from `SITE` on are optional, and in `EDGE_FIELDS`.
const TYPE: usize = 0;
const NAME: usize = 1;
const ID: usize = 2;
const SIZE: usize = 3;
const EDGE_COUNT: usize = 4;
const SITE: usize = 5;
const LOX_TYPE: usize = 6;
const AGE: usize = 7;
const TARGET: usize = 2;

/// The file's graph, once it is known to be sound.
pub struct Snapshot<'a> {
    nodes: Rows<8>,
    edges: Rows<3>,
    strings: Vec<Text<'a>>,
    first_edges: Vec<u32>,
    pub sizes: Vec<u64>,
}

impl<'a> Snapshot<'a> {
    fn new(
        header: &Header,
        nodes: Integers,
        edges: Integers,
        strings: Vec<Text<'a>>,
        additions: Option<&Additions>,
    ) -> io::Result<Self> {
        let Header { meta, node_count, edge_count, .. } = header;
        let nodes = Rows::new(nodes, &meta.node_fields, &meta.node_types, NODE_FIELDS)?;
        let edges = Rows::new(edges, &meta.edge_fields, &meta.edge_types, EDGE_FIELDS)?;
        let check = |sound: bool, fault| if sound { Ok(()) } else { Err(damaged(fault)) };
        let holds = |cells: &Integers, rows: usize, width: usize| {
            rows >> 31 == 0 && rows.checked_mul(width) == Some(cells.len())
        };
        check(
            holds(&nodes.cells, *node_count, nodes.width),
            "node_count does not match the nodes",
        )?;
        check(
            holds(&edges.cells, *edge_count, edges.width),
            "edge_count does not match the edges",
        )?;
        check(*node_count > 0, "it has no root")?;
        check(additions.is_none_or(Additions::is_plausible), "a size is impossibly large")?;

        let mut first_edges = filled(0, node_count + 1).map_err(io::Error::other)?;
        let mut sizes = filled(0, *node_count).map_err(io::Error::other)?;
        let (mut bytes, lox_types) = (0, additions.map_or(1, |ours| ours.types.len()));
        for node in 0..*node_count {
            let below = |field, limit: usize| nodes.get(node, field) < limit as u64;
            check(
                below(TYPE, nodes.types.len()) && below(LOX_TYPE, lox_types),
                "a node has no type",
            )?;
            check(below(NAME, strings.len()), "a node's name is not among the strings")?;
            check(nodes.get(node, ID) >> 32 == 0, "a node's id is too large")?;
            let end = u64::from(first_edges[node]) + nodes.get(node, EDGE_COUNT);
            check(end <= *edge_count as u64, "the nodes claim more edges than there are")?;
            (first_edges[node + 1], sizes[node]) = (end as u32, nodes.get(node, SIZE));
            bytes += sizes[node];
            check(bytes >> 56 == 0, "a size is impossibly large")?;
        }
        check(first_edges[*node_count] as usize == *edge_count, "some edges belong to no node")?;

        let file = Self { nodes, edges, strings, first_edges, sizes };
        for edge in 0..*edge_count {
            let below = |field, limit: usize| file.edges.get(edge, field) < limit as u64;
            check(below(TYPE, file.edges.types.len()), "an edge has no type")?;
            let named = below(NAME, file.strings.len()) || is_numbered(file.edge_type(edge));
            check(named, "an edge's name is not among the strings")?;
            let aligned = file.edges.get(edge, TARGET).is_multiple_of(file.nodes.width as u64);
            check(aligned && below(TARGET, file.nodes.cells.len()), "an edge leads to no node")?;
        }
        Ok(file)
    }

    pub fn node_type(&self, node: usize) -> &str {
        &self.nodes.types[self.nodes.get(node, TYPE) as usize]
    }

    pub fn node_name(&self, node: usize) -> &str {
        &self.strings[self.nodes.get(node, NAME) as usize].0
    }

    pub fn id(&self, node: usize) -> u32 {
        self.nodes.get(node, ID) as u32
    }

    pub fn edges(&self, node: usize) -> Range<usize> {
        self.first_edges[node] as usize..self.first_edges[node + 1] as usize
    }

    pub fn edge_type(&self, edge: usize) -> &str {
        &self.edges.types[self.edges.get(edge, TYPE) as usize]
    }

    /// Not for a numbered edge.
    pub fn edge_name(&self, edge: usize) -> &str {
        &self.strings[self.edges.get(edge, NAME) as usize].0
    }

    pub fn target(&self, edge: usize) -> usize {
        self.edges.get(edge, TARGET) as usize / self.nodes.width
    }

    fn into_heap(mut self, additions: Option<Additions>) -> Result<Heap, Refusal> {
        devtools::give_storage_to_owners(&mut self)?;
        let (strong, orphans) = devtools::retaining_edges(&self)?;
        let ours = additions.is_some();
        let (types, program) = additions.unwrap_or_default().restore();
        let mut graph = HeapGraph::empty(GraphDetail::FULL);
        types.iter().for_each(|ty| _ = graph.add_type(&ty.name, ty.kind));

        let mut v8_types = FxHashMap::default();
        let mut symbols = filled(None, self.strings.len())?;
        for node in 0..self.sizes.len() {
            let field = |field| self.nodes.get(node, field);
            let type_id = if ours {
                field(LOX_TYPE) as u32
            } else {
                let (name, kind) = devtools::class_of(&self, node);
                *v8_types.entry((name, kind)).or_insert_with(|| match name {
                    (name, false) => graph.add_type(name, kind),
                    (name, true) => graph.add_type(&format!("({name})"), kind),
                })
            };
            let site = field(SITE).checked_sub(FIRST_SITE.into());
            let site = site.filter(|&site| site < program.sites.len() as u64).map(|s| s as u32);
            let (size, age, stable_id) = (self.sizes[node], field(AGE) as u8, self.id(node));
            let id = graph.push_node(Node { type_id, size, site, age, stable_id })?;
            if !matches!(self.node_type(node), "object" | "native" | "synthetic") {
                graph.push_preview(self.node_name(node).chars())?;
            }

            let owner = graph.type_of(id);
            let is_map = ours && owner.kind == NodeKind::Builtin && owner.name == "Map";
            let mut push = |edge: usize| {
                let (kind, name) = (self.edge_type(edge), self.edges.get(edge, NAME));
                let mut symbol = || {
                    *symbols[name as usize]
                        .get_or_insert_with(|| graph.intern(self.edge_name(edge)))
                };
                let name = match kind {
                    _ if is_numbered(kind) => EdgeName::Index(name as u32),
                    "property" if is_map => EdgeName::Key(symbol()),
                    "property" | "shortcut" => EdgeName::Field(symbol()),
                    "context" => EdgeName::Variable(symbol()),
                    _ => EdgeName::Internal(symbol()),
                };
                let target = self.target(edge) as u32;
                match strong[edge] {
                    true => graph.push_edge(target, name).map(drop),
                    false => graph.push_weak_edge(name).map(|e| graph.set_weak_target(e, target)),
                }
            };
            if node > 0 {
                self.edges(node).try_for_each(push)?;
                continue;
            }
            // Paths prefer the root's earlier edges, and its shortcuts lead to the globals.
            let mut edges = Vec::from_iter(self.edges(node));
            edges.sort_by_key(|&edge| self.edge_type(edge) != "shortcut");
            edges.into_iter().try_for_each(&mut push)?;
            for &orphan in &orphans {
                graph.push_edge(orphan as u32, EdgeName::Index(0))?;
            }
        }
        Ok(Heap { graph, program })
    }
}

fn is_numbered(edge_type: &str) -> bool {
    matches!(edge_type, "element" | "hidden")
}
