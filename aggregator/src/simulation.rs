//! What this workspace's tests need to drive an aggregator step by step, on their own clock. It is no stable interface.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use matchspool_model::{Item, command::Command, diagnosis::Upload, segments::Segment};
pub use matchspool_prepare::Abilities;
use matchspool_proto::v1::ForwardRequest;
use matchspool_queue::{Disk, Result};
use matchspool_segments::{Files, OpenFile};
pub use matchspool_segments::{MemoryStorage, Storage};
pub use matchspool_state::Budget;
use matchspool_state::{Answer, ErasureList, State, segments::manifest};
pub use matchspool_web::Moderation;

use crate::{
    aggregator::Aggregator,
    config::Config,
    engine::Engine,
    planner::Planner,
    replica::{Appending, Cluster, FollowError, Replica},
};

/// A cluster whose log the test carries itself.
struct NoCluster;

/// Like [`Engine::open`], with steps as small as `budget` says, and as a release that has only these `abilities`.
pub fn open(disk: impl Disk, config: Config, budget: Budget, abilities: Abilities, now_ms: i64) -> Result<Engine> {
    let state = State::open(disk, ErasureList::default(), config.state_settings(budget), now_ms)?;
    Engine::around(Arc::new(state), Files::default(), Duration::ZERO, config, abilities, now_ms)
}

/// Like [`open`], and it seals into `storage` at each `interval`, as if that were an object store. With `shared`, it divides the
/// work with the other replicas that have that.
pub fn open_with_storage(
    disk: impl Disk,
    (storage, shared, interval): (MemoryStorage, Option<MemoryStorage>, Duration),
    config: Config,
    budget: Budget,
    now_ms: i64,
) -> Result<Engine> {
    let state = Arc::new(State::open(disk, ErasureList::default(), config.state_settings(budget), now_ms)?);
    Engine::around(state, Files::in_memory(storage, shared), interval, config, Abilities::CURRENT, now_ms)
}

/// Has the engine's next steps seal all that it has, however new.
pub fn hasten_sealing(engine: &Engine) {
    engine.sealer.hasten();
}

/// The entries of the engine's manifest.
pub fn segments(engine: &Engine) -> Result<Vec<Segment>> {
    engine.store().read(|txn| manifest::all(txn))
}

/// The players who are in the segment of events that has this `content`, whether or not a read would show them.
pub fn players_in(content: Bytes) -> Vec<String> {
    let ids = OpenFile::in_memory("", content).and_then(|file| matchspool_tables::events::player_ids(&Arc::new(file)));
    ids.map(Vec::from_iter).unwrap_or_default()
}

/// Has the engine see `elapsed_ms` pass while its clock went to `now_ms`, as a running [`Aggregator`] does by itself.
pub fn tick(engine: &Engine, now_ms: i64, elapsed_ms: i64) {
    engine.state.tick(now_ms, elapsed_ms);
}

/// Like [`Engine::maintain`], but it takes only one step of each thing that is due. It is `None` if nothing was.
pub fn maintain_once(engine: &Engine, now_ms: i64) -> Result<Option<Vec<Item>>> {
    engine.state.believe(now_ms);
    engine.store().tend_briefly()?;
    engine.maintain_once(now_ms)
}

/// Has an engine that runs alone take a step in forgetting what is old. `meanwhile` happens between planning and committing it.
pub fn age(engine: &Engine, now_ms: i64, meanwhile: impl FnOnce()) -> Result<()> {
    let commands = engine.planner.ageing(now_ms)?;
    meanwhile();
    engine.commit(commands, now_ms).map(drop)
}

/// Like [`Aggregator::join`], for a test that hands over the log itself.
pub fn join(aggregator: &Aggregator, id: u64) -> Replica {
    aggregator.join(id, Arc::new(NoCluster))
}

/// Like [`Replica::follow`], at the given time.
pub fn follow(replica: &Replica, entries: Vec<(u64, Bytes)>, now_ms: i64) -> std::result::Result<(), FollowError> {
    replica.follow_at(entries, now_ms)
}

/// Puts an erasure into effect on an engine that runs alone, and leaves the rest to its job.
pub fn begin_erasure(engine: &Engine, project: &str, player_id: &str, now_ms: i64) -> Result<()> {
    engine.commit(vec![engine.planner.erase(project.into(), player_id)], now_ms).map(drop)
}

/// The entry with which the replica of `engine` would have a player erased.
pub fn erasure_entry(engine: &Engine, replica: &Replica, project: &str, player_id: &str, now_ms: i64) -> Bytes {
    replica.encode([engine.planner.erase(project.into(), player_id)], now_ms)
}

/// Makes an operator's correction on an engine that runs alone, and leaves a long replay to its steps. It is `false` if
/// the correction was refused.
pub fn moderate(engine: &Engine, project: &str, moderation: Moderation, now_ms: i64) -> Result<bool> {
    let applied = engine.commit(vec![engine.planner.moderate(project, moderation)?], now_ms)?;
    Ok(applied.iter().any(|applied| matches!(applied.answer, Some(Answer::Corrected(Ok(()))))))
}

/// Begins a rescore on an engine that runs alone.
pub fn begin_rescore(engine: &Engine, project: &str, now_ms: i64) -> Result<()> {
    engine.commit(vec![Planner::begin_rescore(project)], now_ms).map(drop)
}

/// Takes one step of an upload of symbols on an engine that runs alone.
pub fn upload(engine: &Engine, step: Upload, now_ms: i64) -> Result<()> {
    engine.commit(vec![Command::Upload(step)], now_ms).map(drop)
}

/// The entry with which the replica of `engine` would make an operator's correction.
pub fn moderation_entry(
    engine: &Engine,
    replica: &Replica,
    project: &str,
    moderation: Moderation,
    now_ms: i64,
) -> Result<Bytes> {
    Ok(replica.encode([engine.planner.moderate(project, moderation)?], now_ms))
}

impl Cluster for NoCluster {
    fn trouble(&self) -> Option<String> {
        None
    }

    fn status(&self) -> serde_json::Value {
        serde_json::Value::Null
    }

    fn forward(&self, _: ForwardRequest) -> Appending<'_> {
        Box::pin(async { Err("there is no cluster".into()) })
    }

    fn append(&self, _: Bytes) -> Appending<'_> {
        Box::pin(async { Err("there is no cluster".into()) })
    }
}
