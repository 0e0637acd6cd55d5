//! A snapshot's graph as the file has it. Every index is checked before any is used.

use std::io;
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use super::scan::{Integers, Strings, damaged};
use super::{Additions, EDGE_FIELDS, NODE_FIELDS};
use crate::heap::filled;

#[derive(Deserialize)]
pub struct Header {
    meta: Meta,
    node_count: usize,
    edge_count: usize,
    pub glasslox: Option<Additions>,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    node_types: Value,
    edge_fields: Vec<String>,
    edge_types: Value,
}

/// The types of edge that differ in meaning.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeType {
    Context,
    Element,
    Property,
    Internal,
    Hidden,
    Shortcut,
    Weak,
    #[serde(other)]
    Other,
}

/// Rows of integers, whose columns the file names.
struct Rows<Type, const N: usize> {
    cells: Integers,
    width: usize,
    /// Where in a row each field that we know of stands.
    columns: [Option<usize>; N],
    /// What the numbers in the `type` column mean.
    types: Vec<Type>,
}

impl<Type: for<'a> Deserialize<'a>, const N: usize> Rows<Type, N> {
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
pub const TYPE: usize = 0;
pub const NAME: usize = 1;
const ID: usize = 2;
const SIZE: usize = 3;
const EDGE_COUNT: usize = 4;
pub const SITE: usize = 5;
pub const LOX_TYPE: usize = 6;
pub const AGE: usize = 7;
const TARGET: usize = 2;

/// The file's graph, once it is known to be sound.
pub struct Snapshot {
    nodes: Rows<String, 8>,
    edges: Rows<EdgeType, 3>,
    pub strings: Strings,
    first_edges: Vec<u32>,
    /// By edge, decoded once because every pass needs them.
    edge_types: Vec<EdgeType>,
    targets: Vec<u32>,
    pub sizes: Vec<u64>,
}

impl Snapshot {
    pub fn new(
        header: &Header,
        nodes: Integers,
        edges: Integers,
        strings: Strings,
    ) -> io::Result<Self> {
        let Header { meta, node_count, edge_count, glasslox } = header;
        let additions = glasslox.as_ref();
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
        check(additions.is_none_or(Additions::is_plausible), "a size or name is impossibly large")?;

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

        let mut edge_types = filled(EdgeType::Other, *edge_count).map_err(io::Error::other)?;
        let mut targets = filled(0, *edge_count).map_err(io::Error::other)?;
        for edge in 0..*edge_count {
            let (ty, name, cell) =
                (edges.get(edge, TYPE), edges.get(edge, NAME), edges.get(edge, TARGET));
            check(ty < edges.types.len() as u64, "an edge has no type")?;
            edge_types[edge] = edges.types[ty as usize];
            let numbered = matches!(edge_types[edge], EdgeType::Element | EdgeType::Hidden);
            let named = numbered || name < strings.len() as u64;
            check(named, "an edge's name is not among the strings")?;
            let (target, offset) = (cell / nodes.width as u64, cell % nodes.width as u64);
            check(offset == 0 && target < *node_count as u64, "an edge leads to no node")?;
            targets[edge] = target as u32;
        }
        Ok(Self { nodes, edges, strings, first_edges, edge_types, targets, sizes })
    }

    #[inline]
    pub fn field(&self, node: usize, field: usize) -> u64 {
        self.nodes.get(node, field)
    }

    pub fn node_type(&self, node: usize) -> &str {
        &self.nodes.types[self.nodes.get(node, TYPE) as usize]
    }

    pub fn node_name(&self, node: usize) -> &str {
        self.strings.get(self.nodes.get(node, NAME) as usize)
    }

    pub fn id(&self, node: usize) -> u32 {
        self.nodes.get(node, ID) as u32
    }

    pub fn edges(&self, node: usize) -> Range<usize> {
        self.first_edges[node] as usize..self.first_edges[node + 1] as usize
    }

    pub fn edge_type(&self, edge: usize) -> EdgeType {
        self.edge_types[edge]
    }

    /// The number of an element or hidden edge. For any other, an index into the strings.
    pub fn edge_name(&self, edge: usize) -> usize {
        self.edges.get(edge, NAME) as usize
    }

    pub fn target(&self, edge: usize) -> usize {
        self.targets[edge] as usize
    }
}
