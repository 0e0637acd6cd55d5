//! Removes each phi that can have only one value.

use crate::ir::Graph;

pub fn remove_trivial(graph: &mut Graph) {
    let mut phis: Vec<_> = graph.blocks.iter().flat_map(|block| &block.phis).copied().collect();
    // Removing one can make another trivial.
    let mut before = usize::MAX;
    while std::mem::replace(&mut before, phis.len()) != phis.len() {
        phis.retain(|&phi| {
            graph.resolve(phi);
            let mut others = graph[phi].args.iter().copied().filter(|&arg| arg != phi);
            let only = others.next().filter(|&first| others.all(|other| other == first));
            only.inspect(|_| graph.replace(phi, only)).is_none()
        });
    }
}
