//! Loading a profiler from a shared library.

use std::error::Error;
use std::ffi::{CString, c_char};
use std::fmt;
use std::rc::Rc;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::VERSION;
use super::abi::{Call, Text};
use super::functions::Api;
use crate::profilers::Callbacks;

type Start = extern "C" fn(&Api, options: *const c_char) -> Text;

const SEARCH_HINT: &str = ".\nGive its path, or put its folder in LD_LIBRARY_PATH";

/// Why a plug-in was not loaded, as a sentence for its user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError(String);

/// Loads a plug-in and calls its start-up function with `options`. Attach the result to one runtime.
///
/// A `name` that has a `/` or ends in `.so` is a path. Any other stands for
/// `libglasslox-profiler-NAME.so`, wherever the system looks for libraries.
///
/// # Safety
/// This runs the library's code, which must keep to `glasslox.h` and be sound itself.
pub unsafe fn load(name: &str, options: &str) -> Result<Callbacks, LoadError> {
    let (file, hint) = match name {
        path if path.contains('/') => (path.to_owned(), ""),
        path if path.ends_with(".so") => (format!("./{path}"), ""),
        name => (format!("libglasslox-profiler-{name}.so"), SEARCH_HINT),
    };
    let failed = |why: &str| LoadError(format!("Cannot load the profiler '{name}': {why}."));
    let lacks = |symbol| failed(&format!("{file} does not define {symbol}; see glasslox.h"));
    let options = CString::new(options).map_err(|_| failed("its options contain a NUL"))?;

    // Binding now, not lazily, finds a missing symbol before the program starts.
    // SAFETY: the caller's promise.
    let library = unsafe { Library::open(Some(&file), RTLD_NOW | RTLD_LOCAL) }
        .map_err(|error| failed(&format!("{}{hint}", error.source().unwrap_or(&error))))?;
    // SAFETY: the header gives the symbol this type in every version.
    let version = unsafe { library.get::<&u32>("glx_plugin_version") };
    let version = **version.map_err(|_| lacks("glx_plugin_version"))?;
    if version != VERSION {
        return Err(failed(&format!(
            "it was built for version {version} of glasslox.h, and this is version {VERSION}. \
             Rebuild it with the header from `glasslox extensions --header`"
        )));
    }
    // SAFETY: this version of the header gives the symbol this type.
    let start = unsafe { library.get::<Start>("glx_plugin_start") };
    let start = *start.map_err(|_| lacks("glx_plugin_start"))?;
    // From here on its code may be anywhere: in a callback, a native, a thread of its own.
    std::mem::forget(library);

    let callbacks = Callbacks::default();
    let table = Rc::downgrade(&callbacks.0);
    let mut call = Call::new(&table, None);
    match call.enter(|api| start(api, options.as_ptr())).get() {
        Some(message) => Err(failed(message.to_string_lossy().trim_end_matches('.'))),
        None => Ok(callbacks),
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for LoadError {}
