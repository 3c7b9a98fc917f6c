//! The stream to a collector: when to connect and to which, how much may be in flight, and what time it is there.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use matchspool_proto::{
    Backoff,
    v1::{Ack, Batch, Limits, StreamResponse, Verdict},
};

use super::DeliverySettings;
use crate::{
    Connection, Status,
    value::{cut, micros},
};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BATCHES_IN_FLIGHT: usize = 64;
const MAX_BYTES_IN_FLIGHT: usize = 4 << 20;
const RESPONSES_KEPT: usize = 5;

/// A stream that lasted this long was no failure, even if it carried nothing.
const HEALTHY_AFTER_US: i64 = 30_000_000;

/// A smaller difference between the clocks may be only the time that the answer took.
const MIN_SKEW_MS: u64 = 2000;

/// A proxy takes a whole stream for one request's body, and ends it past a limit, with the acks that it still owes. This
/// is nginx's limit unless told otherwise, and any one batch fits in it.
const USUAL_BODY_LIMIT: usize = 1 << 20;

/// No proxy is taken to have a lower limit than this.
const LOWEST_BODY_LIMIT: usize = 32 << 10;

/// What a batch takes on the wire besides its header and payload, at most.
const ENVELOPE_BYTES: usize = 128;

/// How long streams are kept short once one seems to have met such a limit. It may have broken for another reason.
const BODY_LIMIT_KEPT_US: i64 = 600_000_000;

/// Why a stream could not be opened, or ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// The collector does not accept the key or its signatures.
    KeyRefused(String),
    /// Anything else.
    Unavailable(String),
}

pub(super) enum LinkAction {
    Connect(usize),
    Disconnect,
    MaySend(Limits),
}

pub(super) struct Link {
    settings: DeliverySettings,
    state: State,
    endpoint: usize,
    /// Failed streams since a batch was last stored, and likewise the pauses that a collector asked for.
    failures: usize,
    retries: usize,
    random: fastrand::Rng,
    /// The most that one stream may carry, and until when.
    body_limit: Option<(usize, i64)>,
    clock_offset_ms: i64,
    last_failure: Option<Failure>,
    responses: VecDeque<String>,
}

enum State {
    Waiting { until_us: i64 },
    Connecting { since_us: i64 },
    Open(Stream),
}

struct Stream {
    opened_us: i64,
    limits: Limits,
    in_flight: VecDeque<InFlight>,
    /// The latest ack, or the start of the wait for one.
    progress_us: i64,
    paused_until_us: i64,
    going_away: bool,
    sent_bytes: usize,
    acked_bytes: usize,
    /// It can carry no more, and makes way for another once it has its acks.
    is_spent: bool,
}

struct InFlight {
    segment: u64,
    source: Bytes,
    sequence: u64,
    bytes: usize,
}

impl Link {
    pub(super) fn new(settings: DeliverySettings, seed: u64) -> Self {
        Self {
            settings,
            state: State::Waiting { until_us: i64::MIN },
            endpoint: 0,
            failures: 0,
            retries: 0,
            random: fastrand::Rng::with_seed(seed),
            body_limit: None,
            clock_offset_ms: 0,
            last_failure: None,
            responses: VecDeque::new(),
        }
    }

    pub(super) fn next_action(&mut self, now_us: i64) -> Option<LinkAction> {
        let is_late = |since_us: i64| now_us - since_us >= micros(self.settings.timeout);
        let cause = match &self.state {
            State::Waiting { until_us } if now_us >= *until_us => {
                self.state = State::Connecting { since_us: now_us };
                return Some(LinkAction::Connect(self.endpoint));
            }
            State::Connecting { since_us } if is_late(*since_us) => "no answer in time",
            State::Open(stream) if !stream.in_flight.is_empty() && is_late(stream.progress_us) => "no ack in time",
            State::Open(stream) if stream.going_away && stream.in_flight.is_empty() => "the collector is going away",
            State::Open(stream) if stream.is_spent && stream.in_flight.is_empty() => {
                self.state = State::Waiting { until_us: now_us };
                return Some(LinkAction::Disconnect);
            }
            State::Open(stream) if stream.has_room(now_us) => return Some(LinkAction::MaySend(stream.limits)),
            _ => return None,
        };
        self.on_failure(now_us, Failure::Unavailable(cause.to_owned()));
        Some(LinkAction::Disconnect)
    }

    /// Notes that `batch` is being sent, unless it must wait for the next stream. Says which.
    pub(super) fn take(&mut self, now_us: i64, segment: u64, batch: &Batch) -> bool {
        let State::Open(stream) = &mut self.state else { return false };
        let bytes = batch.header.len() + batch.payload.len() + ENVELOPE_BYTES;
        self.body_limit.take_if(|(_, until_us)| now_us >= *until_us);
        if stream.sent_bytes > 0 && self.body_limit.is_some_and(|(limit, _)| stream.sent_bytes + bytes > limit) {
            stream.is_spent = true;
            return false;
        }
        if stream.in_flight.is_empty() {
            stream.progress_us = now_us;
        }
        stream.sent_bytes = stream.sent_bytes.saturating_add(bytes);
        stream.in_flight.push_back(InFlight { segment, source: batch.source.clone(), sequence: batch.sequence, bytes });
        true
    }

    pub(super) fn on_response(&mut self, now_us: i64, own_unix_ms: i64, response: &StreamResponse) {
        let is_first = matches!(self.state, State::Connecting { .. });
        if is_first {
            tracing::debug!(endpoint = self.endpoint_name(), "connected to the collector");
            self.state = State::Open(Stream {
                opened_us: now_us,
                limits: response.limits.unwrap_or_default(),
                in_flight: VecDeque::new(),
                progress_us: now_us,
                paused_until_us: i64::MIN,
                going_away: false,
                sent_bytes: 0,
                acked_bytes: 0,
                is_spent: false,
            });
        }
        let State::Open(stream) = &mut self.state else { return };
        stream.going_away |= response.go_away;

        // A skew that has grown too large since the first answer shows as a retry.
        let may_be_skewed = is_first || response.acks.iter().any(|ack| ack.verdict() == Verdict::Retry);
        let offset_ms = response.server_unix_ms.saturating_sub(own_unix_ms);
        if may_be_skewed && response.server_unix_ms > 0 && offset_ms.abs_diff(self.clock_offset_ms) >= MIN_SKEW_MS {
            self.clock_offset_ms = if offset_ms.unsigned_abs() < MIN_SKEW_MS { 0 } else { offset_ms };
        }
    }

    /// Returns the segment of the batch that `ack` is about, if that is in flight.
    pub(super) fn on_ack(&mut self, now_us: i64, ack: &Ack) -> Option<u64> {
        let State::Open(stream) = &mut self.state else { return None };
        let is_it = |sent: &InFlight| sent.source == ack.source && sent.sequence == ack.sequence;
        let sent = stream.in_flight.remove(stream.in_flight.iter().position(is_it)?)?;
        stream.progress_us = now_us;
        stream.acked_bytes = stream.acked_bytes.saturating_add(sent.bytes);

        let (sequence, detail) = (ack.sequence, printable(&ack.detail));
        match ack.verdict() {
            Verdict::Stored => {
                tracing::debug!(sequence, "the collector stored a batch");
                (self.failures, self.retries, self.last_failure) = (0, 0, None);
                self.remember(format!("batch {sequence} stored"));
            }
            Verdict::Refused => {
                tracing::warn!(sequence, detail, "the collector refused a batch");
                self.remember(format!("batch {sequence} refused: {detail}"));
            }
            Verdict::Retry | Verdict::Unspecified if now_us >= stream.paused_until_us => {
                tracing::warn!(detail, "the collector asks for a pause");
                self.retries += 1;
                let asked_us = (i64::from(ack.retry_after_ms) * 1000).min(micros(self.settings.max_backoff));
                stream.paused_until_us =
                    now_us + backoff_us(self.retries, &self.settings, &mut self.random).max(asked_us);
                // One that stays full is left for the next, if there is one.
                stream.going_away |= self.retries >= 3 && self.settings.endpoints.len() > 1;
                self.last_failure = Some(Failure::Unavailable(format!("{}: {detail}", self.endpoint_name())));
                self.remember(format!("batch {sequence} to be retried: {detail}"));
            }
            Verdict::Retry | Verdict::Unspecified => {}
        }
        Some(sent.segment)
    }

    pub(super) fn on_failure(&mut self, now_us: i64, mut failure: Failure) {
        match &self.state {
            State::Waiting { .. } => return,
            State::Open(stream) if now_us - stream.opened_us >= HEALTHY_AFTER_US && stream.in_flight.is_empty() => {
                self.failures = 0;
            }
            State::Open(stream) => {
                let lower_limit = stream.likely_body_limit(self.body_limit.map(|(limit, _)| limit), self.failures);
                self.body_limit = lower_limit.map(|limit| (limit, now_us + BODY_LIMIT_KEPT_US)).or(self.body_limit);
            }
            State::Connecting { .. } => {}
        }
        let (Failure::KeyRefused(cause) | Failure::Unavailable(cause)) = &mut failure;
        *cause = format!("{}: {}", self.endpoint_name(), printable(cause));
        let cause = cause.clone();
        // Collectors end every stream at a certain age, and that is nothing to warn of.
        let was_announced = matches!(&self.state, State::Open(stream) if stream.going_away);
        if !was_announced && self.last_failure.as_ref() != Some(&failure) {
            tracing::warn!(cause, "cannot send telemetry");
            self.last_failure = Some(failure);
        }
        self.remember(cause);

        // Each endpoint gets an attempt without delay, and so does a single one that has just been lost.
        let endpoints = self.settings.endpoints.len().max(1);
        self.failures += 1;
        self.endpoint = (self.endpoint + 1) % endpoints;
        let pause_us = match (self.failures % endpoints, self.failures / endpoints) {
            (0, rounds) if self.failures > 1 => backoff_us(rounds, &self.settings, &mut self.random),
            _ => 0,
        };
        self.state = State::Waiting { until_us: now_us + pause_us };
    }

    pub(super) fn retry_now(&mut self) {
        if let State::Waiting { until_us } = &mut self.state {
            *until_us = i64::MIN;
        }
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.state, State::Open(_))
    }

    /// Whether every endpoint has failed, beyond the loss of one stream that may come straight back.
    pub(super) fn is_down(&self) -> bool {
        match &self.state {
            State::Open(stream) => self.retries > 0 && stream.in_flight.is_empty(),
            _ => self.failures >= self.settings.endpoints.len().max(2),
        }
    }

    pub(super) fn key_refusal(&self) -> Option<&str> {
        match (&self.last_failure, &self.state) {
            (Some(Failure::KeyRefused(cause)), State::Waiting { .. }) if self.is_down() => Some(cause),
            _ => None,
        }
    }

    pub(super) fn clock_offset_ms(&self) -> i64 {
        self.clock_offset_ms
    }

    pub(super) fn status(&self) -> Status {
        Status {
            connection: match self.state {
                State::Waiting { .. } => Connection::Waiting,
                State::Connecting { .. } => Connection::Connecting,
                State::Open(_) => Connection::Connected,
            },
            endpoint: self.endpoint_name().to_owned(),
            clock_offset_ms: self.clock_offset_ms,
            last_error: self
                .last_failure
                .clone()
                .map(|(Failure::KeyRefused(cause) | Failure::Unavailable(cause))| cause),
            last_responses: self.responses.iter().cloned().collect(),
            ..Status::default()
        }
    }

    fn endpoint_name(&self) -> &str {
        self.settings.endpoints.get(self.endpoint).map_or("", |name| name)
    }

    fn remember(&mut self, response: String) {
        if self.responses.len() == RESPONSES_KEPT {
            self.responses.pop_front();
        }
        self.responses.push_back(response);
    }
}

impl Stream {
    /// If it may have broken over a limit on its size, one to try that is lower than the `current`. So many `failures`
    /// have come before it since a batch was last stored.
    fn likely_body_limit(&self, current: Option<usize>, failures: usize) -> Option<usize> {
        let could_be_shorter = self.in_flight.len() > 1;
        let limit = match current {
            None if self.sent_bytes > USUAL_BODY_LIMIT && self.acked_bytes <= USUAL_BODY_LIMIT => USUAL_BODY_LIMIT,
            None if could_be_shorter && failures > 1 => self.sent_bytes / 2,
            Some(limit) if could_be_shorter && (self.sent_bytes > limit / 2 || failures > 1) => {
                self.sent_bytes.min(limit) / 2
            }
            _ => return None,
        };
        (limit >= LOWEST_BODY_LIMIT).then_some(limit)
    }

    fn has_room(&self, now_us: i64) -> bool {
        let window = match self.limits.max_batches_in_flight as usize {
            0 => MAX_BATCHES_IN_FLIGHT,
            theirs => theirs.min(MAX_BATCHES_IN_FLIGHT),
        };
        let bytes: usize = self.in_flight.iter().map(|sent| sent.bytes).sum();
        !self.going_away
            && !self.is_spent
            && now_us >= self.paused_until_us
            && self.in_flight.len() < window
            && bytes < MAX_BYTES_IN_FLIGHT
    }
}

fn backoff_us(failures: usize, settings: &DeliverySettings, random: &mut fastrand::Rng) -> i64 {
    let backoff = Backoff::new(FIRST_BACKOFF, settings.max_backoff);
    micros(backoff.wait(failures.try_into().unwrap_or(u32::MAX), random.u64(..)))
}

/// A collector's words end up in logs and on a game's console.
fn printable(text: &str) -> String {
    cut(text, 512).replace(char::is_control, " ")
}
