//! The dominator tree, folded into rows that each stand for objects held in the same way.
//!
//! ```text
//!   cache ──[0]──▶ Entry ─.next─▶ Entry ─.next─▶ Entry       cache           List
//!       └───[1]──▶ Entry ─.next─▶ Entry                      └ [*]           2 Entry
//!                                                              └ .next       2 Entry, and 1 link
//! ```
//!
//! A row's *heads* are the members that hang from the row above. None dominates another, so the
//! sum of their retained sizes is exactly what the row retains.

use std::cmp::Reverse;

use glasslox_events::{EdgeName, HeapGraph, NodeId, NodeKind};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::DominatorTree;
use crate::heap::{Classes, Paths};

/// In a heap of no more objects than this, each has a row to itself.
pub const SMALL: u32 = 300;
/// An item of a list or map that retains this share of the heap has a row to itself.
const NOTABLE: u64 = 50;
/// How many rows up a structure may repeat itself.
const LOOKBACK: usize = 6;
/// Past these, objects join the row of their dominator.
const MAX_DEPTH: usize = 40;
const MAX_ROWS: usize = 100_000;

#[derive(Default, Serialize)]
pub struct Row {
    /// An earlier row. The first is the whole heap, and its own parent.
    pub parent: usize,
    /// The head that retains the most, and of those the nearest to a root.
    pub example: NodeId,
    pub heads: u64,
    /// The other members: the later links of a list, or the inner nodes of a tree.
    links: u64,
    /// The members' shallow sizes.
    bytes: u64,
    pub retained: u64,
    #[serde(skip)]
    kind: Kind,
}

#[derive(Default)]
struct Kind {
    class: usize,
    name: Option<EdgeName>,
    depth: usize,
    example_retains: u64,
    /// The classes of the structure that repeats from here, if one does.
    link_classes: Vec<usize>,
}

pub fn fold(graph: &HeapGraph, classes: &Classes, tree: &DominatorTree, paths: &Paths) -> Vec<Row> {
    let (total, small) = (tree.retained(0), graph.node_count() <= SMALL);
    let kind = Kind { class: usize::MAX, ..Kind::default() };
    let mut rows = vec![Row { retained: total, kind, ..Row::default() }];
    let mut known = FxHashMap::default();
    // The rows of the current place's dominators, each with the place where it stops dominating.
    let mut open = vec![(0, usize::MAX)];
    for place in tree.places().filter(|&at| graph.type_of(tree.node(at)).kind != NodeKind::Roots) {
        while open.pop_if(|&mut (_, end)| end <= place).is_some() {}
        let (node, retained) = (tree.node(place), tree.retained(place));
        let (parent, class) = (open[open.len() - 1].0, classes.of(graph, node));
        let above = &rows[parent].kind;
        let full = !small && (above.depth == MAX_DEPTH || rows.len() == MAX_ROWS);
        if full || above.link_classes.contains(&class) {
            rows[parent].links += 1;
            rows[parent].bytes += graph.size(node);
            continue;
        }

        let is_item = |name: &_| matches!(name, EdgeName::Index(_) | EdgeName::Key(_));
        let name = graph.edge_name(paths.holder(node).0).filter(|name| !is_item(name));
        let alone = small || rows[parent].heads <= 1 && retained >= total / NOTABLE;
        let at = *known.entry((parent, class, name, alone.then_some(node))).or_insert_with(|| {
            let mut kind =
                Kind { class, name, depth: rows[parent].kind.depth + 1, ..Kind::default() };
            if !small {
                let is_instance = matches!(graph.type_of(node).kind, NodeKind::Instance(_));
                kind.link_classes = repeating(&rows, parent, &kind, is_instance);
            }
            rows.push(Row { parent, kind, ..Row::default() });
            rows.len() - 1
        });
        let row = &mut rows[at];
        row.heads += 1;
        row.bytes += graph.size(node);
        row.retained += retained;
        if (retained, Reverse(node)) > (row.kind.example_retains, Reverse(row.example)) {
            (row.example, row.kind.example_retains) = (node, retained);
        }
        open.push((at, tree.subtree(place).end));
    }
    rows
}

/// The classes from `parent` up to a row that is like `new`, or none if there is no such row.
fn repeating(rows: &[Row], parent: usize, new: &Kind, is_instance: bool) -> Vec<usize> {
    let above = std::iter::successors(Some(parent), |&at| Some(rows[at].parent));
    let above = above.take(LOOKBACK).map(|at| &rows[at].kind);
    // A list within a list is no repetition, unless it is reached in the same way.
    let alike = |kind: &Kind| kind.class == new.class && (is_instance || kind.name == new.name);
    let period = above.clone().position(alike).map_or(0, |steps| steps + 1);
    above.take(period).map(|kind| kind.class).collect()
}
