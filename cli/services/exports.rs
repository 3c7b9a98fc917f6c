//! The sockets of an aggregator's sinks and of OTLP.

use std::error::Error;

use axum::http::Uri;
use http_body_util::{BodyExt, Full, Limited};
use matchspool_aggregator::{
    Aggregator, ItemKind, TaskDied,
    otlp::MetricExport,
    sinks::{Answer, Request, Response, Sink, Target, Transport},
};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::transport::Channel;
use tower::ServiceExt;

use crate::{
    failure::Failure,
    services::data_file,
    settings::{AggregatorFlags, Context, OTLP_SINK, Otlp, ServiceFlags, secrets},
    tls::ClientTls,
};

/// No more of an answer is read.
const MAX_ANSWER_BYTES: usize = 64 << 10;

const INSTANCE_ID: &str = "service.instance.id";

/// Everything that an aggregator sends to, ready to run.
#[derive(Default)]
pub(super) struct Exports {
    sinks: Vec<(String, Client)>,
    metrics: Option<(MetricExport, Client)>,
}

#[derive(Clone)]
enum Client {
    Http(reqwest::Client),
    Grpc(Channel),
}

impl Exports {
    /// Adds to `sinks` the one for OTLP logs, if those are exported.
    pub(super) fn prepare(
        context: &Context,
        service: &ServiceFlags,
        flags: &AggregatorFlags,
        sinks: &mut Vec<Sink>,
    ) -> Result<Self, Failure> {
        let mut exports = Self::default();
        for sink in sinks.iter() {
            if matches!(sink.target, Target::Webhook(None)) {
                tracing::warn!(sink = sink.name, "this webhook has no secret, so its requests are not signed");
            }
            exports.sinks.push((sink.name.clone(), Client::new(&context.client_tls(), &sink.url, false)?));
        }

        let Some(Otlp { mut metrics, mut logs, interval, patience }) = context.otlp(flags)? else { return Ok(exports) };
        for resource in metrics.iter_mut().chain(&mut logs).map(|endpoint| &mut endpoint.encoding.resource) {
            if !resource.iter().any(|(key, _)| key == INSTANCE_ID) {
                // It is kept, so that a restart carries on the same series.
                resource.push((
                    INSTANCE_ID.into(),
                    secrets::kept(&data_file(service, "instance-id")?, &secrets::new_key()?)?,
                ));
            }
        }
        if let Some(logs) = logs {
            exports.sinks.push((OTLP_SINK.into(), Client::new(&logs.tls, &logs.url, logs.encoding.grpc)?));
            let mut sink = Sink::new(OTLP_SINK, Target::OtlpLogs(logs.encoding), logs.url);
            (sink.headers, sink.timeout) = (logs.headers, logs.timeout);
            sink.kinds.extend(flags.otlp_events.then_some(ItemKind::Event));
            sinks.push(sink);
        }
        if let Some(it) = metrics {
            let client = Client::new(&it.tls, &it.url, it.encoding.grpc)?;
            let (url, headers, encoding, timeout) = (it.url, it.headers, it.encoding, it.timeout);
            exports.metrics = Some((MetricExport { url, headers, encoding, timeout, interval, patience }, client));
        }
        Ok(exports)
    }

    /// Runs until `shutdown`, or until one of the tasks dies.
    pub(super) async fn run(self, aggregator: Aggregator, shutdown: CancellationToken) -> Result<(), Failure> {
        let mut tasks: JoinSet<Result<(), TaskDied>> = JoinSet::new();
        for (name, client) in self.sinks {
            tasks.spawn(aggregator.clone().deliver(name, client, shutdown.clone()));
        }
        if let Some((settings, client)) = self.metrics {
            tasks.spawn(aggregator.export_metrics(settings, client, shutdown));
        }
        while let Some(outcome) = tasks.join_next().await {
            outcome??;
        }
        Ok(())
    }
}

impl Client {
    fn new(tls: &ClientTls, url: &Uri, grpc: bool) -> Result<Self, Failure> {
        let client = if grpc { tls.channel(url).map(Self::Grpc) } else { tls.http_client(url).map(Self::Http) };
        client.map_err(|error| Failure::usage(format!("{error:#}")))
    }
}

impl Transport for Client {
    async fn send(&self, request: Request) -> Answer {
        match self {
            Self::Http(client) => send_http(client, request).await.map_err(|error| root_cause(&error.without_url())),
            Self::Grpc(channel) => send_grpc(channel.clone(), request).await.map_err(|error| root_cause(&*error)),
        }
    }
}

async fn send_http(client: &reqwest::Client, request: Request) -> reqwest::Result<Response> {
    let mut response =
        client.request(request.method, request.url).headers(request.headers).body(request.body).send().await?;
    let mut body = Vec::new();
    // The status has said what became of the request, even if the body then breaks off.
    while body.len() < MAX_ANSWER_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status: response.status().as_u16(), headers: response.headers().clone(), body: body.into() })
}

async fn send_grpc(channel: Channel, request: Request) -> Result<Response, tower::BoxError> {
    let mut call = axum::http::Request::post(request.url).body(tonic::body::Body::new(Full::new(request.body)))?;
    *call.headers_mut() = request.headers;
    let (mut head, body) = channel.oneshot(call).await?.into_parts();
    let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await?;
    head.headers.extend(body.trailers().cloned().unwrap_or_default());
    Ok(Response { status: head.status.as_u16(), headers: head.headers, body: body.to_bytes() })
}

/// The outer errors only say that a request failed.
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
