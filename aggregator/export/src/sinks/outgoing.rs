//! The documents that a row of an outbox opens into.

use matchspool_model::{Body, ItemKind, Origin, Packed, documents::Document, outbox::OutboxRow, values::Time};
use sha2::{Digest, Sha256};

/// One item, or one event of a batch, on its way out.
pub(super) struct Outgoing<'a> {
    pub(super) kind: ItemKind,
    /// Its id in the API.
    pub(super) key: String,
    pub(super) revision: u64,
    pub(super) time: Time,
    pub(super) origin: &'a Origin,
    /// What the API serves for it.
    pub(super) document: Document,
}

impl<'a> Outgoing<'a> {
    /// All that `row` holds, the same each time.
    pub(super) fn all_in(row: &'a OutboxRow) -> Vec<Self> {
        let Some(item) = row.item() else { return Vec::new() };
        let outgoing = item.open().into_iter().map(|document| {
            let (key, time) = match &document {
                // An event has an id and a time of its own, and the time goes out as the API shows it.
                Document::Event(event) => (event.header.id.clone(), Time::from_ms(event.header.time.unix_ms())),
                _ => (row.key.clone(), Time::from_us(row.time_unix_us)),
            };
            Self { kind: item.kind, key, revision: row.revision, time, origin: &row.origin, document }
        });
        outgoing.collect()
    }

    /// 32 hex digits that name the item, whatever its revision.
    pub(super) fn digest(&self) -> String {
        let parts = [self.origin.project.as_str(), self.kind.name(), &self.key];
        hex::encode(&Sha256::digest(parts.join("\0"))[..16])
    }

    pub(super) fn idempotency_key(&self) -> String {
        format!("msg_{}_r{}", self.digest(), self.revision)
    }

    /// A row like `row`, from which the item came, that holds the item alone and says why it was refused.
    pub(super) fn dead_letter(&self, row: &OutboxRow, refusal: String, now_ms: i64) -> OutboxRow {
        OutboxRow {
            key: self.key.clone(),
            time_unix_us: self.time.unix_us,
            count: 1,
            body: Some(Body::Document(Packed::new(&self.document))),
            refusal,
            queued_ms: now_ms,
            ..row.clone()
        }
    }
}
