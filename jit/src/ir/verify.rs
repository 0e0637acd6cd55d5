//! Checks the IR's invariants, so that a broken pass is caught before its code runs.

use super::{BlockId, Check, Dominators, Graph, Id, Location, Node, Op, Rep};

impl Graph {
    pub fn verify(&self) -> Result<(), String> {
        let dominators = Dominators::new(self);
        let mut places = vec![None; self.nodes.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for (position, id) in block.phis.iter().chain(&block.nodes).enumerate() {
                places[id.index()] = Some((index, position));
            }
        }
        let available = |input: Id, at: (BlockId, usize)| {
            self.leaves(input).iter().all(|leaf| {
                places[leaf.index()]
                    .is_some_and(|place| place < at && dominators.dominates(place.0, at.0))
            })
        };
        for id in self.scheduled() {
            let (node, place) = (&self[id], places[id.index()].expect("a place"));
            let block = &self.blocks[place.0];
            let successors = match node.op {
                Op::Jump => Some(1),
                Op::Branch(_) => Some(2),
                Op::Return | Op::Exit(_) => Some(0),
                _ => None,
            };
            let dominated = match node.op {
                Op::Phi => {
                    let mut edges = node.args.iter().zip(&block.predecessors);
                    node.args.len() == block.predecessors.len()
                        && edges.all(|(&arg, &from)| available(arg, (from, usize::MAX)))
                }
                _ => node.inputs().all(|input| available(input, place)),
            };
            let is_last = block.nodes.last() == Some(&id);
            let needs_state = node.op.exit().is_some() || node.op.is_safepoint();
            let fault = if !dominated {
                "uses a node that does not dominate it"
            } else if successors != is_last.then_some(block.successors.len()) {
                "does not agree with the end of its block"
            } else if needs_state && node.state.is_none() {
                "has no frame state"
            } else if !(0..node.args.len()).all(|i| self[node.args[i]].rep == self.takes(node, i)) {
                "has an argument in the wrong representation"
            } else {
                continue;
            };
            return Err(format!("`{}` in b{} {fault}", self.show(id), place.0));
        }
        Ok(())
    }

    /// The representation that a node needs for its argument `i`.
    fn takes(&self, node: &Node, i: usize) -> Rep {
        use Op::*;
        match node.op {
            Phi => node.rep,
            IntToFloat | Int(_) | Unchecked(_) | Bits(_) | Probe { .. } => Rep::Int,
            FloatToInt | Truncate | Shrink | Float(_) | Math(_) => Rep::Float,
            Decide(check, _) | Guard(check, ..) | Branch(check) => match check {
                Check::Less | Check::InBounds | Check::OneOf(_) | Check::Takes(_) => Rep::Int,
                Check::Compare(_) => Rep::Float,
                Check::Same => self[node.args[0]].rep,
                _ => Rep::Tagged,
            },
            Load(location) | Store(location, _) => match (location, i) {
                (Location::Item | Location::Tag | Location::SettledTag, 1) => Rep::Int,
                (Location::ProbedField(_), 1) | (Location::ProbedMethod, 0) => Rep::Raw,
                _ => Rep::Tagged,
            },
            Allocate(_) if i == 0 => Rep::Int,
            CharAt if i == 1 => Rep::Int,
            _ => Rep::Tagged,
        }
    }
}
