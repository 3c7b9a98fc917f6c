//! `rescore`: applying an aggregator's rules to the matches that it has stored.

use std::{
    io::Write,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use clap::Args;
use reqwest::Method;
use serde_json::Value;

use crate::{
    api_client::{ApiClient, ApiFlags},
    commands::print,
    failure::Failure,
    match_table::{columns, items, player_label, safe, safe_json},
    settings::Context,
};

const ROUTE: &str = "/api/v1/rescore";

/// How often the aggregator is asked how far it has got, and how often that is shown.
const POLL: Duration = Duration::from_millis(100);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug, Args)]
pub(crate) struct Rescore {
    /// Change nothing, and show whose ratings would move
    #[arg(long)]
    dry_run: bool,

    /// The project whose matches are rescored
    #[arg(long, value_name = "NAME", default_value = "default")]
    project: String,

    /// How many of the furthest moves a dry run lists
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = clap::value_parser!(u16).range(..=1000))]
    limit: u16,

    /// Print the outcome as JSON, with up to 1,000 moves
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    api: ApiFlags,
}

impl Rescore {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        let client = ApiClient::new(&self.api, context)?;
        let query = [("project", self.project.clone()), ("dryRun", self.dry_run.to_string())];
        let ask = |method| client.json(client.request(method, ROUTE).query(&query));

        let (mut rescore, mut next_progress) = (ask(Method::POST).await?, Instant::now());
        loop {
            let progress = match rescore["state"].as_str() {
                Some("finished") => break,
                Some("scoring") => format!("scored {} of {} matches", rescore["examined"], rescore["matches"]),
                Some("replaying") => "replaying the ratings".into(),
                Some("failed") => return Err(anyhow!("the dry run failed: {}", text(&rescore["error"])).into()),
                _ => return Err(anyhow!("the aggregator no longer knows of it; has it been restarted?").into()),
            };
            if Instant::now() >= next_progress {
                let _ = writeln!(std::io::stderr(), "{progress}");
                next_progress = Instant::now() + PROGRESS_INTERVAL;
            }
            tokio::time::sleep(POLL).await;
            rescore = ask(Method::GET).await?;
        }
        if self.json { print(safe_json(&rescore)) } else { print(self.summary(&rescore).trim_end()) }
    }

    fn summary(&self, rescore: &Value) -> String {
        let (examined, changed) = (&rescore["examined"], &rescore["changed"]);
        let mut summary = match self.dry_run {
            true => {
                format!("{changed} of {examined} matches would change, and {} ratings would move.", rescore["moved"])
            }
            false => format!("{changed} of {examined} matches changed, and the ratings have followed."),
        };
        if let Some(skipped @ 1..) = rescore["skipped"].as_u64() {
            summary +=
                &format!(" {skipped} stay as they are, since their reports are no longer stored or cannot be read.");
        }

        let moves: Vec<Vec<String>> = items(&rescore["moves"]).take(self.limit.into()).map(row).collect();
        if !moves.is_empty() {
            let heading = ["player", "mode", "now", "after", "change"].map(String::from).to_vec();
            summary += &format!("\n\n{}", columns(&[vec![heading], moves].concat(), 2));
        }
        if self.dry_run {
            format!("{}\n\nThis was a dry run, so nothing has changed.", summary.trim_end())
        } else {
            summary
        }
    }
}

fn row(moved: &Value) -> Vec<String> {
    let (before, after) = (moved["ratingBefore"].as_f64(), moved["rating"].as_f64());
    let rating = |rating: Option<f64>| rating.map_or("unrated".into(), |rating| format!("{rating:.3}"));
    let change = before.zip(after).map_or("-".into(), |(before, after)| format!("{:+.3}", after - before));
    vec![player_label(moved), text(&moved["mode"]), rating(before), rating(after), change]
}

fn text(value: &Value) -> String {
    safe(value.as_str().unwrap_or_default())
}
