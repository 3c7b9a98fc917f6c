//! Handing a snapshot from one aggregator to another, through an object store of NATS.
//!
//! The taker asks in its presence. It deletes each piece that it has, and the giver stays only a few ahead, so NATS needs no room for
//! the whole. An empty piece is the last.

use std::{collections::BTreeSet, time::Duration};

use async_nats::jetstream::{
    object_store::{ObjectInfo, ObjectStore, Watch},
    stream::{self, DiscardPolicy},
};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::{io::AsyncReadExt, sync::mpsc, time::timeout};

use crate::{
    error::{Error, Result, failed_to},
    feed::with_new_consumer,
    node::Node,
    presence::Request,
    session::Session,
};

pub(crate) const BUCKET: &str = "matchspool_snapshots";
const PIECE_BYTES: usize = 4 << 20;
const PIECES_AHEAD: usize = 8;

/// How long one side waits for the other, whose disk may be busy. NATS drops what nobody has taken in twice that time.
const PATIENCE: Duration = Duration::from_secs(60);

const ACTION: &str = "copy another aggregator's data";

/// The taking side.
pub(crate) struct Taker {
    pub(crate) request: Request,
    store: ObjectStore,
    changes: Watch,
}

impl Taker {
    /// One that wants the data of `giver`, with the log up to `after` at least. Its request has yet to be announced.
    pub(crate) async fn new(session: &Session, giver: String, after: u64) -> Result<Self> {
        let (store, changes) = open(session).await?;
        Ok(Self { request: Request { name: format!("{:016x}", fastrand::u64(..)), giver, after }, store, changes })
    }

    pub(crate) async fn next(&mut self, node: &Node) -> Result<Option<Bytes>> {
        let giver_leaves = node.link.until_members(|members| members.iter().all(|it| it.id != self.request.giver));
        let piece = tokio::select! {
            piece = next_change(&mut self.changes, &self.request, |piece| !piece.deleted) => piece?,
            () = giver_leaves => return Err(Error::Mismatch("the other aggregator broke off the copy".into())),
        };
        let mut content = Vec::with_capacity(piece.size);
        if piece.size > 0 {
            let mut object = with_new_consumer(ACTION, || self.store.get(&piece.name)).await?;
            let reading = timeout(PATIENCE, object.read_to_end(&mut content)).await.map_err(failed_to(ACTION))?;
            reading.map_err(failed_to(ACTION))?;
        }
        self.store.delete(&piece.name).await.map_err(failed_to(ACTION))?;
        Ok((!content.is_empty()).then(|| content.into()))
    }
}

/// Gives this aggregator's data to whoever asks for it, one at a time.
pub(crate) async fn give_when_asked(node: &Node, session: &Session) -> Result<()> {
    let mut answered = BTreeSet::new();
    loop {
        let mut open_requests = Vec::new();
        let has_any = node.link.until_members(|members| {
            let all = members.iter().filter_map(|member| member.request()).filter(|it| it.giver == node.link.id);
            answered.retain(|name| all.clone().any(|request| request.name == *name));
            open_requests = Vec::from_iter(all.filter(|request| !answered.contains(&request.name)).cloned());
            !open_requests.is_empty()
        });
        has_any.await;
        for request in open_requests {
            let is_withdrawn =
                node.link.until_members(|members| members.iter().all(|it| it.request() != Some(&request)));
            // A failure is the taker's to act on, and no reason for this aggregator to leave off its own work.
            let warn = |error| tracing::warn!(%error, "breaking off a copy");
            tokio::select! {
                given = give(node, session, &request) => given.unwrap_or_else(warn),
                () = is_withdrawn => {}
            }
            answered.insert(request.name);
        }
    }
}

async fn give(node: &Node, session: &Session, request: &Request) -> Result<()> {
    let (store, mut changes) = open(session).await?;
    node.link.applied.subscribe().wait_for(|applied| *applied >= request.after).await.map_err(|_| Error::Died)?;

    let (sender, mut pieces) = mpsc::channel(1);
    let replica = node.replica.clone();
    // The store logs a failure, and the taker finds the copy short.
    tokio::task::spawn_blocking(move || replica.export(PIECE_BYTES, |piece| sender.blocking_send(piece).is_ok()));
    for number in 0.. {
        if number >= PIECES_AHEAD {
            next_change(&mut changes, request, |piece| piece.deleted).await?;
        }
        let piece = pieces.recv().await.unwrap_or_default();
        store.put(&*format!("{}/{number}", request.name), &mut &piece[..]).await.map_err(failed_to(ACTION))?;
        if piece.is_empty() {
            break;
        }
    }
    Ok(())
}

/// The bucket, and what changes in it from now on.
async fn open(session: &Session) -> Result<(ObjectStore, Watch)> {
    // It is made as the library would make it, but without direct gets. Those go to any replica, also to one that is behind or cut off.
    let config = stream::Config {
        name: format!("OBJ_{BUCKET}"),
        subjects: ["C", "M"].map(|kind| format!("$O.{BUCKET}.{kind}.>")).into(),
        max_age: 2 * PATIENCE,
        num_replicas: session.results.replicas(),
        discard: DiscardPolicy::New,
        allow_rollup: true,
        ..Default::default()
    };
    session.jetstream.get_or_create_stream(config).await.map_err(failed_to(ACTION))?;
    let store = session.jetstream.get_object_store(BUCKET).await.map_err(failed_to(ACTION))?;
    let changes = with_new_consumer(ACTION, || store.watch()).await?;
    Ok((store, changes))
}

/// The next change to a piece for `request` that `is_awaited`.
async fn next_change(
    changes: &mut Watch,
    request: &Request,
    is_awaited: fn(&ObjectInfo) -> bool,
) -> Result<ObjectInfo> {
    let finding = async {
        while let Some(piece) = changes.next().await.transpose().map_err(failed_to(ACTION))? {
            if piece.name.starts_with(&request.name) && is_awaited(&piece) {
                return Ok(piece);
            }
        }
        Err(Error::Nats { action: ACTION, cause: "the client has closed".into() })
    };
    timeout(PATIENCE, finding).await.map_err(failed_to(ACTION))?
}
