//! Runs `glasslox explain`, and takes its output apart.

use std::fs;

use crate::common::{Run, glasslox};

/// Runs `glasslox explain test.lox`, and then `args`, in a folder of its own.
pub fn explain(args: &[&str], source: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("test.lox"), source).unwrap();
    Run::of(glasslox().current_dir(&folder).args(["explain", "test.lox"]).args(args))
}

/// The text under the first heading that starts with `title`.
#[track_caller]
pub fn section<'a>(text: &'a str, title: &str) -> &'a str {
    let rest = text.split(&format!("\n== {title}")).nth(1);
    rest.unwrap_or_else(|| panic!("no {title} in:\n{text}")).split("\n== ").next().unwrap()
}
