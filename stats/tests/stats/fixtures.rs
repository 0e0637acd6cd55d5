//! Small heaps, and a stand-in for the VM.

use glasslox_events::*;
use glasslox_stats::{Heap, Options, Report, Stats};

/// An object's class, its size and its references. The first object is number 0.
pub type Object<'a> = (&'a str, u64, &'a [(&'a str, u32)]);

/// The root and `(globals)` come before the objects.
pub const FIRST: u32 = 2;

/// Each class but the built-in ones is declared on a line of its own, and has one site. A reference
/// named by a number is an element, and one named `weak` is weak. Object `n` has the id `n + 1`.
pub fn heap<'a>(
    globals: &[(&str, u32)],
    objects: impl IntoIterator<Item = (&'a str, u64, impl AsRef<[(&'a str, u32)]>)>,
) -> Heap {
    let mut graph = HeapGraph::with_groups(GraphDetail::FULL, 1).unwrap();
    let script = FunctionInfo { name: "script".into(), file: "a.lox".into(), ..Default::default() };
    let mut program = Program { functions: vec![script], run_id: 1, ..Program::default() };
    graph.push_group(GLOBALS).unwrap();
    for &(name, target) in globals {
        let name = EdgeName::Variable(graph.intern(name));
        graph.push_edge(FIRST + target, name).unwrap();
    }
    for ((class, size, references), stable_id) in objects.into_iter().zip(1..) {
        let known = program.sites.iter().position(|site| site.class == class);
        let site = known.unwrap_or_else(|| declare(class, &mut graph, &mut program));
        program.sites[site].allocated_objects += 2;
        program.sites[site].allocated_bytes += 2 * size;
        let (type_id, site) = (FIRST + site as u32, Some(site as u32));
        graph.push_node(Node { type_id, size, site, age: 1, stable_id }).unwrap();
        if class == "String" {
            graph.push_preview("a \"text\"\n😀".chars()).unwrap();
        }
        for &(name, target) in references.as_ref() {
            let field = EdgeName::Field(graph.intern(name));
            if name == "weak" {
                let edge = graph.push_weak_edge(field).unwrap();
                graph.set_weak_target(edge, FIRST + target);
            } else {
                graph
                    .push_edge(FIRST + target, name.parse().map_or(field, EdgeName::Index))
                    .unwrap();
            }
        }
    }
    Heap { graph, program }
}

/// `A#2` is a second class named `A`.
fn declare(class: &str, graph: &mut HeapGraph, program: &mut Program) -> usize {
    let (line, name) = (program.sites.len() as u32 + 1, class.split('#').next().unwrap());
    let kind = match name {
        "String" => NodeKind::String,
        "Closure" => NodeKind::Closure,
        "List" | "Map" => NodeKind::Builtin,
        _ => NodeKind::Instance(line.into()),
    };
    graph.add_type(name, kind);
    if let NodeKind::Instance(id) = kind {
        let (name, file) = (name.into(), "a.lox".into());
        program.classes.push(ClassInfo { id, name, file, line, ..ClassInfo::default() });
    }
    let stack = vec![Frame { function: 0, line: 10 + line }];
    program.sites.push(Site { stack, class: class.into(), ..Site::default() });
    program.sites.len() - 1
}

pub fn small(globals: &[(&str, u32)], objects: &[Object<'_>]) -> Heap {
    heap(globals, objects.iter().copied())
}

pub fn diamond() -> Heap {
    let objects: &[Object] = &[
        ("Top", 32, &[("left", 1), ("right", 2)]),
        ("Side", 24, &[("below", 3)]),
        ("Side", 24, &[("below", 3)]),
        ("List", 100, &[("0", 4)]),
        ("String", 40, &[]),
    ];
    small(&[("top", 0)], objects)
}

/// `links` nodes of 24 bytes, the last of which holds a string of 40.
pub fn chain(links: u32) -> Heap {
    let link = |n| ("Node", 24, vec![(if n == links { "value" } else { "next" }, n)]);
    heap(&[("head", 0)], (1..=links).map(link).chain([("String", 40, vec![])]))
}

/// Every object is reachable; the shapes range from lists to dense tangles.
pub fn random(seed: u64) -> Heap {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (count, reach) = (rng.u32(1..80), rng.u32(1..20));
    let mut references = vec![Vec::new(); count as usize];
    for object in 1..count {
        references[rng.u32(object.saturating_sub(reach)..object) as usize].push(("a", object));
    }
    for _ in 0..rng.u32(0..2 * count) {
        let name = rng.choice(["a", "b", "7", "weak"]).unwrap();
        references[rng.usize(..count as usize)].push((name, rng.u32(..count)));
    }
    let globals = [("first", 0), ("other", rng.u32(..count))];
    let objects = references.into_iter().map(|mut references| {
        rng.shuffle(&mut references);
        let class = rng.choice(["A", "A#2", "Object", "Function", "List", "String", "Closure"]);
        (class.unwrap(), 8 * rng.u64(2..20), references)
    });
    heap(&globals, objects)
}

/// Answers with the heap that it holds, or refuses if it has none.
pub struct Vm(pub Option<Heap>);

impl Runtime for Vm {
    fn heap_graph(&mut self, _: GraphDetail) -> Result<HeapGraph, Refusal> {
        self.0.as_ref().map(|heap| heap.graph.clone()).ok_or(Refusal::OutOfMemory)
    }

    fn program(&mut self) -> Result<Program, Refusal> {
        let Some(heap) = &self.0 else { return Ok(Program::default()) };
        let totals = HeapTotals { used_bytes: heap.bytes(), ..heap.program.heap };
        Ok(Program { heap: totals, collector: "generational", ..heap.program.clone() })
    }
}

pub const END: Event<'_> = Event::VmEnd { outcome: Outcome::Ok };

pub fn report(heap: Heap) -> Report {
    let mut stats = Stats::new(Options::default());
    stats.on_event(&END, &mut Vm(Some(heap)));
    stats.report()
}
