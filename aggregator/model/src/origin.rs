//! Where and when a batch came from.

use matchspool_proto::{
    limits::MAX_CLOCK_SKEW_MS,
    v1::{AdmittedBatch, Batch, BatchHeader, Server},
};

/// What all records of one batch have in common. It is stored with open matches and with events.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Origin {
    /// The project of the key that signed the batch.
    #[prost(string, tag = "1")]
    pub project: String,
    /// The batch's source, in hex.
    #[prost(string, tag = "2")]
    pub session_id: String,
    /// The batch's sequence number.
    #[prost(uint64, tag = "3")]
    pub sequence: u64,
    /// The server that recorded the batch. Its id is never empty.
    #[prost(message, required, tag = "4")]
    pub server: Server,
    /// The batch's anchor, with the sender's clock error taken out.
    #[prost(int64, tag = "5")]
    pub anchor_unix_us: i64,
    /// When the batch was made, likewise.
    #[prost(int64, tag = "6")]
    pub created_unix_us: i64,
    /// When a collector took it.
    #[prost(int64, tag = "7")]
    pub received_unix_ms: i64,
    /// Its player ids were hashed in another namespace than the project's.
    #[prost(bool, tag = "8")]
    pub namespace_mismatch: bool,
    /// What was added to the sender's clock.
    #[prost(sint64, tag = "9")]
    pub clock_offset_us: i64,
}

impl Origin {
    /// The origin of `batch`, which came in `admitted` and has `header`.
    #[doc(hidden)]
    pub fn new(admitted: &AdmittedBatch, batch: &Batch, header: &BatchHeader) -> Self {
        let received_unix_us = admitted.received_unix_ms.saturating_mul(1000);
        let mut clock_offset_us = admitted.clock_offset_ms.saturating_mul(1000);
        let mut created_unix_us = match (header.anchor_unix_us, header.created_us) {
            (0, 0) => received_unix_us,
            (anchor, created) => anchor.saturating_add(created).saturating_add(clock_offset_us),
        };
        // A batch from the future was spooled under a fast clock, which has since been set right. All of its times are
        // moved back by the same amount.
        let early_us = created_unix_us.saturating_sub(received_unix_us);
        if early_us > MAX_CLOCK_SKEW_MS * 1000 {
            (clock_offset_us, created_unix_us) = (clock_offset_us.saturating_sub(early_us), received_unix_us);
        }
        Self {
            project: admitted.project.clone(),
            session_id: hex::encode(&batch.source),
            sequence: batch.sequence,
            server: with_id(header.server.clone().unwrap_or_default()),
            anchor_unix_us: header.anchor_unix_us.saturating_add(clock_offset_us),
            created_unix_us,
            received_unix_ms: admitted.received_unix_ms,
            namespace_mismatch: admitted.namespace_mismatch,
            clock_offset_us,
        }
    }

    /// The same batch, speaking for another session or server. What is empty stays as it is.
    #[doc(hidden)]
    pub fn on_behalf_of(&self, session_id: &str, server: Option<&Server>) -> Self {
        let session_id = if session_id.is_empty() { &self.session_id } else { session_id }.to_owned();
        Self { session_id, server: with_id(server.unwrap_or(&self.server).clone()), ..self.clone() }
    }

    /// A record's `time_us` as Unix microseconds.
    #[doc(hidden)]
    #[inline]
    pub fn unix_us(&self, time_us: i64) -> i64 {
        self.corrected(self.by_senders_clock(time_us))
    }

    /// A record's `time_us` as the sender would date it. Unlike the correction, this never jumps between batches.
    #[doc(hidden)]
    pub fn by_senders_clock(&self, time_us: i64) -> i64 {
        let unix_us = if time_us == 0 { self.created_unix_us } else { self.anchor_unix_us.saturating_add(time_us) };
        unix_us.saturating_sub(self.clock_offset_us)
    }

    /// A time by the sender's clock as Unix microseconds.
    #[doc(hidden)]
    pub fn corrected(&self, senders_us: i64) -> i64 {
        self.not_in_future(senders_us.saturating_add(self.clock_offset_us))
    }

    /// Holds a time to when the batch was received, since one in the future would stay at the top of every list.
    #[doc(hidden)]
    pub fn not_in_future(&self, unix_us: i64) -> i64 {
        unix_us.min(self.received_unix_ms.saturating_add(MAX_CLOCK_SKEW_MS).saturating_mul(1000)).max(0)
    }

    /// Names the batch's `index`th record of some kind, the same way each time that the batch is read.
    #[doc(hidden)]
    pub fn record_id(&self, index: usize) -> String {
        format!("{}-{}-{index}", self.session_id, self.sequence)
    }
}

fn with_id(mut server: Server) -> Server {
    if server.id.is_empty() {
        let other_name = [&server.host, &server.name].into_iter().find(|name| !name.is_empty());
        server.id = other_name.cloned().unwrap_or_else(|| "unknown".into());
    }
    server
}
