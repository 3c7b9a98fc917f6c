//! What a rescore would do to the ratings. It is worked out in memory, from many short snapshots, and changes nothing.

use std::collections::{HashMap, hash_map::Entry};

use matchspool_model::corrections::RescoreCounts;
use matchspool_prepare::Preparer;
use matchspool_queue::{Read, Result};

use super::{
    accounts::{self, CHECKPOINTS, Player},
    inheritance,
    league::League,
    outcomes::{self, Career, Outcome},
    rescoring::{Examined, NO_ACCOUNT, ScoredStretch, Stretch},
};
use crate::{
    erasures,
    state::State,
    views::players::{STANDINGS, Standing, standing_key},
};

/// A rating that moves by less than this stays where it is, for all that anyone can see.
const LEAST_MOVE: f64 = 0.0005;

/// How many moves a preview lists.
pub const MAX_MOVES: usize = 1000;

/// A rescore in memory. It takes some 150 bytes for each player and mode.
pub struct Preview {
    project: String,
    stage: Stage,
    /// What it has found so far.
    pub counts: RescoreCounts,
    /// By account and mode: the checkpoints that a takeover would change.
    checkpoints: HashMap<(u64, String), Option<Standing>>,
    /// By account: the number of its player's main one.
    players: HashMap<u64, u64>,
    /// By mode and player.
    careers: HashMap<String, HashMap<u64, Careers>>,
    /// By id: a made-up account for each player who has none, counted down from the highest.
    newcomers: HashMap<String, (u64, Mover)>,
}

/// Each has the key of the outcome at which it goes on.
enum Stage {
    Takeover(Vec<u8>),
    Rescore(Vec<u8>),
    Finished,
}

/// One player's career as it is, and as it would be.
#[derive(Clone, Copy)]
struct Careers {
    now: Career,
    rescored: Career,
}

/// How far a preview has got, and at its end what it has found.
#[derive(Debug, Clone, Default)]
pub struct DryRun {
    /// When it was asked for.
    pub started_ms: i64,
    /// What it has found of the matches so far.
    pub counts: RescoreCounts,
    /// It is `None` until the end. The error is for people.
    pub end: Option<std::result::Result<Moves, String>>,
}

/// The ratings that a rescore would move.
#[derive(Debug, Clone)]
pub struct Moves {
    /// How many there are.
    pub count: u64,
    /// No more than [`MAX_MOVES`] of them, the furthest first.
    pub furthest: Vec<Move>,
}

/// A rating that a rescore would move.
#[derive(Debug, Clone)]
pub struct Move {
    /// Whose it is.
    pub mover: Mover,
    /// The game mode.
    pub mode: String,
    /// What it is, unless the player is not rated in this mode.
    pub now: Option<Career>,
    /// What it would be, unless the player would no longer be rated in this mode.
    pub rescored: Option<Career>,
}

/// Whose rating would move.
#[derive(Debug, Clone)]
pub enum Mover {
    /// The player with this account. The preview can outlive an erasure, so it keeps no id where it need not.
    Account(u64),
    /// A player who has never been rated, such as a bot.
    Newcomer {
        /// Their hashed id.
        player_id: String,
        /// Their name in one of their matches.
        display_name: Option<String>,
        /// How many erasures there had been. After another, they are not shown.
        erasures: u64,
    },
}

impl Mover {
    /// Their hashed id and their name in `mode`, unless they may have been erased.
    pub fn identify(&self, txn: &impl Read, project: &str, mode: &str) -> Result<Option<(String, Option<String>)>> {
        Ok(match self {
            Self::Account(number) => {
                let account = Player::load(txn, project, *number)?.main;
                let standing = STANDINGS.get(txn, &standing_key(project, &account.player_id, mode))?;
                (!account.is_erased()).then(|| (account.player_id, standing.and_then(|it| it.display_name)))
            }
            Self::Newcomer { player_id, display_name, erasures } => {
                let erased_since = erasures + 1..=txn.last_number(erasures::COUNTER)?;
                let is_erased = erasures::may_have_erased_any(txn, erased_since, &[player_id])?;
                (!is_erased).then(|| (player_id.clone(), display_name.clone()))
            }
        })
    }
}

impl Preview {
    /// One that has yet to take its first step.
    pub fn new(project: &str) -> Self {
        Self {
            project: project.into(),
            stage: Stage::Takeover(Vec::new()),
            counts: RescoreCounts::default(),
            checkpoints: HashMap::new(),
            players: HashMap::new(),
            careers: HashMap::new(),
            newcomers: HashMap::new(),
        }
    }

    /// Takes one step, and says whether there are more.
    pub fn step(&mut self, state: &State, preparer: &Preparer) -> Result<bool> {
        let (store, budget) = (state.store(), state.settings().budget);
        self.stage = match std::mem::replace(&mut self.stage, Stage::Finished) {
            Stage::Takeover(from) => {
                let next = store.read(|txn| self.take_over(txn, &from, budget.rows()))?;
                next.map_or(Stage::Rescore(Vec::new()), Stage::Takeover)
            }
            Stage::Rescore(from) => {
                let mut stretch =
                    store.read(|txn| Stretch::read(txn, &self.project, &from, budget))?.score(preparer)?;
                let next = stretch.next.take();
                store.read(|txn| self.rate(txn, stretch))?;
                next.map_or(Stage::Finished, Stage::Rescore)
            }
            Stage::Finished => Stage::Finished,
        };
        Ok(!matches!(self.stage, Stage::Finished))
    }

    /// The ratings that would move.
    pub fn into_moves(self) -> Moves {
        let newcomers: HashMap<u64, Mover> = self.newcomers.into_values().collect();

        let mut moves = Vec::new();
        for (mode, careers) in &self.careers {
            for (&number, &Careers { now, rescored }) in careers {
                let distance = (rescored.rating().ordinal() - now.rating().ordinal()).abs();
                if distance >= LEAST_MOVE || now.matches != rescored.matches {
                    moves.push((distance, mode, number, now, rescored));
                }
            }
        }
        moves.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));

        let if_rated = |career: Career| (career.matches > 0).then_some(career);
        let count = moves.len() as u64;
        let furthest = moves.into_iter().take(MAX_MOVES).map(|(_, mode, number, now, rescored)| {
            let mover = newcomers.get(&number).cloned().unwrap_or(Mover::Account(number));
            Move { mover, mode: mode.clone(), now: if_rated(now), rescored: if_rated(rescored) }
        });
        Moves { count, furthest: furthest.collect() }
    }

    /// Takes the effects of so many inherited outcomes out of its copies of the checkpoints.
    fn take_over(&mut self, txn: &impl Read, from: &[u8], max_rows: u64) -> Result<Option<Vec<u8>>> {
        if League::load(txn, &self.project)?.inherited == 0 {
            return Ok(None);
        }
        let (mut effects, mut rows) = (Vec::new(), 0);
        let next = outcomes::read_from(txn, &self.project, from, |_, outcome| {
            effects.extend(outcome.inherited.into_iter().flat_map(|inherited| inherited.effects));
            rows += 1;
            rows < max_rows
        })?;
        for effect in effects {
            let checkpoint = match self.checkpoints.entry((effect.account, effect.mode.clone())) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => {
                    let key = accounts::checkpoint_key(&self.project, effect.account, &effect.mode);
                    unknown.insert(CHECKPOINTS.get(txn, &key)?)
                }
            };
            *checkpoint = checkpoint.take().and_then(|checkpoint| inheritance::without(checkpoint, &effect));
        }
        Ok(next)
    }

    fn rate(&mut self, txn: &impl Read, stretch: ScoredStretch) -> Result<()> {
        self.counts += stretch.counts;
        for Examined { outcome: old, rescored, .. } in stretch.matches {
            for seat in old.seats.iter().filter(|_| old.stands()) {
                let (_, careers) = self.careers_of(txn, seat.account, &old.mode)?;
                careers.now = if old.counts() { seat.after } else { careers.now };
            }
            if old.is_void || old.is_withdrawn {
                continue;
            }

            let mut new = match rescored {
                Some(rescored) => Outcome::new(&rescored.mode, &rescored.sides, |player| {
                    Ok(stretch.accounts.get(&player.player_id).copied().unwrap_or_else(|| {
                        let (player_id, display_name) = (player.player_id.clone(), player.display_name.clone());
                        let mover = Mover::Newcomer { player_id, display_name, erasures: stretch.erasures };
                        let made_up = (NO_ACCOUNT - self.newcomers.len() as u64, mover);
                        self.newcomers.entry(player.player_id.clone()).or_insert(made_up).0
                    }))
                })?,
                None => old,
            };
            let mode = new.mode.clone();
            let all_rated =
                new.rate(|account| self.careers_of(txn, account, &mode).map(|(player, it)| (player, it.rescored)))?;
            for rated in all_rated {
                self.careers_of(txn, rated.player, &mode)?.1.rescored = rated.career;
            }
        }
        Ok(())
    }

    /// The number of the player who has `account`, and their careers so far.
    fn careers_of(&mut self, txn: &impl Read, account: u64, mode: &str) -> Result<(u64, &mut Careers)> {
        let project = &self.project;
        let number = match self.players.entry(account) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(Player::load(txn, project, account)?.main.number),
        };
        let careers = match self.careers.entry(mode.into()).or_default().entry(number) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let player = Player::load(txn, project, number)?;
                let mut taken_over = Vec::new();
                for account in player.accounts() {
                    taken_over.extend(match self.checkpoints.remove(&(account.number, mode.into())) {
                        Some(changed) => changed,
                        None => CHECKPOINTS.get(txn, &accounts::checkpoint_key(project, account.number, mode))?,
                    });
                }
                let now = Career::of(player.checkpoint(txn, project, mode)?.as_ref());
                unknown.insert(Careers { now, rescored: Career::of(accounts::combine(taken_over).as_ref()) })
            }
        };
        Ok((number, careers))
    }
}
