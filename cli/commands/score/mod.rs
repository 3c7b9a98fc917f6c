//! `score`: scores reports or a game log, with no service running.

mod explain;

use std::{
    io::{self, ErrorKind, Write},
    path::PathBuf,
};

use clap::Args;
use matchspool_gamelog::Output;

use crate::{
    failure::Failure,
    game_file::{DEFAULT_SERVER_ID, Ending, GameFile},
    match_table,
    settings::{self, Context},
};

#[derive(Debug, Args)]
pub(crate) struct Score {
    /// Match reports as JSON, or a Quake 3 family log; gzipped or not; - for standard input
    file: PathBuf,

    /// Print each scored match as one line of JSON
    #[arg(long)]
    json: bool,

    /// Show how each player's score came about (JSON always has this, as scoreParts)
    #[arg(long)]
    explain: bool,

    /// A TOML file that adds or changes metrics and modes
    #[arg(long, env = "MATCHSPOOL_RULES", value_name = "FILE")]
    rules: Option<PathBuf>,

    /// Gives a log's matches the ids that `import` would with this server id
    #[arg(long, env = "MATCHSPOOL_SERVER_ID", value_name = "ID", default_value = DEFAULT_SERVER_ID)]
    server_id: String,
}

impl Score {
    pub(super) fn run(self, context: &Context) -> Result<(), Failure> {
        let rules = settings::load_rules(self.rules.as_deref())?;
        let privacy = context.file.projects.default_privacy()?;
        let file = GameFile::open(&self.file)?;

        let (progress, mut stdout, mut separator) = (file.progress(), io::stdout().lock(), "");
        let outcome = file.read(&self.server_id, &privacy, Ending::Final, |output| {
            let Output::Match(report) = output else { return Ok(()) };
            let scored = rules.score(&report, report.revision()).into_value();

            let text = if self.json {
                serde_json::to_string(&scored)? + "\n"
            } else {
                let explanation = if self.explain { explain::render(&scored) } else { String::new() };
                [std::mem::replace(&mut separator, "\n"), &match_table::render(&scored), &explanation].concat()
            };
            Ok(progress.suspend(|| stdout.write_all(text.as_bytes()))?)
        });

        // A reader such as `head` has simply had enough.
        let is_closed_pipe = |error: &anyhow::Error| {
            error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        };
        outcome.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error.into()) })
    }
}
