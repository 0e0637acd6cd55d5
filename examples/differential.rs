//! Checks a change to the JIT or to a collector: no program may behave differently for it.
//!
//!     cargo run --release --example differential -- --seeds 0..1000 -- --gc=semispace --verify-heap
//!
//! The programs run in worker processes, many to each, so a crash or a hang costs only the program
//! that caused it. A worker names each run before it starts, and ends at the first that fails.

#[path = "../tests/compare/mod.rs"]
mod compare;
#[path = "../tests/common/expected.rs"]
mod expected;
#[path = "../tests/generator/mod.rs"]
mod generator;

use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use clap::{Parser, ValueEnum};
use compare::{Behaviour, Flags};
use expected::Expected;
use indicatif::ProgressBar;

/// How many programs one worker process runs.
const BATCH: u64 = 50;

/// Runs tests/lox and generated programs in the plain interpreter and then in each tier under
/// FLAGS. It compares output, errors and traces, and saves each program that differs.
#[derive(Parser)]
struct Args {
    /// The generated programs to run
    #[arg(long, value_name = "FROM..TO", default_value = "0..200", value_parser = range)]
    seeds: Range<u64>,
    /// The folder or file of written programs to run
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lox"))]
    files: PathBuf,
    /// The tiers to try
    #[arg(long, value_delimiter = ',', default_value = "early,late,eager,auto")]
    tiers: Vec<Tier>,
    /// Try each generated program in just one of the tiers, by turns
    #[arg(long)]
    rotate: bool,
    /// How many programs to run at once [default: one for each core]
    #[arg(long)]
    jobs: Option<std::num::NonZeroUsize>,
    /// The seconds after which a run has hung
    #[arg(long, default_value_t = 60)]
    patience: u64,
    /// Where to save failing programs
    #[arg(long, value_name = "FOLDER", default_value = "target/differential")]
    save: PathBuf,
    #[arg(long, hide = true, value_parser = range)]
    worker: Option<Range<u64>>,
    /// Options of glasslox, such as --gc=semispace --gc-stress --verify-heap --jit-passes=-inline
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tier {
    /// --jit=off
    Off,
    /// --jit-threshold=2
    Early,
    /// A --jit-threshold from 3 to 99, which depends on the program
    Late,
    /// --jit=eager
    Eager,
    /// --jit=auto
    Auto,
}

fn range(text: &str) -> Result<Range<u64>, String> {
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.filter(|ends| ends.start <= ends.end).ok_or("expected a range such as 0..1000".into())
}

/// The programs, numbered from 0: first the files, then the seeds.
struct Suite {
    args: Args,
    files: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let args = Args::parse();
    // Wrong flags are refused once, here, and not by every worker.
    Flags::parse_from(args.flags.iter().map(String::as_str).chain(["--jit=auto"]));
    let suite = Suite { files: expected::lox_files(&args.files), args };
    let result = match suite.args.worker.clone() {
        Some(mut programs) => programs.try_for_each(|program| suite.check(program)),
        None => suite.supervise(),
    };
    result.inspect_err(|why| eprintln!("{why}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

impl Suite {
    fn seed(&self, program: u64) -> Option<u64> {
        Some(self.args.seeds.start + program.checked_sub(self.files.len() as u64)?)
    }

    /// A program's file name and source.
    fn program(&self, program: u64) -> (String, String) {
        if let Some(seed) = self.seed(program) {
            return (format!("seed-{seed}.lox"), generator::program(seed));
        }
        let path = &self.files[program as usize];
        let name = path.file_name().expect("a file").display();
        (format!("{program}-{name}"), fs::read_to_string(path).expect("a readable test"))
    }

    /// The worker's job.
    fn check(&self, program: u64) -> Result<(), String> {
        let (seed, source) = (self.seed(program), self.program(program).1);
        let run = |flags: &[String]| {
            println!("{program} {}", flags.join(" "));
            Behaviour::of(&source, flags)
        };
        let reference = run(&["--jit=off".into()]);
        let Behaviour { output, errors, outcome } = &reference;
        let is_right = match seed {
            Some(_) => generator::ends_as_planned(*outcome, errors),
            None => Expected::of(&source).is_met_by(output, errors, outcome.exit_code()),
        };
        if !is_right {
            return Err(format!("the interpreter did not do as expected: {outcome:?}\n{errors}"));
        }
        let mut tiers = &self.args.tiers[..];
        if let Some(seed) = seed.filter(|_| self.args.rotate) {
            tiers = std::slice::from_ref(&tiers[seed as usize % tiers.len()]);
        }
        tiers.iter().try_for_each(|tier| {
            let tier = match tier {
                Tier::Off => "--jit=off".into(),
                Tier::Early => "--jit-threshold=2".into(),
                Tier::Late => format!("--jit-threshold={}", 3 + seed.unwrap_or(program) % 97),
                Tier::Eager => "--jit=eager".into(),
                Tier::Auto => "--jit=auto".into(),
            };
            run(&[&[tier], &self.args.flags[..]].concat())
                .difference(&reference)
                .map_or(Ok(()), Err)
        })
    }

    fn supervise(&self) -> Result<(), String> {
        let Args { seeds, jobs, .. } = &self.args;
        let (total, started) =
            (self.files.len() as u64 + (seeds.end - seeds.start), Instant::now());
        let (next, progress) = (AtomicU64::new(0), ProgressBar::new(total));
        let job = || -> io::Result<u64> {
            let mut failures = 0;
            while let first = next.fetch_add(BATCH, Relaxed)
                && first < total
            {
                let mut batch = first..total.min(first + BATCH);
                while let Some((program, flags, why)) = self.first_failure(batch.clone())? {
                    let path = self.save(program, &flags, &why)?;
                    progress
                        .suspend(|| println!("FAIL glasslox {flags} {}\n{why}", path.display()));
                    (batch.start, failures) = (program + 1, failures + 1);
                }
                progress.inc(batch.end - first);
            }
            Ok(failures)
        };
        let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);
        let failures: io::Result<u64> = thread::scope(|scope| {
            let jobs: Vec<_> = (0..jobs).map(|_| scope.spawn(job)).collect();
            jobs.into_iter().map(|job| job.join().expect("a job does not panic")).sum()
        });
        progress.finish_and_clear();
        let failures = failures.map_err(|error| error.to_string())?;
        let (files, time) = (self.files.len(), started.elapsed());
        let summary =
            format!("{files} files and seeds {seeds:?}: {failures} failed, in {time:.1?}");
        if failures > 0 {
            return Err(summary);
        }
        println!("{summary}");
        Ok(())
    }

    /// Has a worker run `programs`. Returns the one that ended it, with its flags and the reason.
    fn first_failure(&self, programs: Range<u64>) -> io::Result<Option<(u64, String, String)>> {
        let (errors, errors_end) = io::pipe()?;
        let mut worker = Command::new(env::current_exe()?)
            .arg(format!("--worker={programs:?}"))
            .args(env::args_os().skip(1))
            .stdout(Stdio::piped())
            .stderr(errors_end)
            .spawn()?;
        let errors = thread::spawn(|| io::read_to_string(errors));
        let mut lines = BufReader::new(worker.stdout.take().expect("it is piped")).lines();
        let (sender, runs) = mpsc::channel();
        thread::spawn(move || lines.try_for_each(|line| sender.send(line).ok()));

        let (mut latest, mut why) = (format!("{} ", programs.start), String::new());
        loop {
            match runs.recv_timeout(Duration::from_secs(self.args.patience)) {
                Ok(run) => latest = run?,
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    why = format!("no answer in {} s\n", self.args.patience);
                    break worker.kill()?;
                }
            }
        }
        let status = worker.wait()?;
        why += &errors.join().expect("reading does not panic")?;
        if status.code() != Some(1) {
            why += &status.to_string();
        }
        let (program, flags) = latest.split_once(' ').expect("a number, then flags");
        let program = program.parse().map_err(io::Error::other)?;
        Ok((!status.success()).then(|| (program, flags.into(), why.trim().into())))
    }

    /// The notes go at the end, so that the lines of a trace stay right.
    fn save(&self, program: u64, flags: &str, why: &str) -> io::Result<PathBuf> {
        let (name, source) = self.program(program);
        let notes: String = why.lines().map(|line| format!("// {line}\n")).collect();
        let path = self.args.save.join(name);
        fs::create_dir_all(&self.args.save)?;
        fs::write(&path, format!("{source}\n// Failed under: {flags}\n{notes}"))?;
        Ok(path)
    }
}
