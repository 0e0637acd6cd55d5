//! The border with C: its types, and a call into a plug-in.
//!
//! Invariant: a plug-in keeps to the header. A pointer that it passes is null or valid, and a
//! function that it passes has the declared type. Whoever loads it answers for that.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;
use std::rc::Weak;

use super::functions::{API, Api};
use super::{Argument, Extension, Parameter, with_arguments};
use crate::events::{Event, Handle, Literal, Refusal, Runtime, ValueKind};
use crate::profilers::{Callbacks, Table};

// Events are passed as arrays of eight-byte words, and handles as pointers.
const _: () = assert!(size_of::<usize>() == 8);

pub type Callback = extern "C" fn(&Api, event: *const u64, data: *mut c_void);
pub type Native = extern "C" fn(&Api, args: *const Handle, &mut Handle, data: *mut c_void) -> Text;

/// A `glx_error`, where 0 is success.
pub fn code(refusal: Refusal) -> u32 {
    refusal as u32 + 1
}

/// A Rust type with the same representation as a C type.
pub trait CType {
    const NAME: &str;
    const KIND: &str = "in";
    const NULL_OK: bool = false;
    /// Whether it is a pointer that may not be null.
    const REQUIRED: bool = false;

    fn is_missing(&self) -> bool {
        false
    }

    fn parameter(name: &'static str) -> Parameter {
        Parameter { name, kind: Self::KIND, c_type: Self::NAME, null_ok: Self::NULL_OK }
    }
}

macro_rules! c_types {
    ($($type:ty = $name:literal $(or $null_ok:literal)? $(unless $is_null:expr)?;)*) => {$(
        impl CType for $type {
            const NAME: &str = $name;
            $(const NULL_OK: bool = !$null_ok.is_empty();)?
            $(
                const REQUIRED: bool = true;
                fn is_missing(&self) -> bool {
                    ($is_null as fn(&Self) -> bool)(self)
                }
            )?
        }
    )*};
}

c_types! {
    bool = "bool";
    u8 = "uint8_t";
    u32 = "uint32_t";
    u64 = "uint64_t";
    usize = "size_t";
    f64 = "double";
    ValueKind = "glx_kind";
    Value = "glx_value";
    Text = "const char *" unless |text| text.0.is_null();
    Handle = "glx_handle" unless |handle| handle.0 == 0;
    Option<Native> = "glx_native" unless Option::is_none;
    Option<Callback> = "glx_callback" or "NULL";
    *mut c_void = "void *" or "NULL";
    *const u32 = "const glx_error *";
    *const Handle = "const glx_handle *";
    *const Frame = "const glx_frame *";
    *const Field = "const glx_parameter *";
    *const Item = "const glx_extension *";
}

/// Declares structs to Rust, and describes them for the header.
macro_rules! c_structs {
    ($(#[doc = $doc:literal] $name:ident = $c_name:literal { $($field:ident: $type:ty),* $(,)? })*) => {
        $(#[doc = $doc] #[repr(C)] pub struct $name { $($field: $type),* })*

        /// The name, description and fields of each struct.
        pub fn structs() -> Vec<(&'static str, &'static str, Vec<Parameter>)> {
            vec![$(($c_name, $doc.trim(), vec![$(<$type>::parameter(stringify!($field))),*])),*]
        }
    };
}

c_structs! {
    /// A value. `address` is 0 if it is not on the heap; `number` is also 1 for `true`.
    Value = "glx_value" { kind: ValueKind, class_name: Text, bytes: u64, address: u64, number: f64 }
    /// A frame of the call stack, at the line that it has reached.
    Frame = "glx_frame" { function: Text, function_id: u32, file: Text, line: u32 }
    /// A parameter. `kind` is "in" or "out", and `c_type` is the C type of the value.
    Field = "glx_parameter" { name: Text, kind: Text, c_type: Text, null_ok: bool }
    /// A function or an event.
    Item = "glx_extension" {
        id: Text, index: u32, description: Text,
        parameter_count: usize, parameters: *const Field, error_count: usize, errors: *const u32,
    }
}

/// Where a plug-in wants a result. Only C makes these.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) {
        assert!(!self.0.is_null());
        // SAFETY: the module's invariant.
        unsafe { self.0.write(value) }
    }
}

impl<T: CType> CType for Out<T> {
    const NAME: &str = T::NAME;
    const KIND: &str = "out";
    const REQUIRED: bool = true;

    fn is_missing(&self) -> bool {
        self.0.is_null()
    }
}

/// A C string, or null. One that we make is only ever read by C.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn get(&self) -> Option<&CStr> {
        // SAFETY: the module's invariant.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub fn to_str(&self) -> Result<&str, Refusal> {
        self.get().ok_or(Refusal::NullPointer)?.to_str().map_err(|_| Refusal::IllegalArgument)
    }
}

thread_local! {
    /// The `Call` whose C code this thread is running, or null.
    static CURRENT: Cell<*mut ()> = const { Cell::new(ptr::null_mut()) };
}

/// One call into a plug-in: its start-up function, a callback or a native.
pub struct Call<'a> {
    /// Weak, because the callbacks themselves make calls.
    callbacks: &'a Weak<Table>,
    /// There is none at start-up.
    runtime: Option<&'a mut dyn Runtime>,
    /// What the plug-in has pointers into until it returns.
    texts: Texts,
    arrays: Vec<Box<dyn Any>>,
}

#[derive(Default)]
struct Texts(Vec<CString>);

impl Texts {
    fn keep(&mut self, text: &str) -> Text {
        let text = CString::new(text).or_else(|_| CString::new(text.replace('\0', "\u{fffd}")));
        Text(self.0.push_mut(text.expect("no NUL is left")).as_ptr())
    }
}

impl<'a> Call<'a> {
    pub fn new(callbacks: &'a Weak<Table>, runtime: Option<&'a mut dyn Runtime>) -> Self {
        Call { callbacks, runtime, texts: Texts::default(), arrays: Vec::new() }
    }

    /// Runs C code, whose requests will reach this call.
    pub fn enter<T>(&mut self, c_code: impl FnOnce(&Api) -> T) -> T {
        let outer = CURRENT.replace(ptr::from_mut(self).cast());
        let result = c_code(&API);
        CURRENT.set(outer);
        result
    }

    /// Serves a request from C, unless it comes from outside any call, or from another thread.
    pub fn current(serve: impl FnOnce(&mut Call) -> Result<(), Refusal>) -> Result<(), Refusal> {
        let call = CURRENT.replace(ptr::null_mut());
        // SAFETY: `enter` holds the call still while it is current, and this is the only reference
        // to it because we have taken the pointer.
        let result =
            unsafe { call.cast::<Call>().as_mut() }.map_or(Err(Refusal::WrongPhase), serve);
        CURRENT.set(call);
        result
    }

    pub fn runtime(&mut self) -> Result<&mut (dyn Runtime + 'a), Refusal> {
        self.runtime.as_deref_mut().ok_or(Refusal::WrongPhase)
    }

    pub fn set_callback(
        &mut self,
        event: usize,
        callback: Option<Callback>,
        data: *mut c_void,
    ) -> Result<(), Refusal> {
        let callbacks = Callbacks(self.callbacks.upgrade().ok_or(Refusal::WrongPhase)?);
        let Some(callback) = callback else { return callbacks.clear(event) };
        let table = self.callbacks.clone();
        callbacks.set(event, move |event, runtime| {
            let mut call = Call::new(&table, Some(runtime));
            let words = call.words(event);
            call.enter(|api| callback(api, words.as_ptr(), data));
        })
    }

    pub fn add_native(
        &mut self,
        name: &str,
        arity: u8,
        native: Native,
        data: *mut c_void,
    ) -> Result<(), Refusal> {
        let table = self.callbacks.clone();
        let native = move |runtime: &mut dyn Runtime, args: &[Handle]| {
            let mut result = runtime.make(Literal::Nil)?;
            let mut call = Call::new(&table, Some(runtime));
            let error = call.enter(|api| native(api, args.as_ptr(), &mut result, data));
            error.get().map_or(Ok(result), |message| Err(message.to_string_lossy().into()))
        };
        self.runtime()?.add_native(name, arity, Box::new(native))
    }
}

/// Rust's data as C's, good until the call returns.
impl Call<'_> {
    pub fn text(&mut self, text: &str) -> Text {
        self.texts.keep(text)
    }

    pub fn array<T: 'static>(&mut self, items: Vec<T>, count: Out<usize>, array: Out<*const T>) {
        count.set(items.len());
        array.set(self.keep(items));
    }

    fn keep<T: 'static>(&mut self, items: Vec<T>) -> *const T {
        let first = items.as_ptr();
        self.arrays.push(Box::new(items));
        first
    }

    /// An event's struct.
    fn words(&mut self, event: &Event) -> Vec<u64> {
        let word = |&(_, argument): &(&str, Argument)| match argument {
            Argument::Int(n) => n as u64,
            Argument::Bytes(n) => n,
            Argument::Time(time) => time.as_nanos() as u64,
            Argument::At(address) => address.0,
            Argument::Text(text) | Argument::MaybeText(Some(text)) => self.text(text).0 as u64,
            Argument::MaybeText(None) => 0,
        };
        with_arguments(event, |arguments| arguments.iter().map(word).collect())
    }

    pub fn describe(&mut self, value: Handle) -> Result<Value, Refusal> {
        let it = self.runtime.as_ref().ok_or(Refusal::WrongPhase)?.describe(value)?;
        let (class_name, address) = (self.texts.keep(it.class), it.address.map_or(0, |at| at.0));
        Ok(Value { kind: it.kind, class_name, bytes: it.bytes, address, number: it.number })
    }

    pub fn stack(&mut self, depth: usize) -> Result<Vec<Frame>, Refusal> {
        let stack = self.runtime.as_ref().ok_or(Refusal::WrongPhase)?.stack(depth)?;
        let frames = stack.into_iter().map(|(it, line)| {
            let (function, file) = (self.texts.keep(it.name), self.texts.keep(it.file));
            Frame { function, function_id: it.id, file, line }
        });
        Ok(frames.collect())
    }

    pub fn item(&mut self, extension: &Extension) -> Item {
        let parameters = extension.parameters.iter().map(|it| {
            let [name, kind, c_type] = [it.name, it.kind, it.c_type].map(|text| self.text(text));
            Field { name, kind, c_type, null_ok: it.null_ok }
        });
        let parameters = parameters.collect();
        Item {
            id: self.text(&extension.id),
            index: extension.index,
            description: self.text(extension.description),
            parameter_count: extension.parameters.len(),
            parameters: self.keep(parameters),
            error_count: extension.errors.len(),
            errors: self.keep(extension.errors.iter().copied().map(code).collect()),
        }
    }
}
