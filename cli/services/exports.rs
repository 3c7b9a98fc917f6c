//! The sockets of an aggregator's sinks.

use std::error::Error;

use matchspool_aggregator::{
    Aggregator, TaskDied,
    sinks::{Answer, Request, Response, Sink, Target, Transport},
};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{failure::Failure, settings::Context};

/// No more of an answer is read.
const MAX_ANSWER_BYTES: usize = 64 << 10;

/// Everything that an aggregator sends to, ready to run.
pub(super) struct Exports {
    sinks: Vec<(String, Client)>,
}

#[derive(Clone)]
struct Client(reqwest::Client);

impl Exports {
    pub(super) fn prepare(context: &Context, sinks: &[Sink]) -> Result<Self, Failure> {
        let with_client = |sink: &Sink| {
            if matches!(sink.target, Target::Webhook(None)) {
                tracing::warn!(sink = sink.name, "this webhook has no secret, so its requests are not signed");
            }
            let client = context.client_tls().http_client(&sink.url);
            Ok((sink.name.clone(), Client(client.map_err(|error| Failure::usage(format!("{error:#}")))?)))
        };
        Ok(Self { sinks: sinks.iter().map(with_client).collect::<Result<_, Failure>>()? })
    }

    /// Runs until `shutdown`, or until one of the tasks dies.
    pub(super) async fn run(self, aggregator: Aggregator, shutdown: CancellationToken) -> Result<(), Failure> {
        let mut tasks: JoinSet<Result<(), TaskDied>> = JoinSet::new();
        for (name, client) in self.sinks {
            tasks.spawn(aggregator.clone().deliver(name, client, shutdown.clone()));
        }
        while let Some(outcome) = tasks.join_next().await {
            outcome??;
        }
        Ok(())
    }
}

impl Transport for Client {
    async fn send(&self, request: Request) -> Answer {
        let sending = self.0.request(request.method, request.url).headers(request.headers).body(request.body).send();
        let mut response = sending.await.map_err(|error| root_cause(&error.without_url()))?;
        let mut body = Vec::new();
        // The status has said what became of the request, even if the body then breaks off.
        while body.len() < MAX_ANSWER_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Response { status: response.status().as_u16(), headers: response.headers().clone(), body: body.into() })
    }
}

/// The outer errors only say that a request failed.
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
