//! The reports that a run can be asked for: what each needs gathered, and writing them at the end.

pub mod terminal;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use glasslox::Builder;
use glasslox::stats::{self, DumpFormat, FileError, HeapAt, Stats, Table, Trace};

use super::console::{self, Failure, Result};
use super::machine::Machine;
use terminal::busy;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Print tables to standard error, however the run ends: a summary, or any of objects,
    /// retained, classes, methods, sites, gc, jit, counters
    #[arg(long, value_name = "TABLE,...", num_args = 0..=1, require_equals = true)]
    #[arg(value_delimiter = ',')]
    stats: Option<Vec<Table>>,
    /// The rows to show of each table [default: 10, or 5 for the summary alone]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Write every table in full, as JSON
    #[arg(long, value_name = "FILE")]
    stats_json: Option<PathBuf>,
    /// The heap to describe: exit, peak, or mark:LABEL for a snapshot(LABEL) call
    #[arg(long, value_name = "WHEN", default_value = "exit")]
    pub stats_at: HeapAt,
    /// The call frames that tell allocation sites apart
    #[arg(long, value_name = "N", default_value = "1")]
    site_depth: NonZeroUsize,
    /// Save the heap as .heapsnapshot, .hprof or .pb.gz (pprof); repeatable
    #[arg(long, value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().try_map(|p| DumpFormat::of(&p).map(|_| p)))]
    heap_dump: Vec<PathBuf>,
    /// Write collections and compilations as Chrome trace events
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

/// The profilers that gather the reports of one run.
pub struct Listeners {
    stats: Option<Stats>,
    trace: Option<std::result::Result<Trace, FileError>>,
}

impl Reports {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.stats_json.iter().chain(&self.heap_dump).chain(&self.trace)
    }

    /// Attaches listeners that gather what these reports need and no more, if they need anything.
    pub fn attach(&self, builder: Builder) -> (Builder, Option<Listeners>) {
        let mut builder = builder.site_depth(self.site_depth.get());
        let trace = self.trace.as_deref().map(Trace::create);
        if let Some(Ok(trace)) = &trace {
            builder = builder.profiler(trace.clone());
        }
        let tables = if self.stats_json.is_some() { &Table::ALL } else { self.tables() }.to_vec();
        let dumps = !self.heap_dump.is_empty();
        if tables.is_empty() && !dumps {
            return (builder, trace.is_some().then_some(Listeners { stats: None, trace }));
        }
        let sites = dumps || tables.contains(&Table::Sites) || tables.contains(&Table::Retained);
        let (at, top) = (self.stats_at.clone(), self.top().get());
        let builder = builder.track_sites(sites).collect_often(at == HeapAt::Peak);
        let stats = Stats::new(stats::Options { tables, at, top, dumps });
        (builder.profiler(stats.clone()), Some(Listeners { stats: Some(stats), trace }))
    }

    /// Writes every report that it can, and gives the result of each.
    pub fn write(&self, listeners: &Listeners, machine: &Machine) -> Vec<Result<()>> {
        let trace = listeners.trace.clone().map(|trace| Ok(trace?.finish()?));
        let mut results = Vec::from_iter(trace);
        let Some(stats) = &listeners.stats else { return results };

        let mut report = busy("Analysing the heap", || stats.report());
        let options = serde_json::to_value(machine).and_then(serde_json::from_value);
        report.run.options = options.expect("options are plain data");
        report.run.options.insert("stats_at".into(), self.stats_at.to_string().into());
        report.run.options.insert("site_depth".into(), self.site_depth.get().into());
        if self.stats.is_some() {
            results
                .push(console::report(&report.text(self.tables(), terminal::stderr(self.top()))));
        } else if !self.heap_dump.is_empty() || report.heap.at.is_none() {
            // A dump of the wrong moment, or a file without the heap, should not be a surprise.
            report.notes.iter().for_each(console::warn);
        }
        results.extend(self.stats_json.iter().map(|path| Ok(report.write_json(path)?)));

        // An empty dump is not worth the loss of an earlier one.
        let dumps = self.heap_dump.iter().filter(|_| report.run.outcome != "compile_error");
        results.extend(dumps.map(|path| {
            let unseen = || Failure::runtime(format!("There was no memory to write {path:?}."));
            let heap = stats.heap().ok_or_else(unseen)?;
            Ok(busy("Writing the heap", || stats::write_dump(path, &heap.graph, &heap.program))?)
        }));
        results
    }

    fn top(&self) -> NonZeroUsize {
        let is_summary = self.stats.as_deref() == Some(&[]) && self.stats_json.is_none();
        self.top.or(NonZeroUsize::new(if is_summary { 5 } else { 10 })).expect("not zero")
    }

    fn tables(&self) -> &[Table] {
        match self.stats.as_deref() {
            Some([]) => &Table::SUMMARY,
            tables => tables.unwrap_or_default(),
        }
    }
}
