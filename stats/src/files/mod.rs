//! Files. Each is written as a stream to a temporary file, which takes the real name once whole.
//!
//! Reading order: `heapsnapshot`, `hprof`, `pprof`, `trace`.

mod heapsnapshot;
mod hprof;
mod pprof;
mod trace;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{error, fmt};

use glasslox_events::{HeapGraph, NodeId, Program};
use serde::Serialize;
use tempfile::TempPath;

use crate::Heap;
use crate::units::printable;
pub use heapsnapshot::MAX_SNAPSHOT_BYTES;
pub use trace::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DumpFormat {
    HeapSnapshot,
    Hprof,
    Pprof,
}

impl DumpFormat {
    /// The format that a file's extension asks for.
    pub fn of(path: &Path) -> Result<Self, FileError> {
        let name = path.to_string_lossy().to_lowercase();
        let formats = [
            (".heapsnapshot", Self::HeapSnapshot),
            (".hprof", Self::Hprof),
            (".pb.gz", Self::Pprof),
        ];
        let found = formats.into_iter().find(|(extension, _)| name.ends_with(extension));
        let cause = "a heap dump's name must end in .heapsnapshot, .hprof or .pb.gz";
        found.map(|(_, format)| format).ok_or_else(|| FileError::new("write", path, cause))
    }
}

/// Writes a heap, best taken with `GraphDetail::FULL`, in the format that the extension asks for.
pub fn write_dump(path: &Path, graph: &HeapGraph, program: &Program) -> Result<(), FileError> {
    let format = DumpFormat::of(path)?;
    write_file(path, |out| match format {
        DumpFormat::HeapSnapshot => heapsnapshot::write(graph, program, out),
        DumpFormat::Hprof => hprof::write(graph, program, out),
        DumpFormat::Pprof => pprof::write(graph, program, out),
    })
}

impl Heap {
    /// Reads a `.heapsnapshot`, ours or node's.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let heap = File::open(path).and_then(heapsnapshot::read);
        heap.map_err(|error| FileError::new("read", path, error))
    }
}

/// Gives each node an id of its own. Objects keep theirs, and groups of roots come after them.
fn unique_ids(graph: &HeapGraph) -> impl Fn(NodeId) -> u64 {
    let last = graph.nodes().filter_map(|node| graph.stable_id(node)).max().unwrap_or(0);
    move |node| match graph.stable_id(node) {
        None => node.into(),
        Some(0) => u64::from(last) + 1 + u64::from(node),
        Some(id) => id.into(),
    }
}

/// A failure to read or write a file, as a sentence that names the file and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileError(String);

impl FileError {
    fn new(verb: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self(printable(&format!("Cannot {verb} '{}': {cause}.", path.display())))
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for FileError {}

/// Finds out whether [`write_file`] could write there, and changes nothing.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    // Opening a pipe would wait for its reader, and closing it would send that reader away.
    if is_stream(path) {
        return Ok(());
    }
    Output::create(path).map(drop).map_err(|error| FileError::new("write", path, error))
}

/// Writes a file through `write`. On any failure, an earlier file of that name is left whole.
pub fn write_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<(), FileError> {
    let written = Output::create(path).and_then(|mut output| {
        write(&mut output.file)?;
        output.finish()
    });
    written.map_err(|error| FileError::new("write", path, error))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    write_file(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// A file being written. Dropped unfinished, it leaves nothing behind.
struct Output {
    file: BufWriter<File>,
    /// The temporary name and the real one.
    rename: Option<(TempPath, PathBuf)>,
}

impl Output {
    fn create(path: &Path) -> io::Result<Self> {
        let buffered = |file| BufWriter::with_capacity(1 << 16, file);
        if is_stream(path) {
            let file = File::options().append(true).open(path)?;
            return Ok(Self { file: buffered(file), rename: None });
        }
        // A rename would pay no heed to an earlier file's permissions, and would replace a link.
        let (path, permissions) = match File::options().write(true).open(path) {
            Ok(earlier) => (fs::canonicalize(path)?, Some(earlier.metadata()?.permissions())),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) => (std::path::absolute(path)?, None),
        };
        let names_a_file = !path.to_string_lossy().ends_with(std::path::is_separator);
        let folder = path.parent().filter(|_| names_a_file).ok_or(io::ErrorKind::IsADirectory)?;
        // A missing folder is reported here, where the error does not name the temporary file.
        fs::metadata(folder)?;
        let temporary = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        let (file, temporary) = temporary.into_parts();
        if let Some(permissions) = permissions {
            file.set_permissions(permissions)?;
        }
        Ok(Self { file: buffered(file), rename: Some((temporary, path)) })
    }

    fn finish(self) -> io::Result<()> {
        drop(self.file.into_inner()?);
        self.rename.map_or(Ok(()), |(temporary, path)| Ok(temporary.persist(path)?))
    }
}

/// A pipe or a device, which must be written to rather than replaced. `/dev/stdout` is one even
/// when it leads to a file.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|device| path.starts_with(device))
        || fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}
