use super::console::{Failure, Result};

pub fn main(_: &super::run::Args) -> Result<i32> {
    Err(Failure::usage("Name a FILE to run."))
}
