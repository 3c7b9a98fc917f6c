//! Decides what one sink is sent next, and what each answer means for its items.

use std::collections::BTreeMap;

use matchspool_queue::{Result, Store};

use crate::sinks::{
    Accounts, Answer, Request, Sink, dead_letters,
    delivery::LastAnswer,
    http::quote,
    outbox::{Lane, Outbox},
    pace::Pause,
    protocol::{Judgement, Protocol, Verdict},
    window::{Job, Standing, Window},
};

/// Progress is fsynced at most this often. What a crash makes it forget is sent again, under the same keys.
const SAVE_SPACING_MS: i64 = 100;

/// After this many failures of one request, others are tried first.
const FAILURES_TO_BENCH: u32 = 3;

/// A request that fails this often while others pass is split, and a single item is given up as refused.
const STRIKES_TO_BISECT: u32 = 2;
const STRIKES_TO_REFUSE: u32 = 20;

/// Delivers one sink's outbox, with no socket and no clock: ask for the [`next`](Self::next) request, send it, and
/// give back the [`answer`](Self::answer). All that must last is in the store, so a courier can be dropped at any time.
pub struct Courier {
    sink: Sink,
    secrets: Vec<String>,
    protocol: Box<dyn Protocol>,
    outbox: Outbox,
    windows: [Window; 2],
    under_way: BTreeMap<Ticket, (Lane, Job)>,
    tickets: u64,
    /// The store's openings and the outbox's edition when the windows were read.
    basis: (u64, u64),
    pause: Pause,
    save_pause: Pause,
    health: Health,
}

/// What a courier wants done.
#[derive(Debug)]
pub enum Next {
    /// Send this, and give back the answer with the ticket.
    Send(Ticket, Request),
    /// Ask again at this time in Unix milliseconds, or sooner if there is a new item or an answer.
    WaitUntil(i64),
    /// Ask again when there is a new item or an answer.
    Idle,
}

/// Names a request that is under way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

/// How a receiver has been answering.
#[derive(Debug, Clone, Default)]
pub(crate) struct Health {
    /// Requests in a row that got nowhere.
    pub(crate) failures: u32,
    pub(crate) last: Option<LastAnswer>,
    /// See [`Judgement::rejected`].
    pub(crate) rejected: u64,
    /// The receiver wants nothing more.
    pub(crate) disabled: bool,
}

impl Courier {
    /// A courier that starts at the front of the outbox of `sink`.
    pub fn new(sink: &Sink) -> Self {
        Self {
            sink: sink.clone(),
            secrets: sink.secrets(),
            protocol: sink.protocol(),
            outbox: Outbox::of(&sink.name),
            windows: Lane::ALL.map(Window::new),
            under_way: BTreeMap::new(),
            tickets: 0,
            basis: (0, 0),
            pause: Pause::default(),
            save_pause: Pause::default(),
            health: Health::default(),
        }
    }

    /// What to do now. After an error, ask again later.
    pub fn next(&mut self, store: &Store, now_ms: i64) -> Result<Next> {
        if self.has_unsaved() && self.save_pause.end(now_ms).is_none() {
            self.save(store, now_ms)?;
        }
        // A receiver in trouble is probed with one request at a time.
        let concurrency = if self.health.failures > 0 { 1 } else { self.sink.concurrency };
        let may_send = !self.health.disabled && self.under_way.len() < concurrency && self.pause.end(now_ms).is_none();
        if may_send && let Some((lane, job)) = self.take_job(store, now_ms).inspect_err(|_| self.start_over())? {
            let mut request = self.protocol.request(job.route, &job.parcels, now_ms);
            request.headers.extend(self.sink.headers.clone());
            self.tickets += 1;
            self.under_way.insert(Ticket(self.tickets), (lane, job));
            return Ok(Next::Send(Ticket(self.tickets), request));
        }

        let save = self.has_unsaved().then(|| self.save_pause.end(now_ms).unwrap_or(now_ms));
        let jobs = self.windows.iter().filter_map(|window| window.next_change_ms(now_ms));
        Ok(jobs.chain(save).chain(self.pause.end(now_ms)).min().map_or(Next::Idle, Next::WaitUntil))
    }

    /// Takes the outcome of the request that went with `ticket`.
    pub fn answer(&mut self, ticket: Ticket, answer: Answer, now_ms: i64) {
        let Some((lane, mut job)) = self.under_way.remove(&ticket) else { return };
        let is_turned_away = answer.as_ref().is_ok_and(|response| [429, 503].contains(&response.status));
        let Judgement { mut verdict, pause_ms, rejected, summary } =
            answer.map_or_else(Judgement::unanswered, |response| self.protocol.judge(job.route, &response, now_ms));
        let (summary, backoff) = (quote(&summary, &self.secrets), self.protocol.backoff());
        self.pause.extend(now_ms, pause_ms.unwrap_or(0));

        // An item that makes a receiver hang or crash looks like an outage, until others get through.
        let is_suspect =
            verdict == Verdict::Failed || (verdict == Verdict::Unavailable && !is_turned_away && pause_ms.is_none());
        let is_strike = is_suspect && job.standing == Standing::Overtaken;
        if is_suspect {
            job.failures += 1;
            job.strikes += u32::from(is_strike);
            job.standing =
                if job.failures >= FAILURES_TO_BENCH && !is_strike { Standing::Benched } else { Standing::InTurn };
            if job.strikes >= if job.parcels.len() > 1 { STRIKES_TO_BISECT } else { STRIKES_TO_REFUSE } {
                verdict = Verdict::Refused;
            }
        }

        let window = &mut self.windows[lane as usize];
        match verdict {
            Verdict::Delivered => {
                window.settle(&job, None);
                self.note_success();
            }
            Verdict::Continue { route, wait_ms } => {
                window.put_back(Job {
                    route,
                    pause: Pause::new(now_ms, wait_ms),
                    parcels: job.parcels,
                    ..Job::default()
                });
                self.note_success();
            }
            Verdict::Refused if job.parcels.len() > 1 => window.bisect(job),
            Verdict::Refused => {
                tracing::warn!(sink = self.sink.name, cause = summary, "an item was refused, and is a dead letter");
                window.settle(&job, Some(&summary));
            }
            _ if is_strike => {
                job.pause = Pause::new(now_ms, backoff.wait_ms(job.strikes, now_ms));
                window.put_back(job);
            }
            Verdict::Gone => {
                tracing::error!(sink = self.sink.name, "the receiver is gone; its items wait for a restart");
                self.health.disabled = true;
                window.put_back(job);
            }
            Verdict::Failed | Verdict::Unavailable | Verdict::Misconfigured => {
                window.put_back(job);
                self.health.failures = self.health.failures.saturating_add(1);
                self.pause.extend(now_ms, backoff.wait_ms(self.health.failures, now_ms));
                if self.health.failures.is_power_of_two() {
                    tracing::warn!(sink = self.sink.name, cause = summary, "cannot deliver; the items are kept");
                }
            }
        }
        self.health.rejected = self.health.rejected.saturating_add(rejected);
        self.health.last = Some(LastAnswer { time_ms: now_ms, verdict, summary });
    }

    /// Makes what has been delivered or refused so far last. [`next`](Self::next) does so by itself from time to time.
    pub fn save(&mut self, store: &Store, now_ms: i64) -> Result<()> {
        if !self.has_unsaved() {
            return Ok(());
        }
        self.save_pause = Pause::new(now_ms, SAVE_SPACING_MS);
        let settled = self.windows.each_mut().map(|window| (window.lane, std::mem::take(&mut window.settled)));
        let saved = store.write(|txn| {
            let mut accounts = self.outbox.accounts(txn)?;
            let is_current = self.basis == (store.openings(), accounts.edition);
            for (lane, rows) in &settled {
                // A refused item of an earlier edition may since have been erased. If not, it is refused again.
                for (number, open) in rows.iter().filter(|(_, open)| is_current || open.refused.is_empty()) {
                    let count = open.row.count;
                    if self.outbox.remove(txn, *lane, *number)? {
                        accounts.take_waiting(count);
                    } else if is_current {
                        // The quota dropped the row while its items were on their way.
                        accounts.dropped = accounts.dropped.saturating_sub(count);
                    } else {
                        continue;
                    }
                    accounts.delivered += count.saturating_sub(open.refused.len() as u64);
                    dead_letters::add(txn, &self.sink, open, &mut accounts, now_ms)?;
                }
            }
            self.outbox.account(txn, |stored| *stored = accounts)
        });
        saved.inspect_err(|_| self.start_over())
    }

    /// What became of the sink's items, as last saved.
    pub fn accounts(&self, store: &Store) -> Result<Accounts> {
        store.read(|txn| self.outbox.accounts(txn))
    }

    pub(crate) fn health(&self) -> &Health {
        &self.health
    }

    fn has_unsaved(&self) -> bool {
        self.windows.iter().any(|window| !window.settled.is_empty())
    }

    fn take_job(&mut self, store: &Store, now_ms: i64) -> Result<Option<(Lane, Job)>> {
        let edition = self.accounts(store)?.edition;
        if self.basis != (store.openings(), edition) {
            self.save(store, now_ms)?;
            self.start_over();
            self.basis = (store.openings(), edition);
        }
        store.read(|txn| {
            for window in &mut self.windows {
                if let Some(job) = window.take(txn, &self.outbox, &*self.protocol, now_ms)? {
                    return Ok(Some((window.lane, job)));
                }
            }
            Ok(self.windows.iter_mut().find_map(|window| Some((window.lane, window.take_benched()?))))
        })
    }

    fn note_success(&mut self) {
        if std::mem::take(&mut self.health.failures) > 0 {
            tracing::info!(sink = self.sink.name, "delivering again");
        }
        let failing = self.windows.iter_mut().flat_map(|window| &mut window.jobs).filter(|job| job.failures > 0);
        failing.for_each(|job| job.standing = Standing::Overtaken);
    }

    /// Forgets what was read, and goes by the store again.
    fn start_over(&mut self) {
        self.windows = Lane::ALL.map(Window::new);
        self.under_way.clear();
    }
}
