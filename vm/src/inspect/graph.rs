//! Takes the heap graph, by a breadth-first walk from the roots.

use std::collections::VecDeque;

use glasslox_events::{
    EdgeName, GLOBALS, GraphDetail, HeapGraph, Node, NodeId, NodeKind, Refusal, TypeId,
};
use glasslox_gc::{Numbering, Object, Tag};
use rustc_hash::FxHashMap;

use super::Reference;
use crate::Vm;
use crate::bytecode::{FunctionId, FunctionKind, Reg};
use crate::library::text;
use crate::object::string::Str;
use crate::object::{Kind, builtin_name};

/// A named group of roots, each with its own name or none.
type Group = (String, Vec<(Option<Box<str>>, Object)>);

pub(super) fn take(vm: &mut Vm, detail: GraphDetail) -> Result<HeapGraph, Refusal> {
    let groups = root_groups(vm);
    let mut walk = Walk {
        graph: HeapGraph::with_groups(detail, groups.len() as u32)?,
        numbers: vm.heap.numbering().map_err(|_| Refusal::OutOfMemory)?,
        next_node: 1 + groups.len() as NodeId,
        waiting: VecDeque::new(),
        names_checked: 0,
        key: String::new(),
        types: FxHashMap::default(),
        builtin_types: FxHashMap::default(),
        class_types: FxHashMap::default(),
        internal_names: FxHashMap::default(),
        field_names: vec![None; vm.program.symbols.len()],
    };
    if detail.stable_ids {
        vm.heap.reserve_identities(vm.stack.is_running()).map_err(|_| Refusal::OutOfMemory)?;
    }
    for (name, roots) in groups {
        walk.graph.push_group(&name)?;
        for (name, object) in roots {
            let name = match name {
                Some(name) => EdgeName::Variable(walk.graph.intern(&name)),
                None => EdgeName::Internal(walk.graph.intern("temporary")),
            };
            walk.edge(object, name)?;
        }
    }
    let mut weak_edges = Vec::new();
    while let Some(object) = walk.waiting.pop_front() {
        let stable_id = if detail.stable_ids { vm.heap.identity(object) } else { 0 };
        walk.visit(vm, object, stable_id)?;
        if Kind::of(object.tag()) == Kind::WeakRef {
            let name = EdgeName::Internal(walk.graph.intern("target"));
            weak_edges.try_reserve(1)?;
            weak_edges
                .push((walk.graph.push_weak_edge(name)?, vm.weak_refs.target(&vm.heap, object)));
        }
    }
    for (edge, target) in weak_edges {
        if let Some(node) = target.as_object().and_then(|target| walk.numbers.get(target)) {
            walk.graph.set_weak_target(edge, node);
        }
    }
    Ok(walk.graph)
}

/// The globals, then the locals of each function that is running, then what has no name.
fn root_groups(vm: &Vm) -> Vec<Group> {
    let globals = vm.program.globals.iter().zip(&vm.globals);
    let globals =
        globals.filter_map(|(global, value)| Some((Some(global.name.clone()), value.as_object()?)));
    let mut groups: Vec<Group> = vec![(GLOBALS.into(), globals.collect())];
    let mut group_of = FxHashMap::default();
    let mut temporaries = Vec::new();
    for &(pc, ref roots) in vm.frame_roots().iter().rev() {
        let id = vm.program.function_at(pc);
        let function = vm.program.function(id);
        for &(register, value) in roots {
            let Some(object) = value.as_object() else { continue };
            let mut locals = function.locals.iter();
            match locals
                .find(|local| Some(local.register) == register && local.scope.contains(&pc.0))
            {
                Some(local) => {
                    let group = *group_of.entry(id).or_insert_with(|| {
                        groups
                            .push((format!("(locals of {})", function.qualified_name), Vec::new()));
                        groups.len() - 1
                    });
                    groups[group].1.push((Some(local.name.clone()), object));
                }
                // The program never made the closure of its own top-level code.
                None if register == Some(Reg(0)) && function.kind == FunctionKind::Script => {}
                None => temporaries.push((None, object)),
            }
        }
    }
    groups.push(("(temporaries)".into(), temporaries));
    groups.push((
        "(handles)".into(),
        vm.handles().filter_map(|v| Some((None, v.as_object()?))).collect(),
    ));
    groups.retain(|(name, roots)| !roots.is_empty() || name == GLOBALS);
    groups
}

struct Walk {
    graph: HeapGraph,
    numbers: Numbering,
    next_node: NodeId,
    /// The objects that have a number but no node yet, in order.
    waiting: VecDeque<Object>,
    /// The number of names that there is known to be memory for.
    names_checked: usize,
    /// Room to spell a map's key in.
    key: String,
    types: FxHashMap<Tag, TypeId>,
    builtin_types: FxHashMap<&'static str, TypeId>,
    class_types: FxHashMap<u32, TypeId>,
    internal_names: FxHashMap<&'static str, u32>,
    /// The graph's symbol for each of the program's.
    field_names: Vec<Option<u32>>,
}

impl Walk {
    #[inline]
    fn edge(&mut self, to: Object, name: EdgeName) -> Result<(), Refusal> {
        let node = match self.numbers.get(to) {
            Some(node) => node,
            None => {
                self.numbers.set(to, self.next_node);
                self.waiting.try_reserve(1)?;
                self.waiting.push_back(to);
                self.next_node += 1;
                self.next_node - 1
            }
        };
        self.graph.push_edge(node, name).map(drop)
    }

    fn visit(&mut self, vm: &Vm, object: Object, stable_id: u32) -> Result<(), Refusal> {
        let (header, tag) = (object.header(), object.tag());
        let type_id = self.type_of(vm, tag);
        let (size, site) = (vm.size_of(object), header.site().checked_sub(1));
        self.graph.push_node(Node { type_id, size, site, age: header.age(), stable_id })?;
        if self.graph.detail().previews {
            match Kind::of(tag) {
                Kind::String => {
                    self.graph.push_preview(Str::of(object.into()).expect("a string").chars())?
                }
                Kind::Class => self.graph.push_preview(vm.class_name(tag).chars())?,
                Kind::Closure => self.graph.push_preview(
                    vm.program.function(FunctionId(tag.index())).qualified_name.chars(),
                )?,
                _ => {}
            }
        }
        let mut result = Ok(());
        let mut visit = |reference, to| {
            result = result.and_then(|()| {
                let mut name = EdgeName::Index(0);
                if self.graph.detail().edge_names {
                    self.check_room_for_names()?;
                    name = self.name(vm, reference);
                }
                self.edge(to, name)
            });
        };
        vm.references(object, &mut visit);
        if let Some(class) = vm.class_object(object) {
            visit(Reference::Internal("class"), class);
        }
        result
    }

    /// Adding a name cannot be refused, so this looks ahead: is there memory for a batch of the
    /// longest, and for the tables of names to double?
    #[inline]
    fn check_room_for_names(&mut self) -> Result<(), Refusal> {
        const BATCH: usize = 1024;
        let names = self.graph.symbols().len();
        if names >= self.names_checked {
            self.names_checked = names + BATCH;
            let mut probe = Vec::<u8>::new();
            probe.try_reserve_exact(BATCH * 8 * HeapGraph::PREVIEW_CHARS + 80 * names)?;
            std::hint::black_box(probe);
        }
        Ok(())
    }

    #[inline]
    fn name(&mut self, vm: &Vm, reference: Reference) -> EdgeName {
        let graph = &mut self.graph;
        match reference {
            Reference::Field(name) | Reference::Static(name) | Reference::Method(name) => {
                let text = &vm.program.symbols[name.index()];
                EdgeName::Field(
                    *self.field_names[name.index()].get_or_insert_with(|| graph.intern(text)),
                )
            }
            Reference::Item(index) => EdgeName::Index(index as u32),
            Reference::Entry(key) => match (key.as_int(), Str::of(key)) {
                (Some(index @ 0..=0xFFF_FFFF), _) => EdgeName::Index(index as u32),
                (_, Some(text)) => {
                    self.key.clear();
                    self.key.push('"');
                    self.key.extend(text.chars().take(HeapGraph::PREVIEW_CHARS).chain(['"']));
                    // Most keys of a large map are met once, just before their values.
                    // A short string is no object, and has no number.
                    let number = key.as_object().map(|key| self.numbers.get(key));
                    let is_new = number.is_none_or(|number| number == Some(self.next_node - 1));
                    let add = if is_new { HeapGraph::add_symbol } else { HeapGraph::intern };
                    EdgeName::Key(add(graph, &self.key))
                }
                _ if matches!(key.kind(), Kind::List | Kind::Map) => {
                    EdgeName::Key(graph.intern(builtin_name(key.object().tag())))
                }
                _ => EdgeName::Key(graph.intern(&text::to_text(vm, key).unwrap_or_default())),
            },
            Reference::Capture(function, index) => EdgeName::Variable(
                graph.intern(&vm.program.function(function).captures[index].name),
            ),
            Reference::Internal(name) => EdgeName::Internal(
                *self.internal_names.entry(name).or_insert_with(|| graph.intern(name)),
            ),
        }
    }

    #[inline]
    fn type_of(&mut self, vm: &Vm, tag: Tag) -> TypeId {
        let graph = &mut self.graph;
        *self.types.entry(tag).or_insert_with(|| {
            let kind = match Kind::of(tag) {
                Kind::Instance => {
                    let class = vm.classes.shape(tag).class;
                    let kind = NodeKind::Instance(vm.classes.all[class].serial);
                    return *self
                        .class_types
                        .entry(class)
                        .or_insert_with(|| graph.add_type(vm.class_name(tag), kind));
                }
                Kind::String => NodeKind::String,
                Kind::Closure => NodeKind::Closure,
                _ => NodeKind::Builtin,
            };
            let name = builtin_name(tag);
            *self.builtin_types.entry(name).or_insert_with(|| graph.add_type(name, kind))
        })
    }
}
