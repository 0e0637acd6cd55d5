//! Runs a program in this process under two sets of options, and compares what it did.

use std::io;

use clap::Parser;
use glasslox::{Capture, Lox, Outcome};

// The command's own options, so that a difference can be repeated with the same flags.
#[allow(dead_code)]
#[path = "../../src/cli/console.rs"]
mod console;
#[path = "../../src/cli/machine.rs"]
mod machine;
#[path = "../../src/cli/parse.rs"]
mod parse;

#[derive(Parser)]
#[command(name = "glasslox", no_binary_name = true)]
pub struct Flags {
    #[command(flatten)]
    machine: machine::Machine,
}

/// All that a program can be seen to do.
#[derive(Debug)]
pub struct Behaviour {
    pub output: String,
    /// What `print_error` wrote, then the message and trace of the error, if there was one.
    pub errors: String,
    pub outcome: Outcome,
}

impl Behaviour {
    pub fn of(source: &str, flags: &[impl AsRef<str>]) -> Behaviour {
        let (output, errors) = (Capture::new(), Capture::new());
        let builder =
            Lox::builder().output(output.clone()).error_output(errors.clone()).input(io::empty());
        let built = Flags::parse_from(flags.iter().map(AsRef::as_ref)).machine.build(builder);
        let mut lox = built.unwrap_or_else(|failure| std::process::exit(failure.report()));
        let error = lox.run("program.lox", source).err();
        let outcome = error.as_ref().map_or(Outcome::Ok, |error| error.outcome());
        let message = error.filter(|_| !matches!(outcome, Outcome::Exit(_)));
        let mut message = message.map_or(String::new(), |error| format!("{error}\n"));
        // The depth at which the stack overflows may differ by tier.
        if message.starts_with("Stack overflow.") {
            message = message.split_inclusive('\n').take(2).collect();
        }
        Behaviour { output: output.take(), errors: errors.take() + &message, outcome }
    }

    /// The first way in which this differs from `reference`.
    pub fn difference(&self, reference: &Behaviour) -> Option<String> {
        let in_text = |name: &str, got: &str, wanted: &str| {
            let same = got.lines().zip(wanted.lines()).take_while(|(a, b)| a == b).count();
            let [got_line, wanted_line] = [got, wanted].map(|text| text.lines().nth(same));
            let at = same + 1;
            (got != wanted)
                .then(|| format!("{name} line {at} is {got_line:?}, not {wanted_line:?}"))
        };
        let (got, wanted) = (self.outcome, reference.outcome);
        in_text("output", &self.output, &reference.output)
            .or_else(|| in_text("error", &self.errors, &reference.errors))
            .or_else(|| (got != wanted).then(|| format!("it ended in {got:?}, not {wanted:?}")))
    }
}
