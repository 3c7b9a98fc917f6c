//! `simulate`: one simulated game server, in real time.

use std::time::Duration;

use anyhow::Context as _;
use clap::Args;
use matchspool_sdk::Telemetry;

use crate::{
    commands::sdk_flags::{SdkFlags, usage},
    failure::Failure,
    settings::Context,
    signals,
    simulated_game::{self, Mode, Plan},
};

#[derive(Debug, Args)]
pub(crate) struct Simulate {
    #[command(flatten)]
    sdk: SdkFlags,

    /// The server's id
    #[arg(long, env = "MATCHSPOOL_SERVER_ID", value_name = "ID", default_value = "simulated")]
    server_id: String,

    /// The build that it claims to be; each has a frame cost of its own
    #[arg(long, env = "MATCHSPOOL_BUILD", value_name = "VERSION", default_value = "1.0.0")]
    build: String,

    /// The mode to play [default: each in turn]
    #[arg(long, ignore_case = true)]
    mode: Option<Mode>,

    /// Decides who plays and how well [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// The length of a match
    #[arg(long, value_name = "SECONDS", default_value = "8", value_parser = seconds)]
    match_seconds: Duration,

    /// The time between heartbeats [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    heartbeat_seconds: Option<Duration>,

    /// Really abort after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    crash_after: Option<Duration>,

    /// Also stop when stdin is closed, so as never to outlive the parent
    #[arg(long, hide = true)]
    stop_with_stdin: bool,
}

impl Simulate {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let shutdown = signals::shutdown()?;
        if self.stop_with_stdin {
            let stop = shutdown.clone().drop_guard();
            std::thread::spawn(move || {
                let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
                drop(stop);
            });
        }

        let mut config = self.sdk.config(context)?.server_id(&self.server_id).build(&self.build);
        if let Some(interval) = self.heartbeat_seconds {
            config = config.heartbeat_interval(interval).snapshot_interval(interval);
        }
        config.validate().map_err(usage)?;
        let telemetry = Telemetry::start(config)?;
        tracing::info!(server = self.server_id, endpoint = self.sdk.endpoint, "playing");

        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..));
        let Self { build, mode, match_seconds: match_length, crash_after, .. } = self;
        let plan = Plan { build, mode, seed, match_length, crash_after };
        let play = move || {
            simulated_game::run(&telemetry, &plan, || shutdown.is_cancelled());
            telemetry.shutdown(Duration::from_secs(2));
            telemetry.status()
        };
        let status = tokio::task::spawn_blocking(play).await?;
        tracing::info!(stored_batches = status.stored_batches, spooled_batches = status.queued_batches, "stopped");
        Ok(())
    }
}

pub(super) fn seconds(text: &str) -> anyhow::Result<Duration> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.01..=31_536_000.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).context("expected a number of seconds, from 0.01 to a year")
}
