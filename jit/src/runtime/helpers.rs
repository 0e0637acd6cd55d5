//! The functions that compiled code calls. It passes them the VM that it belongs to, and values
//! that are valid.

use glasslox_events::EventKind;
use glasslox_gc::Word;
use glasslox_vm::Vm;
use glasslox_vm::bytecode::{CacheId, FunctionId, Pc};
use glasslox_vm::interpreter::arithmetic;
use glasslox_vm::library::{NATIVES, index, math};
use glasslox_vm::object::list::List;
use glasslox_vm::object::string::{self, Str};
use glasslox_vm::tier::NativeFrame;
use glasslox_vm::value::Value;

use crate::ir::{Helper, Math};
use crate::lower::stubs::Bridges;
use crate::tiering::Jit;

/// A helper that is called through a stub.
///
/// # Safety
/// The two words must be what the helper's comment says.
pub type Framed = unsafe extern "C" fn(&mut Vm, NativeFrame, usize, usize) -> Word;

/// A helper that never looks at the stack. It gives `ABSENT` if it failed, having changed nothing.
type Leaf = extern "C" fn(&mut Vm, About, Value, Value, Value) -> Value;

/// A native's number in the high half, and the calling instruction in the low.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct About(u64);

/// Takes a function's inputs, and their number.
pub unsafe extern "C" fn interpret(
    vm: &mut Vm,
    frame: NativeFrame,
    inputs: usize,
    count: usize,
) -> Word {
    // SAFETY: the caller's promise.
    vm.call_for_compiled(frame, unsafe {
        std::slice::from_raw_parts(inputs as *const Value, count)
    })
    .bits()
}

/// Takes the `Jit`, and an exit's number.
pub unsafe extern "C" fn deoptimise(
    vm: &mut Vm,
    frame: NativeFrame,
    jit: usize,
    exit: usize,
) -> Word {
    // SAFETY: the caller's promise.
    unsafe { &*(jit as *const Jit) }.deoptimise(vm, frame, exit).bits()
}

/// Takes an object, and the address of one of its slots.
pub unsafe extern "C" fn remember(vm: &mut Vm, _: NativeFrame, object: usize, slot: usize) -> Word {
    // SAFETY: the caller's promise.
    let target = unsafe { Value::from_bits(object as Word) }.object();
    vm.heap.remember(target, (slot - object) / size_of::<Word>());
    0
}

/// Takes the address of a list and a value, and the calling instruction.
pub unsafe extern "C" fn append(vm: &mut Vm, _: NativeFrame, operands: usize, pc: usize) -> Word {
    // SAFETY: the caller's promise.
    let [list, value] = unsafe { (operands as *const [Value; 2]).read() };
    vm.note_site(Some(Pc(pc as u32)));
    List::of(list).expect("a list").push(&mut vm.heap, value).is_ok().into()
}

/// Takes the address of two doubles, and leaves the result in the first.
pub unsafe extern "C" fn remainder(_: &mut Vm, _: NativeFrame, operands: usize, _: usize) -> Word {
    // SAFETY: the caller's promise.
    let [a, b] = unsafe { &mut *(operands as *mut [f64; 2]) };
    *a = arithmetic::remainder(*a, *b);
    0
}

pub extern "C" fn refill(vm: &mut Vm, _: NativeFrame, bytes: usize, _: usize) -> Word {
    vm.heap.refill(bytes);
    0
}

pub extern "C" fn poll(vm: &mut Vm, frame: NativeFrame, _: usize, _: usize) -> Word {
    vm.poll_for_compiled(frame);
    0
}

pub extern "C" fn call_value(vm: &mut Vm, frame: NativeFrame, cache: usize, argc: usize) -> Word {
    vm.call_value_for_compiled(frame, CacheId(cache as u32), argc as u8).bits()
}

pub extern "C" fn report(
    vm: &mut Vm,
    frame: NativeFrame,
    function: usize,
    is_entry: usize,
) -> Word {
    let kind = if is_entry != 0 { EventKind::FunctionEnter } else { EventKind::FunctionExit };
    vm.report_call_for_compiled(frame, FunctionId(function as u32), kind);
    0
}

pub extern "C" fn step_framed(vm: &mut Vm, frame: NativeFrame, pc: usize, _: usize) -> Word {
    vm.step_for_compiled(Some(frame), Pc(pc as u32)).into()
}

pub extern "C" fn step(vm: &mut Vm, pc: usize) -> bool {
    vm.step_for_compiled(None, Pc(pc as u32))
}

pub extern "C" fn same_text(a: Value, b: Value) -> bool {
    string::equal(a, b)
}

pub fn leaf(helper: Helper) -> Leaf {
    extern "C" fn concat(vm: &mut Vm, about: About, a: Value, b: Value, _: Value) -> Value {
        vm.note_site(Some(Pc(about.0 as u32)));
        let joined =
            Str::of(a).zip(Str::of(b)).and_then(|(a, b)| string::concat(&mut vm.heap, a, b).ok());
        joined.unwrap_or(Value::ABSENT)
    }
    extern "C" fn get(vm: &mut Vm, _: About, map: Value, key: Value, _: Value) -> Value {
        index::get_index(vm, map, key).unwrap_or(Value::ABSENT)
    }
    extern "C" fn set(vm: &mut Vm, about: About, map: Value, key: Value, value: Value) -> Value {
        vm.note_site(Some(Pc(about.0 as u32)));
        index::set_index(vm, map, key, value).map_or(Value::ABSENT, |()| Value::NIL)
    }
    extern "C" fn native(vm: &mut Vm, about: About, a: Value, b: Value, c: Value) -> Value {
        vm.note_site(Some(Pc(about.0 as u32)));
        (NATIVES[(about.0 >> 32) as usize].call)(vm, &[a, b, c]).unwrap_or(Value::ABSENT)
    }
    match helper {
        Helper::Concat => concat,
        Helper::MapGet => get,
        Helper::MapSet => set,
        Helper::Native(..) => native,
    }
}

/// The functions that no instruction computes. Those of one argument get it twice.
pub fn math(function: Math) -> extern "C" fn(f64, f64) -> f64 {
    macro_rules! wrap {
        (|$a:ident, $b:pat_param| $result:expr) => {{
            extern "C" fn wrapper($a: f64, $b: f64) -> f64 {
                $result
            }
            wrapper
        }};
    }
    match function {
        Math::Round => wrap!(|x, _| math::round(x)),
        Math::Exp => wrap!(|x, _| x.exp()),
        Math::Log => wrap!(|x, _| x.ln()),
        Math::Sin => wrap!(|x, _| x.sin()),
        Math::Cos => wrap!(|x, _| x.cos()),
        Math::Atan2 => wrap!(|y, x| y.atan2(x)),
        Math::Pow => wrap!(|x, y| math::pow(x, y)),
        Math::Floor | Math::Ceil | Math::Abs | Math::Sqrt => {
            unreachable!("an instruction does this")
        }
    }
}

/// A [`Code::enter`](glasslox_vm::tier::Code::enter) for code that takes over at a loop.
///
/// # Safety
/// `target` is such code, and `registers` the frame of its function, at that loop.
pub unsafe extern "C" fn enter_loop(target: usize, registers: *const Value) -> Word {
    // SAFETY: such code is a C function of the registers' address.
    unsafe { std::mem::transmute::<usize, extern "C" fn(*const Value) -> Word>(target)(registers) }
}

/// The same for code that runs a whole function.
pub fn bridge(bridges: Bridges) -> unsafe extern "C" fn(usize, *const Value) -> Word {
    // SAFETY: `Bridges::new` made it with this signature.
    unsafe { std::mem::transmute(bridges.from_interpreter) }
}
