//! Lox files that say in comments what they should do, as the book's tests do.

use std::fs;
use std::path::{Path, PathBuf};

/// The `.lox` files in or below `place`, in order.
pub fn lox_files(place: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(place) else {
        return Vec::from_iter(
            place.extension().filter(|&kind| kind == "lox").map(|_| place.into()),
        );
    };
    let mut files: Vec<_> = entries.flat_map(|entry| lox_files(&entry.unwrap().path())).collect();
    files.sort();
    files
}

#[derive(Debug, Default)]
pub struct Expected {
    /// The lines of `// expect: TEXT`.
    pub output: String,
    /// How the error message starts, from `// expect runtime error: TEXT` or `// Error...`.
    pub error: String,
    pub exit_code: i32,
}

impl Expected {
    pub fn of(source: &str) -> Expected {
        let mut expected = Expected::default();
        for (number, line) in (1..).zip(source.lines()) {
            if let Some((_, text)) = line.split_once("// expect:") {
                expected.output += &format!("{}\n", text.strip_prefix(' ').unwrap_or(text));
            } else if let Some((_, message)) = line.split_once("// expect runtime error: ") {
                (expected.error, expected.exit_code) = (format!("{message}\n[line {number}]"), 70);
            } else if let Some((_, rest)) = line.split_once("// Error") {
                expected.error += &format!("[line {number}] Error{rest}\n");
                expected.exit_code = 65;
            }
        }
        expected
    }

    pub fn is_met_by(&self, output: &str, error: &str, exit_code: i32) -> bool {
        (output, exit_code) == (&self.output, self.exit_code)
            && error.starts_with(&self.error)
            && error.is_empty() == self.error.is_empty()
    }
}
