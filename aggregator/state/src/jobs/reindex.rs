//! Making again, after damage, the rows that only lead to others.
//!
//! Without them, sound data would be missing from lists, would never expire, and would be hidden from an erasure.

use bytes::Bytes;
use matchspool_model::{DataKind, segments::SegmentKind};
use matchspool_queue::{Key, KeyRange, Losses, Read, Result, Table};
use prost::Message;

use crate::{
    context::Context,
    intake::open_matches,
    ratings::{
        accounts::{ACCOUNTS, Account},
        outcomes::{self, OUTCOMES},
    },
    segments::manifest,
    views::{
        documents::Address,
        events,
        players::{self, LEADERBOARDS, STANDINGS},
        shares,
    },
};

/// It has at most one row.
const PROGRESS: Table<Progress> = Table::new("local/reindexing");

#[derive(Clone, PartialEq, Message)]
struct Progress {
    /// The [damage](Losses::latest_harm) that the pass is for.
    #[prost(uint64, tag = "1")]
    harm: u64,
    /// How many [tables](Base::all) are finished, and the key at which the next goes on.
    #[prost(uint32, tag = "2")]
    finished_tables: u32,
    #[prost(bytes = "vec", tag = "3")]
    next: Vec<u8>,
}

/// A table that others are made from, or checked against.
#[derive(Clone, Copy)]
enum Base {
    OpenMatches,
    Standings,
    Leaderboards,
    Accounts,
    Outcomes,
    Documents(DataKind),
    Events,
}

pub(super) fn is_due(txn: &impl Read) -> Result<bool> {
    Ok(unfinished(txn)?.is_some())
}

pub(super) fn step(context: Context<'_>) -> Result<()> {
    let Some(mut progress) = unfinished(context.txn)? else { return Ok(()) };
    for base in Base::all().skip(progress.finished_tables as usize) {
        let rest = KeyRange::all().from(progress.next[..].into());
        let next = context.walk(base.table(), rest, |key, value| base.mend(context, key, value))?;
        progress.next = next.as_ref().map(|key| key.as_bytes().into()).unwrap_or_default();
        if next.is_some() {
            return PROGRESS.put(context.txn, &Key::default(), &progress);
        }
        progress.finished_tables += 1;
    }
    manifest::recount(context.txn)?;
    for segment in manifest::all(context.txn)?.iter().filter(|segment| segment.kind() != SegmentKind::Heartbeats) {
        shares::ensure(context.txn, &segment.project, segment.kind().data())?;
    }
    tracing::info!("checked the indexes after damage");
    PROGRESS.put(context.txn, &Key::default(), &progress)
}

/// Further damage starts the pass again.
fn unfinished(txn: &impl Read) -> Result<Option<Progress>> {
    let harm = Losses::load(txn)?.latest_harm;
    let stored = PROGRESS.get(txn, &Key::default())?.filter(|progress| progress.harm == harm);
    let progress = stored.unwrap_or(Progress { harm, ..Progress::default() });
    Ok((harm != 0 && (progress.finished_tables as usize) < Base::all().count()).then_some(progress))
}

impl Base {
    fn all() -> impl Iterator<Item = Self> {
        let small = [Self::OpenMatches, Self::Standings, Self::Leaderboards];
        small.into_iter().chain(DataKind::of_documents().map(Self::Documents)).chain([
            Self::Events,
            Self::Accounts,
            Self::Outcomes,
        ])
    }

    fn table(self) -> &'static str {
        match self {
            Self::OpenMatches => open_matches::MATCHES.name(),
            Self::Standings => STANDINGS.name(),
            Self::Leaderboards => LEADERBOARDS.name(),
            Self::Accounts => ACCOUNTS.name(),
            Self::Outcomes => OUTCOMES.name(),
            Self::Documents(kind) => kind.table(),
            Self::Events => events::ROWS.name(),
        }
    }

    fn mend(self, context: Context<'_>, key: &Key, value: Bytes) -> Result<()> {
        let (txn, mut parts) = (context.txn, key.parts());
        let project = parts.text();
        match self {
            Self::OpenMatches => open_matches::reindex(txn, key, &Message::decode(value).unwrap_or_default()),
            Self::Standings => players::relist(txn, &project, &Message::decode(value).unwrap_or_default()),
            Self::Leaderboards => players::unlist_if_stale(txn, key),
            Self::Accounts => Account::decode(value).unwrap_or_default().reindex(txn, &project),
            Self::Outcomes => outcomes::reindex(txn, key, &Message::decode(value).unwrap_or_default()),
            Self::Documents(kind) => {
                let address = Address { project: &project, kind, place: parts.rest() };
                address.reindex(context, &Message::decode(value).unwrap_or_default())
            }
            Self::Events => events::reindex(context, &project, key, &Message::decode(value).unwrap_or_default()),
        }
    }
}
