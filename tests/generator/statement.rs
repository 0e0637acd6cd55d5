//! Statements: locals, branches, loops, jumps and upheavals.

use super::grammar::{INSPECTIONS, STATEMENTS, UPHEAVALS};
use super::{Changes, Generator, Type};

const MAX_NESTING: u32 = 5;

/// The types of locals, parameters and results.
#[rustfmt::skip]
pub const VALUE_TYPES: &[Type] = &[
    Type::Num, Type::Num, Type::Num, Type::Num, Type::Obj, Type::Obj, Type::Obj, Type::Str,
    Type::Bool, Type::Any, Type::List, Type::Map, Type::Class, Type::Fun(0), Type::Fun(1),
];

impl Generator {
    /// Up to `most` statements; fewer if the fuel runs out.
    pub(super) fn statements(&mut self, most: u32) -> String {
        let mut code = String::new();
        for _ in 0..most {
            code += &(self.statement() + "\n");
            if self.body.fuel <= 0 {
                break;
            }
        }
        code
    }

    fn statement(&mut self) -> String {
        self.spend(2);
        let may_nest = self.nesting < MAX_NESTING && self.body.fuel > 0;
        match self.rng.u32(..100) {
            0..20 => self.local(),
            20..30 => self.upheaval(),
            30..40 if may_nest => self.branch(),
            40..49 if may_nest && self.body.fuel > 15 * self.body.repeats => self.inner_loop(),
            49..55 if may_nest => self.closure(),
            55..57 if may_nest && self.body.level > 0 => self.local_class(),
            57..70 if self.body.repeats > 1 => {
                self.fill_one_of(&["if (#bool) break;", "if (#bool) continue;"])
            }
            70..75 if self.body.result.is_some() => {
                format!("{} {}", self.fill("if (#bool)"), self.return_statement())
            }
            75..81 if self.inspects => self.fill_one_of(INSPECTIONS),
            _ => self.fill_one_of(STATEMENTS),
        }
    }

    pub(super) fn return_statement(&mut self) -> String {
        let ty = self.body.result.expect("only functions return");
        format!("return {};", self.stored(ty))
    }

    /// An expression that is safe to keep: a string that is fed back must not grow without bound.
    fn stored(&mut self, ty: Type) -> String {
        if ty == Type::Str { self.fill("clip(#str)") } else { self.expression(ty) }
    }

    pub(super) fn local(&mut self) -> String {
        let ty = self.pick(VALUE_TYPES);
        let value = self.stored(ty);
        let changes = self.pick(&[Changes::Often, Changes::Often, Changes::Rarely]);
        format!("var {} = {value};", self.declare("v", ty, changes))
    }

    pub(super) fn upheaval(&mut self) -> String {
        format!("{} {{\n{}\n}}", self.fill("if (tick == #when)"), self.fill_one_of(UPHEAVALS))
    }

    fn block(&mut self) -> String {
        let most = self.rng.u32(1..4);
        self.scoped(|this| format!("{{\n{}}}", this.statements(most)))
    }

    fn branch(&mut self) -> String {
        let test = self.fill_one_of(&["#bool", "#bool", "#any", "#rare"]);
        let code = format!("if ({test}) {}", self.block());
        if self.chance(50) { format!("{code} else {}", self.block()) } else { code }
    }

    fn inner_loop(&mut self) -> String {
        let rounds = self.rng.i32(2..5);
        self.scoped(|this| {
            let i = this.fresh_name("i");
            let header = match this.rng.u32(..5) {
                0 => format!("for (var {i} = {rounds}; {i} > 0; {i} = {i} - 1) {{"),
                1 => format!("for (var {i} = 0; {i} < tick % {rounds}; {i} = {i} + 1) {{"),
                2 => format!("var {i} = 0;\nwhile (({i} = {i} + 1) <= {rounds}) {{"),
                3 => format!(
                    "for (var {i} = 0; {i} < len($list); {i} = {i} + 1) {{\nmix($list[{i}]);"
                ),
                _ => format!("for (var {i} = 0; {i} < {rounds}; {i} = {i} + 1) {{"),
            };
            let header = this.fill(&header);
            this.bind(&i, Type::Counter, Changes::Never);
            this.body.repeats *= rounds;
            let body = this.statements(4);
            this.body.repeats /= rounds;
            format!("{header}\n{body}}}")
        })
    }

    /// A local function, which is then called or stored where it outlives its scope.
    fn closure(&mut self) -> String {
        let level = self.rng.usize(..2);
        let name = self.fresh_name("closure");
        let declaration = self.unary_function(&name, level);
        self.bind(&name, Type::Fun(level), Changes::Rarely);
        let usage = if level < self.body.level && self.chance(60) {
            format!("mix({name}(#num));")
        } else {
            format!("if (#bool) @fun1 = {name};")
        };
        format!("fun {declaration}\n{}", self.fill(&usage))
    }

    fn local_class(&mut self) -> String {
        self.spend(10);
        let parent = self.fill("$class");
        let name = self.fresh_name("Local");
        let declaration = self.subclass(&name, &parent);
        let usage = self.fill(&format!("@obj = {name}(#num, #num);"));
        // Under a condition, so that some programs make a class on every call and some only a few.
        format!("{} {{\n{declaration}\n{usage}\n}}", self.fill("if (#bool)"))
    }
}
