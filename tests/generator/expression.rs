//! Expressions, and the filling of a template's holes.

use std::collections::HashMap;

use super::grammar::{self, CALLS, KEYS, ODD_NUMBERS, RARE, TEXTS};
use super::{Changes, FUEL, Generator, Type};

/// How deeply the templates of one statement nest.
const DEPTH: u32 = 3;

impl Generator {
    pub(super) fn expression(&mut self, ty: Type) -> String {
        self.nested(ty, DEPTH)
    }

    /// Fills the holes of `template`; `grammar` lists their kinds.
    pub(super) fn fill(&mut self, template: &str) -> String {
        self.fill_to(template, DEPTH)
    }

    pub(super) fn fill_one_of(&mut self, templates: &[&str]) -> String {
        let template = self.pick(templates);
        self.fill(template)
    }

    fn fill_to(&mut self, template: &str, depth: u32) -> String {
        let mut chosen = HashMap::new();
        let mut code = String::new();
        let mut rest = template;
        while let Some(start) = rest.find(['#', '$', '@', '~']) {
            code += &rest[..start];
            let length = rest[start + 1..].bytes().take_while(u8::is_ascii_alphanumeric).count();
            let hole;
            (hole, rest) = rest[start..].split_at(1 + length);
            let (sigil, name) = hole.split_at(1);
            let changes = match sigil {
                "#" => {
                    code += &self.hole(name, depth);
                    continue;
                }
                "@" => Some(Changes::Often),
                "~" => Some(Changes::Rarely),
                _ => None,
            };
            code.push_str(
                chosen.entry(hole).or_insert_with(|| self.variable(type_named(name), changes)),
            );
        }
        code + rest
    }

    fn hole(&mut self, name: &str, depth: u32) -> String {
        let template = match name {
            "digit" => return self.rng.u32(..10).to_string(),
            "when" => return self.rng.u32(55..self.ticks).to_string(),
            "odd" => return self.pick(ODD_NUMBERS).to_owned(),
            "text" => return format!("\"{}\"", self.pick(TEXTS)),
            "index" => self.pick(&["0", "1", "2", "(#counter % 3)", "at(#num, 3)"]),
            "kept" => self.pick(&["tame(#num)", "tame(#num)", "tame(#num % 1000)", "#num"]),
            "key" => self.pick(KEYS),
            "rare" => self.pick(RARE),
            _ => return self.nested(type_named(name), depth),
        };
        self.fill_to(template, depth)
    }

    fn nested(&mut self, ty: Type, depth: u32) -> String {
        self.spend(1);
        let plain_percent = if ty == Type::Num { 25 } else { 45 };
        if depth == 0 || self.body.fuel <= 0 || self.chance(plain_percent) {
            return self.leaf(ty);
        }
        if self.chance(35)
            && let Some(call) = self.call(ty, depth - 1)
        {
            return call;
        }
        let library = self.chance(25);
        let template = self.pick(grammar::expressions(ty, library));
        self.fill_to(template, depth - 1)
    }

    fn leaf(&mut self, ty: Type) -> String {
        let template = match ty {
            Type::Num if self.chance(self.oddness) => "#odd",
            Type::Num => self.pick(&["$num", "$num", "$num", "$counter", "#digit"]),
            Type::Str => self.pick(&["$str", "#text"]),
            Type::Bool => self.pick(&["$bool", "true", "false", "($num < $counter)"]),
            Type::Any => self.pick(&["$any", "$any", "$num", "$obj", "nil"]),
            _ => return self.variable(ty, None),
        };
        self.fill_to(template, 0)
    }

    /// A call that yields `ty`, if this body may make one.
    fn call(&mut self, ty: Type, depth: u32) -> Option<String> {
        let level = self.rng.choice(0..self.body.level)?;
        if FUEL[level] * self.body.repeats > 2 * self.body.fuel {
            return None;
        }
        let mut helpers = self.helpers.clone();
        helpers.retain(|helper| helper.level == level && helper.result == ty);
        if ty == Type::Num && (helpers.is_empty() || self.chance(50)) {
            self.spend(FUEL[level] / 2);
            let template = self.pick(CALLS[level]);
            return Some(self.fill_to(template, depth));
        }
        let helper = self.rng.choice(helpers)?;
        self.spend(FUEL[level] / 2);
        let arguments: Vec<_> =
            helper.parameters.iter().map(|&ty| self.nested(ty, depth)).collect();
        Some(format!("{}({})", helper.name, arguments.join(", ")))
    }

    /// A variable in scope, more often an inner one. The globals offer one of every kind.
    fn variable(&mut self, ty: Type, changes: Option<Changes>) -> String {
        let candidates: Vec<_> = (self.variables.iter())
            .filter(|v| v.ty == ty && changes.is_none_or(|changes| v.changes == changes))
            .collect();
        let innermost = if self.rng.bool() { candidates.len().saturating_sub(2) } else { 0 };
        candidates[self.rng.usize(innermost..candidates.len())].name.clone()
    }
}

fn type_named(name: &str) -> Type {
    match name {
        "num" => Type::Num,
        "counter" => Type::Counter,
        "str" => Type::Str,
        "bool" => Type::Bool,
        "any" => Type::Any,
        "obj" => Type::Obj,
        "class" => Type::Class,
        "list" => Type::List,
        "map" => Type::Map,
        "fun0" => Type::Fun(0),
        "fun1" => Type::Fun(1),
        "fun2" => Type::Fun(2),
        _ => panic!("a template has the unknown hole `{name}`"),
    }
}
