//! The heap as a graph: a node for each object and an edge for each reference.
//!
//! ```text
//!   node 0           nodes 1..=groups          the objects
//!   (root) ──┬──▶ (globals) ────cache────▶ Cache ──.entries──▶ List ──[3]──▶ Entry
//!            └──▶ (locals of main) ──x───▶ Point
//! ```
//!
//! Each property is a flat array, and a node's edges follow those of the node before it. Nodes that
//! agree in type, size, site and age share one record of those, so a node costs 8 bytes and an edge
//! 4, and each 4 more with ids and names. Storage that only one object can own, such as a list's
//! buffer, is part of that object's node.
//!
//! An edge may name a node that has yet to be pushed, so a breadth-first walk can number objects as
//! it finds them and push them as it leaves them.

use std::collections::{HashMap, TryReserveError};
use std::ops::Range;
use std::sync::Arc;

use crate::Refusal;

/// A node's position in its graph.
pub type NodeId = u32;
/// An edge's position in its graph.
pub type EdgeId = u32;
/// An index into [`HeapGraph::types`].
pub type TypeId = u32;
/// Text from [`HeapGraph::intern`].
pub type Symbol = u32;

/// The optional parts of a graph. A graph drops those that were not asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GraphDetail {
    /// Needed for paths such as `cache.entries[3]`.
    pub edge_names: bool,
    /// Numbers that stay with an object when it moves, so that two graphs can be compared.
    pub stable_ids: bool,
    /// The start of each string, and the name of each closure and class.
    pub previews: bool,
}

impl GraphDetail {
    pub const BARE: Self = Self { edge_names: false, stable_ids: false, previews: false };
    pub const NAMED: Self = Self { edge_names: true, ..Self::BARE };
    pub const FULL: Self = Self { edge_names: true, stable_ids: true, previews: true };
}

/// What a set of nodes have in common: a class of the program, or a built-in one such as `List`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeType {
    pub name: String,
    pub kind: NodeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    /// The root, or a group of roots. Not an object, and has no size.
    Roots,
    /// An instance of the class with this [`ClassInfo::id`](crate::ClassInfo::id).
    Instance(u64),
    String,
    Closure,
    /// Any other object: a list, a map, a class, a captured variable's box.
    Builtin,
}

/// One object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Node {
    pub type_id: TypeId,
    /// Shallow size in bytes, with the storage that it alone can own.
    pub size: u64,
    /// An index into [`Program::sites`](crate::Program::sites).
    pub site: Option<u32>,
    /// Collections survived. The count saturates.
    pub age: u8,
    /// Unique and nonzero for objects, and 0 for root groups. Kept if `stable_ids` is set.
    pub stable_id: u32,
}

/// How the program would name a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EdgeName {
    /// `.next`
    Field(Symbol),
    /// `[3]`
    Index(u32),
    /// `["key"]`: a map's value. The symbol is what stands between the brackets.
    Key(Symbol),
    /// A global or a local, from its root group, or a captured variable, from its closure.
    Variable(Symbol),
    /// A reference that the program cannot spell, such as `class` or `key`. Paths leave out one
    /// whose name is empty, such as that from a captured variable's box to its value.
    Internal(Symbol),
}

impl EdgeName {
    /// The kind is in the top three bits. Larger indices are recorded as this one.
    const MAX_PAYLOAD: u32 = (1 << 29) - 1;

    fn pack(self) -> u32 {
        let (kind, payload) = match self {
            Self::Field(symbol) => (0, symbol),
            Self::Index(index) => (1, index),
            Self::Key(symbol) => (2, symbol),
            Self::Variable(symbol) => (3, symbol),
            Self::Internal(symbol) => (4, symbol),
        };
        kind << 29 | payload.min(Self::MAX_PAYLOAD)
    }

    fn unpack(bits: u32) -> Self {
        let kinds = [Self::Field, Self::Index, Self::Key, Self::Variable, Self::Internal];
        kinds[(bits >> 29) as usize](bits & Self::MAX_PAYLOAD)
    }
}

/// Set in an edge's target if the edge keeps nothing alive.
const WEAK: u32 = 1 << 31;

/// Every reachable object and reference at one moment.
#[derive(Clone, Debug, Default)]
pub struct HeapGraph {
    detail: GraphDetail,
    types: Vec<NodeType>,
    symbols: Vec<Arc<str>>,
    symbol_of: HashMap<Arc<str>, Symbol>,

    /// The distinct nodes, but for their ids.
    traits: Vec<Node>,
    traits_index: HashMap<Node, u32>,
    /// By type, the traits of its latest node, which the next one usually shares.
    latest_traits: Vec<u32>,

    // By node.
    traits_of: Vec<u32>,
    stable_ids: Vec<u32>,
    first_edges: Vec<EdgeId>,

    // By edge.
    targets: Vec<u32>,
    edge_names: Vec<u32>,

    /// Each node that has a preview, in order, with where that ends in `preview_text`.
    previews: Vec<(NodeId, usize)>,
    preview_text: String,
}

/// Building. A push is refused, rather than aborting the process, when memory runs out.
impl HeapGraph {
    pub const ROOT: NodeId = 0;
    /// The characters kept of a preview.
    pub const PREVIEW_CHARS: usize = 80;

    /// A graph with no nodes, not even a root.
    pub fn empty(detail: GraphDetail) -> Self {
        Self { detail, ..Self::default() }
    }

    /// A graph whose root points to nodes `1..=groups`, which [`Self::push_group`] must add next.
    pub fn with_groups(detail: GraphDetail, groups: u32) -> Result<Self, Refusal> {
        let mut graph = Self::empty(detail);
        graph.push_group("(root)")?;
        for group in 1..=groups {
            graph.push_edge(group, EdgeName::Index(group))?;
        }
        Ok(graph)
    }

    pub fn add_type(&mut self, name: &str, kind: NodeKind) -> TypeId {
        self.types.push(NodeType { name: name.to_owned(), kind });
        self.latest_traits.push(0);
        self.types.len() as TypeId - 1
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        if let Some(&symbol) = self.symbol_of.get(text) {
            return symbol;
        }
        let symbol = self.add_symbol(text);
        self.symbol_of.insert(self.symbols[symbol as usize].clone(), symbol);
        symbol
    }

    /// Quicker than [`Self::intern`], for text that is unlikely to come again.
    pub fn add_symbol(&mut self, text: &str) -> Symbol {
        self.symbols.push(text.into());
        self.symbols.len() as Symbol - 1
    }

    /// Adds a group of roots: `(globals)`, `(locals of main)`, `(temporaries)`. Paths prefer
    /// earlier groups, and show the name of any but [`GLOBALS`].
    pub fn push_group(&mut self, name: &str) -> Result<NodeId, Refusal> {
        let type_id = self.add_type(name, NodeKind::Roots);
        self.push_node(Node { type_id, ..Node::default() })
    }

    /// Adds a node, which owns the edges pushed from now until the next node.
    #[inline]
    pub fn push_node(&mut self, node: Node) -> Result<NodeId, Refusal> {
        let id = self.node_count();
        if id == WEAK {
            return Err(Refusal::OutOfMemory);
        }
        let traits = Node { stable_id: 0, ..node };
        let latest = &mut self.latest_traits[node.type_id as usize];
        if self.traits.get(*latest as usize) != Some(&traits) {
            self.traits_index.try_reserve(1)?;
            *latest = *self.traits_index.entry(traits).or_insert(self.traits.len() as u32);
            if *latest as usize == self.traits.len() {
                push(&mut self.traits, traits)?;
            }
        }
        push(&mut self.traits_of, *latest)?;
        push(&mut self.first_edges, self.targets.len() as EdgeId)?;
        if self.detail.stable_ids {
            push(&mut self.stable_ids, node.stable_id)?;
        }
        Ok(id)
    }

    /// Adds a strong reference from the latest node.
    #[inline]
    pub fn push_edge(&mut self, target: NodeId, name: EdgeName) -> Result<EdgeId, Refusal> {
        let id = self.edge_count();
        if id == EdgeId::MAX {
            return Err(Refusal::OutOfMemory);
        }
        push(&mut self.targets, target)?;
        if self.detail.edge_names {
            push(&mut self.edge_names, name.pack())?;
        }
        Ok(id)
    }

    /// Adds a weak reference from the latest node. Whether its target is alive may not be known
    /// until the walk ends, so it leads nowhere until [`Self::set_weak_target`].
    pub fn push_weak_edge(&mut self, name: EdgeName) -> Result<EdgeId, Refusal> {
        self.push_edge(WEAK | Self::ROOT, name)
    }

    pub fn set_weak_target(&mut self, edge: EdgeId, target: NodeId) {
        self.targets[edge as usize] = WEAK | target;
    }

    /// Gives the latest node a preview, of which the start is kept.
    pub fn push_preview(&mut self, text: impl Iterator<Item = char>) -> Result<(), Refusal> {
        if self.detail.previews {
            self.preview_text.try_reserve(4 * Self::PREVIEW_CHARS)?;
            self.preview_text.extend(text.take(Self::PREVIEW_CHARS));
            let entry = (self.node_count() - 1, self.preview_text.len());
            push(&mut self.previews, entry)?;
        }
        Ok(())
    }
}

/// The name of the root group that holds the global variables.
pub const GLOBALS: &str = "(globals)";

#[inline]
fn push<T>(items: &mut Vec<T>, item: T) -> Result<(), TryReserveError> {
    items.try_reserve(1)?;
    items.push(item);
    Ok(())
}

impl From<TryReserveError> for Refusal {
    fn from(_: TryReserveError) -> Self {
        Refusal::OutOfMemory
    }
}

/// Reading.
impl HeapGraph {
    pub fn detail(&self) -> GraphDetail {
        self.detail
    }

    #[inline]
    pub fn node_count(&self) -> u32 {
        self.traits_of.len() as u32
    }

    #[inline]
    pub fn edge_count(&self) -> u32 {
        self.targets.len() as u32
    }

    pub fn nodes(&self) -> Range<NodeId> {
        0..self.node_count()
    }

    pub fn types(&self) -> &[NodeType] {
        &self.types
    }

    pub fn symbols(&self) -> &[Arc<str>] {
        &self.symbols
    }

    #[inline]
    fn traits(&self, node: NodeId) -> &Node {
        &self.traits[self.traits_of[node as usize] as usize]
    }

    #[inline]
    pub fn type_id(&self, node: NodeId) -> TypeId {
        self.traits(node).type_id
    }

    #[inline]
    pub fn type_of(&self, node: NodeId) -> &NodeType {
        &self.types[self.type_id(node) as usize]
    }

    #[inline]
    pub fn size(&self, node: NodeId) -> u64 {
        self.traits(node).size
    }

    #[inline]
    pub fn site(&self, node: NodeId) -> Option<u32> {
        self.traits(node).site
    }

    #[inline]
    pub fn age(&self, node: NodeId) -> u8 {
        self.traits(node).age
    }

    #[inline]
    pub fn stable_id(&self, node: NodeId) -> Option<u32> {
        self.stable_ids.get(node as usize).copied()
    }

    pub fn preview(&self, node: NodeId) -> Option<&str> {
        let at = self.previews.binary_search_by_key(&node, |&(node, _)| node).ok()?;
        let start = at.checked_sub(1).map_or(0, |before| self.previews[before].1);
        Some(&self.preview_text[start..self.previews[at].1])
    }

    #[inline]
    pub fn edges(&self, node: NodeId) -> Range<EdgeId> {
        let end = self.first_edges.get(node as usize + 1).copied();
        self.first_edges[node as usize]..end.unwrap_or(self.edge_count())
    }

    /// The node that an edge leaves.
    pub fn source(&self, edge: EdgeId) -> NodeId {
        self.first_edges.partition_point(|&first| first <= edge) as NodeId - 1
    }

    /// The node that an edge keeps alive, unless the edge is weak.
    #[inline]
    pub fn strong_target(&self, edge: EdgeId) -> Option<NodeId> {
        Some(self.targets[edge as usize]).filter(|target| target & WEAK == 0)
    }

    /// The node that an edge leads to, unless it is a weak reference to a dead object.
    #[inline]
    pub fn target(&self, edge: EdgeId) -> Option<NodeId> {
        let target = self.targets[edge as usize];
        (target != WEAK | Self::ROOT).then_some(target & !WEAK)
    }

    /// The nodes that `node` keeps alive directly.
    #[inline]
    pub fn successors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let Range { start, end } = self.edges(node);
        self.targets[start as usize..end as usize].iter().copied().filter(|to| to & WEAK == 0)
    }

    #[inline]
    pub fn edge_name(&self, edge: EdgeId) -> Option<EdgeName> {
        self.edge_names.get(edge as usize).map(|&bits| EdgeName::unpack(bits))
    }
}
