use glasslox::Builder;

use super::console::Result;

#[derive(clap::Args)]
pub struct Profiles {}

impl Profiles {
    pub fn attach(&self, builder: Builder) -> Result<Builder> {
        Ok(builder)
    }
}
