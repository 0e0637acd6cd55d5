//! Puts off each allocation until its object is needed, and folds the stores before that into it.
//! An inlined initializer then writes each slot once, and the tag once.

use crate::ir::{Graph, Id, Op};

pub fn fold_stores(graph: &mut Graph) {
    for block in 0..graph.blocks.len() {
        let (mut nodes, mut waiting) = (Vec::new(), Vec::<Id>::new());
        let old = std::mem::take(&mut graph.blocks[block].nodes);
        for &id in &old {
            let node = graph[id].clone();
            let target = node.args.first().filter(|object| waiting.contains(object));
            let slot = match (node.op, target.map(|&object| graph[object].op)) {
                (Op::Store(..), Some(Op::Allocate(layout)))
                    if !node.args[1..].contains(&node.args[0]) =>
                {
                    graph.word(&node).and_then(|word| graph.argument_for(layout, word))
                }
                _ => None,
            };
            if !waiting.is_empty() {
                let inputs = node.inputs().skip(slot.is_some() as usize);
                let needed: Vec<Id> = inputs.flat_map(|input| graph.leaves(input)).collect();
                // An object that is counted must be made before the code can leave.
                let is_counted = graph.layouts.first().is_some_and(|layout| layout.site.is_some());
                let is_end = old.last() == Some(&id) || is_counted && node.state.is_some();
                nodes.extend(waiting.extract_if(.., |object| is_end || needed.contains(object)));
            }
            match (node.op, slot) {
                (Op::Allocate(_), _) => waiting.push(id),
                (_, Some(slot)) => graph[node.args[0]].args[slot] = node.args[node.args.len() - 1],
                _ => nodes.push(id),
            }
        }
        graph.blocks[block].nodes = nodes;
    }
}
