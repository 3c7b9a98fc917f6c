//! Making the table of a file's symbols, and sending it in parts.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context as _, anyhow};
use axum::{Router, body::Body, http::Request};
use indicatif::{ProgressBar, ProgressStyle};
use matchspool_proto::limits::MAX_NAME_BYTES;
use matchspool_symbols::{Coverage, Part, SymbolFile, Table};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use prost::Message;
use reqwest::Method;
use serde_json::Value;
use tower::ServiceExt;

use crate::{api_client::ApiClient, failure::Failure, logging::tell, match_table::safe, settings::secrets};

const ROUTE: &str = "/api/v1/symbols";

/// A part is closed at either of these, which keeps it under the 1 MiB that a proxy allows by default.
const PART_BYTES: usize = 256 << 10;
const PART_BLOCKS: usize = 256;

/// Without a terminal, progress is a line this often.
const LINE_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Uploader<'a> {
    pub(crate) destination: Destination<'a>,
    pub(crate) project: &'a str,
}

pub(crate) enum Destination<'a> {
    Api(&'a ApiClient),
    /// The routes of an aggregator in this process.
    Own(Router),
}

/// Tells how far an upload has got.
pub(crate) struct Progress {
    /// `None` tells nothing.
    file_name: Option<String>,
    bar: ProgressBar,
    last_line: Instant,
}

impl Uploader<'_> {
    /// How much the symbols know that the module has, if it has any.
    pub(crate) async fn stored_coverage(&self, build_id: &str) -> Result<Option<Coverage>, Failure> {
        let listed = self.ask(Method::GET, ROUTE, &[("module", build_id)], Vec::new()).await?;
        Ok(listed["items"][0]["coverage"].as_str().and_then(Coverage::named))
    }

    /// Returns what the symbols take in the store. Nothing is sent until all of the file has been read and found sound.
    pub(crate) async fn upload(&self, file: SymbolFile, path: &Path, mut progress: Progress) -> Result<u64, Failure> {
        let (route, coverage) = (format!("{ROUTE}/{}", file.build_id()), file.coverage());
        let reading = move || (file.read(|share| progress.show("reading", share)), progress);
        let (table, mut progress) = tokio::task::spawn_blocking(reading).await?;
        let (mut table, mut blocks) = (table?, 0);

        let number = u64::from_le_bytes(secrets::random()?).to_string();
        while let Some(part) = next_part(&mut table)? {
            blocks += part.blocks.len();
            self.ask(Method::POST, &format!("{route}/parts"), &[("upload", &number)], part.encode_to_vec()).await?;
            progress.show("uploading", table.progress());
        }

        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
        let whole =
            [("upload", &*number), ("name", name), ("coverage", coverage.name()), ("blocks", &blocks.to_string())];
        Ok(self.ask(Method::POST, &route, &whole, Vec::new()).await?["bytes"].as_u64().unwrap_or(0))
    }

    /// An answer without a body is null.
    async fn ask(&self, method: Method, route: &str, query: &[(&str, &str)], body: Vec<u8>) -> Result<Value, Failure> {
        let encoded = |(name, value): &(&str, &str)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
        let query: Vec<_> = query.iter().chain(&[("project", self.project)]).map(encoded).collect();
        let path = format!("{route}?{}", query.join("&"));
        let answer = match &self.destination {
            Destination::Api(client) => client.send(client.request(method, &path).body(body)).await?.bytes().await?,
            Destination::Own(routes) => {
                let request = Request::builder().method(method).uri(path).body(Body::from(body))?;
                let (head, body) = routes.clone().oneshot(request).await?.into_parts();
                let answer = axum::body::to_bytes(body, usize::MAX).await?;
                if !head.status.is_success() {
                    return Err(anyhow!("{}: {}", head.status, String::from_utf8_lossy(&answer)).into());
                }
                answer
            }
        };
        Ok(if answer.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&answer).context("the answer is not JSON")?
        })
    }
}

fn next_part(table: &mut Table) -> Result<Option<Part>, Failure> {
    let mut part = Part::default();
    while part.encoded_len() < PART_BYTES
        && part.blocks.len() < PART_BLOCKS
        && let Some(block) = table.next().transpose()?
    {
        part.blocks.push(block);
    }
    Ok(Some(part).filter(|part| !part.blocks.is_empty()))
}

impl Progress {
    pub(crate) fn on_stderr(path: &Path) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(1000).with_style(style);
        Self { file_name: Some(safe(&path.display().to_string())), bar, last_line: Instant::now() }
    }

    pub(crate) fn none() -> Self {
        Self { file_name: None, bar: ProgressBar::hidden(), last_line: Instant::now() }
    }

    fn show(&mut self, stage: &str, share: f64) {
        let Some(name) = &self.file_name else { return };
        if !self.bar.is_hidden() {
            self.bar.set_message(format!("{name}: {stage}"));
            self.bar.set_position((share * 1000.0) as u64);
        } else if self.last_line.elapsed() >= LINE_EVERY {
            self.last_line = Instant::now();
            tell(format_args!("{name}: {stage}, {:.0}%", share * 100.0));
        }
    }
}
