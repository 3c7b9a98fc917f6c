//! Bringing ratings up to date after a change: first the outcomes that it reaches, in order, and then the standings.
//!
//! Work is counted by what is stored, in units of about a microsecond, and never by what is remembered. So a replica
//! that has just started takes the same steps as one that has not.

use std::collections::{BTreeMap, HashMap, HashSet};

use matchspool_model::corrections::{Correct, Correction};
use matchspool_queue::{Read, Result, WriteTxn};
use parking_lot::Mutex;

use super::{
    accounts::Player,
    inheritance,
    league::League,
    outcomes::{self, Career, OUTCOMES, Outcome, Turn},
    standings,
};
use crate::{context::Context, settings::Budget};

/// What the command that makes a change may do of the replay. That is all of it after a match that is a little late.
/// Replicas must agree on it, so another figure needs another version of the log.
const WORK_AT_ONCE: u64 = 4_000;

/// What it takes to mark a player as stale, and to renew a standing.
const WORK_PER_STALE_PLAYER: u64 = 16;
const WORK_PER_STANDING: u64 = 32;

/// With more stale accounts than this, it is cheaper to rate every outcome than to ask which of them they reach.
const MAX_FOLLOWED: usize = 1024;

/// How many outcomes are read before they are worked on.
const OUTCOMES_PER_READ: usize = 32;

/// A replay forgets all that it remembers once that is about more accounts than this, or about 100 MiB.
const MAX_REMEMBERED: usize = 1_000_000;

/// What the replays that are under way remember from one step to the next, by project. Losing it only costs time.
#[derive(Debug, Default)]
pub(crate) struct Memories(Mutex<BTreeMap<String, Memory>>);

/// The players whom a replay has met, as they stand at its cursor.
#[derive(Debug, Default)]
struct Memory {
    /// The league's edition and cursor for which it holds.
    holds_at: (u64, Option<Vec<u8>>),
    /// By account: the number of its player's main one.
    players: HashMap<u64, u64>,
    /// By mode and player.
    careers: HashMap<String, HashMap<u64, Remembered>>,
}

#[derive(Debug, Clone, Copy)]
struct Remembered {
    career: Career,
    is_known_stale: bool,
}

/// The stale accounts by mode, or `None` if there are too many to follow.
struct Reach(Option<HashMap<String, HashSet<u64>>>);

/// Has `change` work on a project's league, and then does a little of the replay, unless one was under way before.
pub(crate) fn after_change<T>(
    context: Context<'_>,
    project: &str,
    change: impl FnOnce(&mut League) -> Result<T>,
) -> Result<T> {
    let mut league = League::load(context.txn, project)?;
    let was_up_to_date = league.is_up_to_date();
    let answer = change(&mut league)?;
    if was_up_to_date && can_go_on(context.txn, &league)? {
        advance(context.txn, &mut league, project, &mut Memory::default(), WORK_AT_ONCE)?;
    }
    league.save(context.txn, project).map(|()| answer)
}

/// The next step of a project's replay, if there is one to take.
pub(crate) fn due(txn: &impl Read, project: &str, league: &League, budget: Budget) -> Result<Option<Correct>> {
    let work = (budget.commit_work / 2).max(1);
    Ok(can_go_on(txn, league)?.then(|| Correct::new(project, Correction::Replay(work))))
}

impl Memories {
    /// Takes one step of a project's replay.
    pub(crate) fn step(&self, txn: &WriteTxn<'_>, project: &str, work: u64) -> Result<()> {
        let mut league = League::load(txn, project)?;
        if !can_go_on(txn, &league)? {
            return Ok(());
        }
        let mut memory = self.0.lock().remove(project).unwrap_or_default();
        advance(txn, &mut league, project, &mut memory, work)?;
        if league.replay.is_some() {
            self.0.lock().insert(project.into(), memory);
        }
        league.save(txn, project)
    }

    /// What was remembered in a transaction that failed, or from rows that have been replaced, may be untrue.
    pub(crate) fn clear(&self) {
        self.0.lock().clear();
    }
}

/// A takeover needs all inherited outcomes. A replay waits for a takeover and for a rescore, which would send it back.
fn can_go_on(txn: &impl Read, league: &League) -> Result<bool> {
    if league.takeover.is_some() {
        return inheritance::is_finished(txn);
    }
    Ok(league.needs_replay() && !league.is_rescoring())
}

fn advance(txn: &WriteTxn<'_>, league: &mut League, project: &str, memory: &mut Memory, work: u64) -> Result<()> {
    let mut work = Work { left: work };
    while !work.is_spent()
        && let Some(from) = league.takeover.take()
    {
        let mut first = None;
        let next = outcomes::read_from(txn, project, &from, |turn, outcome| first.replace((turn, outcome)).is_some())?;
        league.takeover = next.filter(|_| league.inherited > 0);
        let Some((turn, outcome)) = first else { break };
        let seats = if outcome.inherited.is_some() { outcome.seats.len() as u64 } else { 0 };
        work.spend(4 + seats * WORK_PER_STANDING);
        inheritance::take_over(txn, league, project, &turn, outcome)?;
    }
    if league.takeover.is_some() || league.is_rescoring() {
        return Ok(());
    }

    if league.replay.is_some() && !work.is_spent() {
        replay_outcomes(txn, league, project, memory, &mut work)?;
    }
    if league.replay.is_none() && league.has_stale {
        let limit = work.left.div_ceil(WORK_PER_STANDING) as usize;
        let stale = standings::stale(txn, project, limit)?;
        league.has_stale = stale.len() == limit;
        stale.iter().try_for_each(|(account, mode)| standings::renew(txn, project, *account, mode))?;
    }
    Ok(())
}

fn replay_outcomes(
    txn: &WriteTxn<'_>,
    league: &mut League,
    project: &str,
    memory: &mut Memory,
    work: &mut Work,
) -> Result<()> {
    let remembered: usize = memory.careers.values().map(HashMap::len).sum();
    if memory.holds_at != (league.edition, league.replay.clone()) || remembered > MAX_REMEMBERED {
        *memory = Memory::default();
    }
    let mut reach = Reach::load(txn, project)?;

    while !work.is_spent()
        && let Some(from) = league.replay.take()
    {
        let mut rows = Vec::with_capacity(OUTCOMES_PER_READ);
        league.replay = outcomes::read_from(txn, project, &from, |turn, outcome| {
            rows.push((turn, outcome));
            rows.len() < OUTCOMES_PER_READ
        })?;
        for (turn, outcome) in rows {
            if work.is_spent() {
                league.replay = Some(turn.row_key(project).as_bytes().into());
                break;
            }
            work.spend(1 + outcome.seats.len() as u64 / 8);
            if outcome.counts() && outcome.seats.iter().any(|seat| reach.has(seat.account, &outcome.mode)) {
                let (seats, sides) = (outcome.seats.len() as u64, outcome.places.len() as u64);
                let newly_stale = memory.rate(txn, league, project, &turn, outcome, &mut reach)?;
                work.spend(4 + seats / 4 + sides * sides / 64 + newly_stale * WORK_PER_STALE_PLAYER);
            }
        }
    }
    memory.holds_at = (league.edition, league.replay.clone());
    Ok(())
}

impl Memory {
    /// Rates an outcome again, and returns how many of its players that made stale.
    fn rate(
        &mut self,
        txn: &WriteTxn<'_>,
        league: &mut League,
        project: &str,
        turn: &Turn,
        mut outcome: Outcome,
        reach: &mut Reach,
    ) -> Result<u64> {
        let mode = outcome.mode.clone();
        let careers = self.careers.entry(mode.clone()).or_default();
        let all_rated = outcome.rate(|account| {
            if let Some(&number) = self.players.get(&account)
                && let Some(remembered) = careers.get(&number)
            {
                return Ok((number, remembered.career));
            }
            let player = Player::load(txn, project, account)?;
            self.players.insert(account, player.main.number);
            Ok((player.main.number, player.career_before(txn, project, &mode, turn)?))
        })?;
        if all_rated.iter().any(|rated| rated.is_changed) {
            OUTCOMES.put(txn, &turn.row_key(project), &outcome)?;
        }

        let mut newly_stale = 0;
        for rated in all_rated {
            let remembered = Remembered { career: rated.career, is_known_stale: false };
            let remembered = careers.entry(rated.player).or_insert(remembered);
            remembered.career = rated.career;
            if rated.is_changed && !std::mem::replace(&mut remembered.is_known_stale, true) {
                let player = Player::load(txn, project, rated.player)?;
                newly_stale += u64::from(standings::mark_stale(txn, league, project, &player, &mode)?);
                reach.add(&player, &mode);
            }
            // The replay passes over outcomes that no stale player is in, and would miss what they do to this one.
            if !reach.has(rated.player, &mode) {
                careers.remove(&rated.player);
            }
        }
        Ok(newly_stale)
    }
}

impl Reach {
    fn load(txn: &impl Read, project: &str) -> Result<Self> {
        let stale = standings::stale(txn, project, MAX_FOLLOWED + 1)?;
        if stale.len() > MAX_FOLLOWED {
            return Ok(Self(None));
        }
        let mut by_mode: HashMap<String, HashSet<u64>> = HashMap::new();
        for (account, mode) in stale {
            by_mode.entry(mode).or_default().insert(account);
        }
        Ok(Self(Some(by_mode)))
    }

    fn add(&mut self, player: &Player, mode: &str) {
        if let Some(by_mode) = &mut self.0 {
            by_mode.entry(mode.into()).or_default().extend(player.accounts().map(|account| account.number));
        }
    }

    fn has(&self, account: u64, mode: &str) -> bool {
        self.0.as_ref().is_none_or(|by_mode| by_mode.get(mode).is_some_and(|stale| stale.contains(&account)))
    }
}

/// What one step may still do.
struct Work {
    left: u64,
}

impl Work {
    fn spend(&mut self, work: u64) {
        self.left = self.left.saturating_sub(work);
    }

    fn is_spent(&self) -> bool {
        self.left == 0
    }
}
