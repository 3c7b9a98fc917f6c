//! The flags that several commands share.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::anyhow;
use axum::http::HeaderName;
use clap::{Args, builder::BoolishValueParser};
use ipnet::IpNet;
use matchspool_export::check_metric_labels;
use matchspool_web::BasePath;

use crate::{
    failure::Failure,
    settings::{site::PublicUrl, values},
    tls::Identity,
};

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "General")]
pub(crate) struct GlobalFlags {
    /// A TOML file of settings, projects, keys, tokens and sinks
    #[arg(long, global = true, env = "MATCHSPOOL_CONFIG", value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    /// What to log: error, warn, info, debug, or a list such as info,matchspool_collector=debug
    #[arg(long, global = true, env = "MATCHSPOOL_LOG", value_name = "FILTER", default_value = "info", value_parser = values::log_filter)]
    pub(crate) log: String,

    /// How to write logs
    #[arg(
        long,
        global = true,
        env = "MATCHSPOOL_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub(crate) log_format: LogFormat,

    /// PEM certificates to trust besides the system's
    #[arg(long, global = true, env = "MATCHSPOOL_CA_FILE", value_name = "FILE")]
    pub(crate) ca_file: Option<PathBuf>,

    /// Listen and connect without TLS beyond this machine
    #[arg(long, global = true, env = "MATCHSPOOL_ALLOW_PLAINTEXT", value_parser = BoolishValueParser::new())]
    pub(crate) allow_plaintext: bool,
}

pub(crate) const DEFAULT_DATA_DIR: &str = "matchspool-data";

#[derive(Debug, Clone, Args)]
pub(crate) struct ServiceFlags {
    /// Where data is kept [default: matchspool-data]
    #[arg(long, env = "MATCHSPOOL_DATA_DIR", value_name = "DIR")]
    pub(crate) data_dir: Option<PathBuf>,

    /// A PEM certificate chain, which puts every listener behind TLS; read again when it changes
    #[arg(long, env = "MATCHSPOOL_TLS_CERT", value_name = "FILE")]
    pub(crate) tls_cert: Option<PathBuf>,

    /// The certificate's PEM private key
    #[arg(long, env = "MATCHSPOOL_TLS_KEY", value_name = "FILE")]
    pub(crate) tls_key: Option<PathBuf>,

    /// Addresses or networks of proxies whose X-Forwarded-For is believed, with commas between
    #[arg(long, env = "MATCHSPOOL_TRUSTED_PROXIES", value_name = "NETWORKS", value_delimiter = ',', value_parser = values::network)]
    pub(crate) trusted_proxies: Vec<IpNet>,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Collector")]
pub(crate) struct CollectorFlags {
    /// Where game servers stream batches
    #[arg(long, env = "MATCHSPOOL_GRPC_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:7410", value_parser = values::address)]
    pub(crate) grpc_listen: SocketAddr,

    /// Where HTTP reporters post
    #[arg(long, env = "MATCHSPOOL_HTTP_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:7411", value_parser = values::address)]
    pub(crate) http_listen: SocketAddr,

    /// The most that the queue holds before senders are told to wait
    #[arg(long, env = "MATCHSPOOL_QUEUE_QUOTA", value_name = "SIZE", default_value = "8GiB", value_parser = values::size)]
    pub(crate) queue_quota: u64,

    /// The most game servers connected at once
    #[arg(long, env = "MATCHSPOOL_MAX_STREAMS", value_name = "N", default_value = "20000", value_parser = values::count)]
    pub(crate) max_streams: u64,

    /// When a game server is asked to reconnect, so that new collectors get their share
    #[arg(long, env = "MATCHSPOOL_MAX_STREAM_AGE", value_name = "TIME", default_value = "30m", value_parser = values::duration)]
    pub(crate) max_stream_age: Duration,

    /// How long a game server may send nothing before its stream is ended
    #[arg(long, env = "MATCHSPOOL_STREAM_IDLE_TIME", value_name = "TIME", default_value = "5m", value_parser = values::duration)]
    pub(crate) stream_idle_time: Duration,

    /// How long a stopping collector goes on forwarding its queue
    #[arg(long, env = "MATCHSPOOL_DRAIN_TIME", value_name = "TIME", default_value = "5s", value_parser = values::duration)]
    pub(crate) drain_time: Duration,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Aggregator")]
pub(crate) struct AggregatorFlags {
    /// Where the API and the dashboard are served
    #[arg(long, env = "MATCHSPOOL_API_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:7421", value_parser = values::address)]
    pub(crate) api_listen: SocketAddr,

    /// The dashboard's address as people type it, for the links in alerts; its path is the base path
    #[arg(long, env = "MATCHSPOOL_PUBLIC_URL", value_name = "URL")]
    pub(super) public_url: Option<PublicUrl>,

    /// The path under which a proxy shows the dashboard and the API, such as /matchspool
    #[arg(long, env = "MATCHSPOOL_BASE_PATH", value_name = "PATH")]
    pub(super) base_path: Option<BasePath>,

    /// The header in which a trusted proxy names the user, for the audit log
    #[arg(long, env = "MATCHSPOOL_USER_HEADER", value_name = "NAME", value_parser = values::header_name)]
    pub(super) user_header: Option<HeaderName>,

    /// How many requests a minute one address may make of public leaderboards and matches
    #[arg(long, env = "MATCHSPOOL_PUBLIC_RATE", value_name = "N", default_value = "120", value_parser = values::count)]
    pub(super) public_rate: u64,

    /// Post scored matches and crashes here, signed with MATCHSPOOL_WEBHOOK_SECRET; can be repeated
    #[arg(long, env = "MATCHSPOOL_WEBHOOK", value_name = "URL", value_delimiter = ' ')]
    pub(crate) webhook: Vec<String>,

    /// Export metrics and logs to this OTLP base URL; the standard OTEL_* variables apply
    #[arg(long, env = "MATCHSPOOL_OTLP", value_name = "URL")]
    pub(crate) otlp: Option<String>,

    /// Export every event as an OTLP log record too
    #[arg(long, env = "MATCHSPOOL_OTLP_EVENTS", value_parser = BoolishValueParser::new())]
    pub(crate) otlp_events: bool,

    /// Labels of game servers that become attributes of the metrics, with commas between
    #[arg(long, env = "MATCHSPOOL_METRIC_LABELS", value_name = "NAMES", value_delimiter = ',')]
    metric_labels: Vec<String>,

    /// The most series of one metric; the rest share an overflow series
    #[arg(long, env = "MATCHSPOOL_MAX_METRIC_SERIES", value_name = "N", default_value = "2000", value_parser = values::count)]
    pub(crate) max_metric_series: u64,

    /// A TOML file that adds or changes metrics and modes, for the projects that name none of their own
    #[arg(long, env = "MATCHSPOOL_RULES", value_name = "FILE")]
    pub(crate) rules: Option<PathBuf>,

    /// How long a match waits for a silent server before it is scored as incomplete
    #[arg(long, env = "MATCHSPOOL_MATCH_GRACE", value_name = "TIME", default_value = "5m", value_parser = values::duration)]
    pub(crate) match_grace: Duration,

    /// The most matches that one project may have in progress
    #[arg(long, env = "MATCHSPOOL_MAX_OPEN_MATCHES", value_name = "N", default_value = "200000", value_parser = values::count)]
    pub(crate) max_open_matches: u64,

    /// The disk that the aggregator's state may take; near it, the oldest data makes way for new
    #[arg(long, env = "MATCHSPOOL_STATE_QUOTA", value_name = "SIZE", default_value = "32GiB", value_parser = values::size)]
    pub(crate) state_quota: u64,

    /// Keep Parquet files under this s3://bucket/prefix, not in the data folder, and in a cluster divide the work through it; the AWS_* variables apply
    #[arg(long, env = "MATCHSPOOL_OBJECT_STORE", value_name = "URL", value_parser = values::object_store)]
    pub(crate) object_store: Option<String>,

    /// How often events, heartbeats and frame details are sealed into Parquet files
    #[arg(long, env = "MATCHSPOOL_SEAL_INTERVAL", value_name = "TIME", default_value = "15s", value_parser = values::duration)]
    pub(crate) seal_interval: Duration,

    /// How long one query of SQL may run
    #[arg(long, env = "MATCHSPOOL_MAX_QUERY_TIME", value_name = "TIME", default_value = "30s", value_parser = values::duration)]
    pub(crate) max_query_time: Duration,

    /// The memory that one query may take, besides the aggregator's own
    #[arg(long, env = "MATCHSPOOL_MAX_QUERY_MEMORY", value_name = "SIZE", default_value = "1GiB", value_parser = values::query_memory)]
    pub(crate) max_query_memory: u64,

    /// The most rows in the answer to one query
    #[arg(long, env = "MATCHSPOOL_MAX_QUERY_ROWS", value_name = "N", default_value = "100000", value_parser = values::count)]
    pub(crate) max_query_rows: u64,

    /// The most queries that run at once
    #[arg(long, env = "MATCHSPOOL_MAX_QUERIES", value_name = "N", default_value = "2", value_parser = values::count)]
    pub(crate) max_queries: u64,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

impl AggregatorFlags {
    pub(crate) fn metric_labels(&self) -> Result<Vec<String>, Failure> {
        let labels = self.metric_labels.iter().map(|label| label.trim().to_owned()).filter(|label| !label.is_empty());
        let labels: Vec<String> = labels.collect();
        check_metric_labels(&labels).map_err(|cause| Failure::usage(format!("--metric-labels: {cause}")))?;
        Ok(labels)
    }
}

impl ServiceFlags {
    pub(crate) fn data_dir(&self) -> PathBuf {
        self.data_dir.clone().unwrap_or_else(|| DEFAULT_DATA_DIR.into())
    }

    pub(crate) fn identity(&self) -> anyhow::Result<Option<Identity>> {
        match (self.tls_cert.clone(), self.tls_key.clone()) {
            (Some(cert), Some(key)) => Ok(Some(Identity { cert, key })),
            (None, None) => Ok(None),
            _ => Err(anyhow!("--tls-cert and --tls-key go together")),
        }
    }
}
