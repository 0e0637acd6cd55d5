//! A loop that allocates nothing never needs a collection. It only has to notice Ctrl-C, and for
//! that a guard will do, which leaves the loop's values in registers.

use crate::ir::{Check, Graph, Op, Reason};

pub fn lighten(graph: &mut Graph) {
    for body in graph.loops() {
        if !graph.body(&body).any(|node| node.op.allocates()) {
            for id in graph.blocks[body.blocks].iter().flat_map(|block| &block.nodes) {
                let op = &mut graph.nodes[id.index()].op;
                if *op == Op::Poll {
                    *op = Op::Guard(Check::Running, true, Reason::Interrupted);
                }
            }
        }
    }
}
