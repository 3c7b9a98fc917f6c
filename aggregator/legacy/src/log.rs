//! Version 1 of a cluster's results log.

use std::collections::BTreeMap;

use bytes::Bytes;
use matchspool_model::{
    Cursor, Origin,
    command::{
        AdoptRows, Command, Delivery, Disposal, Dispose, Entry, Erase, Forget, Founding, Memory, PublishMatch, RawRow,
        Refusal, Selection,
    },
    documents::{DeadBatch, DeadReason},
    outbox::OutboxRow,
    prepared::{PreparedBatch, PreparedRecords},
};
use matchspool_prepare::{Preparer, pack_dead_batch};
use matchspool_proto::v1::{Batch, DropReason, Records};
use prost::{DecodeError, Message, Oneof};

use crate::rows::held_batch;

/// How long version 1 remembered a silent source, and how many it looked at for each entry that asked it to.
const SOURCE_MEMORY_MS: i64 = 31 * 24 * 60 * 60 * 1000;
const SOURCES_PER_ENTRY: u64 = 2_000;

/// What an entry held after the four fields that every version has.
#[derive(Message)]
struct OldEntry {
    #[prost(oneof = "OldBody", tags = "5, 6, 7, 8, 9, 10, 11")]
    body: Option<OldBody>,
}

#[derive(Oneof)]
enum OldBody {
    #[prost(message, tag = "5")]
    Founding(Founding),
    #[prost(message, tag = "6")]
    Step(Step),
    #[prost(message, tag = "7")]
    Ageing(()),
    #[prost(message, tag = "8")]
    Delivery(OldDelivery),
    #[prost(message, tag = "9")]
    Erasure(Erase),
    #[prost(message, tag = "10")]
    Replay(Selection),
    #[prost(message, tag = "11")]
    Discard(Selection),
}

#[derive(Message)]
struct OldDelivery {
    #[prost(string, tag = "1")]
    sink: String,
    #[prost(uint64, tag = "2")]
    settled_before: u64,
    /// Each is an outbox row under its number.
    #[prost(message, repeated, tag = "3")]
    refusals: Vec<RawRow>,
}

/// What one run of intake came to.
#[derive(Message)]
struct Step {
    #[prost(btree_map = "uint32, message", tag = "1")]
    partitions: BTreeMap<u32, Cursor>,
    #[prost(message, repeated, tag = "2")]
    rows: Vec<RawRow>,
    #[prost(message, repeated, tag = "3")]
    ledger: Vec<RawRow>,
    #[prost(message, repeated, tag = "4")]
    findings: Vec<Finding>,
}

/// Something that intake found to be new.
#[derive(Message)]
struct Finding {
    #[prost(message, required, tag = "1")]
    origin: Origin,
    #[prost(string, tag = "2")]
    item_key: String,
    #[prost(oneof = "Content", tags = "3, 4, 5, 6")]
    content: Option<Content>,
}

#[derive(Oneof)]
enum Content {
    #[prost(message, tag = "3")]
    Batch(Batch),
    #[prost(message, tag = "4")]
    Records(Box<Records>),
    #[prost(message, tag = "5")]
    Match(UnscoredMatch),
    #[prost(message, tag = "6")]
    SetAside(SetAside),
}

#[derive(Message)]
struct UnscoredMatch {
    #[prost(bytes = "bytes", tag = "1")]
    report: Bytes,
    #[prost(uint64, tag = "2")]
    records: u64,
}

#[derive(Message)]
struct SetAside {
    #[prost(string, tag = "1")]
    reason: String,
    #[prost(string, tag = "2")]
    detail: String,
    #[prost(bytes = "bytes", tag = "3")]
    input: Bytes,
}

/// Decodes an entry of any version. One of version 1 gets the commands that do what it did, and keeps its version.
/// It carried no scores, so `preparer` scores its matches.
pub fn read_entry(encoded: Bytes, preparer: &Preparer) -> Result<Entry, DecodeError> {
    let entry = Entry::decode(encoded.clone())?;
    if entry.version > 1 {
        return Ok(entry);
    }

    let (now_ms, mut partitions) = (entry.now_ms, BTreeMap::new());
    let commands = match OldEntry::decode(encoded)?.body {
        Some(OldBody::Founding(founding)) => vec![Command::Found(founding)],
        Some(OldBody::Step(step)) => {
            let preparer = &Preparer { rates_by_rank: true, ..preparer.clone() };
            partitions = step.partitions;
            let adopt = Command::AdoptRows(AdoptRows { intake: step.rows, ledger: step.ledger });
            let published = step.findings.into_iter().map(|finding| publish(finding, preparer, now_ms));
            std::iter::once(adopt).chain(published).collect()
        }
        Some(OldBody::Ageing(())) => {
            let oldest_ms = now_ms.saturating_sub(SOURCE_MEMORY_MS);
            vec![Command::Forget(Forget {
                oldest_of_otlp_ms: None,
                memory: Memory::Sources.into(),
                oldest_ms,
                max_rows: SOURCES_PER_ENTRY,
                from: None,
                planned_after_sequence: None,
            })]
        }
        Some(OldBody::Delivery(OldDelivery { sink, settled_before, refusals })) => {
            let refusals = refusals.into_iter().filter_map(refusal).collect();
            vec![Command::Delivery(Delivery { sink, settled_before, refusals, erasures: None })]
        }
        Some(OldBody::Erasure(erase)) => vec![Command::Erase(erase)],
        Some(OldBody::Replay(selection)) => vec![dispose(selection, Disposal::Replay)],
        Some(OldBody::Discard(selection)) => vec![dispose(selection, Disposal::Discard)],
        None => Vec::new(),
    };

    let mut read = Entry::new(now_ms, commands);
    (read.version, read.author, read.request, read.partitions) =
        (entry.version, entry.author, entry.request, partitions);
    Ok(read)
}

fn publish(finding: Finding, preparer: &Preparer, now_ms: i64) -> Command {
    let Finding { origin, item_key, content } = finding;
    let set_aside = |dead: DeadBatch| {
        let (held, dead) = (held_batch(&dead), vec![pack_dead_batch(&origin, dead)]);
        preparer.command(PreparedBatch { origin: origin.clone(), dead, held, ..PreparedBatch::default() }, None)
    };
    // The author could read what it logged, so only a release with other limits comes to this.
    let unreadable = |cause: String, input: Bytes| {
        let reason = DeadReason::Dropped(DropReason::Undecodable);
        set_aside(DeadBatch::new(&origin, reason, format!("from the cluster: {cause}"), input, now_ms))
    };
    let accept = |records: PreparedRecords| {
        let records = Some(PreparedRecords { item_key, ..records });
        preparer.command(PreparedBatch { origin: origin.clone(), records, ..PreparedBatch::default() }, None)
    };

    match content {
        Some(Content::Batch(batch)) => {
            match batch.read_header().and_then(|header| Ok((batch.open(&header)?, header))) {
                Ok((records, header)) => {
                    accept(preparer.records(&origin, records, Some((&header, batch.payload)), now_ms))
                }
                Err(error) => unreadable(error.to_string(), batch.encode_to_vec().into()),
            }
        }
        Some(Content::Records(records)) => accept(preparer.records(&origin, *records, None, now_ms)),
        Some(Content::Match(UnscoredMatch { report, records })) => {
            match preparer.assembled_report(&origin, &report, records) {
                Ok(scored) => Command::PublishMatch(Box::new(PublishMatch { origin: origin.clone(), scored })),
                Err(error) => unreadable(error.to_string(), report),
            }
        }
        Some(Content::SetAside(SetAside { reason, detail, input })) => {
            set_aside(DeadBatch { reason, ..DeadBatch::new(&origin, DeadReason::UnknownKind, detail, input, now_ms) })
        }
        None => unreadable("a finding of an unknown kind".into(), Bytes::new()),
    }
}

fn refusal(row: RawRow) -> Option<Refusal> {
    let number = u64::from_be_bytes(row.key.try_into().ok()?);
    Some(Refusal { number, letter: OutboxRow::decode(row.value?).ok()? })
}

fn dispose(selection: Selection, disposal: Disposal) -> Command {
    Command::Dispose(Dispose { selection, disposal: disposal.into(), first_id: 0, last_id: u64::MAX })
}
