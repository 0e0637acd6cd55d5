//! Rust functions that Lox can call.

use std::rc::Rc;

use glasslox_gc::{Full, Request};
use glasslox_vm::fault::{self, Fault};
use glasslox_vm::object::list::List;
use glasslox_vm::object::{Allocator, string};
use glasslox_vm::{Vm, value::Value as Raw};

use crate::{Lox, Outcome, Value};

impl Lox {
    /// Adds a function to the library. An `Err` from it is a runtime error with that message.
    ///
    /// ```
    /// let mut lox = glasslox::Lox::builder().build()?;
    /// lox.define("shout", 1, |args| {
    ///     let text = args[0].as_string().ok_or("shout() expects a string.")?;
    ///     Ok(text.to_uppercase())
    /// });
    /// assert_eq!(lox.eval(r#"shout("hello")"#)?.to_string(), "HELLO");
    /// assert!(lox.eval("shout(1)").is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// The arguments cannot leave the call:
    ///
    /// ```compile_fail,E0521
    /// let mut lox = glasslox::Lox::builder().build().unwrap();
    /// let kept = std::cell::Cell::new(None);
    /// lox.define("keep", 1, move |args| Ok(kept.set(Some(args[0]))));
    /// ```
    pub fn define<R: Into<Reply>>(
        &mut self,
        name: &str,
        arity: u8,
        function: impl Fn(&[Value]) -> Result<R, String> + 'static,
    ) {
        let call = move |vm: &mut Vm, args: &[Raw]| {
            let args: Vec<Value> = args.iter().map(|&raw| Value::new(vm, raw)).collect();
            function(&args).map_err(Fault::error)?.into().deliver(vm)
        };
        self.vm.define_native(name, arity, Rc::new(call));
    }
}

/// What a native function returns: plain data, which is then copied into the heap.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Reply {
    Nil,
    Bool(bool),
    Number(f64),
    String(String),
    List(Vec<Reply>),
}

impl Reply {
    /// The VM answers a full heap by collecting and calling again, which would repeat the host's
    /// side effects. So this collects for itself.
    fn deliver(&self, vm: &mut Vm) -> fault::Result<Raw> {
        self.allocate(&mut vm.heap).or_else(|Full| {
            vm.collect(Request::Full("heap full"))?;
            self.allocate(&mut vm.heap).map_err(|Full| Fault::limit(Outcome::OutOfMemory))
        })
    }

    fn allocate(&self, heap: &mut Allocator) -> Result<Raw, Full> {
        Ok(match self {
            Reply::Nil => Raw::NIL,
            Reply::Bool(b) => Raw::bool(*b),
            Reply::Number(x) => Raw::number(*x),
            Reply::String(text) => string::new(heap, text)?,
            Reply::List(items) => {
                let items = items.iter().map(|item| item.allocate(heap));
                let items = items.collect::<Result<Vec<_>, _>>()?;
                List::new(heap, &items)?.into()
            }
        })
    }
}

macro_rules! replies {
    ($($type:ty: $value:pat => $reply:expr,)*) => {$(
        impl From<$type> for Reply {
            fn from($value: $type) -> Reply {
                $reply
            }
        }
    )*};
}

replies! {
    (): () => Reply::Nil,
    bool: b => Reply::Bool(b),
    i32: n => Reply::Number(n.into()),
    f64: x => Reply::Number(x),
    &str: text => Reply::String(text.to_owned()),
    String: text => Reply::String(text),
}

impl<T: Into<Reply>> From<Option<T>> for Reply {
    fn from(option: Option<T>) -> Reply {
        option.map_or(Reply::Nil, Into::into)
    }
}

impl<T: Into<Reply>> From<Vec<T>> for Reply {
    fn from(items: Vec<T>) -> Reply {
        Reply::List(items.into_iter().map(Into::into).collect())
    }
}
