//! The commit: one transaction that applies commands, in order, until its budget is spent.
//!
//! An entry may take several commits. For an entry of a cluster's log, the position says how far it has got, so every
//! command is applied once wherever a replica stops.

use std::{collections::VecDeque, sync::Arc};

use matchspool_model::{
    Item, Origin,
    command::{Closing, Command, Dispose, Entry, Erase, Ingest, Job},
};
use matchspool_queue::{DiskSpace, Read, Result, Store, Timeline, WriteTxn};

use crate::{
    alerts, audit,
    context::Context,
    erasure_list::ErasureList,
    erasures::{self, Erasures, PendingErasure},
    forecast, forgetting,
    intake::{
        held, open_matches,
        stage::{Accepted, Intake},
        upkeep, write_offs,
    },
    jobs,
    ledger::Tally,
    outbox::{self, dead_letters, settling, sharing},
    position::Position,
    purge,
    purges::Purges,
    ratings::{Refusal, inheritance, replay::Memories},
    results::{
        corrections,
        stage::{Results, set_aside},
    },
    segments::shared,
    settings::Settings,
    stamps,
    symbols::files::{self, Incomplete},
    views::crash_groups,
};

/// For each unit of work that storing took, so many may go into removing old data in the same transaction.
const UPKEEP_PER_WORK: u64 = 2;

/// An entry on its way into the store.
#[derive(Debug)]
pub struct Queued {
    /// The entry without its commands.
    entry: Entry,
    commands: VecDeque<Command>,
    /// Its place in a cluster's log.
    sequence: Option<u64>,
    is_begun: bool,
}

/// What one commit did of one entry.
#[derive(Debug, Default)]
pub struct Applied {
    /// The entry's author.
    pub author: u64,
    /// The entry's request.
    pub request: u64,
    /// The items that were new.
    pub items: Vec<Item>,
    /// What it added to the ledger.
    pub tally: Tally,
    /// What its last command has to say, if anything.
    pub answer: Option<Answer>,
}

/// What a command has to say to whoever gave it.
#[derive(Debug, Clone)]
pub enum Answer {
    /// This erasure is in effect, and its job has yet to run.
    Erasing(PendingErasure),
    /// This erasure's job has finished.
    Erased(PendingErasure),
    /// So many dead letters were replayed or discarded.
    Disposed(u64),
    /// The correction was made, or there was nothing to change, unless this says why not.
    Corrected(std::result::Result<(), Refusal>),
    /// The step of an upload was taken, unless this says why not.
    Uploaded(std::result::Result<(), Incomplete>),
    /// It is done, and there is no more to say.
    Done,
    /// The purge of this project has ended.
    Purged(String),
    /// Nothing was done, since its project is being purged.
    Purging,
}

/// What a commit goes by, besides the store.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) settings: &'a Settings,
    /// It has noted the time of every entry that is to be applied.
    pub(crate) timeline: &'a Timeline,
    pub(crate) erasure_list: &'a ErasureList,
    pub(crate) replays: &'a Memories,
}

struct Transaction<'a> {
    txn: &'a WriteTxn<'a>,
    settings: &'a Settings,
    timeline: &'a Timeline,
    erasure_list: &'a ErasureList,
    replays: &'a Memories,
    disk: Option<DiskSpace>,
    /// It is the default outside a cluster, and is then not saved.
    position: Position,
    is_in_cluster: bool,
    erasures: u64,
    purges: Purges,
    intake: Intake,
    results: Results,
    has_stored_data: bool,
}

impl Answer {
    /// Whether the command has changed nothing, and says why not.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Corrected(Err(_)) | Self::Uploaded(Err(_)) | Self::Disposed(0) | Self::Purging)
    }
}

impl Queued {
    /// An entry that this aggregator commits by itself.
    pub fn own(mut entry: Entry) -> Self {
        Self { commands: entry.take_commands().into(), entry, sequence: None, is_begun: false }
    }

    /// The entry with this number in a cluster's log.
    pub fn logged(sequence: u64, entry: Entry) -> Self {
        Self { sequence: Some(sequence), ..Self::own(entry) }
    }

    /// The time with which its rows are stamped. A stray entry has no commands, and no clock has given it its time.
    pub(crate) fn stamp_ms(&self) -> Option<i64> {
        (!self.commands.is_empty()).then_some(self.entry.now_ms)
    }

    /// A write-off and a purge work on the ledger, which a transaction brings up to date only at its end.
    fn needs_new_transaction(&self) -> bool {
        matches!(self.commands.front(), Some(Command::WriteOff(_) | Command::Purge(_)))
    }
}

/// Applies commands from the front of `queue`, at least one, and leaves the rest there. `now_ms` is this
/// aggregator's own time. After an error, the queue is of no more use.
pub(crate) fn commit(
    store: &Store,
    surroundings: Surroundings<'_>,
    queue: &mut VecDeque<Queued>,
    now_ms: i64,
) -> Result<Vec<Applied>> {
    let disk = store.disk_space();
    store.write(|txn| {
        let mut transaction = Transaction::begin(txn, surroundings, disk)?;
        let mut all_applied = Vec::new();
        while let Some(queued) = queue.front_mut() {
            all_applied.push(transaction.apply_entry(queued)?);
            queue.pop_front_if(|queued| queued.commands.is_empty());
            if !transaction.has_budget() || queue.front().is_some_and(Queued::needs_new_transaction) {
                break;
            }
        }
        transaction.finish(&all_applied, now_ms)?;
        Ok(all_applied)
    })
}

impl<'a> Transaction<'a> {
    fn begin(txn: &'a WriteTxn<'a>, surroundings: Surroundings<'a>, disk: Option<DiskSpace>) -> Result<Self> {
        let Surroundings { settings, timeline, erasure_list, replays } = surroundings;
        let position = Position::load(txn)?;
        Ok(Self {
            txn,
            settings,
            timeline,
            erasure_list,
            replays,
            disk,
            is_in_cluster: position.is_some(),
            position: position.unwrap_or_default(),
            erasures: txn.last_number(erasures::COUNTER)?,
            purges: Purges::load(txn)?,
            intake: Intake::new(),
            results: Results::new(),
            has_stored_data: false,
        })
    }

    fn has_budget(&self) -> bool {
        self.txn.work() < self.settings.budget.commit_work
    }

    fn apply_entry(&mut self, queued: &mut Queued) -> Result<Applied> {
        let mut applied = Applied { author: queued.entry.author, request: queued.entry.request, ..Applied::default() };
        if let Some(sequence) = queued.sequence {
            if sequence <= self.position.sequence {
                // After a commit that was reported as failed, it may have been applied all the same.
                queued.commands.clear();
                return Ok(applied);
            }
            if !std::mem::replace(&mut queued.is_begun, true) {
                self.begin_logged(sequence, queued)?;
            }
        }

        self.results.rates_on_arrival =
            queued.sequence.is_some() && self.position.log_version < inheritance::FIRST_LOG_VERSION;
        while let Some(command) = queued.commands.pop_front() {
            let Applied { tally, items, answer, .. } = &mut applied;
            let context = self.context(tally, queued.entry.now_ms, queued.sequence);
            *answer = self.apply(context, command)?;
            items.append(&mut self.results.items);
            if let Some(audited) = queued.entry.audit.take_if(|_| queued.commands.is_empty())
                && !answer.as_ref().is_some_and(Answer::is_refusal)
            {
                audit::append(self.txn, *audited, queued.entry.now_ms)?;
            }
            self.position.commands_applied += u64::from(queued.sequence.is_some());
            if !self.has_budget() || queued.needs_new_transaction() {
                break;
            }
        }
        if let Some(sequence) = queued.sequence.filter(|_| queued.commands.is_empty()) {
            // Only now may the batches that the entry came from be removed from their partitions.
            for (partition, cursor) in &queued.entry.partitions {
                self.position.partitions.insert(*partition, cursor.fenced_at(sequence));
            }
            (self.position.sequence, self.position.commands_applied) = (sequence, 0);
            if self.position.log_version >= stamps::FIRST_LOG_VERSION {
                self.position.stamps.note(sequence, queued.entry.now_ms);
            }
        }
        Ok(applied)
    }

    /// Takes out of an entry of the log the commands that are not to be applied.
    fn begin_logged(&mut self, sequence: u64, queued: &mut Queued) -> Result<()> {
        let (position, Queued { entry, commands, .. }) = (&mut self.position, queued);
        self.is_in_cluster = true;
        if position.commands_applied > 0 {
            commands.drain(..commands.len().min(position.commands_applied as usize));
            return Ok(());
        }

        // Version 1 carried whole rows. They would undo what a later entry has done to those rows in the meantime.
        let is_outdated = entry.version < position.log_version && !entry.partitions.is_empty();
        let is_overtaken =
            entry.partitions.iter().any(|(partition, cursor)| !cursor.follows(position.cursor(*partition)));
        position.log_version = position.log_version.max(entry.version);
        let mut abandoned_files = Vec::new();
        if is_outdated || is_overtaken || !forecast::still_holds(self.txn, commands)? {
            tracing::debug!(sequence, "passing over an entry that another has overtaken");
            abandoned_files = forecast::sealed_files(commands);
            commands.clear();
            entry.partitions.clear();
        }
        // For the same reason, version 1 voided the steps under way whenever it changed those rows itself.
        if entry.version == 1 && commands.iter().any(changes_rows_of_every_partition) {
            position.fence_all(sequence);
        }
        if abandoned_files.is_empty() {
            return Ok(());
        }
        shared::give_up(self.context(&Tally::default(), entry.now_ms, Some(sequence)), abandoned_files)
    }

    fn context<'b>(&self, tally: &'b Tally, now_ms: i64, sequence: Option<u64>) -> Context<'b>
    where
        'a: 'b,
    {
        let work_limit = self.txn.work() + self.settings.budget.job_work;
        let Self { txn, settings, timeline, disk, erasures: erasures_before, .. } = *self;
        let (log, log_sequence) = sequence.map_or((0, 0), |sequence| (self.position.log, sequence));
        Context { txn, settings, tally, timeline, disk, now_ms, log, log_sequence, erasures_before, work_limit }
    }

    fn apply(&mut self, context: Context<'_>, command: Command) -> Result<Option<Answer>> {
        if self.is_purged(&command, context.now_ms)? {
            return Ok(Some(Answer::Purging));
        }
        // These read the tables that the stages keep rows of in memory.
        if matches!(
            command,
            Command::Forget(_)
                | Command::Work(_)
                | Command::Segments(_)
                | Command::SharedSegments(_)
                | Command::AdoptRows(_)
        ) {
            self.save_stages()?;
        }
        match command {
            Command::Ingest(ingest) => self.ingest(context, *ingest)?,
            Command::CloseMatch(close) => {
                if let (Some(origin), Some(closing)) = (open_matches::close(context, &close)?, close.closing) {
                    self.publish_closed(context, &Arc::new(origin), closing)?;
                }
            }
            Command::PostponeMatch(postpone) => open_matches::postpone(self.txn, &postpone)?,
            Command::Forget(forget) => forgetting::step(context, forget, &self.position)?,
            Command::Erase(erase) => return self.erase(erase, context.now_ms),
            Command::Correct(correct) => {
                let verdict = corrections::correct(context, self.replays, correct, &mut self.results.items)?;
                if !self.results.items.is_empty() {
                    self.queue_for_sinks(context)?;
                }
                return Ok(Some(Answer::Corrected(verdict)));
            }
            Command::Inherit(step) => corrections::inherit(context, step)?,
            Command::Upload(upload) => {
                self.has_stored_data = true;
                return Ok(Some(Answer::Uploaded(files::upload(context, upload)?)));
            }
            Command::Triage(triage) => return crash_groups::decide(self.txn, &triage).map(done),
            Command::Alerts(change) => {
                self.results.items = alerts::change(self.txn, *change)?;
                self.queue_for_sinks(context)?;
            }
            Command::Silence(silence) => return alerts::add_silence(self.txn, &silence, context.now_ms).map(done),
            Command::LiftSilence(id) => return alerts::remove_silences(self.txn, |silence| silence.id == id).map(done),
            Command::Purge(step) => {
                let was_under_way = self.purges.is_under_way(&step.project);
                purge::take_step(context, &step)?;
                self.purges = Purges::load(self.txn)?;
                self.replays.clear();
                let has_ended = was_under_way && !self.purges.is_under_way(&step.project);
                return Ok(Some(if has_ended { Answer::Purged(step.project) } else { Answer::Done }));
            }
            Command::Nothing(()) => return Ok(Some(Answer::Done)),
            Command::Dispose(dispose) => return self.dispose(context, &dispose).map(Some),
            Command::Delivery(delivery) => sharing::learn(context, &mut self.position, delivery)?,
            Command::Settle(settlement) => settling::settle(context, settlement, self.is_in_cluster)?,
            Command::Work(number) => {
                // Half of a copy is no data to work on.
                if let Some(job) = Job::try_from(number).ok().filter(|_| !self.position.is_partial) {
                    let _span = tracing::debug_span!("aggregator.job", job = job.name()).entered();
                    jobs::step(context, job, &self.position)?;
                }
            }
            Command::Segments(change) => {
                self.has_stored_data = true;
                return Ok(jobs::sealing::apply(context, *change)?.map(Answer::Erased));
            }
            Command::SharedSegments(change) => jobs::sealing::apply_shared(context, *change)?,
            Command::WriteOff(lost_ms) => write_offs::write_off(context, lost_ms)?,
            Command::Found(_) => {}
            Command::AdoptRows(rows) => {
                upkeep::adopt_rows(self.txn, rows.intake)?;
                context.tally.absorb_rows(rows.ledger);
            }
            Command::PublishMatch(publish) => {
                self.publish_closed(context, &Arc::new(publish.origin), Closing::Scored(publish.scored))?;
            }
        }
        Ok(None)
    }

    /// Whether `command` is passed over because of a purge.
    fn is_purged(&self, command: &Command, now_ms: i64) -> Result<bool> {
        let Command::Ingest(ingest) = command else {
            return Ok(command.project().is_some_and(|project| self.purges.is_under_way(project)));
        };
        let is_purged = self.purges.covers(&ingest.batch.origin, now_ms);
        if let Some(key) = ingest.releases.as_ref().filter(|_| is_purged) {
            held::release(self.txn, &ingest.batch.origin.project, &key[..].into())?;
        }
        Ok(is_purged)
    }

    fn ingest(&mut self, context: Context<'_>, ingest: Ingest) -> Result<()> {
        if self.purges.has_forgotten(&ingest.batch.origin, context.now_ms) {
            self.intake.note_return(self.txn, &ingest.batch.origin)?;
        }
        let already_counted = Tally::default();
        let tally = if ingest.batch.is_counted { &already_counted } else { context.tally };
        let mut context = Context { tally, ..context };
        let Some(Accepted { batch, erasures_before, bulk }) = self.intake.take(context, ingest)? else { return Ok(()) };
        let erasures = if erasures_before < self.erasures { Erasures::pending(self.txn)? } else { Erasures::default() };
        context.erasures_before = erasures_before;

        let origin = Arc::new(batch.origin);
        batch.dead.into_iter().try_for_each(|dead| set_aside(context, &origin, dead))?;
        if let Some(records) = batch.records {
            self.results.publish_records(context, &origin, records, bulk, &erasures)?;
        }
        let items = std::mem::take(&mut self.results.items).into_iter();
        self.results.items.extend(items.filter_map(|item| erasures.filter_item(item, erasures_before)));
        self.queue_for_sinks(context)
    }

    /// Erases every id of the player. The answer is about the one that was asked for.
    fn erase(&mut self, erase: Erase, now_ms: i64) -> Result<Option<Answer>> {
        let mut answer = None;
        for erase in jobs::erasure::of_each_id(self.txn, erase)? {
            let pending = jobs::erasure::begin(self.txn, self.erasure_list, erase, now_ms)?;
            self.erasures = pending.erasure.number;
            // A replica that applied an erasure while it was of version 1 has no such note, so none may have.
            if !self.is_in_cluster || self.position.log_version > 1 {
                erasures::note_recent(self.txn, &pending.erasure)?;
            }
            answer = Some(Answer::Erasing(pending));
        }
        Ok(answer)
    }

    fn publish_closed(&mut self, context: Context<'_>, origin: &Arc<Origin>, closing: Closing) -> Result<()> {
        match closing {
            Closing::Scored(scored) => _ = self.results.publish_match(context, origin, scored, &Erasures::default())?,
            Closing::Invalid(dead) => set_aside(context, origin, dead)?,
        }
        self.queue_for_sinks(context)
    }

    /// Puts the items of the command that has just been applied in the outboxes.
    fn queue_for_sinks(&mut self, context: Context<'_>) -> Result<()> {
        self.has_stored_data = true;
        for sink in outbox::enqueue(context, &self.results.items)? {
            self.position.note_queued(sink, context.log_sequence);
        }
        Ok(())
    }

    fn dispose(&mut self, context: Context<'_>, dispose: &Dispose) -> Result<Answer> {
        let mut letters = 0;
        for subscription in dead_letters::selected_sinks(self.settings, &dispose.selection) {
            letters += dead_letters::dispose(context, subscription, dispose)?;
            self.position.note_queued(&subscription.sink, context.log_sequence);
        }
        Ok(Answer::Disposed(letters))
    }

    fn save_stages(&mut self) -> Result<()> {
        self.intake.save(self.txn)?;
        self.results.save(self.txn)
    }

    fn finish(mut self, all_applied: &[Applied], now_ms: i64) -> Result<()> {
        self.save_stages()?;
        let tally = Tally::default();
        if self.has_stored_data {
            let work_limit = (1 + UPKEEP_PER_WORK) * self.txn.work();
            jobs::keep_up(Context { work_limit, ..self.context(&tally, now_ms, None) })?;
        }
        all_applied.iter().for_each(|applied| tally.absorb(&applied.tally));
        tally.save(self.txn)?;
        if self.timeline.needs_saving(self.txn)? {
            self.timeline.save(self.txn)?;
        }
        if self.is_in_cluster { self.position.save(self.txn) } else { Ok(()) }
    }
}

fn changes_rows_of_every_partition(command: &Command) -> bool {
    matches!(command, Command::Erase(_) | Command::Forget(_))
}

fn done((): ()) -> Option<Answer> {
    Some(Answer::Done)
}
