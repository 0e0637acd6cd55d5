//! The objects that keep the most alive: the top of the dominator tree.
//!
//! Each link of a long list dominates the rest of it, and would fill the table. So a structure that
//! repeats, be it a list or a tree, is folded into the row of its head.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use glasslox_events::NodeKind;

use super::{Classes, Paths, Subscripts};
use crate::{DominatorTree, Heap, RetainerRow};

/// A structure repeats if its head's class appears this often...
const REPEATS: usize = 4;
/// ...within this many steps down its heaviest branch.
const LOOKAHEAD: usize = 32;

pub(crate) fn rows(
    heap: &Heap,
    classes: &Classes,
    tree: DominatorTree,
    top: usize,
) -> Vec<RetainerRow> {
    let graph = &heap.graph;
    let class_at = |place| classes.of(graph, tree.node(place));
    let (mut rows, mut nodes) = (Vec::new(), Vec::new());
    // Best first. No child outweighs its parent, so the rows come out largest first.
    let mut candidates = BTreeSet::new();
    let mut expanding = tree.places().next().map(|root| (root, None));
    while let Some((head, parent)) = expanding {
        let links = if head == 0 { Vec::new() } else { link_classes(&tree, head, class_at) };
        let id = (head != 0).then(|| heap.id(tree.node(head)));
        let (mut below, mut folded) = (head + 1..tree.subtree(head).end, 0);
        while let Some(place) = below.next() {
            if links.contains(&class_at(place)) {
                folded += 1;
            } else if graph.type_of(tree.node(place)).kind != NodeKind::Roots {
                let name = &classes.rows[class_at(place)].class;
                let candidate = (Reverse(tree.retained(place)), name, tree.node(place), place, id);
                if candidates.len() < top || candidates.last().is_some_and(|&w| candidate < w) {
                    candidates.insert(candidate);
                }
                if candidates.len() > top {
                    candidates.pop_last();
                }
                below.start = tree.subtree(place).end;
            }
        }
        if let Some(id) = id {
            let node = tree.node(head);
            let class = classes.rows[class_at(head)].class.clone();
            let (bytes, retained, site) = (graph.size(node), tree.retained(head), heap.site(node));
            let path = String::new();
            rows.push(RetainerRow { id, class, bytes, retained, path, parent, folded, site });
            nodes.push(node);
        }
        let next = candidates.pop_first().filter(|_| rows.len() < top);
        expanding = next.map(|(.., place, parent)| (place, parent));
    }
    drop(tree);
    if let Ok(paths) = Paths::new(graph) {
        rows.iter_mut()
            .zip(nodes)
            .for_each(|(row, node)| row.path = paths.spell(node, Subscripts::Exact));
    }
    rows
}

/// The classes of the links, if `head` starts a structure that repeats.
fn link_classes(
    tree: &DominatorTree,
    head: usize,
    class_at: impl Fn(usize) -> usize,
) -> Vec<usize> {
    let heaviest = |&place: &usize| tree.children(place).max_by_key(|&child| tree.retained(child));
    let (mut classes, mut repeats) = (Vec::new(), 0);
    for class in std::iter::successors(Some(head), heaviest).take(LOOKAHEAD).map(&class_at) {
        if !classes.contains(&class) {
            classes.push(class);
        }
        repeats += usize::from(class == classes[0]);
        if repeats == REPEATS {
            return classes;
        }
    }
    Vec::new()
}
