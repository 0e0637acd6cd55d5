//! Constant folding and algebra: what can be said of a node from its arguments alone.

use glasslox_gc::Tag;
use glasslox_vm::value::Value;

use super::{Arithmetic, Check, Graph, Id, Location, Math, Node, Op, Rep};

impl Graph {
    /// Gives a node that has the same result as `node`, or else may make `node` cheaper.
    pub fn simplify(&mut self, node: &mut Node) -> Option<Id> {
        let &a = node.args.first()?;
        let (value, inner) =
            (self.as_value(a), self[a].args.first().and_then(|&x| self.current(x)));
        match (node.op, self[a].op) {
            (Op::ToInt | Op::Untag, Op::Constant(_)) => Some(self.int(value?.as_int()?)),
            (Op::ToFloat, Op::Constant(_)) => Some(self.float(value?.as_number()?)),
            (Op::ToChar, Op::Constant(_)) => Some(self.int(value?.as_char()? as i32)),
            (Op::IntToFloat, Op::Constant(_)) => Some(self.float(self.as_int(a)?.into())),
            (Op::ToChar, Op::BoxChar) | (Op::ToFloat, Op::Shrink) => inner,
            (Op::FloatToInt | Op::Truncate, Op::IntToFloat) => inner,
            (Op::ToInt | Op::ToFloat | Op::Untag, Op::Box) => {
                if self[inner?].rep == node.rep {
                    return inner;
                }
                node.op = match node.op {
                    Op::ToInt => Op::FloatToInt,
                    Op::ToFloat => Op::IntToFloat,
                    // This is behind a guard that always fails.
                    _ => return None,
                };
                node.state = node.state.filter(|_| node.rep == Rep::Int);
                node.args[0] = inner?;
                self.simplify(node)
            }
            (Op::Load(Location::Fixed(word)), Op::Allocate(layout)) => {
                self.current(self[a].args[self.argument_for(layout, word as usize)?])
            }
            (Op::Int(operator), _) => {
                let (a, b) = (self.as_int(a)?, self.as_int(node.args[1])?);
                let result =
                    fold(operator, a.into(), b.into()).filter(|_| operator != Arithmetic::Div);
                Some(self.int(Value::number(result?).as_int()?))
            }
            (Op::Float(operator), _) => {
                let b = self.as_float(node.args[1])?;
                if let Some(a) = self.as_float(a) {
                    return Some(self.float(fold(operator, a, b).filter(|x| !x.is_nan())?));
                }
                // Only a power of two has an exact reciprocal.
                if operator == Arithmetic::Div && b.to_bits() << 12 == 0 && b.recip().is_normal() {
                    (node.op, node.args[1]) = (Op::Float(Arithmetic::Mul), self.float(b.recip()));
                }
                None
            }
            (Op::Math(Math::Pow), _) if self.as_float(node.args[1]) == Some(2.0) => {
                (node.op, node.args[1]) = (Op::Float(Arithmetic::Mul), a);
                None
            }
            (Op::Decide(check, when), _) => {
                let outcome = self.decide(check, &node.args)?;
                Some(self.value(Value::bool(outcome == when)))
            }
            _ => None,
        }
    }

    /// The outcome of a check, if its arguments settle it.
    pub fn decide(&self, check: Check, args: &[Id]) -> Option<bool> {
        let &a = args.first()?;
        let (op, value) = (self[a].op, self.as_value(a));
        let is_new = |id: Id| matches!(self[id].op, Op::Allocate(_));
        let is_object = |id: Id| is_new(id) || matches!(self[id].op, Op::Object { .. });
        let type_is_known = is_object(a) || !self.may_point(a);
        match check {
            Check::Less => Some(self.as_int(a)? < self.as_int(args[1])?),
            Check::InBounds => Some((0..self.as_int(args[1])?).contains(&self.as_int(a)?)),
            Check::Compare(test) => Some(test.passes(self.as_float(a)?, self.as_float(args[1])?)),
            Check::Same => match (op, self[args[1]].op) {
                _ if a == args[1] => Some(true),
                (Op::Constant(_), Op::Constant(_)) => Some(false),
                (_, Op::Constant(_)) if is_object(a) => Some(false),
                _ => None,
            },
            Check::Truthy if matches!(op, Op::Decide(..)) => None,
            Check::Truthy => type_is_known.then(|| value.is_none_or(Value::is_truthy)),
            Check::IsNumber => type_is_known
                .then(|| matches!(op, Op::Box | Op::Shrink) || value.is_some_and(Value::is_number)),
            Check::IsObject => type_is_known.then(|| is_object(a)),
            Check::IsString => type_is_known.then(|| {
                matches!(op, Op::BoxChar | Op::Object { is_string: true, .. })
                    || value.and_then(Value::as_char).is_some()
            }),
            Check::OneOf(set) => {
                Some(self.tag_sets[set as usize].contains(&Tag(self.as_int(a)? as u32)))
            }
            Check::Equal | Check::Takes(_) | Check::Valid | Check::Running => None,
        }
    }
}

fn fold(operator: Arithmetic, a: f64, b: f64) -> Option<f64> {
    match operator {
        Arithmetic::Add => Some(a + b),
        Arithmetic::Sub => Some(a - b),
        Arithmetic::Mul => Some(a * b),
        Arithmetic::Div => Some(a / b),
        _ => None,
    }
}
