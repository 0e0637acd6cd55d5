//! The dominator tree, by the simple form of Lengauer and Tarjan's algorithm.
//!
//! `d` dominates `v` if every path from the root to `v` passes through `d`. Freeing `d` would free
//! exactly what it dominates, so the size of its subtree is its retained size.
//!
//! The algorithm numbers the nodes depth first, and works on those numbers alone. The
//! *semidominator* of `w` is the least `v` with a path to `w` whose inner nodes are all above `w`.
//! It is either the immediate dominator or a clue to it.

use std::mem::{replace, take};
use std::ops::Range;

use glasslox_events::{HeapGraph, NodeId, NodeKind, Refusal};

use super::filled;

const NONE: u32 = u32::MAX;
/// Marks a node that has the same dominator as the one in the other bits.
const SAME_AS: u32 = 1 << 31;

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
    /// Nodes that the root cannot reach by strong edges have no place. The root's groups count as
    /// part of it, so they dominate nothing.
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

/// What is known of the node with one number. It is one record so that it is one cache miss.
#[derive(Clone, Copy, Default)]
struct Vertex {
    /// The node from which the search came. After this node's turn, `eval` moves it upward.
    ancestor: u32,
    /// The least semidominator from here up to, but without, `ancestor`.
    semi: u32,
    /// The node that has that semidominator. Until this node's turn, a position among edges.
    best: u32,
}

/// The nodes in depth-first order, and the number of each one's immediate dominator.
fn immediate_dominators(graph: &HeapGraph) -> Result<(Vec<NodeId>, Vec<u32>), Refusal> {
    if graph.node_count() == 0 {
        return Ok((Vec::new(), Vec::new()));
    }
    let Search { order, number, mut forest } = Search::new(graph)?;
    let mut later = later_sources(graph, &number, &mut forest)?;

    // One array serves three times over. Before `w`'s turn, `idom[w]` heads the list of the nodes
    // whose semidominator is `w`; then it links `w` into such a list; at last it is the answer.
    let mut idom = number;
    idom.truncate(order.len());
    idom.fill(NONE);
    for w in (0..order.len() as u32).rev() {
        let mut waiting = idom[w as usize];
        while waiting != NONE {
            let found = eval(&mut forest, waiting, w);
            let answer = if found.semi < w { SAME_AS | found.best } else { w };
            waiting = replace(&mut idom[waiting as usize], answer);
        }
        let Vertex { ancestor, semi, best: first } = forest[w as usize];
        let sources = later.drain(first as usize..);
        let semi = sources.map(|v| eval(&mut forest, v, w).semi).fold(semi, u32::min);
        forest[w as usize] = Vertex { ancestor, semi, best: w };
        idom[w as usize] =
            if semi == ancestor { semi } else { replace(&mut idom[semi as usize], w) };
    }
    for w in 1..idom.len() {
        if idom[w] & SAME_AS != 0 {
            idom[w] = idom[(idom[w] & !SAME_AS) as usize];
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
    /// By number.
    forest: Vec<Vertex>,
}

impl Search {
    fn new(graph: &HeapGraph) -> Result<Self, Refusal> {
        let nodes = graph.node_count() as usize;
        let (mut order, mut number) = (filled(HeapGraph::ROOT, nodes)?, filled(NONE, nodes)?);
        let mut forest = filled(Vertex::default(), nodes)?;
        number[HeapGraph::ROOT as usize] = 0;
        // The ancestors are the stack, and `best` counts the edges that each has tried.
        let (mut v, mut count) = (0, 1);
        loop {
            let edges = graph.edges(order[v]);
            let fresh = (edges.start + take(&mut forest[v].best)..edges.end).find_map(|edge| {
                let target = graph.strong_target(edge)?;
                (number[target as usize] == NONE).then_some((edge, target))
            });
            match fresh {
                Some((edge, target)) => {
                    forest[v].best = edge + 1 - edges.start;
                    (number[target as usize], order[count]) = (count as u32, target);
                    forest[count] = Vertex { ancestor: v as u32, semi: v as u32, best: 0 };
                    (v, count) = (count, count + 1);
                }
                None if v == 0 => break,
                None => v = forest[v].ancestor as usize,
            }
        }
        order.truncate(count);
        forest.truncate(count);
        Ok(Self { order, number, forest })
    }
}

/// The sources of the edges that lead to a lower number, sorted by target. Those that lead to `w`
/// start at `forest[w].best`. The source of any other edge is a candidate for semidominator as it
/// stands, so a tree or a list stores nothing.
fn later_sources(
    graph: &HeapGraph,
    number: &[u32],
    forest: &mut [Vertex],
) -> Result<Vec<u32>, Refusal> {
    // Nothing can improve on the root as a semidominator. That spares us the commonest edge of
    // all, from an instance to its class, whenever a variable holds the class.
    let mut groups = graph.successors(HeapGraph::ROOT).collect::<Vec<_>>();
    groups.retain(|&node| graph.type_of(node).kind == NodeKind::Roots);
    groups.sort_unstable();
    groups.dedup();
    for held in groups.into_iter().flat_map(|group| graph.successors(group)) {
        forest[number[held as usize] as usize].semi = 0;
    }

    let edges = || {
        let numbered = graph.nodes().zip(number).filter(|&(_, &v)| v != NONE);
        numbered.flat_map(|(node, &v)| graph.successors(node).map(move |to| (v, to as usize)))
    };
    edges().for_each(|(v, to)| {
        let w = &mut forest[number[to] as usize];
        w.best += u32::from(v > number[to]);
        w.semi = w.semi.min(v);
    });
    let mut total = 0;
    for w in forest.iter_mut() {
        total += if w.semi == 0 { 0 } else { w.best };
        w.best = total;
    }
    let mut later = filled(0, total as usize)?;
    edges().for_each(|(v, to)| {
        let w = &mut forest[number[to] as usize];
        if v > number[to] && w.semi != 0 {
            w.best -= 1;
            later[w.best as usize] = v;
        }
    });
    Ok(later)
}

/// Finds the least semidominator among `v` and its ancestors numbered above `turn`, and shortens
/// the path to them.
#[inline]
fn eval(forest: &mut [Vertex], v: u32, turn: u32) -> Vertex {
    // Going up, reverse the links, so that coming down again needs no stack.
    let (mut at, mut below) = (v, NONE);
    while forest[at as usize].ancestor > turn {
        (at, below) = (replace(&mut forest[at as usize].ancestor, below), at);
    }
    let mut found = forest[at as usize];
    while below != NONE {
        let vertex = &mut forest[below as usize];
        if vertex.semi <= found.semi {
            (found.semi, found.best) = (vertex.semi, vertex.best);
        }
        below = replace(vertex, found).ancestor;
    }
    found
}
