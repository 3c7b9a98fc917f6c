//! Who is there, and who has each partition and sink: keys in a bucket, which expire unless they are written again.
//!
//! Leases only keep aggregators from doing the same work. Should two ever overlap, the log voids one of their steps, and
//! a sink is sent an item twice under one idempotency key.

use std::{collections::BTreeMap, time::Duration};

use async_nats::jetstream::kv::{self, UpdateErrorKind};
use futures_util::{TryStreamExt, future::try_join_all};
use matchspool_aggregator::replica::PARTITIONS;
use tokio::time::{Instant, sleep_until};

use crate::{
    error::{Result, failed_to},
    link::{Lease, Presence},
    node::Node,
    session::{Session, found},
};

const BUCKET: &str = "matchspool_leases";

/// How long a key outlasts its last write. Its holder lets go a little sooner.
const LIFETIME: Duration = Duration::from_secs(10);
const HOLDING_TIME: Duration = Duration::from_secs(9);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);

/// While a lease that is due to this aggregator is another's, it asks this often.
const WAITING_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Bucket(kv::Store);

/// By key: its revision, and its value unless it was deleted.
type Keys = BTreeMap<String, (u64, Option<bytes::Bytes>)>;

impl Bucket {
    pub(crate) async fn open(session: &Session) -> Result<Self> {
        if let Ok(store) = session.jetstream.get_key_value(BUCKET).await {
            return Ok(Self(store));
        }
        let num_replicas = session.results.nats.cached_info().config.num_replicas;
        let config = kv::Config {
            bucket: BUCKET.into(),
            history: 1,
            max_age: LIFETIME,
            max_bytes: 1 << 20,
            num_replicas,
            ..Default::default()
        };
        session.jetstream.create_key_value(config).await.map(Self).map_err(failed_to("open the leases in NATS"))
    }

    /// Takes, renews and gives up leases until something fails.
    pub(crate) async fn run(&self, node: &Node) -> Result<()> {
        node.link.until_in_step().await;
        loop {
            let started = Instant::now();
            let is_settled = self.round(node, node.link.presence()).await?;
            sleep_until(started + if is_settled { RENEWAL_INTERVAL } else { WAITING_INTERVAL }).await;
        }
    }

    /// Gives up every lease, so that the others need not wait for them to expire.
    pub(crate) async fn leave(&self, node: &Node) -> Result<()> {
        let presence = Presence { in_step: false, ..node.link.presence() };
        let key = presence.key();
        self.round(node, presence).await?;
        self.0.delete(key).await.map_err(failed_to("write a lease"))
    }

    /// Returns whether this aggregator has all that is due to it.
    async fn round(&self, node: &Node, presence: Presence) -> Result<bool> {
        let json = serde_json::to_vec(&presence).unwrap_or_default();
        self.0.put(presence.key(), json.into()).await.map_err(failed_to("write a lease"))?;

        let keys = self.keys().await?;
        let values = keys.iter().filter(|(key, _)| key.starts_with("member.")).filter_map(|(_, it)| it.1.as_ref());
        let mut members: Vec<Presence> = values.filter_map(|json| serde_json::from_slice(json).ok()).collect();
        // A leader that is being replaced may not have the write above.
        members.retain(|member| member.id != presence.id);
        members.push(presence.clone());
        members.sort_by(|a, b| a.id.cmp(&b.id));

        let leases = (0..PARTITIONS).map(Lease::Partition).chain(node.replica.sinks().into_iter().map(Lease::Sink));
        let settling = leases.map(|lease| {
            let is_due = is_due(&lease, &presence, &members);
            self.settle(node, lease, is_due, &presence.id, &keys)
        });
        let settled = try_join_all(settling).await?;
        node.link.note_members(members);
        Ok(!settled.contains(&false))
    }

    /// Returns false if it is worth asking again soon.
    async fn settle(&self, node: &Node, lease: Lease, is_due: bool, id: &str, keys: &Keys) -> Result<bool> {
        let key = lease.key();
        let (revision, holder) = keys.get(&key).cloned().unwrap_or_default();
        let is_own = holder.as_deref() == Some(id.as_bytes());
        if is_due && (is_own || holder.is_none()) {
            let asked = Instant::now();
            match self.0.update(&key, id.to_owned().into(), revision).await {
                Ok(_) => node.hold(lease, Some(asked + HOLDING_TIME)),
                Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => return Ok(false),
                Err(error) => return Err(failed_to("write a lease")(error)),
            }
            return Ok(true);
        }
        let is_awaited = is_due && matches!(lease, Lease::Partition(_));
        node.hold(lease, None);
        if is_own {
            // If it fails, the lease expires.
            let _ = self.0.delete_expect_revision(&key, Some(revision)).await;
        }
        Ok(!is_awaited)
    }

    async fn keys(&self) -> Result<Keys> {
        let listing = self.0.stream.info_with_subjects(format!("{}>", self.0.prefix)).await;
        let subjects: Vec<(String, usize)> =
            listing.map_err(failed_to("read the leases"))?.try_collect().await.map_err(failed_to("read the leases"))?;
        // Not through the bucket, which would use direct gets.
        let reading = subjects
            .iter()
            .map(async |(subject, _)| found(self.0.stream.get_last_raw_message_by_subject(subject).await));
        let keys = try_join_all(reading).await?.into_iter().flatten().map(|it| {
            let key = it.subject.trim_start_matches(&self.0.prefix).to_owned();
            (key, (it.sequence, Some(it.payload).filter(|value| !value.is_empty())))
        });
        Ok(keys.collect())
    }
}

impl Lease {
    fn key(&self) -> String {
        match self {
            Self::Partition(number) => format!("partition.{number}"),
            // A key has fewer characters to choose from than a name.
            Self::Sink(name) => format!("sink.{}", hex::encode(name)),
        }
    }
}

impl Presence {
    fn key(&self) -> String {
        format!("member.{}", self.id)
    }
}

/// Partitions are dealt round the `members` that are in step. A sink goes to whoever asks first, since not every member
/// need have it among its settings.
fn is_due(lease: &Lease, asker: &Presence, members: &[Presence]) -> bool {
    let mut turns = members.iter().filter(|member| member.in_step).cycle();
    match lease {
        Lease::Partition(number) => turns.nth(*number as usize).is_some_and(|member| member.id == asker.id),
        Lease::Sink(_) => asker.in_step,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partitions_are_dealt_evenly_to_those_in_step() {
        let member = |id: &str, in_step| Presence { id: id.into(), in_step, ..Presence::default() };
        let members = [member("a", true), member("b", false), member("c", true), member("d", true)];
        let share =
            |asker| Vec::from_iter((0..PARTITIONS).filter(|it| is_due(&Lease::Partition(*it), asker, &members)));
        assert_eq!(members.each_ref().map(share), [vec![0, 3, 6, 9], vec![], vec![1, 4, 7, 10], vec![2, 5, 8, 11]]);
        assert!(!is_due(&Lease::Partition(0), &members[1], &members[1..2]));
    }
}
