//! `import`: sends a game log through the SDK.

mod follow;
mod outlet;
mod tail;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context as _, ensure};
use axum::http::Uri;
use clap::Args;
use matchspool_gamelog::Reader;
use matchspool_scoring::Privacy;
use matchspool_sdk::{Config, StartError, Telemetry};
use sha2::{Digest, Sha256};

use self::outlet::Outlet;
use crate::{
    failure::Failure,
    game_file::{DEFAULT_SERVER_ID, Ending, GameFile},
    settings::{Context, secrets, values},
    signals,
};

#[derive(Debug, Args)]
pub(crate) struct Import {
    /// A Quake 3 family log, or match reports as JSON; gzipped or not; - for standard input
    file: PathBuf,

    /// The collector's gRPC listener
    #[arg(long, env = "MATCHSPOOL_ENDPOINT", value_name = "URL", default_value = "http://127.0.0.1:7410", value_parser = values::http_url)]
    endpoint: Uri,

    /// Names the game server. Match ids are derived from it, so give each server its own, and keep it
    #[arg(long, env = "MATCHSPOOL_SERVER_ID", value_name = "ID", default_value = DEFAULT_SERVER_ID, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    server_id: String,

    /// Keep reading as the log grows and is rotated, until stopped
    #[arg(long)]
    follow: bool,

    /// Where --follow keeps its place [default: a file under ./telemetry]
    #[arg(long, value_name = "FILE", requires = "follow")]
    state_file: Option<PathBuf>,

    /// Give up when the collector has stored nothing for this long; --follow never does
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = values::duration)]
    timeout: Duration,
}

impl Import {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        context.check_encrypted(&self.endpoint)?;
        if self.follow && self.file.as_os_str() == "-" {
            return Err(Failure::usage("--follow needs a file, not standard input"));
        }

        let project = context.file.projects.default_project()?;
        let outlet = Outlet {
            telemetry: self.connect(context, &project.namespace)?,
            patience: (!self.follow).then_some(self.timeout),
            // An interrupted import has nothing to save, so the signal may simply end it.
            stop: if self.follow { signals::shutdown()? } else { Default::default() },
        };

        let privacy = context.file.projects.default_privacy()?;
        let work = move || if self.follow { self.follow(privacy, &outlet) } else { self.once(&privacy, &outlet) };
        Ok(tokio::task::spawn_blocking(work).await??)
    }

    /// The log is on disk already, so the SDK needs no spool.
    fn connect(&self, context: &Context, namespace: &str) -> Result<Telemetry, Failure> {
        let mut config = Config::new(self.endpoint.to_string(), secrets::api_key()?)
            .server_id(&self.server_id)
            .namespace(namespace)
            .allow_plaintext(context.flags.allow_plaintext)
            .max_backoff(Duration::from_secs(2))
            .memory_only();
        if let Some(ca_file) = &context.flags.ca_file {
            config = config.ca_file(ca_file);
        }

        Telemetry::start(config).map_err(|error| match error {
            StartError::Config(error) => Failure::Usage(error.problems().to_vec()),
            other => other.into(),
        })
    }

    fn once(&self, privacy: &Privacy, outlet: &Outlet) -> anyhow::Result<()> {
        let mut needs_flush = false;
        let read = GameFile::open(&self.file)?.read(&self.server_id, privacy, Ending::MayGrow, |output| {
            let sent = outlet.send(&output);
            needs_flush = sent.is_ok();
            sent
        });

        // What came before a damaged part of the file is still delivered.
        if needs_flush {
            outlet.flush()?;
        }
        read
    }

    fn follow(&self, privacy: Privacy, outlet: &Outlet) -> anyhow::Result<()> {
        let log = std::path::absolute(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        ensure!(GameFile::open(&log)?.is_plain_log(), "--follow needs a game log that is not compressed");

        let state_file = self.state_file.clone().unwrap_or_else(|| {
            let name = format!("{}\0{}\0{}", log.display(), self.server_id, self.endpoint);
            format!("telemetry/import-{}.json", hex::encode(&Sha256::digest(name)[..8])).into()
        });
        follow::run(&log, &state_file, Reader::new(&self.server_id, privacy), outlet)
    }
}
