//! `--report`: the run as one HTML page.

mod replay;

use std::path::PathBuf;

use glasslox::explain::{History, Line};
use glasslox::stats::HeapAt;
use glasslox::stats::html::Recorder;
use glasslox::stats::units::count;
use glasslox::{Builder, Lox};
use serde_json::{Value, json};

use super::console::Result;
use super::reports::terminal::busy;
use super::run;
use replay::Replays;

/// The most that the page holds of explanations, and the most that are made for it.
const EXPLAIN_BYTES: usize = 700_000;
const EXPLAINED: usize = 40;

#[derive(clap::Args)]
pub struct Page {
    /// Write one self-contained HTML page: time line, retained sizes, objects, source and JIT
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    report: Option<PathBuf>,
}

pub struct Recording {
    path: PathBuf,
    recorder: Recorder,
    replays: Replays,
    history: History,
}

impl Page {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.report.iter()
    }

    pub fn attach(&self, builder: Builder, args: &run::Args) -> (Builder, Option<Recording>) {
        let Some(path) = self.report.clone() else { return (builder, None) };
        let at = args.reports.stats_at.clone();
        let builder = builder.track_sites(true).collect_often(at == HeapAt::Peak);
        let (recorder, history) = (Recorder::new(at), History::default());
        let replays = Replays::default();
        let builder =
            builder.profiler(recorder.clone()).profiler(replays.clone()).profiler(history.clone());
        (builder, Some(Recording { path, recorder, replays, history }))
    }
}

impl Recording {
    pub fn write(self, lox: &mut Lox, args: &run::Args) -> Result<()> {
        let sources: Vec<_> = (0..).map_while(|file| lox.source(file)).collect();
        let options = serde_json::to_value(&args.machine).and_then(serde_json::from_value);
        let options = options.expect("options are plain data");
        let mut page = busy("Making the report", || self.recorder.page(&sources, options));
        let (explained, left_out) = busy("Explaining the code", || self.explanations(lox));
        page.data["replay"] = self.replays.data();
        page.data["explain"] = explained.into();
        if let (1.., Some(folded)) = (left_out, page.data["folded"].as_array_mut()) {
            let left_out = count(left_out as u64);
            let said = "of the functions and loops that ran. `glasslox explain` shows any of them";
            folded.push(format!("Explain leaves out {left_out} {said}.").into());
        }
        Ok(page.write(&self.path)?)
    }

    /// Explains as much of what ran as fits, and counts the rest.
    fn explanations(&self, lox: &mut Lox) -> (Vec<Value>, usize) {
        let mut subjects = lox.subjects(&self.history);
        subjects.retain(|subject| subject.has_feedback || subject.decisions.is_some());
        let (mut explained, mut room, mut too_many) = (Vec::new(), EXPLAIN_BYTES, u64::MAX);
        for subject in subjects.iter().take(EXPLAINED) {
            // Once one has not fitted, it is only worth compiling those that are much simpler.
            let decisions = subject.decisions.unwrap_or(0);
            if decisions >= too_many {
                continue;
            }
            let mut value = match lox.explain(subject, &self.history) {
                Ok(explanation) => {
                    let mut value = json!(explanation);
                    // A line that a pass left alone is in the stage before.
                    let short = |line: &Line| if line.0 == ' ' { json!(0) } else { json!(line) };
                    for (at, stage) in explanation.stages.iter().enumerate().filter(|s| s.1.is_pass)
                    {
                        value["stages"][at]["lines"] = stage.lines.iter().map(short).collect();
                    }
                    value
                }
                Err(why) => json!({ "failure": why }),
            };
            value["title"] =
                format!("{}:{} ({})", subject.name, subject.line, subject.reason).into();
            // In the page, each `<` takes six bytes.
            let text = value.to_string();
            if let Some(left) = room.checked_sub(text.len() + 5 * text.matches('<').count()) {
                room = left;
                explained.push(value);
            } else {
                too_many = decisions.div_ceil(2);
            }
        }
        let left_out = subjects.len() - explained.len();
        (explained, left_out)
    }
}
