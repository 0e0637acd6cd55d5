//! Maps: a hash table that keeps insertion order.
//!
//! ```text
//! index     [     ][ h|2 ][  x  ][     ][ h|0 ] ...      two 32-bit slots for each entry
//! entries   [key 0][value 0][ABSENT][nil][key 2][value 2] ...
//! ```
//!
//! New entries go at the end of `entries`, whose first `used` pairs include the removed ones. The
//! index is probed linearly, starting from the low bits of the key's hash. A slot holds the number
//! of an entry in those bits, and the rest of the hash above them, so a probe seldom looks at a key
//! that does not match. Both are rebuilt, without the holes, when `entries` is full or nearly empty.

use glasslox_gc::{Full, Object};

use super::Allocator;
use super::layout::map::{COUNT, ENTRIES, INDEX, TAG, USED};
use super::layout::{array, bytes};
use super::sites::SiteClass;
use super::string::{self, Str};
use crate::value::Value;

// At most half of the slots are taken, so no entry has either of these numbers.
const EMPTY: u32 = u32::MAX;
const TOMBSTONE: u32 = u32::MAX - 1;

const MIN_CAPACITY: usize = 4;
const MAX_CAPACITY: usize = 1 << 30;
/// A table with room for this many entries is not worth shrinking.
const SMALL: usize = 32;

#[derive(Clone, Copy)]
pub struct Map(Object);

impl Map {
    #[inline(always)]
    pub fn of(value: Value) -> Option<Map> {
        value.with_tag(TAG).map(Map)
    }

    pub fn new(heap: &mut Allocator) -> Result<Map, Full> {
        heap.make(TAG, &[Value::int(0), Value::int(0), Value::NIL, Value::NIL]).map(Map)
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.number(COUNT)
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, heap: &Allocator, key: Value) -> Option<Value> {
        let (table, key) = (self.table()?, canonical(key));
        let (_, entry) = table.find(key, hash(heap, key)?)?;
        Some(table.value(entry))
    }

    #[inline]
    pub fn set(self, heap: &mut Allocator, key: Value, value: Value) -> Result<(), Full> {
        let key = canonical(key);
        let hash = hash(heap, key)
            .unwrap_or_else(|| mix(key.as_object().map_or(0, |key| heap.identity(key)).into()));
        let table = self.table();
        if let Some(table) = table
            && let Some((_, entry)) = table.find(key, hash)
        {
            heap.store(table.entries, key_slot(entry) + 1, value);
            return Ok(());
        }
        let table = match table {
            Some(table) if self.number(USED) < table.capacity() => table,
            _ => self.rebuild(heap)?,
        };
        let entry = self.number(USED);
        table.link(hash, entry);
        heap.store(table.entries, key_slot(entry), key);
        heap.store(table.entries, key_slot(entry) + 1, value);
        self.set_number(USED, entry + 1);
        self.set_number(COUNT, self.len() + 1);
        Ok(())
    }

    pub fn remove(self, heap: &mut Allocator, key: Value) -> Option<Value> {
        let (table, key) = (self.table()?, canonical(key));
        let (position, entry) = table.find(key, hash(heap, key)?)?;
        let value = table.value(entry);
        // Probes go on past a tombstone, which is needed only if there is something to find there.
        let is_last = table.slot(position + 1) == EMPTY;
        table.set_slot(position, if is_last { EMPTY } else { TOMBSTONE });
        table.entries.init(key_slot(entry), Value::ABSENT.bits());
        table.entries.init(key_slot(entry) + 1, Value::NIL.bits());
        self.set_number(COUNT, self.len() - 1);
        if table.capacity() > SMALL.max(8 * self.len()) {
            // In a full heap, the large table serves as well.
            _ = self.rebuild(heap);
        }
        Some(value)
    }

    /// The keys and values, in insertion order.
    #[inline]
    pub fn iter(self) -> Entries {
        Entries { table: self.table(), left: 0..self.number(USED) }
    }

    /// Moves the entries to a table with room for at least half as many again.
    #[cold]
    fn rebuild(self, heap: &mut Allocator) -> Result<Table, Full> {
        let capacity = (self.len() + self.len() / 2 + 1).next_power_of_two().max(MIN_CAPACITY);
        if capacity > MAX_CAPACITY {
            return Err(Full);
        }
        let entries = heap.array_for(SiteClass::Builtin(TAG), 2 * capacity, Value::NIL)?;
        let index = heap.allocate(bytes::TAG, bytes::DATA + capacity)?;
        (bytes::DATA..index.words()).for_each(|word| index.init(word, u64::MAX));
        let table = Table::new(entries, index);
        for (entry, (key, value)) in self.iter().enumerate() {
            entries.init(key_slot(entry), key.bits());
            entries.init(key_slot(entry) + 1, value.bits());
            table.link(hash(heap, key).expect("a key has an identity"), entry);
        }
        heap.store(self.0, ENTRIES, entries.into());
        heap.store(self.0, INDEX, index.into());
        self.set_number(USED, self.len());
        Ok(table)
    }

    /// A map that has never held anything has no table.
    #[inline(always)]
    fn table(self) -> Option<Table> {
        let part = |word| Value::at(self.0, word).as_object();
        Some(Table::new(part(ENTRIES)?, part(INDEX)?))
    }

    #[inline(always)]
    fn number(self, word: usize) -> usize {
        self.0.get(word) as u32 as usize
    }

    #[inline(always)]
    fn set_number(self, word: usize, n: usize) {
        self.0.init(word, Value::int(n as i32).bits());
    }
}

impl From<Map> for Value {
    #[inline(always)]
    fn from(map: Map) -> Value {
        map.0.into()
    }
}

pub struct Entries {
    table: Option<Table>,
    left: std::ops::Range<usize>,
}

impl Iterator for Entries {
    type Item = (Value, Value);

    #[inline]
    fn next(&mut self) -> Option<(Value, Value)> {
        let table = self.table?;
        let entry = self.left.find(|&entry| table.key(entry) != Value::ABSENT)?;
        Some((table.key(entry), table.value(entry)))
    }
}

#[derive(Clone, Copy)]
struct Table {
    entries: Object,
    index: Object,
    /// The number of slots, which is a power of two, less one.
    mask: u32,
}

impl Table {
    #[inline(always)]
    fn new(entries: Object, index: Object) -> Table {
        Table { entries, index, mask: (2 * (index.words() - bytes::DATA) - 1) as u32 }
    }

    #[inline(always)]
    fn capacity(self) -> usize {
        (self.mask as usize).div_ceil(2)
    }

    /// The position in the index, and the entry, of `key`.
    #[inline(always)]
    fn find(self, key: Value, hash: u32) -> Option<(u32, usize)> {
        let mut position = hash & self.mask;
        loop {
            let slot = self.slot(position);
            // If the high bits agree they cancel, and leave the number of the entry.
            let entry = (slot ^ (hash & !self.mask)) as usize;
            if entry < self.capacity() {
                let candidate = self.key(entry);
                if candidate == key || string::equal(candidate, key) {
                    return Some((position, entry));
                }
            } else if slot == EMPTY {
                return None;
            }
            position += 1;
        }
    }

    /// Adds an entry to the index. Reusing tombstones keeps a key that comes and goes from
    /// lengthening its own probe each time.
    #[inline(always)]
    fn link(self, hash: u32, entry: usize) {
        let mut position = hash & self.mask;
        while self.slot(position) < TOMBSTONE {
            position += 1;
        }
        self.set_slot(position, hash & !self.mask | entry as u32);
    }

    #[inline(always)]
    fn address(self, position: u32) -> *mut u32 {
        let slots = self.index.as_ptr().cast::<u64>().wrapping_add(bytes::DATA).cast::<u32>();
        slots.wrapping_add((position & self.mask) as usize)
    }

    #[inline(always)]
    fn slot(self, position: u32) -> u32 {
        // SAFETY: the mask keeps the address inside the index.
        unsafe { self.address(position).read() }
    }

    #[inline(always)]
    fn set_slot(self, position: u32, slot: u32) {
        // SAFETY: as in `slot`.
        unsafe { self.address(position).write(slot) }
    }

    #[inline(always)]
    fn key(self, entry: usize) -> Value {
        Value::at(self.entries, key_slot(entry))
    }

    #[inline(always)]
    fn value(self, entry: usize) -> Value {
        Value::at(self.entries, key_slot(entry) + 1)
    }
}

#[inline(always)]
fn key_slot(entry: usize) -> usize {
    array::SLOTS + 2 * entry
}

/// One spelling for each number, so that keys other than strings are equal if their bits are.
#[inline(always)]
fn canonical(key: Value) -> Value {
    match key.as_number() {
        // Adding 0 turns -0 into 0.
        Some(x) if key.as_int().is_none() => Value::number(x + 0.0),
        _ => key,
    }
}

/// Objects move, so they hash by identity. One that has none yet is in no map.
#[inline(always)]
fn hash(heap: &Allocator, key: Value) -> Option<u32> {
    let Some(object) = key.as_object() else { return Some(mix(key.bits())) };
    match Str::of(key) {
        Some(string) => Some(string.hash()),
        None => heap.known_identity(object).map(|identity| mix(identity.into())),
    }
}

/// Makes every bit of the result depend on every bit given, so that keys in a pattern (multiples
/// of 1024, packed coordinates, fractions) do not crowd together.
#[inline(always)]
fn mix(bits: u64) -> u32 {
    // The constants are those of MurmurHash3's finaliser.
    let bits = (bits ^ bits >> 33).wrapping_mul(0xFF51_AFD7_ED55_8CCD);
    ((bits ^ bits >> 33).wrapping_mul(0xC4CE_B9FE_1A85_EC53) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heap() -> Allocator {
        Allocator::new(glasslox_gc::Config::default()).unwrap()
    }

    #[test]
    fn agrees_with_a_list_of_pairs() {
        let (mut heap, mut seeds) = (heap(), 1..);
        let mut random = |below: usize| mix(seeds.next().unwrap()) as usize % below;
        let map = Map::new(&mut heap).unwrap();
        let objects: Vec<Value> = (0..300).map(|_| Map::new(&mut heap).unwrap().into()).collect();
        let mut model: Vec<(usize, Value)> = Vec::new();
        for step in 0..20_000 {
            let n = random(objects.len());
            let key = match n % 4 {
                0 if random(2) == 0 => Value::int(-(n as i32)),
                0 => Value::float(-(n as f64)),
                1 => Value::float(n as f64 + 0.5),
                2 => string::new(&mut heap, &n.to_string()).unwrap(),
                _ => objects[n],
            };
            let place = model.iter().position(|&(key, _)| key == n);
            assert_eq!(map.get(&heap, key), place.map(|place| model[place].1));
            // The map fills up and drains by turns.
            if random(20) < if step / 2500 % 2 == 0 { 16 } else { 1 } {
                map.set(&mut heap, key, Value::int(step)).unwrap();
                match place {
                    Some(place) => model[place].1 = Value::int(step),
                    None => model.push((n, Value::int(step))),
                }
            } else {
                assert_eq!(map.remove(&mut heap, key), place.map(|place| model.remove(place).1));
            }
            assert_eq!(map.len(), model.len());
            assert!(map.iter().map(|pair| pair.1).eq(model.iter().map(|pair| pair.1)));
            assert!(map.table().is_none_or(|table| table.capacity() <= SMALL.max(8 * map.len())));
        }
    }

    #[test]
    fn patterns_of_keys_leave_probes_short() {
        let patterns: [fn(&mut Allocator, i32) -> Value; 6] = [
            |_, i| Value::int(i),
            |_, i| Value::int(i << 16),
            |_, i| Value::int(i / 64 * 1_000_000 + i % 64),
            |_, i| Value::number(f64::from(i) / 1024.0),
            |_, i| Value::number(f64::from(i) * 4294967296.0),
            |heap, i| string::new(heap, &format!("key{i}")).unwrap(),
        ];
        for pattern in patterns {
            let mut heap = heap();
            let map = Map::new(&mut heap).unwrap();
            for i in 0..4096 {
                let key = pattern(&mut heap, i);
                map.set(&mut heap, key, Value::NIL).unwrap();
            }
            let table = map.table().unwrap();
            let detour = |(key, _)| {
                let hash = hash(&heap, key).unwrap();
                table.find(key, hash).unwrap().0 - (hash & table.mask)
            };
            // Random hashes would average half a step at this load.
            let steps: u32 = map.iter().map(detour).sum();
            assert!(steps < 3000, "{steps}");
        }
    }
}
