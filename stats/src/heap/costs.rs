//! What classes and methods cost in themselves.

use std::cmp::Reverse;

use glasslox_events::{FunctionInfo, NodeKind, Program};
use rustc_hash::FxHashMap;

use crate::{ClassRow, Heap, MethodRow};

pub(crate) fn classes(Heap { graph, program }: &Heap) -> Vec<ClassRow> {
    // A superclass is older than its subclasses, so this puts each before its superclass.
    let mut classes: Vec<_> = program.classes.iter().collect();
    classes.sort_by_key(|class| Reverse(class.id));
    let index: FxHashMap<_, _> = classes.iter().enumerate().map(|(at, c)| (c.id, at)).collect();

    let mut rows = vec![ClassRow::default(); classes.len()];
    let row_of_type = graph.types().iter().map(|ty| match ty.kind {
        NodeKind::Instance(id) => index.get(&id).copied(),
        _ => None,
    });
    let row_of_type: Vec<_> = row_of_type.collect();
    for node in graph.nodes() {
        if let Some(at) = row_of_type[graph.type_id(node) as usize] {
            rows[at].instances += 1;
            rows[at].footprint += graph.size(node);
        }
    }

    for (at, class) in classes.iter().enumerate() {
        let methods = || class.methods.iter().filter_map(|&id| program.functions.get(id as usize));
        let method_bytes = methods().map(|method| method.bytecode).sum();
        let code_bytes = methods().map(|method| method.code).sum();
        let tables = class.method_table + class.descriptor + class.shapes + class.static_table;
        let superclass = class.superclass.and_then(|id| index.get(&id).copied());
        let footprint_with_subclasses = rows[at].footprint_with_subclasses + rows[at].footprint;
        if let Some(superclass) = superclass {
            rows[superclass].footprint_with_subclasses += footprint_with_subclasses;
        }
        rows[at] = ClassRow {
            class: class.name.clone(),
            file: class.file.clone(),
            line: class.line,
            superclass: superclass.map(|at| classes[at].name.clone()),
            instances: rows[at].instances,
            footprint: rows[at].footprint,
            footprint_with_subclasses,
            method_table: class.method_table,
            descriptor: class.descriptor,
            shapes: class.shapes,
            static_table: class.static_table,
            statics: class.statics,
            methods: class.methods.len() as u64,
            method_bytes,
            code_bytes,
            total: tables + class.statics + method_bytes + code_bytes,
        };
    }
    rows.sort_by_cached_key(|row| (Reverse(row.total), row.class.clone(), row.line));
    rows
}

pub(crate) fn methods(program: &Program) -> Vec<MethodRow> {
    let row = |function: &FunctionInfo| {
        let FunctionInfo { descriptor, bytecode, code, code_metadata, line, .. } = *function;
        MethodRow {
            method: function.name.rsplit('.').next().unwrap_or_default().to_owned(),
            class: function.class.clone(),
            file: function.file.clone(),
            line,
            descriptor,
            bytecode,
            code,
            code_metadata,
            ratio: code as f64 / bytecode.max(1) as f64,
            total: descriptor + bytecode + code + code_metadata,
        }
    };
    let mut rows: Vec<_> = program.functions.iter().map(row).collect();
    rows.sort_by_cached_key(|row| (Reverse(row.total), row.method.clone(), row.class.clone()));
    rows
}
