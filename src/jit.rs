//! The JIT's options, and its installation in a VM.

use glasslox_vm::Vm;

/// How the JIT works.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// When to compile.
    pub tiering: Tiering,
    /// Optimisations to leave out, from [`pass_names`].
    pub disabled_passes: Vec<String>,
    /// Check the IR after each pass.
    pub verify_ir: bool,
}

/// When a function is compiled.
#[derive(Clone, Copy, Debug, Default)]
pub enum Tiering {
    /// Once it is hot, in the background.
    #[default]
    Auto,
    /// At its first call.
    Eager,
    /// After this many calls or loop iterations.
    Threshold(u32),
}

/// The names of the optimisations that can be switched off.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    std::iter::empty()
}

/// The JIT of one VM: none if it was switched off, and an error if this machine has none.
pub(crate) struct Installed(Option<Result<(), String>>);

impl Installed {
    pub fn new(_vm: &mut Vm, options: Option<Options>) -> Installed {
        Installed(options.map(|_| Ok(())))
    }

    pub fn failure(&self) -> Option<&str> {
        self.0.as_ref()?.as_ref().err().map(String::as_str)
    }

    /// Reports a compilation that is still in flight.
    pub fn finish(&self, _vm: &mut Vm) {}
}
