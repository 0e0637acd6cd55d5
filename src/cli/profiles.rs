//! The profilers that the user asks for, by `GLASSLOX_LOG`.

use std::{env, io};

use glasslox::Builder;
use tracing_subscriber::{EnvFilter, fmt};

use super::console::{Failure, Result};

#[derive(clap::Args)]
pub struct Profiles {}

impl Profiles {
    pub fn attach(&self, builder: Builder) -> Result<Builder> {
        start_tracing()?;
        Ok(builder)
    }
}

/// Sends what `GLASSLOX_LOG` lets through to standard error.
fn start_tracing() -> Result<()> {
    let Some(filter) = env::var_os("GLASSLOX_LOG") else { return Ok(()) };
    let filter = EnvFilter::try_new(filter.to_string_lossy()).map_err(|error| {
        Failure::usage(format!("GLASSLOX_LOG is not a filter such as glasslox::gc=debug: {error}."))
    })?;
    let subscriber = fmt().with_env_filter(filter).with_timer(fmt::time::uptime());
    let subscriber = subscriber.with_writer(io::stderr).with_ansi(false).log_internal_errors(false);
    // Not `init`, which would let Cranelift's own logging in. A second runtime finds this done.
    _ = tracing::subscriber::set_global_default(subscriber.finish());
    Ok(())
}
