//! Dead code elimination: keeps only the nodes that must run, and what those use.

use crate::ir::{Graph, Id};

pub fn remove_unused(graph: &mut Graph) {
    let mut is_used = vec![false; graph.nodes.len()];
    let mut work: Vec<Id> = graph.scheduled().filter(|&id| graph[id].op.is_required()).collect();
    while let Some(id) = work.pop() {
        if !std::mem::replace(&mut is_used[id.index()], true) {
            work.extend(graph[id].inputs());
        }
    }
    for block in &mut graph.blocks {
        block.phis.retain(|id| is_used[id.index()]);
        block.nodes.retain(|id| is_used[id.index()]);
    }
}
