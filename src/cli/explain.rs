//! `glasslox explain`: one function's way through the JIT, as text.

use std::collections::HashMap;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use glasslox::explain::{Explanation, History, Line, Subject};
use glasslox::stats::units::printable;
use glasslox::{Lox, Outcome};

use super::console::{self, Failure, Result};
use super::diagnostics;
use super::machine::Machine;
use super::reports::terminal;
use super::run::{self, Source};

/// The most other functions that are named.
const LISTED: usize = 20;

#[derive(clap::Args)]
// With a threshold the program waits for the compiler, so an explanation is the same every time.
#[command(mut_arg("jit_threshold", |arg| arg.default_value_if("jit", "auto", "500")))]
pub struct Args {
    /// The program, or - for standard input
    file: PathBuf,
    /// Such as area, Circle.area or script; NAME:LINE picks one hot loop, or one of two namesakes
    /// [default: the one about which the JIT decided most]
    function: Option<String>,
    /// What args() returns
    #[arg(last = true)]
    args: Vec<String>,
    #[command(flatten)]
    machine: Machine,
}

pub fn main(args: &Args) -> Result<i32> {
    let (program, history) = (Source::read(&args.file)?, History::default());
    let builder = Lox::builder().args(&args.args).output(io::sink()).error_output(io::sink());
    let mut lox = args.machine.build(builder.profiler(history.clone()))?;
    run::stop_at_ctrl_c(lox.interrupter());
    let outcome = match lox.run(&program.name, program.bytes) {
        Err(error) if !matches!(error.outcome(), Outcome::Exit(_)) => {
            diagnostics::show(&lox, &error);
            error.outcome()
        }
        _ => Outcome::Ok,
    };
    // A run that was cut short has still left its feedback.
    if outcome != Outcome::CompileError {
        console::print(&text(&mut lox, &history, args.function.as_deref())?)?;
    }
    Ok(outcome.exit_code())
}

/// Explains the function that `wanted` names, or else the one about which the JIT decided most.
pub fn text(lox: &mut Lox, history: &History, wanted: Option<&str>) -> Result<String> {
    let subjects = lox.subjects(history);
    let is_wanted = |s: &&Subject| {
        let names = [&*s.name, s.name.rsplit('.').next().unwrap_or_default()];
        wanted.is_none_or(|w| names.iter().any(|&n| w == n || w == format!("{n}:{}", s.line)))
    };
    let mut matches: Vec<_> = subjects.iter().filter(is_wanted).collect();
    if let Some(wanted) = wanted {
        // At the prompt, a later definition has replaced an earlier one.
        matches.sort_by_key(|s| (s.name != wanted, u32::MAX - s.file, s.is_loop()));
        matches.dedup_by(|later, kept| later.name == kept.name && later.file != kept.file);
    }
    let Some((subject, others)) = matches.split_first() else {
        let (wanted, all) = (wanted.unwrap_or_default(), subjects.iter().collect::<Vec<_>>());
        let meant = diagnostics::closest(wanted, all.iter().map(|s| &*s.name));
        let help = meant.map_or_else(|| list("There is", &all), |n| format!("Did you mean '{n}'?"));
        return Err(Failure::usage(format!("There is no function {wanted:?}. {help}").trim_end()));
    };
    let refuse = |why| Failure::runtime(format!("Cannot explain {}: {why}.", subject.name));
    let explanation = lox.explain(subject, history).map_err(refuse)?;

    let mut out = Printer::new(&explanation);
    let about = match (subject.has_feedback, subject.decisions) {
        (false, _) => "There is no feedback, so the code is general.",
        (true, None) => "This is what the JIT would make of it, from its feedback.",
        (true, Some(_)) => "Compiled again, from all the feedback that it has now.",
    };
    out.heading(&format!("{} ({})", subject.name, subject.reason), about);
    if !others.is_empty() {
        let chosen = wanted.is_none() && subject.decisions > Some(0);
        out.text += if chosen { "The JIT made the most decisions about this one.\n" } else { "" };
        out.text += &(list("You can also ask for", others) + "\n");
    }
    out.source(&explanation);
    out.stages(&explanation);
    Ok(out.text)
}

fn list(start: &str, subjects: &[&Subject]) -> String {
    let mut seen = std::collections::HashSet::new();
    let names = subjects.iter().map(|s| format!("{}:{}", s.name, s.line));
    let mut names: Vec<_> = names.filter(|name| seen.insert(name.clone())).collect();
    let more = names.drain(LISTED.min(names.len())..).count();
    names.extend((more > 0).then(|| format!("and {more} more")));
    if names.is_empty() { String::new() } else { format!("{start} {}.", names.join(", ")) }
}

struct Printer {
    text: String,
    /// The width of the column of places.
    margin: usize,
    styled: bool,
}

impl Printer {
    fn new(explanation: &Explanation) -> Self {
        let margin = explanation.source.iter().map(|line| line.1.len()).max().unwrap_or(0);
        Printer { text: String::new(), margin, styled: terminal::stdout(NonZeroUsize::MIN).styled }
    }

    fn source(&mut self, explanation: &Explanation) {
        let mut remarks = HashMap::<_, Vec<_>>::new();
        explanation.remarks.iter().for_each(|r| remarks.entry(&r.place).or_default().push(r));
        self.heading("source", "Each line of every stage starts with the line that it comes from.");
        for line in &explanation.source {
            self.line(line);
            for remark in remarks.get(&line.1).into_iter().flatten() {
                let text = format!("{:1$} |     ^ {2}", "", self.margin, remark.text);
                self.paint(if remark.pass == "deopt" { "31" } else { "35" }, &text);
            }
        }
    }

    /// The IR is shown whole before the passes and after them; of a pass, only what it changed.
    fn stages(&mut self, Explanation { stages, .. }: &Explanation) {
        let mut is_changed = false;
        for (index, stage) in stages.iter().enumerate() {
            let count = |mark| stage.lines.iter().filter(|line| line.0 == mark).count();
            let (removed, added) = (count('-'), count('+'));
            if !stage.is_pass {
                self.heading(stage.name, stage.about);
                stage.lines.iter().for_each(|line| self.line(line));
            } else if removed + added > 0 {
                self.heading(&format!("{}: -{removed} +{added}", stage.name), stage.about);
                stage.lines.iter().filter(|line| line.0 != ' ').for_each(|line| self.line(line));
                is_changed = true;
            }
            if stage.is_pass && !stages[index + 1].is_pass && is_changed {
                self.heading("optimised IR", "After every pass. Those not shown changed nothing.");
                let kept = stage.lines.iter().filter(|line| line.0 != '-');
                kept.for_each(|line| self.line(&Line(' ', line.1.clone(), line.2.clone())));
            }
        }
    }

    fn heading(&mut self, title: &str, about: &str) {
        self.text += if self.text.is_empty() { "" } else { "\n" };
        self.paint("1", &format!("== {title} =="));
        self.paint("2", about);
    }

    fn line(&mut self, Line(mark, place, text): &Line) {
        let (colour, bar) = match mark {
            '+' => ("32", '+'),
            '-' => ("31", '-'),
            _ => ("", '|'),
        };
        self.paint(colour, &format!("{place:>0$} {bar} {text}", self.margin));
    }

    /// Adds a line, in the style that an ANSI code gives.
    fn paint(&mut self, code: &str, text: &str) {
        let text = printable(text.replace('\t', "    ").trim_end());
        let is_plain = code.is_empty() || !self.styled;
        self.text += &if is_plain { text + "\n" } else { format!("\x1b[{code}m{text}\x1b[0m\n") };
    }
}
