//! The flags of the commands that embed the SDK and keep a spool.

use std::path::PathBuf;

use clap::Args;
use matchspool_sdk::{Config, ConfigError};

use crate::{
    failure::Failure,
    settings::{Context, secrets},
};

#[derive(Debug, Args)]
pub(super) struct SdkFlags {
    /// The collector's gRPC listener, or several separated by commas
    #[arg(long, env = "MATCHSPOOL_ENDPOINT", value_name = "URL", default_value = "http://127.0.0.1:7410")]
    pub(super) endpoint: String,

    /// Where unsent batches wait
    #[arg(long, env = "MATCHSPOOL_SPOOL_DIR", value_name = "DIR", default_value = "telemetry/outbox")]
    pub(super) spool_dir: PathBuf,
}

impl SdkFlags {
    /// The SDK's own variables, overridden by the flags, and checked.
    pub(super) fn config(&self, context: &Context) -> Result<Config, Failure> {
        let mut config = Config::from_env().map_err(usage)?.endpoint(&self.endpoint).spool_dir(&self.spool_dir);
        if let Some(key) = secrets::from_env(secrets::API_KEY)? {
            config = config.api_key(key);
        }
        if let Some(path) = &context.flags.ca_file {
            config = config.ca_file(path);
        }
        config = config.allow_plaintext(context.flags.allow_plaintext);
        config.validate().map_err(usage)?;
        Ok(config)
    }
}

/// Hands the flags that concern a connection on to a child process, as variables.
pub(super) fn pass_on(context: &Context, child: &mut std::process::Command) {
    child.envs(context.flags.ca_file.iter().map(|path| ("MATCHSPOOL_CA_FILE", path)));
    child.envs(context.flags.allow_plaintext.then_some(("MATCHSPOOL_ALLOW_PLAINTEXT", "1")));
}

pub(super) fn usage(error: ConfigError) -> Failure {
    Failure::Usage(error.problems().to_vec())
}
