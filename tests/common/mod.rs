//! Runs the `glasslox` binary as a user would.
#![allow(dead_code, reason = "each test file uses its own part of this module")]

pub mod expected;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// The flags of each way to choose between the interpreter and the JIT.
pub const TIERS: [&str; 4] = ["--jit=auto", "--jit=off", "--jit=eager", "--jit-threshold=2"];

/// What a finished process left behind.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Runs a command to its end. Unless told otherwise, its standard input is empty.
    pub fn of(command: &mut Command) -> Run {
        command.output().expect("the command starts").into()
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(
            self.code,
            Some(code),
            "stdout:\n{:.2000}\nstderr:\n{:.2000}",
            self.stdout,
            self.stderr
        );
        self
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// The binary, with no arguments yet.
pub fn glasslox() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_glasslox"));
    command.env_remove("GLASSLOX_LOG");
    command
}

/// A path in this repository.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn run_file(flags: &[&str], file: impl AsRef<Path>) -> Run {
    Run::of(glasslox().args(flags).arg(file.as_ref()))
}

/// Runs `source` as `test.lox`, in a folder of its own.
pub fn run(flags: &[&str], source: impl AsRef<[u8]>) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("test.lox"), source).unwrap();
    Run::of(glasslox().current_dir(&folder).args(flags).arg("test.lox"))
}

/// Like [`run`], and also gives what `--stats-json` wrote.
pub fn run_with_stats(flags: &[&str], source: impl AsRef<[u8]>) -> (Run, Value) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("stats.json");
    let run = run(&[&["--stats-json", file.to_str().unwrap()], flags].concat(), source);
    let json = fs::read(&file).unwrap_or_else(|error| panic!("no stats ({error}) from {run:?}"));
    (run, serde_json::from_slice(&json).unwrap())
}
