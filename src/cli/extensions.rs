use super::console::{Failure, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn main(_: &Args) -> Result<i32> {
    Err(Failure::usage("This command is not written yet."))
}
