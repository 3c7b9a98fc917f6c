//! Committing entries, and telling sinks, metrics and tails what came of them.

use std::{collections::VecDeque, sync::Arc};

use matchspool_export::Export;
use matchspool_model::{
    Item,
    command::{Command, Entry},
};
use matchspool_queue::Result;
use matchspool_state::{Answer, Applied, PendingErasure, Queued, State};
use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::{dry_runs::DryRuns, spans};

/// The author of the entries that never go through a log.
pub(crate) const ALONE: u64 = 0;

/// A subscriber that is this many commits behind misses the oldest.
const BUFFERED_COMMITS: usize = 64;

/// How many finished erasures are remembered for the requests that wait for them.
const REMEMBERED_ERASURES: usize = 1024;

pub(crate) struct Committer {
    state: Arc<State>,
    export: Arc<Export>,
    /// The items of each commit, once it is durable.
    committed: broadcast::Sender<Arc<[Item]>>,
    finished_erasures: Mutex<VecDeque<PendingErasure>>,
    /// They are here so that a purge takes its project's away on every replica.
    pub(crate) dry_runs: Arc<DryRuns>,
}

impl Committer {
    pub(crate) fn new(state: Arc<State>, export: Arc<Export>) -> Self {
        Self {
            state,
            export,
            committed: broadcast::Sender::new(BUFFERED_COMMITS),
            finished_erasures: Mutex::default(),
            dry_runs: Arc::default(),
        }
    }

    pub(crate) fn subscribe(&self) -> broadcast::Receiver<Arc<[Item]>> {
        self.committed.subscribe()
    }

    pub(crate) fn has_subscribers(&self) -> bool {
        self.committed.receiver_count() > 0
    }

    /// Commits `commands` by itself, and returns what the last had to say. It blocks.
    pub(crate) fn commit_own(&self, commands: Vec<Command>, now_ms: i64) -> Result<Option<Answer>> {
        if commands.is_empty() { Ok(None) } else { self.commit_entry(Entry::new(now_ms, commands)) }
    }

    /// The same, for an entry that has more than its commands.
    pub(crate) fn commit_entry(&self, entry: Entry) -> Result<Option<Answer>> {
        let (now_ms, mut last_answer) = (entry.now_ms, None);
        self.commit([Queued::own(entry)].into(), ALONE, now_ms, |_, answer| last_answer = Some(answer))?;
        Ok(last_answer)
    }

    /// Commits all of `queue`, in as many transactions as that takes. It blocks. The entries of `own_author` count
    /// toward this aggregator's metrics, and `answer` is given each of their answers with its request.
    pub(crate) fn commit(
        &self,
        mut queue: VecDeque<Queued>,
        own_author: u64,
        now_ms: i64,
        mut answer: impl FnMut(u64, Answer),
    ) -> Result<()> {
        while !queue.is_empty() {
            let span = spans::commit();
            let outcome = span.in_scope(|| self.state.commit(&mut queue, now_ms));
            let item_count = outcome.as_ref().ok().map(|all| all.iter().map(|applied| applied.items.len()).sum());
            spans::end_commit(&span, item_count);
            drop(span);

            let mut all_items = Vec::new();
            for Applied { author, request, items, tally, answer: said } in outcome? {
                said.iter().for_each(|said| self.act_on(said));
                if author == own_author {
                    self.export.count(&items, now_ms);
                    if own_author != ALONE {
                        self.export.count_own_share(&tally);
                    }
                    said.into_iter().for_each(|said| answer(request, said));
                }
                all_items.extend(items.into_iter().filter(Item::has_content));
            }
            self.announce(all_items);
        }
        Ok(())
    }

    /// The erasure with this number, if its job has lately finished. It is handed out once.
    pub(crate) fn take_finished_erasure(&self, number: u64) -> Option<PendingErasure> {
        let mut finished = self.finished_erasures.lock();
        let index = finished.iter().position(|pending| pending.erasure.number == number)?;
        finished.remove(index)
    }

    fn act_on(&self, answer: &Answer) {
        match answer {
            Answer::Erasing(_) | Answer::Corrected(_) | Answer::Uploaded(_) | Answer::Done | Answer::Purging => {}
            Answer::Erased(erasure) => {
                let mut finished = self.finished_erasures.lock();
                finished.truncate(REMEMBERED_ERASURES);
                finished.push_front(erasure.clone());
            }
            Answer::Purged(project) => {
                self.export.forget_project(project);
                self.dry_runs.forget(project);
            }
            // Replayed dead letters are no items, and yet give a sink work.
            Answer::Disposed(_) => self.export.wake_all_sinks(),
        }
    }

    fn announce(&self, items: Vec<Item>) {
        if !items.is_empty() {
            self.export.wake_sinks_for(&items);
            // `send` fails only when there is no subscriber.
            let _ = self.committed.send(items.into());
        }
    }
}
