//! Turning the batches of an aggregator's own partitions into results.

mod upkeep;

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use futures_util::future::join_all;
use matchspool_aggregator::replica::{Cursor, Replica, WantedEvents};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result},
    feed::{Feed, wait_for_any},
    inbox::{Bundle, Inbox, STEP_BYTES},
    node::Node,
    now_ms,
    session::{Session, subject_of},
};

/// Steps that are not full start this far apart, since each costs every aggregator a commit.
const SPACING: Duration = Duration::from_millis(100);

/// With no batch coming, it looks this often for matches to close and for other work.
const IDLE_SPACING: Duration = Duration::from_millis(400);

/// How often it asks whether NATS has lost batches that it has been given.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// The work on one set of partitions, for as long as the aggregator has just that set.
struct Tenure<'a> {
    node: &'a Node,
    session: &'a Session,
    partitions: Vec<u32>,
    /// Before this, collectors or the stream may have been holding back what servers sent.
    listening_since_ms: i64,
    /// The stored cursors that are from a stream which NATS has lost, or whose end it has, and so count as none.
    void_cursors: BTreeMap<u32, Cursor>,
    /// What waits for a bulk step.
    bulk: Mutex<Inbox>,
    has_bulk: Notify,
    /// Each task then ends after the step that it is in, which may have written files already.
    ended: CancellationToken,
}

/// Makes steps until something fails.
pub(crate) async fn run(node: &Node, session: &Session) -> Result<()> {
    let (mut earlier, mut listening_since_ms) = (Vec::new(), 0);
    loop {
        let partitions = node.link.partitions();
        if partitions != earlier {
            tracing::info!(?partitions, "this aggregator's share has changed");
        }
        if partitions.iter().any(|partition| !earlier.contains(partition)) {
            listening_since_ms = now_ms();
        }
        earlier.clone_from(&partitions);
        if partitions.is_empty() {
            sleep(SPACING).await;
        } else {
            Tenure::begin(node, session, partitions, listening_since_ms).await?.work().await?;
        }
    }
}

impl<'a> Tenure<'a> {
    async fn begin(
        node: &'a Node,
        session: &'a Session,
        partitions: Vec<u32>,
        listening_since_ms: i64,
    ) -> Result<Self> {
        let position = node.with_replica(|replica| replica.position()).await?;
        let mut stored =
            BTreeMap::from_iter(partitions.iter().map(|partition| (*partition, position.cursor(*partition))));
        let is_of_stream = |cursor: &Cursor| cursor.input == session.batches.id;
        let furthest = stored.values().filter(|cursor| is_of_stream(cursor)).map(|cursor| cursor.sequence).max();
        let (_, end) = session.batches.bounds_after(furthest.unwrap_or(0)).await?;
        stored.retain(|_, cursor| !is_of_stream(cursor) || cursor.sequence > end);
        let (bulk, has_bulk, ended) = Default::default();
        Ok(Self { node, session, partitions, listening_since_ms, void_cursors: stored, bulk, has_bulk, ended })
    }

    async fn work(&self) -> Result<()> {
        tokio::try_join!(self.take_batches(), self.seal(), self.age(), self.look_after_segments(), self.trim())
            .map(drop)
    }

    /// Reads the partitions, and makes whole steps or prompt ones.
    async fn take_batches(&self) -> Result<()> {
        let _then_end_the_others = self.ended.clone().drop_guard();
        let open = |(partition, cursor): (u32, Cursor)| {
            Feed::after(cursor.sequence, &self.session.batches, subject_of(partition))
        };
        let mut feeds = Vec::from_iter(self.cursors().await?.into_iter().map(open));
        let (mut inbox, mut was_busy, mut next_check) = (Inbox::default(), false, Instant::now() + CHECK_INTERVAL);

        loop {
            if Instant::now() >= next_check {
                next_check = Instant::now() + CHECK_INTERVAL;
                let furthest = feeds.iter().map(|feed| feed.sequence).max().unwrap_or(0);
                if self.session.batches.bounds_after(furthest).await?.1 < furthest {
                    return Err(Error::Mismatch("NATS has lost the end of the batches stream".into()));
                }
            }
            if !inbox.has_enough_for(1) && !self.bulk.lock().has_enough_for(2) {
                // A match is scored one step after its last record.
                let patience = if was_busy || !inbox.is_empty() { Duration::ZERO } else { IDLE_SPACING };
                wait_for_any(&mut feeds, patience).await?;
                let taken = join_all(feeds.iter_mut().map(|feed| feed.take(STEP_BYTES / self.partitions.len()))).await;
                taken.into_iter().flatten().filter_map(Bundle::of).for_each(|bundle| inbox.push(bundle));
            }
            // This comes after the wait, so that it leaves a partition that has just changed hands to the new owner.
            if self.node.link.partitions() != self.partitions {
                return Ok(());
            }
            let (started, cursors) = (Instant::now(), self.cursors().await?);
            inbox.forget_taken(&cursors);
            let is_full = inbox.has_enough_for(1);
            was_busy = match self.node.replica.bulk_interval() {
                None => self.whole_step(&inbox, &cursors).await?,
                Some(_) => self.prompt_step(&mut inbox).await?,
            };
            if !is_full || (!was_busy && inbox.has_enough_for(1)) {
                sleep_until(started + SPACING).await;
            }
        }
    }

    /// Says whether there was a step.
    async fn whole_step(&self, inbox: &Inbox, cursors: &[(u32, Cursor)]) -> Result<bool> {
        let (inputs, since_ms) = (inbox.inputs(cursors), self.listening_since_ms());
        self.append(move |replica| replica.step(&inputs, since_ms, now_ms())).await
    }

    /// The rest goes to the bulk lane only afterwards, since its step moves the cursors past the prompt batches too.
    async fn prompt_step(&self, inbox: &mut Inbox) -> Result<bool> {
        let (partitions, batches, since_ms) =
            (self.partitions.clone(), inbox.prompt_batches(), self.listening_since_ms());
        let stepping = move |replica: &Replica| replica.prompt_step(&partitions, &batches, since_ms, now_ms());
        let (step, has_taken) = self.node.with_replica(stepping).await?;
        let was_busy = self.append_if_any(step).await?;
        if has_taken && !inbox.is_empty() {
            inbox.pass_on(&mut self.bulk.lock());
            self.has_bulk.notify_one();
        }
        Ok(was_busy)
    }

    /// Makes bulk steps, if the aggregator has an object store.
    async fn seal(&self) -> Result<()> {
        let Some(interval) = self.node.replica.bulk_interval() else { return Ok(()) };
        let mut due = Instant::now();
        while self.ended.run_until_cancelled(self.until_bulk_is_ready(due)).await.is_some() {
            let (started, before) = (Instant::now(), self.cursors().await?);
            let mut wanted = WantedEvents::default();
            self.node.link.members_once_known().await.iter().for_each(|member| wanted.add(&member.wanted_events));
            self.bulk.lock().forget_taken(&before);
            let inputs = self.bulk.lock().inputs(&before);
            self.append(move |replica| replica.bulk_step(&inputs, &wanted, now_ms())).await?;

            let after = self.cursors().await?;
            self.bulk.lock().forget_taken(&after);
            if after == before {
                // The step was void or found no room, and its batches have waited long enough.
                sleep(IDLE_SPACING).await;
            } else {
                due = started + interval;
            }
        }
        Ok(())
    }

    async fn until_bulk_is_ready(&self, due: Instant) {
        while self.bulk.lock().is_empty() {
            self.has_bulk.notified().await;
        }
        while !self.bulk.lock().has_enough_for(1) && timeout_at(due, self.has_bulk.notified()).await.is_ok() {}
    }

    /// Has the entry applied that `make` returns, and says whether there was one.
    async fn append(
        &self,
        make: impl FnOnce(&Replica) -> matchspool_queue::Result<Option<Bytes>> + Send + 'static,
    ) -> Result<bool> {
        self.append_if_any(self.node.with_replica(make).await?).await
    }

    async fn append_if_any(&self, entry: Option<Bytes>) -> Result<bool> {
        let Some(entry) = entry else { return Ok(false) };
        self.node.append_and_apply(self.session, entry).await.map(|()| true)
    }

    fn listening_since_ms(&self) -> i64 {
        // After a jump back, the time at which it took its partitions lies in the future, and is passed over.
        let took_over_ms = Some(self.listening_since_ms).filter(|took_over_ms| *took_over_ms <= now_ms());
        self.node.replica.clock_steady_since_ms().max(took_over_ms.unwrap_or(i64::MIN))
    }

    /// Each of its partitions, with how far the log has taken from it.
    async fn cursors(&self) -> Result<Vec<(u32, Cursor)>> {
        let position = self.node.with_replica(|replica| replica.position()).await?;
        let cursors = self.partitions.iter().map(|&partition| {
            let mut cursor = position.cursor(partition);
            if cursor.input != self.session.batches.id || self.void_cursors.get(&partition) == Some(&cursor) {
                (cursor.input, cursor.sequence) = (self.session.batches.id, 0);
            }
            (partition, cursor)
        });
        Ok(cursors.collect())
    }
}
