//! Sinks in a cluster. Every replica fills every outbox, one delivers it, and that one tells the others how far it is.

use bytes::Bytes;
use matchspool_queue::{Result, WriteTxn};

use crate::{
    engine::Context,
    replica::{
        Outcome, Position, Replica,
        entry::{Body, Delivery},
    },
    sinks::{
        dead_letters::{self, Disposal, Selection},
        outbox::Outbox,
    },
};

impl Replica {
    /// The names of its sinks.
    pub fn sinks(&self) -> Vec<String> {
        self.engine().config().sinks.iter().map(|sink| sink.name.clone()).collect()
    }

    /// Lets it deliver to `sink` until `until_unix_ms`. At first it may not.
    pub fn lease_sink(&self, sink: &str, until_unix_ms: i64) {
        self.aggregator.lease_sink(sink, until_unix_ms);
    }

    /// The entry that tells the others what `sink` has taken and refused, if they do not know it all. A replica
    /// that no longer `is_holder` of its lease may still have refusals to tell.
    pub fn delivery(&self, sink: &str, is_holder: bool, now_ms: i64) -> Result<Option<Bytes>> {
        self.engine().store().read(|txn| {
            let (position, outbox) = (Position::load(txn)?, Outbox::of(sink));
            let told = position.deliveries.get(sink).copied().unwrap_or_default();
            let (refusals, are_all) = dead_letters::unshared(txn, sink)?;
            // The others must keep an item until they have its dead letter.
            let settled_before =
                if is_holder && are_all { outbox.oldest_mark(txn)?.unwrap_or(position.sequence + 1) } else { 0 };
            let is_news = !refusals.is_empty() || settled_before.min(told.last_queued + 1) > told.settled_before.max(1);
            let delivery = Delivery { sink: sink.into(), settled_before, refusals };
            Ok(is_news.then(|| self.entry(Body::Delivery(delivery), 0, now_ms)))
        })
    }

    /// Has every replica dispose of the same dead letters. Returns how many.
    pub(crate) async fn dispose_of_dead_letters(
        &self,
        selection: Selection,
        disposal: Disposal,
    ) -> std::result::Result<u64, String> {
        let body = match disposal {
            Disposal::Replay => Body::Replay(selection),
            Disposal::Discard => Body::Discard(selection),
        };
        Ok(self.request(body).await?.as_u64().unwrap_or(0))
    }
}

pub(super) fn dispose(
    context: Context<'_>,
    position: &mut Position,
    selection: &Selection,
    disposal: Disposal,
) -> Result<Outcome> {
    let mark = position.sequence;
    let taken = noting_queued(context, position, || dead_letters::dispose(context, selection, disposal, mark))?;
    Ok(Outcome { answer: taken.into(), ..Outcome::default() })
}

pub(super) fn apply_delivery(context: Context<'_>, position: &mut Position, delivery: Delivery) -> Result<()> {
    let Some(sink) = context.config.sinks.iter().find(|sink| sink.name == delivery.sink) else { return Ok(()) };
    let known = position.deliveries.entry(delivery.sink).or_default();
    known.settled_before = known.settled_before.max(delivery.settled_before);
    Outbox::of(&sink.name).skip_before(context.txn, delivery.settled_before)?;
    dead_letters::add_shared(context.txn, sink, delivery.refusals)
}

/// Runs `change`, and notes the sinks for which it queued something.
pub(super) fn noting_queued<T>(
    context: Context<'_>,
    position: &mut Position,
    change: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let outboxes = || context.config.sinks.iter().map(|sink| Outbox::of(&sink.name).accounts(context.txn));
    let before = outboxes().collect::<Result<Vec<_>>>()?;
    let answer = change()?;
    for ((sink, before), after) in context.config.sinks.iter().zip(before).zip(outboxes()) {
        if after? != before {
            position.deliveries.entry(sink.name.clone()).or_default().last_queued = position.sequence;
        }
    }
    Ok(answer)
}

/// What waits in the outboxes now belongs to the start of a new log.
pub(super) fn start_over(replica: &Replica, txn: &WriteTxn<'_>, position: &mut Position) -> Result<()> {
    for sink in replica.sinks() {
        Outbox::of(&sink).set_marks(txn, position.sequence)?;
        position.deliveries.entry(sink).or_default().last_queued = position.sequence;
    }
    Ok(())
}
