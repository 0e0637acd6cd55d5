//! Objects grouped by how they are held, so that a million of them take one line to explain.
//!
//! Two objects are in one group if they have the same class and the same path but for subscripts:
//! `cache.entries[*].value`. The later links of a list or a tree join the group of the first.

use std::hash::BuildHasher;

use glasslox_events::{EdgeName, HeapGraph, NodeId, NodeKind, Refusal};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Classes, Paths, Subscripts, filled, spell_edge};
use crate::Heap;

/// How many steps back a structure may repeat itself.
const LOOKBACK: usize = 6;

pub(crate) struct Holders<'a> {
    paths: Paths<'a>,
    pub groups: Vec<Group>,
}

#[derive(Default)]
pub(crate) struct Group {
    /// An index into [`Classes::rows`].
    pub class: usize,
    pub count: u64,
    pub bytes: u64,
    /// The member nearest to a root.
    pub first: NodeId,
    /// Whether some members hang from others.
    pub linked: bool,
    /// A hash of the path, by which to find the same group in another heap.
    pub signature: u64,
    parent: usize,
    name: Option<EdgeName>,
}

impl<'a> Holders<'a> {
    pub fn new(Heap { graph, .. }: &'a Heap, classes: &Classes) -> Result<Self, Refusal> {
        let paths = Paths::new(graph)?;
        let mut group_of = filled(0u32, graph.node_count() as usize)?;
        let mut groups = vec![Group { class: usize::MAX, ..Group::default() }];
        let mut known = FxHashMap::default();
        for &node in &paths.order {
            let ((edge, holder), class) = (paths.holder(node), classes.of(graph, node));
            let parent = group_of[holder as usize] as usize;
            let is_field = |name: &_| !matches!(name, EdgeName::Index(_) | EdgeName::Key(_));
            let name = graph.edge_name(edge).filter(is_field);
            known.try_reserve(1)?;
            groups.try_reserve(1)?;
            let group = *known.entry((parent, name, class)).or_insert_with(|| {
                // A list within a list is no repetition, unless it is reached in the same way.
                let any_name = matches!(graph.type_of(node).kind, NodeKind::Instance(_));
                let above = std::iter::successors(Some(parent), |&at| Some(groups[at].parent));
                let same = |&at: &usize| {
                    groups[at].class == class && (any_name || groups[at].name == name)
                };
                if let Some(earlier) = above.take(LOOKBACK).find(same) {
                    groups[earlier].linked = true;
                    return earlier;
                }
                let step = (spell_edge(graph, edge, Subscripts::Any), &classes.rows[class].class);
                let signature = FxBuildHasher.hash_one((groups[parent].signature, step));
                groups.push(Group {
                    class,
                    first: node,
                    signature,
                    parent,
                    name,
                    ..Group::default()
                });
                groups.len() - 1
            });
            group_of[node as usize] = group as u32;
            groups[group].count += u64::from(graph.size(node) > 0);
            groups[group].bytes += graph.size(node);
        }
        groups.retain(|group| group.count > 0 && group.first != HeapGraph::ROOT);
        Ok(Self { paths, groups })
    }

    pub fn path(&self, group: &Group) -> String {
        self.paths
            .spell(group.first, if group.count > 1 { Subscripts::Any } else { Subscripts::Exact })
    }
}
