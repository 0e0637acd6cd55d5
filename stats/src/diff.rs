//! What grew between two heaps, and who holds it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use glasslox_events::Refusal;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::heap::{Classes, Holders, full_name};
use crate::text::{Layout, Page};
use crate::units::{count, signed, size};
use crate::{FileError, Heap, JSON_VERSION, ObjectRow, files};

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub version: u32,
    /// Whether objects were matched by id. If not, `new` and `freed` are the net change in count.
    pub same_run: bool,
    pub bytes_delta: i64,
    /// The classes that changed, the one that grew most first.
    pub objects: Vec<DiffRow>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DiffRow {
    pub class: String,
    /// The name, followed by file and line if another class shares it.
    pub label: String,
    pub new: u64,
    pub freed: u64,
    pub bytes_delta: i64,
    /// Where the class grew most, such as `cache.entries[*]`; empty if it only shrank.
    pub path: String,
}

impl Diff {
    pub fn new(before: &Heap, after: &Heap) -> Result<Self, Refusal> {
        let has_ids = |heap: &Heap| heap.program.run_id != 0 && heap.graph.detail().stable_ids;
        let same_run =
            has_ids(before) && has_ids(after) && before.program.run_id == after.program.run_id;
        // Between runs the source may have been edited, so a line is no part of a class's name.
        let key = |row: &ObjectRow| if same_run { full_name(row) } else { row.label.clone() };
        let (old_classes, new_classes) = (before.classes(), after.classes());

        let mut rows = BTreeMap::<_, DiffRow>::new();
        for (heap, classes, other, sign) in
            [(before, &old_classes, after, -1), (after, &new_classes, before, 1)]
        {
            let tally = unmatched(heap, classes, same_run.then_some(other))?;
            for (class, (objects, bytes)) in classes.rows.iter().zip(tally) {
                let row = rows.entry(key(class)).or_default();
                (row.class, row.label) = (class.class.clone(), class.label.clone());
                *if sign > 0 { &mut row.new } else { &mut row.freed } += objects;
                row.bytes_delta += sign * bytes as i64;
            }
        }

        let mut old_bytes = FxHashMap::<_, i64>::default();
        for group in Holders::new(before, &old_classes)?.groups {
            *old_bytes.entry(group.signature).or_default() += group.bytes as i64;
        }
        let holders = Holders::new(after, &new_classes)?;
        let mut most = vec![None; new_classes.rows.len()];
        for (at, group) in holders.groups.iter().enumerate() {
            let growth = group.bytes as i64 - old_bytes.get(&group.signature).unwrap_or(&0);
            most[group.class] = most[group.class].max(Some((growth, group.bytes, Reverse(at))));
        }
        for (class, most) in new_classes.rows.iter().zip(most) {
            if let (Some(row), Some((.., Reverse(at)))) = (rows.get_mut(&key(class)), most) {
                row.path = holders.path(&holders.groups[at]);
            }
        }

        let mut objects: Vec<_> = rows.into_values().collect();
        for row in &mut objects {
            let stayed = if same_run { 0 } else { row.new.min(row.freed) };
            (row.new, row.freed) = (row.new - stayed, row.freed - stayed);
            if row.new == 0 && row.bytes_delta <= 0 {
                row.path.clear();
            }
        }
        objects.retain(|row| row.new > 0 || row.freed > 0 || row.bytes_delta != 0);
        objects.sort_by_key(|row| Reverse(row.bytes_delta));
        let bytes_delta = objects.iter().map(|row| row.bytes_delta).sum();
        Ok(Self { version: JSON_VERSION, same_run, bytes_delta, objects })
    }

    /// Whether the heap as a whole grew by more than `bytes`.
    pub fn exceeds(&self, bytes: u64) -> bool {
        u64::try_from(self.bytes_delta).is_ok_and(|growth| growth > bytes)
    }

    pub fn text(&self, layout: impl Into<Layout>) -> String {
        let mut page = Page::new(layout);
        page.heading("What grew");
        page.say(match self.same_run {
            true => "Both dumps are of one run, so objects are matched by identity.",
            false => {
                "These dumps are of different runs, or not known to be of one, so they are \
                 compared by class: new and freed show only the net change."
            }
        });
        page.say(&match self.objects.is_empty() {
            true => "Nothing changed.".into(),
            false => format!("In all, the heap changed by {}.", signed(self.bytes_delta, size)),
        });
        let rows = self.objects.iter().map(|row| {
            let (net, bytes) =
                (signed(row.new as i64 - row.freed as i64, count), signed(row.bytes_delta, size));
            [row.label.clone(), count(row.new), count(row.freed), net, bytes, row.path.clone()]
        });
        page.table(["<class", "new", "freed", "net", "bytes", "<grew most at"], rows);
        page.text
    }

    pub fn write_json(&self, path: &Path) -> Result<(), FileError> {
        files::write_json(path, self)
    }
}

/// For each class, the number of its objects that `other` lacks, and the bytes of them all.
fn unmatched(
    heap: &Heap,
    classes: &Classes,
    other: Option<&Heap>,
) -> Result<Vec<(u64, u64)>, Refusal> {
    let mut ids = FxHashSet::default();
    if let Some(other) = other {
        ids.try_reserve(other.graph.nodes().len())?;
        ids.extend(other.graph.nodes().filter(|&n| other.graph.size(n) > 0).map(|n| other.id(n)));
    }
    let (graph, mut tally) = (&heap.graph, vec![(0, 0); classes.rows.len()]);
    for node in graph.nodes().filter(|&node| graph.size(node) > 0) {
        let (objects, bytes) = &mut tally[classes.of(graph, node)];
        *objects += u64::from(!ids.contains(&heap.id(node)));
        *bytes += graph.size(node);
    }
    Ok(tally)
}
