//! What a REPL or a diagnostic needs to know of a runtime.
