//! The dominator tree, by the simple form of Lengauer and Tarjan's algorithm.
//!
//! `d` dominates `v` if every path from the root to `v` passes through `d`. Freeing `d` would free
//! exactly what it dominates, so the size of its subtree is its retained size.
//!
//! The algorithm numbers the nodes depth first, and works on those numbers alone. The
//! *semidominator* of `w` is the least `v` with a path to `w` whose inner nodes are all above `w`.
//! It is either the immediate dominator or a clue to it.

use std::ops::Range;

use glasslox_events::{HeapGraph, NodeId, Refusal};

use super::filled;

const NONE: u32 = u32::MAX;

/// The tree, flattened so that each node is followed by all that it dominates. A *place* is a
/// position in that order; the root is at place 0.
///
/// ```text
///   root ─▶ a ─▶ b ─▶ d        place   0     1  2  3  4
///           └──▶ c ───▲        node    root  a  b  d  c
///                              extent  5     4  1  1  1
/// ```
pub struct DominatorTree {
    nodes: Vec<NodeId>,
    extents: Vec<u32>,
    /// The bytes at all places before each, so that a subtree's size is one subtraction.
    bytes_before: Vec<u64>,
}

impl DominatorTree {
    /// Nodes that the root cannot reach by strong edges have no place.
    pub fn new(graph: &HeapGraph) -> Result<Self, Refusal> {
        let (order, mut idom) = immediate_dominators(graph)?;
        let count = order.len();

        // A dominator is numbered before what it dominates, so each pass is a plain loop.
        let mut extent = filled(1, count)?;
        for v in (1..count).rev() {
            extent[idom[v] as usize] += extent[v];
        }
        let (mut nodes, mut extents) = (filled(HeapGraph::ROOT, count)?, filled(0, count)?);
        for v in 0..count {
            // Once a node is placed, its `idom` entry holds the next free place below it.
            let dominator = idom[v] as usize;
            let place = if v == 0 { 0 } else { idom[dominator] };
            idom[dominator] = place + extent[v];
            idom[v] = place + 1;
            (nodes[place as usize], extents[place as usize]) = (order[v], extent[v]);
        }
        drop((order, idom, extent));

        let mut bytes_before = filled(0, count + 1)?;
        for (place, &node) in nodes.iter().enumerate() {
            bytes_before[place + 1] = bytes_before[place] + graph.size(node);
        }
        Ok(Self { nodes, extents, bytes_before })
    }

    pub fn places(&self) -> Range<usize> {
        0..self.nodes.len()
    }

    #[inline]
    pub fn node(&self, place: usize) -> NodeId {
        self.nodes[place]
    }

    /// The places of a node and of all that it dominates.
    #[inline]
    pub fn subtree(&self, place: usize) -> Range<usize> {
        place..place + self.extents[place] as usize
    }

    #[inline]
    pub fn retained(&self, place: usize) -> u64 {
        self.bytes_before[self.subtree(place).end] - self.bytes_before[place]
    }

    /// The places of the nodes that this one dominates immediately.
    pub fn children(&self, place: usize) -> impl Iterator<Item = usize> {
        let end = self.subtree(place).end;
        let inside = move |child: usize| (child < end).then_some(child);
        std::iter::successors(inside(place + 1), move |&child| inside(self.subtree(child).end))
    }
}

/// The nodes in depth-first order, and the number of each one's immediate dominator.
fn immediate_dominators(graph: &HeapGraph) -> Result<(Vec<NodeId>, Vec<u32>), Refusal> {
    if graph.node_count() == 0 {
        return Ok((Vec::new(), Vec::new()));
    }
    let Search { order, number, parent } = Search::new(graph)?;
    let count = order.len();

    // An edge from a lower number is a candidate for semidominator as it stands. Only the others,
    // which a tree or a list does not have, need storing. The sources of those that lead to `w`
    // are `later[start[w]..start[w + 1]]`.
    let (mut semi, mut start) = (filled(0, count)?, filled(0u32, count + 1)?);
    semi.copy_from_slice(&parent);
    let edges = || {
        let numbered = graph.nodes().zip(&number).filter(|&(_, &v)| v != NONE);
        numbered.flat_map(|(node, &v)| graph.successors(node).map(move |to| (v, to as usize)))
    };
    edges().for_each(|(v, to)| match number[to] {
        w if v > w => start[w as usize] += 1,
        w => semi[w as usize] = semi[w as usize].min(v),
    });
    for w in 0..count {
        start[w + 1] += start[w];
    }
    let mut later = filled(0, start[count] as usize)?;
    edges().filter(|&(v, to)| v > number[to]).for_each(|(v, to)| {
        let free = &mut start[number[to] as usize];
        *free -= 1;
        later[*free as usize] = v;
    });
    drop(number);

    let mut forest = Forest { ancestor: parent, best: filled(0, count)?, semi };
    // One array serves three times over. Before `w`'s turn, `idom[w]` heads the list of the nodes
    // whose semidominator is `w`; then it links `w` into such a list; at last it is the answer.
    let mut idom = filled(NONE, count)?;
    for w in (0..count).rev() {
        let mut waiting = idom[w];
        while waiting != NONE {
            let v = waiting as usize;
            let u = forest.eval(v, w);
            waiting = idom[v];
            idom[v] = if forest.semi[u] < forest.semi[v] { u as u32 } else { w as u32 };
        }
        for &v in &later[start[w] as usize..start[w + 1] as usize] {
            let u = forest.eval(v as usize, w);
            forest.semi[w] = forest.semi[w].min(forest.semi[u]);
        }
        forest.best[w] = w as u32;
        let semi = forest.semi[w];
        idom[w] = if semi == forest.ancestor[w] {
            semi
        } else {
            std::mem::replace(&mut idom[semi as usize], w as u32)
        };
    }
    // Where the semidominator was only a clue, it named a node with the same dominator.
    for w in 1..count {
        if idom[w] != forest.semi[w] {
            idom[w] = idom[idom[w] as usize];
        }
    }
    Ok((order, idom))
}

/// A depth-first numbering.
struct Search {
    /// The node with each number.
    order: Vec<NodeId>,
    /// The number of each node.
    number: Vec<u32>,
    /// By number, the number of the node from which the search came.
    parent: Vec<u32>,
}

impl Search {
    fn new(graph: &HeapGraph) -> Result<Self, Refusal> {
        let nodes = graph.node_count() as usize;
        let (mut order, mut parent) = (filled(HeapGraph::ROOT, nodes)?, filled(0, nodes)?);
        let (mut number, mut edges_done) = (filled(NONE, nodes)?, filled(0, nodes)?);
        number[HeapGraph::ROOT as usize] = 0;
        // The parents are the stack.
        let (mut v, mut count) = (0, 1);
        loop {
            let edges = graph.edges(order[v]);
            let fresh = (edges.start + edges_done[v]..edges.end).find_map(|edge| {
                let target = graph.strong_target(edge)?;
                (number[target as usize] == NONE).then_some((edge, target))
            });
            match fresh {
                Some((edge, target)) => {
                    edges_done[v] = edge + 1 - edges.start;
                    number[target as usize] = count as u32;
                    (order[count], parent[count]) = (target, v as u32);
                    (v, count) = (count, count + 1);
                }
                None if v == 0 => break,
                None => v = parent[v] as usize,
            }
        }
        order.truncate(count);
        parent.truncate(count);
        Ok(Self { order, number, parent })
    }
}

/// The part of the search tree that has had its turn, with paths shortened as they are walked.
struct Forest {
    ancestor: Vec<u32>,
    /// The node with the least semidominator from here up to, but without, `ancestor`.
    best: Vec<u32>,
    semi: Vec<u32>,
}

impl Forest {
    /// The node with the least semidominator among `v` and its ancestors numbered above `turn`.
    #[inline]
    fn eval(&mut self, v: usize, turn: usize) -> usize {
        // Going up, reverse the links, so that coming down again needs no stack.
        let (mut at, mut below) = (v, NONE);
        while self.ancestor[at] as usize > turn {
            let above = std::mem::replace(&mut self.ancestor[at], below);
            (at, below) = (above as usize, at as u32);
        }
        let (top, mut best) = (self.ancestor[at], self.best[at]);
        while below != NONE {
            let at = below as usize;
            below = std::mem::replace(&mut self.ancestor[at], top);
            if self.semi[self.best[at] as usize] <= self.semi[best as usize] {
                best = self.best[at];
            }
            self.best[at] = best;
        }
        best as usize
    }
}
