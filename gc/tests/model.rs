//! Mutates a random graph on the heap beside a plain model of it, under each collector, and
//! compares the two after every collection.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;

use fastrand::Rng;
use glasslox_events::{Event, GcKind};
use glasslox_gc::*;

const OWNERS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Value {
    Plain(Word),
    Node(usize),
}

/// An object of the model. Its index is the site in the real object's header.
struct Node {
    tag: Tag,
    words: usize,
    values: Vec<Value>,
    identity: Option<u32>,
}

#[derive(Default)]
struct Program {
    stack: Vec<Word>,
    owners: Vec<Weak>,
    /// Where each object is, going only by `moved` and `freed`.
    addresses: HashMap<Word, usize>,
}

impl Host for Program {
    fn roots(&mut self, visit: &mut dyn FnMut(&mut Word)) {
        self.stack.iter_mut().for_each(visit);
    }

    fn owner(&self, index: u32) -> Option<Weak> {
        self.owners.get(index as usize).copied()
    }

    fn event(&mut self, _: Event<'_>) {}

    fn moved(&mut self, from: Word, to: Word, header: Header, _: usize) {
        assert_eq!(self.addresses.remove(&from), Some(header.site() as usize));
        assert_eq!(self.addresses.insert(to, header.site() as usize), None);
    }

    fn freed(&mut self, at: Word, header: Header, _: usize) {
        assert_eq!(self.addresses.remove(&at), Some(header.site() as usize));
    }
}

struct World {
    rng: Rng,
    heap: Box<Heap>,
    program: Program,
    nodes: Vec<Node>,
    stack: Vec<Value>,
    owners: Vec<usize>,
    roots: Vec<(Root, Value)>,
    weaks: Vec<(Weak, usize, *const Word)>,
    allocated: u64,
}

fn object(word: Word) -> Option<Object> {
    // SAFETY: the tests pass only words read from roots and live objects.
    unsafe { Object::from_word(word) }
}

fn value(word: Word) -> Value {
    object(word).map_or(Value::Plain(word), |object| Value::Node(id(object)))
}

fn id(object: Object) -> usize {
    object.header().site() as usize
}

impl World {
    /// A word found by a short random walk from the stack.
    fn pick(&mut self) -> Word {
        let mut word = self.program.stack[self.rng.usize(..self.stack.len())];
        for _ in 0..self.rng.usize(..4) {
            if let Some(from) = object(word).filter(|from| !from.slots().is_empty()) {
                let next = from.get(self.rng.usize(from.slots()));
                word = if object(next).is_some() { next } else { word };
            }
        }
        // Some words are an address in all but their tag bits.
        match self.rng.usize(..16) {
            0 => word | 1 << self.rng.u32(..3),
            1 => word | 1 << self.rng.u32(48..64),
            2 => 0,
            _ => word,
        }
    }

    fn pick_with_slots(&mut self) -> Option<Object> {
        object(self.pick()).filter(|object| !object.slots().is_empty())
    }

    fn allocate(&mut self, old: bool) -> Object {
        let words = match self.rng.usize(..400) {
            0 => self.rng.usize(16_000..17_000),
            1..20 => self.rng.usize(100..600),
            _ => self.rng.usize(1..8),
        };
        let long = words > 1 && self.rng.usize(..8) == 0;
        let owner = self.rng.usize(..8 * OWNERS);
        let owned = self.program.owners.get(owner).and_then(|&weak| self.heap.weak_get(weak));
        let family = if owned.is_some() { Tag::OWNED } else { 0 };
        let tag = Tag::new(family, owner as u32, if long { 0 } else { words });
        let tag = if self.rng.usize(..6) == 0 { tag.raw() } else { tag };
        let header = Header::new(tag, self.nodes.len() as u32);
        let new = match self.rng.usize(..3) {
            _ if old => self.heap.allocate_old(header, words).unwrap(),
            0 if words <= 256 => self.heap.allocate_anyway(header, words),
            1 if !tag.is_long() => self.allocate_inline(header, words),
            _ => self.heap.allocate(header, words).unwrap(),
        };
        let mut values = Vec::new();
        for index in tag.first_slot()..words {
            let word = if index < 8 || index % 97 == 0 { self.pick() } else { 2 };
            new.init(index, word);
            values.push(if tag.is_raw() { Value::Plain(word) } else { value(word) });
        }
        self.allocated += 8 * words as u64;
        assert_eq!(self.program.addresses.insert(new.to_word(), self.nodes.len()), None);
        self.nodes.push(Node { tag, words, values, identity: None });
        new
    }

    /// Allocates as compiled code does.
    fn allocate_inline(&mut self, header: Header, words: usize) -> Object {
        // SAFETY: this follows the protocol of `Buffer`.
        unsafe {
            if (*self.heap.buffer()).top - 8 * words < (*self.heap.buffer()).limit {
                self.heap.refill(8 * words);
            }
            let buffer = &mut *self.heap.buffer();
            buffer.top -= 8 * words;
            assert!(buffer.top >= buffer.limit);
            (buffer.top as *mut Word).write(header.0);
            object(buffer.top as Word).unwrap()
        }
    }

    /// Puts `word` on the stack or in some object.
    fn put(&mut self, word: Word) {
        if let Some(target) = self.pick_with_slots().filter(|_| self.rng.usize(..4) > 0) {
            let index = self.rng.usize(target.slots());
            self.heap.store(target, index, word);
            self.nodes[id(target)].values[index - target.slots().start] = value(word);
        } else {
            let index = self.rng.usize(..self.stack.len());
            (self.program.stack[index], self.stack[index]) = (word, value(word));
        }
    }

    fn copy(&mut self) {
        let Some(to) = self.pick_with_slots() else { return };
        let from = self.pick_with_slots().unwrap_or(to);
        let (i, j) = (self.rng.usize(to.slots()), self.rng.usize(from.slots()));
        let count = self.rng.usize(..=(to.words() - i).min(from.words() - j));
        self.heap.copy(to, i, from, j, count);
        let values = self.nodes[id(from)].values[j - from.slots().start..][..count].to_vec();
        self.nodes[id(to)].values[i - to.slots().start..][..count].copy_from_slice(&values);
    }

    fn step(&mut self) {
        let word = self.pick();
        match (self.rng.usize(..40), object(word)) {
            (0..20, _) => {
                let old = self.rng.usize(..20) == 0;
                let new = self.allocate(old);
                self.put(new.to_word());
            }
            (20..23, _) => self.copy(),
            (23, _) => self.roots.push((self.heap.root(word), value(word))),
            (24 | 25, _) if !self.roots.is_empty() => {
                let (root, _) = self.roots.swap_remove(self.rng.usize(..self.roots.len()));
                self.heap.drop_root(root);
            }
            (26 | 27, Some(target)) => {
                let weak = self.heap.weak(target);
                self.weaks.push((weak, id(target), self.heap.weak_address(weak)));
            }
            (28, _) if !self.weaks.is_empty() => {
                let (weak, ..) = self.weaks.swap_remove(self.rng.usize(..self.weaks.len()));
                self.heap.drop_weak(weak);
            }
            (29..32, Some(target)) => {
                let identity = self.heap.identity(target);
                assert_eq!(*self.nodes[id(target)].identity.get_or_insert(identity), identity);
            }
            _ => self.put(word),
        }
    }

    /// The nodes that are reachable in the model.
    fn reachable(&self) -> HashSet<usize> {
        let mut work = self.stack.clone();
        work.extend(self.roots.iter().map(|&(_, value)| value));
        let mut seen = HashSet::new();
        while let Some(value) = work.pop() {
            if let Value::Node(id) = value
                && seen.insert(id)
            {
                let Node { tag, values, .. } = &self.nodes[id];
                work.extend(values);
                if tag.family() == Tag::OWNED {
                    work.push(Value::Node(self.owners[tag.index() as usize]));
                }
            }
        }
        seen
    }

    fn collect(&mut self, request: Request) -> GcKind {
        let used = self.heap.totals().used_bytes;
        let Collected { collection, exhausted } = self.heap.collect(request, &mut self.program);
        assert!(!exhausted && !self.heap.wants_collection());
        assert_eq!((collection.before, collection.after), (used, self.heap.totals().used_bytes));
        assert_eq!(self.heap.totals().allocated_bytes, self.allocated);

        let reachable = self.reachable();
        let places: HashMap<_, _> =
            self.program.addresses.iter().map(|(&at, &id)| (id, at)).collect();
        let real = |value: Value| match value {
            Value::Plain(word) => word,
            Value::Node(id) => places[&id],
        };
        assert!(self.stack.iter().map(|&value| real(value)).eq(self.program.stack.iter().copied()));
        assert!(self.roots.iter().all(|&(root, value)| self.heap.root_get(root) == real(value)));
        assert_eq!(self.heap.root_words().count(), self.roots.len());
        let mut numbering = self.heap.numbering().unwrap();
        let mut identities = HashSet::new();
        for &id in &reachable {
            let (node, object) = (&self.nodes[id], object(places[&id]).unwrap());
            assert_eq!((object.tag(), object.words()), (node.tag, node.words));
            let words = (node.tag.first_slot()..node.words).map(|index| object.get(index));
            assert!(words.eq(node.values.iter().map(|&value| real(value))));
            assert_eq!(self.heap.known_identity(object), node.identity);
            assert!(
                node.identity.is_none_or(|identity| identity > 0 && identities.insert(identity))
            );
            assert_eq!(numbering.get(object), None);
            numbering.set(object, id as u32);
        }
        assert!(
            reachable
                .iter()
                .all(|&id| numbering.get(object(places[&id]).unwrap()) == Some(id as u32))
        );
        for &(weak, id, address) in &self.weaks {
            assert_eq!(self.heap.weak_get(weak).map(Object::to_word), places.get(&id).copied());
            assert_eq!(self.heap.weak_address(weak), address);
        }
        let bytes: usize = places.keys().map(|&id| 8 * self.nodes[id].words).sum();
        assert_eq!(collection.after, bytes as u64);
        if collection.kind == GcKind::Major {
            assert_eq!(places.len(), reachable.len(), "a major collection frees all garbage");
        }
        collection.kind
    }
}

fn run(seed: u64, steps: usize, config: Config) {
    println!("seed {seed}, {config:?}");
    let mut world = World {
        rng: Rng::with_seed(seed),
        heap: Heap::new(config).unwrap(),
        program: Program { stack: vec![0; 24], ..Program::default() },
        nodes: Vec::new(),
        stack: vec![Value::Plain(0); 24],
        owners: Vec::new(),
        roots: Vec::new(),
        weaks: Vec::new(),
        allocated: 0,
    };
    world.heap.watch_moves(true);
    for _ in 0..OWNERS {
        let owner = world.allocate(true);
        world.program.owners.push(world.heap.weak(owner));
        world.owners.push(id(owner));
    }
    let mut minors = 0;
    for _ in 0..steps {
        world.step();
        // A safepoint comes some time after the alarm, so some objects are born old.
        if world.rng.usize(..8) == 0 && world.heap.alarm().swap(0, Ordering::Relaxed) != 0 {
            minors += (world.collect(Request::Due) == GcKind::Minor) as usize;
        } else if world.rng.usize(..500) == 0 {
            world.collect(Request::Full("test"));
        }
    }
    assert_eq!(minors > 0, !world.heap.young_range().is_empty());
}

#[test]
fn the_heap_agrees_with_the_model() {
    for (name, _) in COLLECTORS {
        for seed in 0..12 {
            let config = Config {
                collector: name.to_string(),
                nursery: 4096 << (seed % 3),
                promote_after: 1 + seed as u8 % 4,
                verify: seed % 2 == 0,
                ..Config::default()
            };
            run(seed, 8000, config);
        }
    }
}

#[test]
fn the_heap_agrees_with_the_model_under_stress() {
    for (name, _) in COLLECTORS {
        for seed in 100..104 {
            let collector = name.to_string();
            run(seed, 1500, Config { collector, stress: true, verify: true, ..Config::default() });
        }
    }
}
