//! Decides what one sink is sent next, and what each answer means for its items.

use std::collections::BTreeMap;

use matchspool_model::{command::Settlement, outbox::Lane};
use matchspool_queue::{Result, Store};
use matchspool_state::{
    copies_begun,
    outbox::{Accounts, Outbox},
    segments::identity::is_being_copied,
};

use super::{
    bundle::{Blame, Bundle},
    lone_refusals::{LoneRefusals, Outcome},
    protocol::Protocol,
    sink::Sink,
    window::Window,
};
use crate::{
    judgement::{Judgement, LastAnswer, Verdict},
    pause::{Pause, backoff_ms},
    secrets::Secrets,
    transport::{Answer, Request},
};

/// Progress is fsynced about this often. What a crash makes the courier forget is sent again, under the same keys.
const SAVE_SPACING_MS: i64 = 100;

/// The most rows that one transaction settles, so that it does not hold up ingest. So many are saved without waiting.
const MAX_SETTLEMENT_ROWS: usize = 4096;

/// Delivers one sink's outbox, with no socket and no clock: ask for the [`next`](Self::next) request, send it, and
/// give back the [`answer`](Self::answer). All that must last is in the store, so a courier can be dropped at any time.
pub struct Courier {
    sink: Sink,
    secrets: Secrets,
    protocol: Box<dyn Protocol>,
    outbox: Outbox,
    /// One for each lane, in the order in which they are sent.
    windows: [Window; Lane::ALL.len()],
    /// What the windows were read from.
    basis: Basis,
    under_way: BTreeMap<Ticket, (Lane, Bundle)>,
    last_ticket: Ticket,
    /// Nothing is sent during this pause.
    pause: Pause,
    /// Progress gathers during this pause, before it is saved.
    save_pause: Pause,
    lone_refusals: LoneRefusals,
    /// Probes take turns with the bundles that were refused.
    has_just_probed: bool,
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
pub(super) struct Health {
    /// How many requests in a row have got nowhere.
    pub(super) failures: u32,
    pub(super) last_answer: Option<LastAnswer>,
    /// The sum of every [`Judgement::rejected`].
    pub(super) rejected: u64,
    /// Whether the receiver refuses all that it gets.
    pub(super) is_refusing: bool,
    /// Whether the receiver wants nothing more.
    pub(super) is_disabled: bool,
}

/// When any of these changes, what was read of the outbox may no longer be true.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Basis {
    store_openings: u64,
    outbox_edition: u64,
    copies_begun: u64,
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
            basis: Basis::default(),
            under_way: BTreeMap::new(),
            last_ticket: Ticket(0),
            pause: Pause::default(),
            save_pause: Pause::default(),
            lone_refusals: LoneRefusals::default(),
            has_just_probed: false,
            health: Health::default(),
        }
    }

    /// What to do now. After an error, ask again later.
    pub fn next(&mut self, store: &Store, now_ms: i64) -> Result<Next> {
        if self.save_pause.is_over(now_ms) || self.unsaved_rows() >= MAX_SETTLEMENT_ROWS {
            self.save(store, now_ms)?;
        }
        if self.may_send(now_ms) {
            let taken = self.take_bundle(store, now_ms).inspect_err(|_| self.start_over())?;
            if let Some((lane, bundle)) = taken {
                return Ok(self.send(lane, bundle, now_ms));
            }
        }

        let next_save = (self.unsaved_rows() > 0).then(|| self.save_pause.end(now_ms).unwrap_or(now_ms));
        let next_bundles = self.windows.iter().filter_map(|window| window.next_change_ms(now_ms));
        let next_change = next_bundles.chain(next_save).chain(self.pause.end(now_ms)).min();
        Ok(next_change.map_or(Next::Idle, Next::WaitUntil))
    }

    /// Takes the outcome of the request that went with `ticket`.
    pub fn answer(&mut self, ticket: Ticket, answer: Answer, now_ms: i64) {
        let Some((lane, mut bundle)) = self.under_way.remove(&ticket) else { return };
        let is_turned_away = answer.as_ref().is_ok_and(|response| [429, 503].contains(&response.status));
        let Judgement { mut verdict, pause_ms, rejected, is_doubtful, summary } = match answer {
            Ok(response) => self.protocol.judge(bundle.route, &response, now_ms),
            Err(cause) => Judgement::unanswered(cause),
        };
        self.pause.extend(now_ms, pause_ms.unwrap_or(0));

        // A receiver that says that it is busy has not broken over these items. One that fails otherwise may have.
        let says_busy = is_turned_away || pause_ms.is_some();
        let mut blame = Blame::Receiver;
        if verdict == Verdict::Failed || (verdict == Verdict::Unavailable && !says_busy) {
            blame = bundle.note_failure();
            if bundle.has_struck_out() {
                verdict = Verdict::Refused;
            }
        }

        let answer = LastAnswer { time_ms: now_ms, verdict, summary: self.secrets.quote(&summary) };
        if bundle.is_probe {
            match verdict {
                Verdict::Delivered | Verdict::Continue { .. } => self.note_success(now_ms),
                _ => self.note_failure(&answer),
            }
        } else if verdict == Verdict::Refused && bundle.parcels.len() == 1 && !bundle.has_struck_out() {
            self.weigh_refusal(&answer, is_doubtful, lane, bundle);
        } else {
            self.act_on(&answer, blame, lane, bundle);
        }
        self.health.rejected = self.health.rejected.saturating_add(rejected);
        self.health.last_answer = Some(answer);
    }

    /// Makes what has been delivered or refused so far last. [`next`](Self::next) does so by itself from time to time.
    pub fn save(&mut self, store: &Store, now_ms: i64) -> Result<()> {
        if self.unsaved_rows() == 0 {
            return Ok(());
        }
        self.save_pause = Pause::new(now_ms, SAVE_SPACING_MS);
        self.commit_settled(store, now_ms).inspect_err(|_| self.start_over())
    }

    /// What became of the sink's items, as last saved.
    pub fn accounts(&self, store: &Store) -> Result<Accounts> {
        store.read(|txn| self.outbox.accounts(txn))
    }

    pub(super) fn health(&self) -> &Health {
        &self.health
    }

    fn may_send(&self, now_ms: i64) -> bool {
        // A receiver in trouble is probed with one request at a time.
        let concurrency = if self.health.failures > 0 { 1 } else { self.sink.concurrency };
        !self.health.is_disabled && self.under_way.len() < concurrency && self.pause.is_over(now_ms)
    }

    fn take_bundle(&mut self, store: &Store, now_ms: i64) -> Result<Option<(Lane, Bundle)>> {
        let basis = self.current_basis(store)?;
        if self.basis != basis {
            self.save(store, now_ms)?;
            self.start_over();
            self.basis = basis;
        }
        store.read(|txn| {
            if is_being_copied(txn)? {
                return Ok(None);
            }
            for window in &mut self.windows {
                if let Some(bundle) = window.take(txn, &self.outbox, &*self.protocol, now_ms)? {
                    return Ok(Some((window.lane(), bundle)));
                }
            }
            for window in self.windows.iter().filter(|_| !self.has_just_probed) {
                if let Some(probe) = window.probe(txn, &self.outbox, &*self.protocol)? {
                    return Ok(Some((window.lane(), probe)));
                }
            }
            Ok(self.windows.iter_mut().find_map(|window| Some((window.lane(), window.take_deferred()?))))
        })
    }

    fn send(&mut self, lane: Lane, bundle: Bundle, now_ms: i64) -> Next {
        let mut request = self.protocol.request(bundle.route, &bundle.parcels, now_ms);
        request.headers.extend(self.sink.headers.clone());
        self.has_just_probed = bundle.is_probe;
        self.last_ticket.0 += 1;
        self.under_way.insert(self.last_ticket, (lane, bundle));
        Next::Send(self.last_ticket, request)
    }

    /// Settles the items of `bundle`, or puts them back to be sent again.
    fn act_on(&mut self, answer: &LastAnswer, blame: Blame, lane: Lane, mut bundle: Bundle) {
        let (now_ms, sink) = (answer.time_ms, &self.sink.name);
        let (window, backoff) = (&mut self.windows[lane as usize], self.protocol.backoff());
        match (answer.verdict, blame) {
            (Verdict::Delivered, _) => {
                window.settle(&bundle, None, now_ms);
                self.note_success(now_ms);
            }
            (Verdict::Continue { route, wait_ms }, _) => {
                let mut follow_up = Bundle::new(route, bundle.parcels);
                follow_up.pause = Pause::new(now_ms, wait_ms);
                window.put(follow_up);
                self.note_success(now_ms);
            }
            (Verdict::Refused, _) if bundle.parcels.len() > 1 => {
                bundle.halves().into_iter().for_each(|half| window.put(half));
            }
            (Verdict::Refused, _) => self.give_up(answer, lane, &bundle),
            (Verdict::Gone, _) => {
                tracing::error!(sink, "the receiver is gone; its items wait for a restart or a SIGHUP");
                self.health.is_disabled = true;
                window.put(bundle);
            }
            (Verdict::Failed | Verdict::Unavailable | Verdict::Misconfigured, Blame::Bundle { strikes }) => {
                bundle.pause = Pause::new(now_ms, backoff_ms(backoff, strikes, now_ms));
                window.put(bundle);
            }
            (Verdict::Failed | Verdict::Unavailable | Verdict::Misconfigured, Blame::Receiver) => {
                window.put(bundle);
                self.note_failure(answer);
            }
        }
    }

    /// An item that is refused waits while the others are tried. It is given up once the receiver has taken another and
    /// still refuses this one. If it refuses those too, the fault is its own, and all are kept.
    fn weigh_refusal(&mut self, answer: &LastAnswer, is_doubtful: bool, lane: Lane, mut bundle: Bundle) {
        if bundle.note_refusal() {
            return self.give_up(answer, lane, &bundle);
        }
        if self.under_way.is_empty() && !self.windows.iter().any(Window::has_refused) {
            let outcome = self.lone_refusals.judge(bundle.refusals(), is_doubtful, answer.time_ms);
            if outcome != Outcome::Keep {
                self.health.is_refusing = outcome == Outcome::GiveUpInDoubt;
                self.health.failures = 0;
                return self.give_up(answer, lane, &bundle);
            }
        }

        // Every item that can be read has had its first try before any has its second.
        if bundle.refusals() > 1 {
            self.health.is_refusing = true;
            self.note_failure(answer);
        }
        self.windows[lane as usize].put(bundle);
    }

    fn give_up(&mut self, answer: &LastAnswer, lane: Lane, bundle: &Bundle) {
        tracing::warn!(sink = self.sink.name, cause = answer.summary, "an item was refused, and is a dead letter");
        self.windows[lane as usize].settle(bundle, Some(&answer.summary), answer.time_ms);
    }

    fn note_failure(&mut self, answer: &LastAnswer) {
        self.health.failures = self.health.failures.saturating_add(1);
        self.pause.extend(answer.time_ms, backoff_ms(self.protocol.backoff(), self.health.failures, answer.time_ms));
        if self.health.failures.is_power_of_two() {
            tracing::warn!(sink = self.sink.name, cause = answer.summary, "cannot deliver; the items are kept");
        }
    }

    fn note_success(&mut self, now_ms: i64) {
        self.lone_refusals.note_success(now_ms);
        self.health.is_refusing = false;
        if std::mem::take(&mut self.health.failures) > 0 {
            tracing::info!(sink = self.sink.name, "delivering again");
        }
        self.windows.iter_mut().for_each(Window::note_other_passed);
    }

    fn unsaved_rows(&self) -> usize {
        self.windows.iter().map(Window::settled_rows).sum()
    }

    fn commit_settled(&mut self, store: &Store, now_ms: i64) -> Result<()> {
        let is_same_opening = self.current_basis(store)?.store_openings == self.basis.store_openings;
        let edition = is_same_opening.then_some(self.basis.outbox_edition);

        let mut settled = self.windows.iter_mut().flat_map(Window::take_settled).peekable();
        while settled.peek().is_some() {
            let rows = settled.by_ref().take(MAX_SETTLEMENT_ROWS).collect();
            let settlement = Settlement {
                sink: self.sink.name.clone(),
                quota_bytes: self.sink.quota_bytes,
                edition,
                rows,
                copies_begun: self.basis.copies_begun,
            };
            matchspool_state::settle(store, settlement, now_ms)?;
        }
        Ok(())
    }

    fn current_basis(&self, store: &Store) -> Result<Basis> {
        // The read comes first, because a store that has failed is opened again by its next use.
        let (outbox_edition, copies_begun) = store.read(|txn| Ok((self.outbox.edition(txn)?, copies_begun(txn)?)))?;
        Ok(Basis { store_openings: store.openings(), outbox_edition, copies_begun })
    }

    /// Forgets what was read, and goes by the store again.
    fn start_over(&mut self) {
        self.windows = Lane::ALL.map(Window::new);
        self.under_way.clear();
    }
}
