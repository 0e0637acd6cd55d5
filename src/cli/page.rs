use std::path::PathBuf;

use glasslox::{Builder, Lox};

use super::console::Result;

#[derive(clap::Args)]
pub struct Page {}

pub struct Recording {}

impl Page {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::empty()
    }

    pub fn attach(&self, builder: Builder, _: &super::run::Args) -> (Builder, Option<Recording>) {
        (builder, None)
    }
}

impl Recording {
    pub fn write(self, _: &mut Lox, _: &super::run::Args) -> Result<()> {
        Ok(())
    }
}
