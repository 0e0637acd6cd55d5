//! What the runtime knows of the program, apart from its objects. Sizes are bytes.

/// The program's classes, functions, allocation sites and counters at one moment.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The classes that are loaded now.
    pub classes: Vec<ClassInfo>,
    /// Every function of the source. An index keeps its meaning for the whole run.
    pub functions: Vec<FunctionInfo>,
    /// Empty unless the VM tracks allocation sites. An index keeps its meaning for the whole run.
    pub sites: Vec<Site>,
    /// Such as `classes_loaded`. A name that ends in `_ns` is a time, and in `_bytes` a size.
    pub counters: Vec<(&'static str, u64)>,
    /// The collector's name, such as `generational`.
    pub collector: &'static str,
    pub heap: HeapTotals,
    /// Made once for each VM by [`Program::new_run_id`], or 0 if unknown. Stable ids can be
    /// compared only within one run.
    pub run_id: u64,
}

impl Program {
    pub fn new_run_id() -> u64 {
        use std::hash::{BuildHasher, RandomState};
        RandomState::new().hash_one(std::time::SystemTime::now()) | 1
    }
}

/// A class, and what it costs apart from its instances and its methods.
#[derive(Clone, Debug, Default)]
pub struct ClassInfo {
    /// The same as [`Class::id`](crate::Class::id).
    pub id: u64,
    pub name: String,
    pub file: String,
    pub line: u32,
    /// The superclass's `id`.
    pub superclass: Option<u64>,
    /// The methods that it declares itself, as indices into [`Program::functions`].
    pub methods: Vec<u32>,
    pub method_table: u64,
    /// The class object and its name.
    pub descriptor: u64,
    /// The hidden classes of its instances.
    pub shapes: u64,
    /// The table of its static methods and fields.
    pub static_table: u64,
    /// The values of its static fields.
    pub statics: u64,
}

/// A function or method, and what it costs.
#[derive(Clone, Debug, Default)]
pub struct FunctionInfo {
    /// `area`, or `Circle.area` for a method.
    pub name: String,
    /// The name of the class that declares it.
    pub class: Option<String>,
    pub file: String,
    pub line: u32,
    /// Its constants, line table, feedback slots and the record that holds them.
    pub descriptor: u64,
    pub bytecode: u64,
    /// Its machine code that is installed now.
    pub code: u64,
    /// The stack maps and deoptimisation tables of that code.
    pub code_metadata: u64,
}

/// A place that allocates objects of one class. Sites with equal stacks and classes share a row.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// The allocating frame, then its callers.
    pub stack: Vec<Frame>,
    pub class: String,
    /// Objects that the program created here, elided ones included.
    pub allocated_objects: u64,
    pub allocated_bytes: u64,
    /// Those that the JIT never had to put on the heap.
    pub elided_objects: u64,
}

/// A line of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// An index into [`Program::functions`].
    pub function: u32,
    pub line: u32,
}

/// Totals since the run began.
#[derive(Clone, Copy, Debug, Default)]
pub struct HeapTotals {
    /// In use now, garbage included.
    pub used_bytes: u64,
    /// The most that was ever in use, garbage included.
    pub peak_used_bytes: u64,
    pub allocated_objects: u64,
    pub allocated_bytes: u64,
}
