//! The shell around a [`Courier`]: it has the clock and the sockets, and shows how each sink is doing.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use matchspool_queue::{Read, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::Notify, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    Aggregator, Item, TaskDied, now_ms, render,
    sinks::{
        Answer, Courier, Next, Request, Sink, Target, Ticket, courier::Health, http, outbox::Outbox, protocol::Verdict,
    },
};

/// How long a stopping aggregator goes on delivering.
pub(crate) const DRAIN_TIME: Duration = Duration::from_secs(2);

/// The longest sleep, so that a failed store or a clock that jumped is noticed.
const RECHECK_MS: i64 = 1000;

/// Carries requests to one receiver.
pub trait Transport: Clone + Send + Sync + 'static {
    /// Sends `request` once, and follows no redirect. An error must not quote the URL.
    fn send(&self, request: Request) -> impl Future<Output = Answer> + Send;
}

/// What a sink's task shares with the rest of the aggregator.
pub(crate) struct Outlet {
    pub(crate) sink: Sink,
    wake: Notify,
    /// No request starts after this time.
    leased_until_ms: AtomicI64,
    health: Mutex<Health>,
}

/// The latest that a receiver has said.
#[derive(Debug, Clone)]
pub(crate) struct LastAnswer {
    pub(crate) time_ms: i64,
    pub(crate) verdict: Verdict,
    /// Without secrets.
    pub(crate) summary: String,
}

impl Aggregator {
    /// Delivers the items of the sink called `name` until `shutdown`, and then for a moment more if they are moving.
    pub async fn deliver(
        self,
        name: String,
        transport: impl Transport,
        shutdown: CancellationToken,
    ) -> std::result::Result<(), TaskDied> {
        let Some(outlet) = self.outlet(&name) else { return Ok(()) };
        let courier = Arc::new(Mutex::new(Courier::new(&outlet.sink)));
        let out_of_time = async {
            shutdown.cancelled().await;
            tokio::time::sleep(DRAIN_TIME).await;
        };
        tokio::select! {
            outcome = self.drive(outlet, &courier, transport, &shutdown) => outcome?,
            () = out_of_time => {}
        }
        // The store logs a failure, and what was not saved is sent again.
        let saving = tokio::task::spawn_blocking(move || _ = courier.lock().save(self.engine().store(), now_ms()));
        saving.await.map_err(|_| TaskDied("courier"))
    }

    /// Lets the sink called `name` start requests until `until_unix_ms`, and no longer. At first there is no limit.
    pub fn lease_sink(&self, name: &str, until_unix_ms: i64) {
        if let Some(outlet) = self.outlet(name) {
            outlet.leased_until_ms.store(until_unix_ms, Ordering::Relaxed);
            outlet.wake();
        }
    }

    pub(crate) fn outlet(&self, name: &str) -> Option<&Outlet> {
        self.0.outlets.iter().find(|outlet| outlet.sink.name == name)
    }

    /// The log records that a partial success has left out, if OTLP logs are exported.
    pub(crate) fn rejected_log_records(&self) -> Option<u64> {
        let logs = self.0.outlets.iter().find(|outlet| matches!(outlet.sink.target, Target::OtlpLogs(_)))?;
        Some(logs.health.lock().rejected)
    }

    /// The `sinks` of `/api/v1/status`.
    pub(crate) fn sink_statuses(&self, txn: &impl Read, now_ms: i64) -> Result<Vec<Value>> {
        self.0.outlets.iter().map(|outlet| self.sink_status(txn, outlet, now_ms)).collect()
    }

    fn sink_status(&self, txn: &impl Read, outlet: &Outlet, now_ms: i64) -> Result<Value> {
        let (sink, outbox, health) = (&outlet.sink, Outbox::of(&outlet.sink.name), outlet.health.lock().clone());
        let accounts = outbox.accounts(txn)?;
        Ok(json!({
            "name": sink.name,
            "type": sink.target.name(),
            "endpoint": http::public_part(&sink.url),
            "state": outlet.state(now_ms),
            "waiting": accounts.waiting,
            "waitingBytes": self.engine().store().table_bytes(outbox.table()),
            "quotaBytes": sink.quota_bytes,
            "lagSeconds": outbox.lag_seconds(txn, now_ms)?,
            "delivered": accounts.delivered,
            "deadLetters": accounts.dead,
            "dropped": accounts.dropped,
            "skipped": accounts.skipped,
            "failures": health.failures,
            "lastResponse": health.last.as_ref().map(LastAnswer::document),
        }))
    }

    async fn drive(
        &self,
        outlet: &Outlet,
        courier: &Arc<Mutex<Courier>>,
        transport: impl Transport,
        shutdown: &CancellationToken,
    ) -> std::result::Result<(), TaskDied> {
        let mut under_way = JoinSet::new();
        let mut answered = None;
        loop {
            // Read before the outbox is, so that the last commit's items are seen.
            let stopping = shutdown.is_cancelled();
            let next = self.step(outlet, courier.clone(), answered.take()).await?;
            let wait_ms = match next {
                Next::Send(ticket, request) => {
                    let (transport, timeout) = (transport.clone(), outlet.sink.timeout);
                    under_way.spawn(async move { (ticket, send(&transport, request, timeout).await) });
                    continue;
                }
                Next::Idle if stopping && under_way.is_empty() => return Ok(()),
                _ if stopping && under_way.is_empty() && outlet.state(now_ms()) != "ok" => return Ok(()),
                Next::WaitUntil(time_ms) => time_ms.saturating_sub(now_ms()).clamp(1, RECHECK_MS),
                Next::Idle => RECHECK_MS,
            };
            tokio::select! {
                Some(joined) = under_way.join_next() => answered = Some(joined.map_err(|_| TaskDied("courier"))?),
                () = outlet.wake.notified() => {}
                () = tokio::time::sleep(Duration::from_millis(wait_ms.unsigned_abs())) => {}
                () = shutdown.cancelled(), if !stopping => {}
            }
        }
    }

    /// Hands the courier an answer, if there is one, and asks it what is next.
    async fn step(
        &self,
        outlet: &Outlet,
        courier: Arc<Mutex<Courier>>,
        answered: Option<(Ticket, Answer)>,
    ) -> std::result::Result<Next, TaskDied> {
        let (aggregator, is_leased) = (self.clone(), outlet.is_leased(now_ms()));
        let stepping = tokio::task::spawn_blocking(move || {
            let (mut courier, store) = (courier.lock(), aggregator.engine().store());
            if let Some((ticket, answer)) = answered {
                courier.answer(ticket, answer, now_ms());
            }
            let next = match is_leased {
                true => courier.next(store, now_ms()),
                false => courier.save(store, now_ms()).map(|()| Next::Idle),
            };
            // The store logs its failures.
            (next.unwrap_or(Next::Idle), courier.health().clone())
        });
        let (next, health) = stepping.await.map_err(|_| TaskDied("courier"))?;
        *outlet.health.lock() = health;
        Ok(next)
    }
}

impl Outlet {
    pub(crate) fn new(sink: &Sink) -> Self {
        Self { sink: sink.clone(), wake: Notify::new(), leased_until_ms: i64::MAX.into(), health: Mutex::default() }
    }

    /// These items have been committed.
    pub(crate) fn notice(&self, items: &[Item]) {
        if items.iter().any(|item| self.sink.wants(item)) {
            self.wake();
        }
    }

    pub(crate) fn wake(&self) {
        self.wake.notify_one();
    }

    pub(crate) fn state(&self, now_ms: i64) -> &'static str {
        let health = self.health.lock();
        match &health.last {
            _ if !self.is_leased(now_ms) => "standby",
            _ if health.disabled => "disabled",
            last => last.as_ref().map_or("ok", LastAnswer::state),
        }
    }

    fn is_leased(&self, now_ms: i64) -> bool {
        now_ms < self.leased_until_ms.load(Ordering::Relaxed)
    }
}

impl LastAnswer {
    pub(crate) fn state(&self) -> &'static str {
        match self.verdict {
            Verdict::Misconfigured | Verdict::Gone => "paused",
            Verdict::Unavailable | Verdict::Failed => "retrying",
            Verdict::Delivered | Verdict::Continue { .. } | Verdict::Refused => "ok",
        }
    }

    pub(crate) fn document(&self) -> Value {
        let ok = matches!(self.verdict, Verdict::Delivered | Verdict::Continue { .. });
        json!({"time": render::time(self.time_ms.saturating_mul(1000)), "ok": ok, "summary": self.summary})
    }
}

pub(crate) async fn send(transport: &impl Transport, request: Request, timeout: Duration) -> Answer {
    let answer = tokio::time::timeout(timeout, transport.send(request)).await;
    answer.unwrap_or_else(|_| Err(format!("no answer within {timeout:?}")))
}
