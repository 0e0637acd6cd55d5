//! `--report`: the run as one HTML page.

use std::path::PathBuf;

use clap::CommandFactory;
use glasslox::stats::HeapAt;
use glasslox::stats::html::Recorder;
use glasslox::{Builder, Lox};

use super::console::Result;
use super::reports::terminal::busy;
use super::run;

#[derive(clap::Args)]
pub struct Page {
    /// Write one self-contained HTML page: time line, retained sizes, objects and annotated source
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    report: Option<PathBuf>,
}

pub struct Recording {
    path: PathBuf,
    recorder: Recorder,
}

impl Page {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.report.iter()
    }

    pub fn attach(&self, builder: Builder, _: &run::Args) -> (Builder, Option<Recording>) {
        let Some(path) = self.report.clone() else { return (builder, None) };
        let at = stats_at();
        let builder = builder.track_sites(true).collect_often(at == HeapAt::Peak);
        let recorder = Recorder::new(at);
        (builder.profiler(recorder.clone()), Some(Recording { path, recorder }))
    }
}

/// The value of `--stats-at`, an option that `reports` declares.
fn stats_at() -> HeapAt {
    let matches = super::Cli::command().get_matches();
    let matches = matches.subcommand().map_or(&matches, |(_, matches)| matches);
    matches.try_get_one("stats_at").ok().flatten().cloned().unwrap_or_default()
}

impl Recording {
    pub fn write(self, lox: &mut Lox, args: &run::Args) -> Result<()> {
        let sources: Vec<_> = (0..).map_while(|file| lox.source(file)).collect();
        let options = serde_json::to_value(&args.machine).and_then(serde_json::from_value);
        let options = options.expect("options are plain data");
        let page = busy("Making the report", || self.recorder.page(&sources, options));
        Ok(page.write(&self.path)?)
    }
}
