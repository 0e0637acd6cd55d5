//! Counts, retained sizes and paths.

use glasslox_events::*;
use glasslox_stats::{DominatorTree, Heap, Report};

use crate::fixtures::*;

fn objects(report: &Report) -> Vec<(&str, u64, u64, u64)> {
    report.objects.iter().map(|r| (&*r.label, r.count, r.bytes, r.retained.unwrap())).collect()
}

fn retainers(report: &Report) -> Vec<(&str, u64, u64)> {
    report.retainers.iter().map(|row| (&*row.path, row.retained, row.folded)).collect()
}

#[test]
fn neither_side_of_a_diamond_retains_what_they_share() {
    let report = report(diamond());
    assert_eq!(
        objects(&report),
        [("List", 1, 100, 140), ("Side", 2, 48, 48), ("String", 1, 40, 40), ("Top", 1, 32, 220)]
    );
    assert_eq!((report.heap.objects, report.heap.bytes), (5, 220));
    let paths = ["top", "top.left.below", "top.left.below[0]", "top.left", "top.right"];
    let expected = paths.into_iter().zip([220, 140, 40, 24, 24]).map(|(p, size)| (p, size, 0));
    assert_eq!(retainers(&report), Vec::from_iter(expected));
    let parents: Vec<_> = report.retainers.iter().map(|row| row.parent).collect();
    assert_eq!(parents, [None, Some(1), Some(4), Some(1), Some(1)]);
}

#[test]
fn a_cycle_is_retained_by_its_only_entrance() {
    let cycle: &[Object] =
        &[("A", 16, &[("b", 1)]), ("B", 24, &[("c", 2)]), ("C", 32, &[("a", 0)])];
    let one = report(small(&[("a", 0)], cycle));
    assert_eq!(objects(&one), [("C", 1, 32, 32), ("B", 1, 24, 56), ("A", 1, 16, 72)]);
    let two = report(small(&[("a", 0), ("c", 2)], cycle));
    assert_eq!(objects(&two), [("C", 1, 32, 32), ("B", 1, 24, 24), ("A", 1, 16, 40)]);
}

#[test]
fn a_chain_of_one_class_is_counted_once() {
    let report = report(chain(3));
    assert_eq!(objects(&report), [("Node", 3, 72, 112), ("String", 1, 40, 40)]);
    assert_eq!(retainers(&report)[1], ("head.next", 88, 0));
}

#[test]
fn three_million_links_are_one_row() {
    let path = format!("head{0} …2,999,988 more… {0}.next.value", ".next".repeat(5));
    let expected = [("head", 72_000_040, 2_999_999), (&*path, 40, 0)];
    assert_eq!(retainers(&report(chain(3_000_000))), expected);
}

#[test]
fn trees_and_chains_of_several_classes_fold_too() {
    let branches = |n: u32| if n < 63 { vec![("l", 2 * n + 1), ("r", 2 * n + 2)] } else { vec![] };
    let tree = heap(&[("t", 0)], (0..127).map(|n| ("Tree", 24, branches(n))));
    assert_eq!(retainers(&report(tree)), [("t", 127 * 24, 126)]);
    let link = |n: u32| (["Node", "List"][n as usize % 2], 24, [("0", (n + 1) % 100)]);
    assert_eq!(retainers(&report(heap(&[("c", 0)], (0..100).map(link)))), [("c", 2400, 99)]);
}

#[test]
fn paths_name_locals_captures_and_keys() {
    let mut graph = HeapGraph::with_groups(GraphDetail::NAMED, 1).unwrap();
    graph.push_group("(locals of main)").unwrap();
    let type_id = graph.add_type("Thing", NodeKind::Builtin);
    let [f, seen, hidden, key] = ["f", "seen", "", "\"k\""].map(|text| graph.intern(text));
    use EdgeName::*;
    for name in [Variable(f), Variable(seen), Internal(hidden), Key(key)] {
        graph.push_edge(graph.node_count(), name).unwrap();
        let type_id =
            if name == Key(key) { graph.add_type("End", NodeKind::Builtin) } else { type_id };
        graph.push_node(Node { type_id, size: 8, ..Node::default() }).unwrap();
    }
    let report = report(Heap { graph, program: Program::default() });
    assert_eq!(report.retainers[3].path, "(locals of main) f.(captured seen)[\"k\"]");
}

#[test]
fn namesakes_are_told_apart_and_subclasses_add_up() {
    let objects_: &[Object] = &[("A", 16, &[("x", 1)]), ("A#2", 24, &[("x", 2)]), ("C", 32, &[])];
    let mut heap = small(&[("a", 0)], objects_);
    let method =
        FunctionInfo { name: "A.run".into(), bytecode: 40, code: 100, ..Default::default() };
    heap.program.functions.push(FunctionInfo { descriptor: 7, code_metadata: 3, ..method });
    let [a, b, c] = &mut heap.program.classes[..] else { panic!("three classes") };
    (b.superclass, c.superclass, a.methods) = (Some(a.id), Some(b.id), vec![1]);
    (a.method_table, a.descriptor, a.shapes, a.static_table, a.statics) = (1, 2, 4, 8, 16);

    let report = report(heap);
    assert_eq!(objects(&report)[1..], [("A (a.lox:2)", 1, 24, 56), ("A (a.lox:1)", 1, 16, 72)]);
    let classes =
        report.classes.iter().map(|c| (c.footprint, c.footprint_with_subclasses, c.total));
    assert_eq!(Vec::from_iter(classes), [(16, 72, 171), (24, 56, 0), (32, 32, 0)]);
    let run = &report.methods[0];
    assert_eq!((&*run.method, run.ratio, run.total), ("run", 2.5, 150));
}

#[test]
fn sites_set_what_was_made_beside_what_lives() {
    let side = &report(diamond()).sites[1];
    assert_eq!((&*side.class, &*side.file, side.line), ("Side", "a.lox", 12));
    assert_eq!((side.allocated_objects, side.allocated_bytes), (4, 96));
    assert_eq!((side.live_objects, side.live_bytes, side.mean_age), (2, 48, 1.0));
}

/// The nodes that cannot be reached once `removed` is gone.
fn freed_with(graph: &HeapGraph, removed: NodeId) -> Vec<NodeId> {
    let (mut seen, mut stack) = (vec![false; graph.node_count() as usize], vec![HeapGraph::ROOT]);
    while let Some(node) = stack.pop() {
        if node != removed && !std::mem::replace(&mut seen[node as usize], true) {
            stack.extend(graph.successors(node));
        }
    }
    graph.nodes().filter(|&node| !seen[node as usize]).collect()
}

#[test]
fn dominators_agree_with_brute_force() {
    for seed in 0..1000 {
        let heap = random(seed);
        let (graph, tree) = (&heap.graph, DominatorTree::new(&heap.graph).unwrap());
        let bytes = |nodes: &[NodeId]| nodes.iter().map(|&node| graph.size(node)).sum::<u64>();
        assert_eq!(tree.places().len(), graph.nodes().len());
        let mut by_type = vec![Vec::new(); graph.types().len()];
        for place in tree.places().filter(|&place| tree.node(place) >= FIRST) {
            let freed = freed_with(graph, tree.node(place));
            let mut dominated: Vec<_> = tree.subtree(place).map(|at| tree.node(at)).collect();
            dominated.sort();
            assert_eq!((&dominated, tree.retained(place)), (&freed, bytes(&freed)), "seed {seed}");
            by_type[graph.type_id(tree.node(place)) as usize].extend(freed);
        }
        for row in heap.objects() {
            let named = || graph.types().iter().position(|ty| ty.name == row.class).unwrap();
            let freed = &mut by_type[row.line.map_or_else(named, |line| line as usize + 1)];
            freed.sort();
            freed.dedup();
            assert_eq!(row.retained, Some(bytes(freed)), "seed {seed}, {}", row.label);
        }
    }
}
