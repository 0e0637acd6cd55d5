//! Reading a snapshot, ours or node's, into a heap graph.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use glasslox_events::{EdgeName, GraphDetail, HeapGraph, Node, NodeKind, Refusal};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::scan::{Scanner, damaged};
use super::snapshot::{AGE, EdgeType, Header, LOX_TYPE, NAME, SITE, Snapshot, TYPE};
use super::{Additions, FIRST_SITE, VERSION, devtools};
use crate::Heap;
use crate::heap::filled;
use crate::units::size;

/// The largest file that is read. A heap of 20 million objects takes about a tenth of this.
pub const MAX_SNAPSHOT_BYTES: u64 = 16 << 30;

pub fn read(file: File) -> io::Result<Heap> {
    let too_large =
        || io::Error::other(format!("it is over the limit of {}", size(MAX_SNAPSHOT_BYTES)));
    if file.metadata()?.len() > MAX_SNAPSHOT_BYTES {
        return Err(too_large());
    }
    // A pipe does not tell its length beforehand.
    let mut file = file.take(MAX_SNAPSHOT_BYTES);
    let parsed = parse(Scanner(BufReader::with_capacity(1 << 16, &mut file)));
    let (snapshot, additions) =
        parsed.map_err(|error| if file.limit() == 0 { too_large() } else { error })?;
    into_heap(snapshot, additions).map_err(io::Error::other)
}

/// All that a reader may assume of a later version's header.
#[derive(Deserialize)]
struct AnyHeader {
    glasslox: Option<AnyAdditions>,
}

#[derive(Deserialize)]
struct AnyAdditions {
    version: u32,
}

fn parse(mut input: Scanner<impl BufRead>) -> io::Result<(Snapshot, Option<Additions>)> {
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
        let mut key = Vec::new();
        input.value(&mut key)?;
        input.expect(b':')?;
        match key.trim_ascii() {
            b"\"snapshot\"" => input.value(header.insert(Vec::new()))?,
            b"\"nodes\"" if header.is_some() => nodes = Some(input.integers()?),
            b"\"edges\"" if header.is_some() => edges = Some(input.integers()?),
            b"\"strings\"" if header.is_some() => strings = Some(input.strings()?),
            _ => input.pass(|_| Ok(()))?,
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

    let AnyHeader { glasslox } = serde_json::from_slice(&header).map_err(damaged)?;
    if let Some(version) = glasslox.map(|ours| ours.version).filter(|&version| version > VERSION) {
        return Err(io::Error::other(format!(
            "its format version, {version}, needs a newer glasslox"
        )));
    }
    let header: Header = serde_json::from_slice(&header).map_err(damaged)?;
    Ok((Snapshot::new(&header, nodes, edges, strings)?, header.glasslox))
}

fn into_heap(mut file: Snapshot, additions: Option<Additions>) -> Result<Heap, Refusal> {
    devtools::give_storage_to_owners(&mut file)?;
    let (strong, orphans) = devtools::retaining_edges(&file)?;
    let ours = additions.is_some();
    let (types, program) = additions.unwrap_or_default().restore();
    let mut graph = HeapGraph::empty(GraphDetail::FULL);
    types.iter().for_each(|ty| _ = graph.add_type(&ty.name, ty.kind));

    let mut v8_types = FxHashMap::default();
    let mut symbols = filled(None, file.strings.len())?;
    for node in 0..file.sizes.len() {
        let field = |field| file.field(node, field);
        let type_id = if ours {
            field(LOX_TYPE) as u32
        } else {
            let (name, kind) = devtools::class_of(&file, node);
            // Only objects and groups of roots are told apart by name.
            let named = matches!(kind, NodeKind::Instance(_) | NodeKind::Roots)
                || matches!(file.node_type(node), "object" | "native");
            let key = (field(TYPE), kind, named.then(|| field(NAME)));
            v8_types.try_reserve(1)?;
            *v8_types.entry(key).or_insert_with(|| match name {
                (name, false) => graph.add_type(name, kind),
                (name, true) => graph.add_type(&format!("({name:.80})"), kind),
            })
        };
        let site = field(SITE).checked_sub(FIRST_SITE.into());
        let site = site.filter(|&site| site < program.sites.len() as u64).map(|s| s as u32);
        let (size, age, stable_id) = (file.sizes[node], field(AGE) as u8, file.id(node));
        let id = graph.push_node(Node { type_id, size, site, age, stable_id })?;
        if !matches!(file.node_type(node), "object" | "native" | "synthetic") {
            graph.push_preview(file.node_name(node).chars())?;
        }

        let owner = graph.type_of(id);
        let is_map = ours && owner.kind == NodeKind::Builtin && owner.name == "Map";
        let mut push = |edge: usize| {
            let (kind, name) = (file.edge_type(edge), file.edge_name(edge));
            let mut symbol =
                || *symbols[name].get_or_insert_with(|| graph.add_symbol(file.strings.get(name)));
            let name = match kind {
                EdgeType::Element | EdgeType::Hidden => EdgeName::Index(name as u32),
                EdgeType::Property if is_map => EdgeName::Key(symbol()),
                EdgeType::Property | EdgeType::Shortcut => EdgeName::Field(symbol()),
                EdgeType::Context => EdgeName::Variable(symbol()),
                _ => EdgeName::Internal(symbol()),
            };
            let target = file.target(edge) as u32;
            match strong[edge] {
                true => graph.push_edge(target, name).map(drop),
                false => graph.push_weak_edge(name).map(|e| graph.set_weak_target(e, target)),
            }
        };
        if node > 0 {
            file.edges(node).try_for_each(push)?;
            continue;
        }
        // Paths prefer the root's earlier edges, and its shortcuts lead to the globals.
        let mut edges = Vec::from_iter(file.edges(node));
        edges.sort_by_key(|&edge| file.edge_type(edge) != EdgeType::Shortcut);
        edges.into_iter().try_for_each(&mut push)?;
        for &orphan in &orphans {
            graph.push_edge(orphan as u32, EdgeName::Index(0))?;
        }
    }
    Ok(Heap { graph, program })
}
