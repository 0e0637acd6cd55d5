//! Times the heap by itself, on objects of two fields. docs/gc.md quotes the results.
//!
//!     cargo run --release -p glasslox-gc --example measure -- WORKLOAD SIZE [COLLECTOR]

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use glasslox_events::{Event, GcKind};
use glasslox_gc::*;

const PAIR: Header = Header::new(Tag::new(0, 0, 3), 0);

#[derive(Default)]
struct Stack {
    words: Vec<Word>,
    phases: BTreeMap<&'static str, Duration>,
}

impl Host for Stack {
    fn roots(&mut self, visit: &mut dyn FnMut(&mut Word)) {
        self.words.iter_mut().for_each(visit);
    }

    fn owner(&self, _: u32) -> Option<Weak> {
        None
    }

    fn event(&mut self, event: Event<'_>) {
        if let Event::PhaseEnd { name, duration } = event {
            *self.phases.entry(name).or_default() += duration;
        }
    }
}

struct Machine {
    heap: Box<Heap>,
    stack: Stack,
    pauses: Vec<(GcKind, Duration)>,
}

impl Machine {
    #[cold]
    fn collect(&mut self, request: Request) {
        let collection = self.heap.collect(request, &mut self.stack).collection;
        self.pauses.push((collection.kind, collection.pause));
    }

    fn pop(&mut self) -> Word {
        self.stack.words.pop().unwrap()
    }

    /// Pushes a balanced tree of `size` nodes.
    fn tree(&mut self, size: usize) {
        let mut children = [0, 0];
        if size > 1 {
            self.tree((size - 1) / 2);
            self.tree(size / 2);
        }
        if self.heap.wants_collection() {
            self.collect(Request::Due);
        }
        if size > 1 {
            children = [self.pop(), self.pop()];
        }
        let word = if size == 0 { 0 } else { self.pair(children[1], children[0]) };
        self.stack.words.push(word);
    }

    fn pair(&mut self, left: Word, right: Word) -> Word {
        let pair = self.heap.allocate(PAIR, 3).unwrap();
        pair.init(1, left);
        pair.init(2, right);
        pair.to_word()
    }

    /// Pushes an array of `size` slots, and stores `stores` new trees in random ones.
    fn table(&mut self, size: usize, stores: usize, tree: usize) {
        let array = self.heap.allocate(Header::new(Tag::new(0, 0, 0), 0), size + 2).unwrap();
        array.slots().for_each(|index| array.init(index, 0));
        let (root, mut rng) = (self.heap.root(array.to_word()), fastrand::Rng::with_seed(1));
        for _ in 0..stores {
            self.tree(tree);
            // SAFETY: collections update roots.
            let array = unsafe { Object::from_word(self.heap.root_get(root)) }.unwrap();
            let word = self.pop();
            self.heap.store(array, rng.usize(array.slots()), word);
        }
    }
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    let size: usize = args[2].parse().unwrap();
    let mut config = Config::default();
    config.collector = args.get(3).cloned().unwrap_or(config.collector);
    if let Ok(p) = std::env::var("PA") {
        config.promote_after = p.parse().unwrap();
    }
    let start = Instant::now();
    let heap = Heap::new(config).unwrap();
    let mut machine = Machine { heap, stack: Stack::default(), pauses: Vec::new() };
    match args[1].as_str() {
        // One tree that stays alive.
        "live" => machine.tree(size),
        // One list that stays alive.
        "list" => {
            machine.stack.words.push(0);
            for _ in 0..size {
                if machine.heap.wants_collection() {
                    machine.collect(Request::Due);
                }
                machine.stack.words[0] = machine.pair(0, machine.stack.words[0]);
            }
        }
        // Trees that die as soon as they are built.
        "churn" => (0..100_000_000 / size).for_each(|_| {
            machine.tree(size);
            machine.pop();
        }),
        // A cache of small trees, replaced at random.
        "cache" => machine.table(size, 5_000_000, 3),
        other => panic!("{other} is not live, list, churn or cache"),
    }
    println!("run {:.1?}", start.elapsed());
    for kind in [GcKind::Minor, GcKind::Major] {
        let of_kind = machine.pauses.iter().filter(|pause| pause.0 == kind);
        let mut pauses: Vec<_> = of_kind.map(|pause| pause.1).collect();
        pauses.sort();
        if let [.., max] = pauses[..] {
            let [p50, p99] = [50, 99].map(|percent| pauses[pauses.len() * percent / 100]);
            println!("{} {kind:?}: p50 {p50:.1?}, p99 {p99:.1?}, max {max:.1?}", pauses.len());
        }
    }
    println!("{:.1?}", machine.stack.phases);
    machine.pauses.clear();
    (0..5).for_each(|_| machine.collect(Request::Full("measurement")));
    println!("full collections {:.1?}", Vec::from_iter(machine.pauses.iter().map(|pause| pause.1)));
}
