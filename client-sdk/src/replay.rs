//! Sending what has already happened: finished reports, and events with a time of their own.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::SystemTime,
};

use matchspool_proto::{
    hash_player_id,
    limits::{MAX_ATTRIBUTES, MAX_BATCH_BYTES, MAX_HEADER_BYTES, MAX_NAME_BYTES, MAX_UNCOMPRESSED_BYTES},
    v1::{Batch, BatchHeader, Compression, Event, MatchReport, Records},
};
use prost::Message;
use serde_json::Value as Json;

use crate::{
    SendError, Telemetry, Value, privacy,
    shared::{Command, Shared, unix_us},
    value::cut_name,
};

/// An event that happened at a known time, such as a line of a log, for [`Telemetry::send_event`].
#[derive(Clone)]
#[must_use]
pub struct PastEvent {
    event: Event,
    unix_us: i64,
}

impl PastEvent {
    /// An event without attributes.
    pub fn new(name: &str, time: SystemTime) -> Self {
        Self { event: Event { name: cut_name(name).to_owned(), ..Event::default() }, unix_us: unix_us(time) }
    }

    /// Adds an attribute. There can be 128.
    pub fn attribute<'a>(mut self, key: &str, value: impl Into<Value<'a>>) -> Self {
        self.event.attributes.insert(cut_name(key).to_owned(), value.into().to_wire());
        self
    }

    /// The match or run in which it happened.
    pub fn match_id(mut self, id: &str) -> Self {
        id.clone_into(&mut self.event.run_id);
        self
    }

    /// What was being played. Without it, the event takes the map and the mode of its match, if that is known in time.
    pub fn playing(mut self, mode: &str, map: &str) -> Self {
        (self.event.mode, self.event.map) = (cut_name(mode).to_owned(), cut_name(map).to_owned());
        self
    }

    /// The player whom it is about. An id that is not yet hashed is hashed before it is sent.
    pub fn player(mut self, id: &str) -> Self {
        id.trim().clone_into(&mut self.event.player_id);
        self
    }

    /// Makes it safe to send again, from any process: the project keeps only the first event with this scope and
    /// ordinal. Ordinals without gaps take the least room.
    pub fn key(mut self, scope: &str, ordinal: u64) -> Self {
        scope.clone_into(&mut self.event.key_scope);
        self.event.key_ordinal = ordinal;
        self
    }
}

impl Telemetry {
    /// Sends a finished match as a JSON report. Player ids that are not yet hashed are hashed first.
    ///
    /// It never waits, and rather than drop anything it answers [`SendError::Full`].
    pub fn send_report(&self, json: &str) -> Result<(), SendError> {
        let Some(shared) = self.accepting(|shared| &shared.results_backlogged)? else { return Ok(()) };
        let invalid = |cause: String| SendError::Invalid(format!("the report {cause}"));
        if json.len() > MAX_UNCOMPRESSED_BYTES {
            return Err(invalid(format!("has {} bytes, over the limit of {MAX_UNCOMPRESSED_BYTES}", json.len())));
        }

        let mut report: Json = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| invalid(format!("is not JSON: {error}")))?;
        if !report.is_object() {
            return Err(invalid("is not a JSON object".to_owned()));
        }
        privacy::hash_ids(&mut report, &shared.tuning.namespace);

        let report = MatchReport { time_us: shared.clock.now_us(), json: report.to_string() };
        if !fits_in_a_batch(&report) {
            return Err(invalid(format!("does not fit in a batch: {MAX_BATCH_BYTES} bytes once compressed")));
        }
        shared.offer(report.json.len(), Command::Report(report)).then_some(()).ok_or(SendError::Full)
    }

    /// Sends an event that has its own time. It allocates, so it is for tools rather than for the game loop.
    ///
    /// It never waits, and rather than drop anything it answers [`SendError::Full`].
    pub fn send_event(&self, past: &PastEvent) -> Result<(), SendError> {
        let Some(shared) = self.accepting(|shared| &shared.events_backlogged)? else { return Ok(()) };
        let mut event = past.event.clone();
        if event.name.is_empty() || event.attributes.len() > MAX_ATTRIBUTES {
            return Err(SendError::Invalid(format!("an event needs a name and at most {MAX_ATTRIBUTES} attributes")));
        }
        if event.run_id.len().max(event.key_scope.len()) > MAX_NAME_BYTES {
            return Err(SendError::Invalid(format!("a match id or a key's scope is over {MAX_NAME_BYTES} bytes")));
        }

        // On the wire, 0 stands for the time of the batch.
        event.time_us = Some(past.unix_us - shared.clock.anchor_unix_us).filter(|&time| time != 0).unwrap_or(1);
        if !event.player_id.is_empty() {
            event.player_id = hash_player_id(&shared.tuning.namespace, &event.player_id);
        }
        shared.offer(event.encoded_len(), Command::Event(event)).then_some(()).ok_or(SendError::Full)
    }

    /// `None` if the SDK is disabled.
    fn accepting(&self, backlogged: fn(&Shared) -> &AtomicBool) -> Result<Option<&Shared>, SendError> {
        match self.shared() {
            Some(shared) if backlogged(shared).load(Relaxed) => Err(SendError::Full),
            Some(shared) => Ok(Some(shared)),
            None if self.is_disabled() => Ok(None),
            None => Err(SendError::ShutDown),
        }
    }
}

fn fits_in_a_batch(report: &MatchReport) -> bool {
    let room = MAX_BATCH_BYTES - MAX_HEADER_BYTES;
    report.encoded_len() < room || {
        let header = BatchHeader { compression: Compression::Lz4.into(), ..BatchHeader::default() };
        let records = Records { match_reports: vec![report.clone()], ..Records::default() };
        records.encoded_len() <= MAX_UNCOMPRESSED_BYTES
            && Batch::seal(Default::default(), 1, header, &records).payload.len() < room
    }
}
