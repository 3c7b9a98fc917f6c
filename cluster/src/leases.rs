//! Who is there, and who has each partition and sink: keys in a bucket, which expire unless they are written again.
//!
//! Leases only keep aggregators from doing the same work. Should two ever overlap, the log voids one of their steps, and
//! a sink is sent an item twice under one idempotency key.
//!
//! No write is conditional, and no revision is compared. Each NATS server judges a condition by itself, so one that catches up after
//! keys have expired numbers its writes differently from then on. Of two that claim a lease at once, the later has it.

use std::{collections::BTreeMap, time::Duration};

use async_nats::jetstream::kv;
use bytes::Bytes;
use futures_util::{StreamExt, future::try_join_all};
use matchspool_aggregator::{FORMAT, replica::PARTITIONS};
use tokio::time::{Instant, sleep_until, timeout};

use crate::{
    error::{Error, Result, failed_to},
    feed::with_new_consumer,
    link::Lease,
    node::Node,
    presence::Presence,
    session::Session,
};

pub(crate) const BUCKET: &str = "matchspool_leases";

/// How long a key outlasts its last write. Its holder lets go a little sooner.
const LIFETIME: Duration = Duration::from_secs(10);
const HOLDING_TIME: Duration = Duration::from_secs(9);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);

/// While a lease that is due to this aggregator is another's, it asks this often.
const WAITING_INTERVAL: Duration = Duration::from_millis(500);

/// A watch is given up if it has not shown this aggregator's own write within so long. Each further one gets as long again.
const ECHO_TIME: Duration = Duration::from_millis(1500);

/// The bucket, and what a watch on it has shown.
pub(crate) struct Bucket {
    store: kv::Store,
    watch: Option<kv::Watch>,
    /// By key. A key that was deleted has an empty value.
    entries: BTreeMap<String, kv::Entry>,
}

impl Bucket {
    pub(crate) async fn open(session: &Session) -> Result<Self> {
        let store = match session.jetstream.get_key_value(BUCKET).await {
            Ok(store) => store,
            Err(_) => {
                let config = kv::Config {
                    bucket: BUCKET.into(),
                    history: 1,
                    max_age: LIFETIME,
                    max_bytes: 1 << 20,
                    num_replicas: session.results.replicas(),
                    ..Default::default()
                };
                session.jetstream.create_key_value(config).await.map_err(failed_to("open the leases in NATS"))?
            }
        };
        Ok(Self { store, watch: None, entries: BTreeMap::new() })
    }

    /// Takes, renews and gives up leases until something fails.
    pub(crate) async fn run(mut self, node: &Node) -> Result<()> {
        loop {
            let started = Instant::now();
            let (reads_from, is_damaged) = node.with_replica(|it| Ok((it.reads_from()?, it.needs_copy()?))).await?;
            node.link.note_object_store_mismatch(node.with_replica(|it| it.object_store_mismatch()).await?);
            let (wanted_events, offered_version) =
                (node.replica.wanted_events(), (!is_damaged).then_some(FORMAT.version));
            let presence = Presence { reads_from, wanted_events, offered_version, ..node.link.presence() };
            let is_settled = self.round(node, presence).await?;
            tokio::select! {
                () = sleep_until(started + if is_settled { RENEWAL_INTERVAL } else { WAITING_INTERVAL }) => {}
                () = node.link.has_news.notified() => {}
                () = self.until_news() => {}
            }
        }
    }

    /// Gives up every lease, so that the others need not wait for them to expire.
    pub(crate) async fn leave(mut self, node: &Node) -> Result<()> {
        let presence = Presence { in_step: false, ..node.link.presence() };
        let key = presence.key();
        self.round(node, presence).await?;
        self.store.delete(key).await.map_err(failed_to("write a lease"))
    }

    /// Returns whether this aggregator has all that is due to it.
    async fn round(&mut self, node: &Node, presence: Presence) -> Result<bool> {
        self.announce(&presence).await?;
        let members = Vec::from_iter(self.entries.values().filter_map(presence_in));

        let leases = (0..PARTITIONS).map(Lease::Partition).chain(node.replica.sinks().into_iter().map(Lease::Sink));
        let settling = leases.map(|lease| {
            let (is_due, entry) = (is_due(&lease, &presence, &members), self.entries.get(&lease.key()));
            settle(&self.store, node, lease, entry, is_due, &presence.id)
        });
        let settled = try_join_all(settling).await?;
        node.link.note_members(members);
        Ok(!settled.contains(&false))
    }

    /// Writes `presence`, and takes in all changes that came before it.
    async fn announce(&mut self, presence: &Presence) -> Result<()> {
        for attempt in 1..=3 {
            let mut watch = match self.watch.take() {
                Some(watch) => watch,
                None => with_new_consumer("read the leases", || self.store.watch_with_history(">")).await?,
            };
            let json = Bytes::from(
                serde_json::to_vec(&Presence { nonce: fastrand::u64(..), ..presence.clone() }).unwrap_or_default(),
            );
            self.store.put(presence.key(), json.clone()).await.map_err(failed_to("write a lease"))?;
            if timeout(ECHO_TIME * attempt, self.read_through(&mut watch, &json)).await == Ok(true) {
                self.watch = Some(watch);
                return Ok(());
            }
        }
        Err(Error::Nats { action: "read the leases", cause: "a write of its own did not come back".into() })
    }

    /// Says whether `value` came, and if so forgets the keys that had expired by then. NATS tells of no expiry, and its own times are
    /// the only ones that compare.
    async fn read_through(&mut self, watch: &mut kv::Watch, value: &Bytes) -> bool {
        while let Some(Ok(entry)) = watch.next().await {
            let (is_last, now) = (entry.value == *value, entry.created);
            self.entries.insert(entry.key.clone(), entry);
            if is_last {
                self.entries.retain(|_, entry| entry.created + LIFETIME > now);
                return true;
            }
        }
        false
    }

    /// Returns once a lease has changed hands, or another aggregator has come, gone, or asked for something.
    async fn until_news(&mut self) {
        while let Some(watch) = &mut self.watch {
            let Some(Ok(entry)) = watch.next().await else { return self.watch = None };
            let is_news = self.entries.get(&entry.key).is_none_or(|earlier| {
                match presence_in(&entry).zip(presence_in(earlier)) {
                    Some((presence, earlier)) => presence.has_news_since(&earlier),
                    None => entry.value != earlier.value,
                }
            });
            self.entries.insert(entry.key.clone(), entry);
            if is_news {
                return;
            }
        }
    }
}

/// Takes, renews or gives up a `lease` whose key has this `entry`. Returns false if it is worth asking again soon.
async fn settle(
    store: &kv::Store,
    node: &Node,
    lease: Lease,
    entry: Option<&kv::Entry>,
    is_due: bool,
    id: &str,
) -> Result<bool> {
    let (key, holder) = (lease.key(), entry.map(|it| &it.value[..]).filter(|it| !it.is_empty()));
    let is_own = holder == Some(id.as_bytes());
    if is_due && (is_own || holder.is_none()) {
        let asked = Instant::now();
        store.put(&key, id.to_owned().into()).await.map_err(failed_to("write a lease"))?;
        // A claim counts once the next round has seen that nobody else's came after it.
        node.hold(lease, is_own.then_some(asked + HOLDING_TIME));
        return Ok(is_own);
    }
    let is_awaited = is_due && matches!(lease, Lease::Partition(_));
    node.hold(lease, None);
    if is_own {
        // If it fails, the lease expires.
        let _ = store.delete(&key).await;
    }
    Ok(!is_awaited)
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

fn presence_in(entry: &kv::Entry) -> Option<Presence> {
    entry.key.starts_with("member.").then(|| serde_json::from_slice(&entry.value).ok())?
}

/// Partitions are dealt round the `members` that are in step, less those that are astray if any is not. A sink goes to whoever asks first, since not every member
/// need have it among its settings.
fn is_due(lease: &Lease, asker: &Presence, members: &[Presence]) -> bool {
    let in_step = members.iter().filter(|member| member.in_step);
    let are_all_astray = in_step.clone().all(|member| member.is_astray);
    let mut turns = in_step.filter(|member| are_all_astray || !member.is_astray).cycle();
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

    #[test]
    fn one_that_is_astray_has_partitions_only_if_nobody_else_can() {
        let member = |id: &str, is_astray| Presence { id: id.into(), in_step: true, is_astray, ..Presence::default() };
        let members = [member("a", true), member("b", false)];
        assert!((0..PARTITIONS).all(|it| is_due(&Lease::Partition(it), &members[1], &members)));
        assert!(is_due(&Lease::Partition(0), &members[0], &members[..1]));
    }
}
