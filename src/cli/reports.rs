//! The reports that a run can be asked for: what each needs gathered, and writing them at the end.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use glasslox::Builder;
use glasslox::stats::{self, HeapAt, Stats, Table};

use super::console::{self, Result};
use super::machine::Machine;

#[derive(clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct Reports {
    /// Print tables to standard error, however the run ends: a summary, or any of objects,
    /// retained, classes, methods, sites, gc, jit, counters
    #[arg(long, value_name = "TABLE,...", num_args = 0..=1, require_equals = true)]
    #[arg(value_delimiter = ',')]
    stats: Option<Vec<Table>>,
    /// The rows to show of each table
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZeroUsize,
    /// Write every table in full, as JSON
    #[arg(long, value_name = "FILE")]
    stats_json: Option<PathBuf>,
    /// The heap to describe: exit, peak, or mark:LABEL for a snapshot(LABEL) call
    #[arg(long, value_name = "WHEN", default_value = "exit")]
    stats_at: HeapAt,
    /// The call frames that tell allocation sites apart
    #[arg(long, value_name = "N", default_value = "1")]
    site_depth: NonZeroUsize,
}

impl Reports {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.stats_json.iter()
    }

    /// Attaches a listener that gathers what these reports need and no more, if they need anything.
    pub fn attach(&self, builder: Builder) -> (Builder, Option<Stats>) {
        let builder = builder.site_depth(self.site_depth.get());
        if self.stats.is_none() && self.files().next().is_none() {
            return (builder, None);
        }
        let tables = if self.stats_json.is_some() { &Table::ALL } else { self.tables() }.to_vec();
        let dumps = false;
        let sites = dumps || tables.contains(&Table::Sites) || tables.contains(&Table::Retained);
        let (at, top) = (self.stats_at.clone(), self.top.get());
        let builder = builder.track_sites(sites).collect_often(at == HeapAt::Peak);
        let stats = Stats::new(stats::Options { tables, at, top, dumps });
        (builder.profiler(stats.clone()), Some(stats))
    }

    /// Writes every report that it can, and gives the result of each.
    pub fn write(&self, stats: &Stats, machine: &Machine) -> Vec<Result<()>> {
        let mut report = stats.report();
        let options = serde_json::to_value(machine).and_then(serde_json::from_value);
        report.run.options = options.expect("options are plain data");
        report.run.options.insert("stats_at".into(), self.stats_at.to_string().into());
        report.run.options.insert("site_depth".into(), self.site_depth.get().into());

        let mut results = Vec::new();
        if self.stats.is_some() {
            results.push(console::report(&report.text(self.tables(), self.top.get())));
        }
        results.extend(self.stats_json.iter().map(|path| Ok(report.write_json(path)?)));
        results
    }

    fn tables(&self) -> &[Table] {
        match self.stats.as_deref() {
            Some([]) => &Table::SUMMARY,
            tables => tables.unwrap_or_default(),
        }
    }
}
