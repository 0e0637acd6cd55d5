//! `glasslox extensions`: the registry, for people, for scripts or for a C compiler.

use glasslox::extensions::{self, Extension, Parameter};

use super::console::{self, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Print the registry as JSON
    #[arg(long)]
    json: bool,
    /// Print glasslox.h, the C header for plug-ins
    #[arg(long, conflicts_with = "json")]
    header: bool,
}

pub fn main(args: &Args) -> Result<i32> {
    let (version, functions, events) =
        (extensions::VERSION, extensions::functions(), extensions::events());
    let text = if args.header {
        extensions::header()
    } else if args.json {
        let all =
            serde_json::json!({ "version": version, "functions": functions, "events": events });
        format!("{all:#}\n")
    } else {
        let [functions, events]: [String; 2] =
            [functions, events].map(|all| all.iter().map(entry).collect());
        format!("Functions, version {version}\n\n{functions}\nEvents\n\n{events}")
    };
    console::print(&text).map(|()| 0)
}

fn entry(Extension { id, index, description, parameters, errors }: &Extension) -> String {
    let parameter = |it: &Parameter| it.declaration() + if it.null_ok { " or NULL" } else { "" };
    let parameters = parameters.iter().map(parameter).collect::<Vec<_>>().join(", ");
    let errors =
        if errors.is_empty() { String::new() } else { format!("    Errors: {errors:?}\n") };
    format!("{index:>2}  {id}({parameters})\n    {description}\n{errors}")
}
