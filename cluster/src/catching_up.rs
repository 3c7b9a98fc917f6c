//! Starting from a snapshot, for an aggregator that the results stream does not reach back to.
//!
//! Taking a snapshot can last longer than NATS keeps a result. So the log is read from the start of that, into a spool.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use matchspool_aggregator::replica::{Snapshot, Snapshots};
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::{
    error::{Error, Result, blocking},
    handover,
    node::Node,
    presence::Taking,
    results::Reader,
    session::Session,
    spool::Spool,
};

const DAMAGE_CHECK_INTERVAL: Duration = Duration::from_secs(2);

/// How much of the spool is applied at a time.
const STEP_BYTES: u64 = 4 << 20;

/// Where a snapshot can be had.
enum Offer {
    Stored(Snapshots, Snapshot),
    /// From the aggregator with this id.
    Handed(String),
}

/// A snapshot that is being read.
enum Pieces {
    Stored { snapshots: Snapshots, snapshot: Snapshot, next: usize },
    Handed(Box<handover::Taker>),
}

/// Like [`if_possible`], when there is no other way.
pub(crate) async fn or_fail(node: &Node, session: &Session) -> Result<()> {
    if if_possible(node, session).await? {
        return Ok(());
    }
    Err(Error::Mismatch(
        "the results stream does not reach back far enough, and no other aggregator offers its data: \
         start one, or restore a recent backup, or delete the stream MATCHSPOOL_RESULTS to go on with what is here"
            .into(),
    ))
}

/// Replaces this aggregator's data with a snapshot, and applies what has come since. Returns false, with nothing changed, if there
/// is none to be had.
pub(crate) async fn if_possible(node: &Node, session: &Session) -> Result<bool> {
    let Some(offer) = find_offer(node, session).await? else { return Ok(false) };
    let after = match &offer {
        Offer::Stored(_, snapshot) => snapshot.sequence,
        Offer::Handed(_) => session.results.bounds().await?.1,
    };
    let spool = Arc::new(Mutex::new(Spool::in_folder(&node.spool_folder)?));
    let taking = async {
        import(node, session, offer, after).await?;
        apply_spooled(node, &spool).await
    };
    tokio::select! {
        taken = taking => taken.map(|()| true),
        Err(error) = fill(Reader::after(after, session), &spool) => Err(error),
    }
}

/// Ends with [`Error::Damaged`] once this aggregator's data is damaged and there is a snapshot to take its place. Until then the
/// aggregator works on with what it has.
pub(crate) async fn watch_for_damage(node: &Node, session: &Session) -> Result<()> {
    loop {
        sleep(DAMAGE_CHECK_INTERVAL).await;
        if node.with_replica(|replica| replica.needs_copy()).await? && find_offer(node, session).await?.is_some() {
            return Err(Error::Damaged);
        }
    }
}

/// The stored snapshot comes first, since it costs no other aggregator anything.
async fn find_offer(node: &Node, session: &Session) -> Result<Option<Offer>> {
    if let Some(snapshots) = node.replica.snapshots(session.results.id) {
        let listing = snapshots.clone();
        match blocking(move || listing.latest()).await {
            Ok(Some(latest))
                if !node.link.has_failed(&latest) && session.results.bounds().await?.0 <= latest.sequence + 1 =>
            {
                return Ok(Some(Offer::Stored(snapshots, latest)));
            }
            Ok(_) => {}
            Err(error) => tracing::debug!(%error, "cannot look for a stored snapshot"),
        }
    }
    // By chance, so that one whose snapshots keep breaking off is not asked every time.
    let mut givers = node.link.members_once_known().await;
    givers.retain(|member| member.can_give_to(&node.link.id));
    let giver = fastrand::choice(givers);
    Ok(giver.map(|member| Offer::Handed(member.id)))
}

async fn import(node: &Node, session: &Session, offer: Offer, after: u64) -> Result<()> {
    let (_taking, mut pieces) = match offer {
        Offer::Stored(snapshots, snapshot) => {
            (node.link.announce(Taking::Stored), Pieces::Stored { snapshots, snapshot, next: 0 })
        }
        Offer::Handed(giver) => {
            let taker = handover::Taker::new(session, giver, after).await?;
            (node.link.announce(Taking::Handed(taker.request.clone())), Pieces::Handed(Box::new(taker)))
        }
    };
    // Nothing is given up until the first piece has come.
    let mut next = pieces.next(node).await?;
    tracing::info!("copying another aggregator's data");
    node.link.note_out_of_step("copying another aggregator's data");
    let (mut import, mut bytes) = (node.with_replica(|replica| replica.import()).await?, 0);
    while let Some(piece) = next {
        bytes += piece.len();
        (import, next) = tokio::try_join!(blocking(move || import.take(&piece).map(|()| import)), pieces.next(node))?;
    }
    if !blocking(|| import.finish()).await? {
        return Err(Error::Mismatch("the other aggregator broke off the copy".into()));
    }
    tracing::info!(bytes, "copied another aggregator's data");
    Ok(())
}

async fn fill(mut reader: Reader, spool: &Arc<Mutex<Spool>>) -> Result<Infallible> {
    loop {
        let (entries, spool) = (reader.read().await?, spool.clone());
        blocking(move || spool.lock().push(entries)).await?;
    }
}

/// Returns once the spool is empty, and so the aggregator is where NATS is sure to have what follows.
async fn apply_spooled(node: &Node, spool: &Arc<Mutex<Spool>>) -> Result<()> {
    loop {
        let spool = spool.clone();
        let entries = blocking(move || spool.lock().pop(STEP_BYTES)).await?;
        let Some((last, _)) = entries.last().cloned() else { return Ok(()) };
        node.follow(entries).await?;
        node.link.applied.send_replace(last);
    }
}

impl Pieces {
    async fn next(&mut self, node: &Node) -> Result<Option<Bytes>> {
        match self {
            Self::Stored { snapshots, snapshot, next } => {
                let (snapshots, wanted, number) = (snapshots.clone(), snapshot.clone(), *next);
                *next += 1;
                let piece = blocking(move || snapshots.piece(&wanted, number)).await;
                piece.inspect_err(|error| node.link.note_failed_snapshot(snapshot, error))
            }
            Self::Handed(taker) => taker.next(node).await,
        }
    }
}
