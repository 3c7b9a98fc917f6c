//! `load`: benchmark traffic. It speaks the wire protocol itself, so that batch sizes are exact and one process can
//! stand in for thousands of servers.

mod events;
mod stream;

use std::{sync::Arc, time::Duration};

use axum::http::Uri;
use clap::Args;
use matchspool_proto::Key;
use serde_json::json;
use tokio::{task::JoinSet, time::Instant};

use crate::{
    commands::print,
    failure::Failure,
    settings::{Context, secrets, values},
};

/// The records that all streams together keep unacked: enough to ride out a commit, few enough to keep memory flat.
const RECORDS_IN_FLIGHT: u64 = 400_000;

#[derive(Debug, Args)]
pub(crate) struct Load {
    /// The collector's gRPC listener
    #[arg(long, env = "MATCHSPOOL_ENDPOINT", value_name = "URL", default_value = "http://127.0.0.1:7410", value_parser = values::http_url)]
    endpoint: Uri,

    /// How many events to send in all
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = values::count)]
    records: u64,

    /// Events per batch
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=30_000))]
    batch: u64,

    /// Servers to stand in for, each with a connection of its own
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    streams: u64,

    /// Events per second from each stream [default: as many as are taken]
    #[arg(long, value_name = "N", value_parser = values::count)]
    rate: Option<u64>,

    /// Give up when a stream has waited this long for an ack
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = values::duration)]
    timeout: Duration,

    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Load {
    pub(super) async fn run(self, context: &Context) -> Result<(), Failure> {
        context.check_encrypted(&self.endpoint)?;
        // Each stream takes a descriptor. If the limit stays too low, connecting says so.
        let _ = rlimit::increase_nofile_limit(u64::MAX);
        let plan = Arc::new(stream::Plan {
            key: Key::new(&secrets::api_key()?)?,
            batch: self.batch,
            window: (RECORDS_IN_FLIGHT / self.batch / self.streams).clamp(4, 1024) as usize,
            interval: self.rate.map(|rate| Duration::from_secs_f64(self.batch as f64 / rate as f64)),
            timeout: self.timeout,
        });

        let started = Instant::now();
        let mut streams = JoinSet::new();
        let tls = context.client_tls();
        for number in 0..self.streams {
            let records = self.records / self.streams + u64::from(number < self.records % self.streams);
            let source = events::Source::new(secrets::random()?, number);
            // The streams start at different times, as real servers do.
            let start = started + plan.interval.unwrap_or_default().mul_f64(number as f64 / self.streams as f64);
            let channel = tls.channel(&self.endpoint).map_err(|error| Failure::usage(format!("{error:#}")))?;
            streams.spawn(stream::run(plan.clone(), channel, source, records, start));
        }
        let mut total = stream::Totals::default();
        while let Some(totals) = streams.join_next().await {
            total.add(&totals??);
        }

        let seconds = started.elapsed().as_secs_f64();
        let (rate, bytes) = (self.records as f64 / seconds, total.bytes as f64 / self.records as f64);
        let [p50, p99] = [0.5, 0.99].map(|q| total.ack_seconds.quantile(q).unwrap_or(0.0) * 1000.0);
        if self.json {
            return print(json!({
                "records": self.records,
                "seconds": seconds,
                "recordsPerSecond": rate,
                "bytesPerRecord": bytes,
                "ackP50Ms": p50,
                "ackP99Ms": p99,
                "reconnects": total.reconnects,
            }));
        }
        print(format_args!(
            "{} records acked in {seconds:.2} s: {rate:.0} a second, {bytes:.1} bytes each, ack p50 {p50:.1} ms, p99 {p99:.1} ms",
            self.records
        ))
    }
}
