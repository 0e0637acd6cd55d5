//! How Chrome DevTools reads V8's graph, so that our sizes for node's files are the same as its.
//!
//! None of this changes one of our own snapshots.

use glasslox_events::{NodeKind, Refusal};

use super::snapshot::{EdgeType, Snapshot};
use crate::heap::filled;

const ROOT: usize = 0;

/// The row in which a node is counted: its name, whether that goes in brackets, and its kind.
pub fn class_of(file: &Snapshot, node: usize) -> ((&str, bool), NodeKind) {
    match file.node_type(node) {
        "synthetic" if file.sizes[node] == 0 => ((file.node_name(node), false), NodeKind::Roots),
        "object" | "native" => match file.node_name(node) {
            name @ ("Object" | "Array" | "Map" | "Set" | "system / Context") => {
                ((name, false), NodeKind::Builtin)
            }
            name => ((name, false), NodeKind::Instance(0)),
        },
        "closure" => (("Function", false), NodeKind::Closure),
        "regexp" => (("RegExp", false), NodeKind::Builtin),
        "hidden" => (("system", true), NodeKind::Builtin),
        "code" => (("compiled code", true), NodeKind::Builtin),
        "string" => (("string", true), NodeKind::String),
        other => ((other, true), NodeKind::Builtin),
    }
}

/// Counts V8's backing stores as part of the object that owns them, where only one does.
pub fn give_storage_to_owners(file: &mut Snapshot) -> Result<(), Refusal> {
    const NOBODY: u32 = u32::MAX;
    const SEVERAL: u32 = u32::MAX - 1;
    if file.edges(ROOT).all(|edge| file.node_type(file.target(edge)) == "synthetic") {
        return Ok(());
    }
    let nodes = 0..file.sizes.len();
    let mut owners = filled(NOBODY, nodes.len())?;
    for node in nodes.clone() {
        match file.node_type(node) {
            "hidden" | "array" => {}
            "native" if file.node_name(node) == "system / ExternalStringData" => {}
            _ => owners[node] = node as u32,
        }
    }
    // A store changes hands at most twice: from nobody to one owner, and from one to several.
    let mut changed = Vec::new();
    for start in nodes.clone() {
        changed.extend((owners[start] == start as u32).then_some(start));
        while let Some(node) = changed.pop() {
            for edge in file.edges(node).filter(|&edge| file.edge_type(edge) != EdgeType::Weak) {
                let (store, owner) = (file.target(edge), owners[node]);
                if ![store as u32, owner, SEVERAL].contains(&owners[store]) {
                    owners[store] = if owners[store] == NOBODY { owner } else { SEVERAL };
                    changed.try_reserve(1)?;
                    changed.push(store);
                }
            }
        }
    }
    for store in nodes.clone() {
        let owner = owners[store] as usize;
        if nodes.contains(&owner) && owner != ROOT && file.node_type(owner) != "synthetic" {
            let size = std::mem::take(&mut file.sizes[store]);
            file.sizes[owner] += size;
        }
    }
    Ok(())
}

/// Whether each edge keeps its target alive, and the nodes that must then hang from the root.
pub fn retaining_edges(file: &Snapshot) -> Result<(Vec<bool>, Vec<usize>), Refusal> {
    let nodes = 0..file.sizes.len();
    // What the program's globals reach is not credited to the engine's own references.
    let entrances = file.edges(ROOT).filter(|&edge| match file.edge_type(edge) {
        EdgeType::Element => file.node_name(file.target(edge)) == "(Document DOM trees)",
        other => other == EdgeType::Shortcut,
    });
    let entrances = entrances.map(|edge| file.target(edge));
    let programs = reach(file, entrances, |edge| file.edge_type(edge) != EdgeType::Weak)?;

    let mut strong = filled(false, file.edges(nodes.end - 1).end)?;
    let mut held = filled(false, nodes.len())?;
    for node in nodes.clone() {
        for edge in file.edges(node) {
            let target = file.target(edge);
            strong[edge] = match file.edge_type(edge) {
                EdgeType::Weak => false,
                // A WeakMap's value is held by its key, and not by the map's table.
                EdgeType::Internal if weak_map_table(file, edge) == Some(file.id(node)) => false,
                _ if node == ROOT => true,
                EdgeType::Shortcut => false,
                _ => programs[node] || !programs[target],
            };
            held[target] |= strong[edge] && target != node;
        }
    }

    let unheld = || nodes.clone().filter(|&node| !held[node] || node == ROOT);
    let reached = reach(file, unheld(), |edge| strong[edge])?;
    let unreached = || nodes.clone().filter(|&node| !reached[node]);
    unreached().for_each(|node| strong[file.edges(node)].fill(false));
    Ok((strong, unheld().skip(1).chain(unreached()).collect()))
}

fn weak_map_table(file: &Snapshot, edge: usize) -> Option<u32> {
    let name = file.strings.get(file.edge_name(edge)).strip_suffix(')')?;
    let (before, id) = name.rsplit_once('@')?;
    before.ends_with(" pair in WeakMap (table ").then(|| id.parse().ok())?
}

fn reach(
    file: &Snapshot,
    starts: impl Iterator<Item = usize>,
    follow: impl Fn(usize) -> bool,
) -> Result<Vec<bool>, Refusal> {
    let (mut seen, mut stack) = (filled(false, file.sizes.len())?, Vec::new());
    stack.try_reserve_exact(seen.len())?;
    let mut is_new = |node: &usize| !std::mem::replace(&mut seen[*node], true);
    stack.extend(starts.filter(&mut is_new));
    while let Some(node) = stack.pop() {
        let targets = file.edges(node).filter(|&edge| follow(edge)).map(|edge| file.target(edge));
        stack.extend(targets.filter(&mut is_new));
    }
    Ok(seen)
}
