//! The steps in a report's replays agree with what each collection reports, and with the heap that
//! the next one finds. `tests/browser/replay.test.js` checks what is drawn from them.

mod common;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use common::TIERS;
use serde_json::{Value, json};

fn replays(flags: &[&str], source: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.html");
    let report = ["--verify-heap", "--report", file.to_str().unwrap()];
    common::run(&[&report, flags].concat(), source).exits(0);
    let page = fs::read_to_string(file).unwrap();
    let json = page.split_once("id=data>").unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str::<Value>(json).unwrap()["replay"].take()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

/// An object's bytes, its age, and where its slots point, by their offsets.
type Object = (u64, u64, BTreeMap<u64, u64>);

fn objects(replay: &Value) -> BTreeMap<u64, Object> {
    let object = |o: &Value| {
        let slots = items(&o[5]).iter().map(|p| (number(&p[0]) - number(&o[0]), number(&p[2])));
        (number(&o[0]), (number(&o[1]), number(&o[2]), slots.collect()))
    };
    items(&replay["objects"]).iter().map(object).collect()
}

/// Takes the steps, checks them against the collection's figures, and returns the heap they leave.
fn follow(replay: &Value, space: u64) -> BTreeMap<u64, Object> {
    let mut heap = objects(replay);
    let total = |heap: &BTreeMap<u64, Object>| heap.values().map(|object| object.0).sum::<u64>();
    let (before, mut copied, mut promoted) = (total(&heap), 0, 0);
    let point = |heap: &mut BTreeMap<u64, Object>, slot: &Value, to| {
        if let Some(slot) = slot.as_u64().filter(|&slot| slot >= space) {
            let (at, holder) = heap.range_mut(..slot).next_back().unwrap();
            assert!(holder.2.insert(slot - at, to).is_some(), "{slot} held no pointer");
        }
    };
    for step in items(&replay["steps"]) {
        let part = |index| number(&step[index]);
        match step[0].as_str().unwrap() {
            "copy" => {
                let (bytes, _, slots) = heap.remove(&part(2)).unwrap();
                let is_old = replay["spaces"][(part(3) / space - 1) as usize] == "old space";
                copied += bytes;
                promoted += if is_old { bytes } else { 0 };
                heap.insert(part(3), (bytes, part(4), slots));
                point(&mut heap, &step[1], part(3));
            }
            "forward" | "update" => point(&mut heap, &step[1], part(2)),
            "mark" | "bornOld" => heap.get_mut(&part(1)).unwrap().1 = part(2),
            "free" => assert!(heap.remove(&part(1)).is_some()),
            "slide" => {
                for (at, object) in heap.clone().range(part(1)..part(1) + part(3)) {
                    let to = at - part(1) + part(2);
                    assert!(items(&replay["steps"]).contains(&json!(["plan", at, to])));
                    heap.remove(at);
                    heap.insert(to, object.clone());
                }
                copied += part(3);
            }
            _ => {}
        }
    }
    let reported = ["before", "after", "copied", "promoted"].map(|n| number(&replay["about"][n]));
    assert_eq!([before, total(&heap), copied, promoted], reported);
    for to in heap.values().flat_map(|object| object.2.values()) {
        assert!(heap.contains_key(to), "a pointer to {to} was left stale");
    }
    heap
}

#[test]
fn steps_agree_with_the_figures_and_the_next_heap() {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut source = String::from(
            "class A { init() { this.x = nil; } } var all = List(140, nil);
             fun keep(v) { fun get() { return v; } v = [v]; return get; }
             fun work() { var a = A(); var b = A(); for (var i = 0; i < 4; i = i + 1) {\n",
        );
        for _ in 0..12 {
            let values = ["A()", "[a, b]", "keep(b)", "WeakRef(A())", "Map()", "List(60, nil)"];
            let (value, at) = (random.choice(values).unwrap(), random.usize(0..140));
            match random.u8(0..4) {
                0 => writeln!(source, "all[{at}] = {value};"),
                1 => writeln!(source, "b = a; a = A(); a.x = b;"),
                _ => writeln!(source, "b.f{} = {value}; List(40, nil);", at % 4),
            }
            .unwrap();
        }
        source += "if (i == 1) gc(); } } work(); gc(); gc();";
        for gc in glasslox::collectors() {
            let tier = TIERS[seed as usize % TIERS.len()];
            let data = replays(&["--gc", gc, "--nursery=4K", tier], &source);
            let (all, space) = (items(&data["collections"]), number(&data["space"]));
            let heaps: Vec<_> = all.iter().map(|replay| follow(replay, space)).collect();
            // Nothing runs between the last two collections, but the semispaces change names.
            let shift = if gc == "semispace" { space } else { 0 };
            let mut next = objects(all.last().unwrap());
            next.values_mut().flat_map(|o| o.2.values_mut()).for_each(|to| *to += shift);
            let next: BTreeMap<_, _> = next.into_iter().map(|(at, o)| (at + shift, o)).collect();
            assert_eq!(heaps[all.len() - 2], next, "seed {seed} under {gc}");
        }
    }
}

#[test]
fn the_sample_shows_the_barrier_promotion_and_compaction() {
    let sample = fs::read_to_string(common::path("samples/replay.lox")).unwrap();
    let data = replays(&["--nursery=4K"], &sample);
    let [_, first, second, last] = items(&data["collections"]) else { panic!("{data}") };
    let actions = |replay: &Value| {
        let all = items(&replay["steps"]).iter().map(|step| step[0].as_str().unwrap().to_owned());
        all.filter(|action| action != "phase" && action != "free").collect::<Vec<_>>()
    };
    assert_eq!(actions(first), ["remembered", "copy", "remember", "scan"]);
    assert_eq!(actions(second), ["recalled", "copy", "scan"]);
    assert_eq!([&first["about"]["promoted"], &second["about"]["promoted"]], [0, 24]);
    assert_eq!(actions(last).last().unwrap(), "slide");
}

#[test]
fn what_is_left_out_is_counted() {
    let chain = "class ClassWithALongName {} var A = ClassWithALongName; var a;
                 fun grow(n) { for (var i = 0; i < n; i = i + 1) {
                   var b = A(); b.aFieldWithALongName = a; b.anotherFieldWithALongName = a; a = b;
                 } }";
    for (rest, kept, too_big) in [
        ("gc(); grow(400); gc(); gc();", 1, 2),
        ("var text = List(9000, 0); gc();", 0, 1),
        ("a = A(); var same = List(1300, a); gc();", 0, 1),
        ("for (var i = 0; i < 6; i = i + 1) gc();", 4, 0),
    ] {
        let data = replays(&[], &format!("{chain} {rest}"));
        let counts = (items(&data["collections"]).len(), number(&data["too_big"]));
        assert_eq!(counts, (kept, too_big), "{rest}");
    }
    let full = "grow(380); var same = List(400, a); gc(); gc(); gc(); gc();";
    let data = replays(&["--gc=semispace"], &format!("{chain} {full}"));
    assert!((1..4).contains(&items(&data["collections"]).len()) && data["too_big"] == 0);
    assert!(data.to_string().len() < 401_000);
}
