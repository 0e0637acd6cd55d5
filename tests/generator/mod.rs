//! Seeded Lox programs that run hot and then break what a JIT would have assumed.
//!
//! A program is deterministic, so every tier and collector must give the same output, error and
//! trace. Three rules keep it valid and short:
//!
//! - Every expression is built for a [`Type`], so the only runtime error is the planned one.
//! - Every function has a level and calls only lower levels, and every loop and recursion counts
//!   to a small bound, so the program ends.
//! - Every body has a budget of fuel, which calls and loops use up, so it ends soon.
//!
//! Reading order: `grammar` (templates), `expression` (filling them in), `statement`,
//! `declaration` (functions and classes), `script` (the program around them).

mod declaration;
mod expression;
mod grammar;
mod script;
mod statement;

use fastrand::Rng;
use glasslox::Outcome;

/// The source of the program that belongs to `seed`.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator {
        ticks: rng.u32(200..400),
        oddness: *rng.choice(&[0, 0, 3, 10, 25]).expect("the list is not empty"),
        inspects: rng.u32(..4) == 0,
        rng,
        names: 0,
        variables: Vec::new(),
        helpers: Vec::new(),
        body: Body::new(TOP_LEVEL, None),
        nesting: 0,
    };
    indent(&generator.script())
}

/// Whether a program reached its end or its planned fault. One that fails early tests little.
pub fn ends_as_planned(outcome: Outcome, errors: &str) -> bool {
    matches!(outcome, Outcome::Ok | Outcome::Exit(3)) || errors.contains("] in fault()")
}

/// What an expression is certain to yield.
#[derive(Clone, Copy, PartialEq)]
enum Type {
    Num,
    /// A whole number that is not negative.
    Counter,
    /// Never empty.
    Str,
    Bool,
    Any,
    /// Has numbers `x` and `y`, anything in `tag`, an object or `nil` in `link`, and for each
    /// level `k` a method `mk` of type `Fun(k)`.
    Obj,
    /// Makes an `Obj` from two numbers, and has the statics `count` and `make`.
    Class,
    /// From three to eight numbers.
    List,
    /// Its values are numbers.
    Map,
    /// Takes a number and returns one, and has at most this level.
    Fun(usize),
}

/// The level of the main loops, which may call anything.
const TOP_LEVEL: usize = 3;

/// Roughly how many operations one run of a body may take, by level.
const FUEL: [i32; TOP_LEVEL + 1] = [10, 25, 50, 170];

#[derive(Clone, Copy, PartialEq)]
enum Changes {
    Never,
    /// Only in an upheaval, so a JIT is tempted to treat it as a constant.
    Rarely,
    Often,
}

struct Variable {
    name: String,
    ty: Type,
    changes: Changes,
}

/// A global function with a signature of its own.
#[derive(Clone)]
struct Helper {
    name: String,
    level: usize,
    parameters: Vec<Type>,
    result: Type,
}

/// The function or main loop being written.
struct Body {
    level: usize,
    result: Option<Type>,
    fuel: i32,
    /// How many times the enclosing loops run the code being written.
    repeats: i32,
}

impl Body {
    fn new(level: usize, result: Option<Type>) -> Self {
        Body { level, result, fuel: FUEL[level], repeats: 1 }
    }
}

struct Generator {
    rng: Rng,
    /// Iterations of all main loops together. The global `tick` counts them.
    ticks: u32,
    /// The percentage of number literals that are not small integers. Where it is 0, code is
    /// compiled for integers and meets other numbers only later.
    oddness: u32,
    /// Whether the program looks at its own heap.
    inspects: bool,
    names: u32,
    /// The variables in scope, innermost last.
    variables: Vec<Variable>,
    helpers: Vec<Helper>,
    body: Body,
    /// How many blocks and functions enclose the code being written.
    nesting: u32,
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn spend(&mut self, fuel: i32) {
        self.body.fuel -= fuel * self.body.repeats;
    }

    fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn bind(&mut self, name: &str, ty: Type, changes: Changes) {
        self.variables.push(Variable { name: name.to_owned(), ty, changes });
    }

    fn declare(&mut self, prefix: &str, ty: Type, changes: Changes) -> String {
        let name = self.fresh_name(prefix);
        self.bind(&name, ty, changes);
        name
    }

    /// Writes code whose variables go out of scope at its end.
    fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.variables.len();
        self.nesting += 1;
        let code = write(self);
        self.nesting -= 1;
        self.variables.truncate(outer);
        code
    }
}

/// Indents by braces, so that a failing program can be read.
fn indent(source: &str) -> String {
    let mut depth = 0;
    let mut text = String::new();
    for line in source.lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}'));
        text += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    text
}
