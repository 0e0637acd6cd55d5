//! The heap as a graph.
#[derive(Clone, Copy, Debug)]
pub struct GraphDetail;
pub struct HeapGraph;
