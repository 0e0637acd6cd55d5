//! The functions and methods of lists and maps.

use super::{expected, index, text, whole};
use crate::Vm;
use crate::fault::{Fault, Result};
use crate::object::list::List;
use crate::object::map::Map;
use crate::object::string::{self, Str};
use crate::value::Value;

#[inline(always)]
fn this_list(receiver: Value) -> List {
    List::of(receiver).expect("a list method is found only on a list")
}

#[inline(always)]
fn this_map(receiver: Value) -> Map {
    Map::of(receiver).expect("a map method is found only on a map")
}

pub fn len(_: &mut Vm, args: &[Value]) -> Result<Value> {
    let length = (List::of(args[0]).map(List::len))
        .or_else(|| Str::of(args[0]).map(Str::len))
        .or_else(|| Map::of(args[0]).map(Map::len))
        .ok_or_else(|| expected("len", "a string, list or map", args[0]))?;
    Ok(Value::int(length as i32))
}

pub fn list(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    let wanted = "a length that is a whole number from 0 up";
    let length = whole(args[0]).ok_or_else(|| expected("List", wanted, args[0]))?;
    Ok(List::collect(&mut vm.heap, length, std::iter::repeat(args[1]))?.into())
}

pub fn append(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    this_list(args[1]).push(&mut vm.heap, args[0])?;
    Ok(Value::NIL)
}

pub fn pop(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    let list = this_list(args[0]);
    let last = list.remove(&mut vm.heap, list.len().saturating_sub(1));
    last.ok_or_else(|| Fault::error("Can't pop from an empty list."))
}

pub fn insert(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    let list = this_list(args[2]);
    list.insert(&mut vm.heap, index::bound(args[0], list.len())?, args[1])?;
    Ok(Value::NIL)
}

pub fn remove_at(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    let list = this_list(args[1]);
    let removed = whole(args[0]).and_then(|i| list.remove(&mut vm.heap, i));
    removed.ok_or_else(|| index::out_of_range(args[0], list.len()))
}

pub fn slice(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    let list = this_list(args[2]);
    let range = index::range(args[0], args[1], list.len())?;
    Ok(List::collect(&mut vm.heap, range.len(), list.part(range))?.into())
}

pub fn join(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    let (separator, list) = (super::string("join", args[0])?, this_list(args[1]));
    if let Some(joined) = string::join(&mut vm.heap, list.iter(), separator)? {
        return Ok(joined);
    }
    let joined = text::join(vm, list, separator)?;
    Ok(string::new(&mut vm.heap, &joined)?)
}

pub fn map(vm: &mut Vm, _: &[Value]) -> Result<Value> {
    Ok(Map::new(&mut vm.heap)?.into())
}

pub fn has(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    Ok(Value::bool(this_map(args[1]).get(&vm.heap, index::key(args[0])?).is_some()))
}

pub fn remove_key(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    Ok(this_map(args[1]).remove(&mut vm.heap, index::key(args[0])?).unwrap_or(Value::NIL))
}

pub fn keys(vm: &mut Vm, args: &[Value]) -> Result<Value> {
    let map = this_map(args[0]);
    Ok(List::collect(&mut vm.heap, map.len(), map.iter().map(|(key, _)| key))?.into())
}
