//! `watch`: runs a game server, and delivers what it leaves behind. It can be a container's PID 1.

#[cfg(unix)]
mod orphans;
#[cfg(unix)]
mod supervisor;
#[cfg(unix)]
mod tail;

use std::{
    ffi::OsString,
    io::ErrorKind,
    process::{Command, ExitCode},
    time::Duration,
};

use clap::Args;
use matchspool_sdk::{WATCHER_VARIABLE, deliver_remains};

use crate::{
    commands::sdk_flags::{self, SdkFlags},
    failure::Failure,
    settings::{Context, secrets, values},
};

#[derive(Debug, Args)]
pub(crate) struct Watch {
    #[command(flatten)]
    sdk: SdkFlags,

    /// How long to go on delivering once the game has ended
    #[arg(long, env = "MATCHSPOOL_DELIVER_TIME", value_name = "TIME", default_value = "5s", value_parser = values::duration)]
    deliver_time: Duration,

    /// The game server and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Watch {
    /// Exits as the game did, with 128 plus the signal if one killed it.
    pub(super) fn run(self, context: &Context) -> Result<ExitCode, Failure> {
        let config = self.sdk.config(context)?;
        let watcher = hex::encode(secrets::random::<16>()?);
        let (program, arguments) = self.command.split_first().ok_or_else(|| Failure::usage("no command is given"))?;

        let mut game = Command::new(program);
        game.args(arguments).env(WATCHER_VARIABLE, &watcher).env("MATCHSPOOL_ENDPOINT", &self.sdk.endpoint);
        game.env("MATCHSPOOL_SPOOL_DIR", std::path::absolute(&self.sdk.spool_dir)?);
        sdk_flags::pass_on(context, &mut game);

        let (exit, code) = match supervisor::run(game, &watcher) {
            Ok(ending) => ending,
            Err(error) => {
                // These are a shell's codes, which whatever runs the container will know.
                let code = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
                Failure::from(anyhow::anyhow!("cannot run {}: {error}", program.display())).report();
                return Ok(ExitCode::from(code));
            }
        };

        match deliver_remains(config, exit, self.deliver_time) {
            Ok(status) if status.queued_batches == 0 => {
                tracing::info!(code, "the game has ended, and nothing is unsent")
            }
            Ok(status) => {
                let cause = status.last_error.unwrap_or_default();
                tracing::warn!(
                    code,
                    batches = status.queued_batches,
                    cause,
                    "the game has ended, and some telemetry is unsent"
                );
            }
            Err(error) => tracing::error!(code, %error, "the game has ended, and its telemetry cannot be sent"),
        }
        Ok(ExitCode::from(code))
    }
}

#[cfg(not(unix))]
mod supervisor {
    use std::{io, process::Command};

    use matchspool_sdk::Exit;

    /// There are no signals to forward and no orphans to reap here.
    pub(super) fn run(mut game: Command, watcher: &str) -> io::Result<(Exit, u8)> {
        let code = game.status()?.code().unwrap_or(1);
        Ok((Exit::new(watcher).code(code), u8::try_from(code).unwrap_or(1)))
    }
}
