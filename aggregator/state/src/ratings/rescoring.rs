//! Applying today's rules to a project's stored matches, in the order of their outcomes.
//!
//! A [`Stretch`] is read from a snapshot and scored outside it. A rescore makes a command of that, and a
//! [preview](super::preview) only looks at it.

use std::collections::HashMap;

use matchspool_model::corrections::{RescoreCounts, RescoreStep, Rescored};
use matchspool_prepare::{Preparer, StoredMatch};
use matchspool_queue::{Read, Result};

use super::{
    accounts,
    league::{League, Rescore},
    outcomes::{self, APPEARANCES, Outcome, Turn},
    placing, replay,
};
use crate::{
    context::Context,
    erasures::{self, Erasures},
    settings::Budget,
    views::stored_matches,
};

/// Stands for the account of a player who has none yet.
pub(super) const NO_ACCOUNT: u64 = u64::MAX;

/// Some outcomes in a row, with their matches.
pub(super) struct Stretch {
    from: Vec<u8>,
    next: Option<Vec<u8>>,
    matches: Vec<(Outcome, Option<StoredMatch>)>,
    /// The account of each player of those matches who has one.
    accounts: HashMap<String, u64>,
    /// How many erasures there had been.
    erasures: u64,
}

/// One outcome, and what the rules make of its match if that is stored and can be read.
pub(super) struct Examined {
    pub(super) outcome: Outcome,
    pub(super) rescored: Option<Rescored>,
    /// Whether anything would be stored for it.
    is_other: bool,
}

/// A stretch that has been scored.
pub(super) struct ScoredStretch {
    from: Vec<u8>,
    pub(super) next: Option<Vec<u8>>,
    pub(super) counts: RescoreCounts,
    pub(super) matches: Vec<Examined>,
    pub(super) accounts: HashMap<String, u64>,
    pub(super) erasures: u64,
}

impl Stretch {
    /// What the project's rescore looks at next, if one is under way and nothing has to come first.
    pub(super) fn due(txn: &impl Read, project: &str, league: &League, budget: Budget) -> Result<Option<Self>> {
        let next = league.rescore.as_ref().and_then(|rescore| rescore.next.as_ref());
        next.filter(|_| league.takeover.is_none()).map(|from| Self::read(txn, project, from, budget)).transpose()
    }

    /// As much as one step takes, from the outcome with the key `from` on.
    pub(super) fn read(txn: &impl Read, project: &str, from: &[u8], budget: Budget) -> Result<Self> {
        let mut rows = Vec::new();
        let mut seats = 0;
        let mut next = outcomes::read_from(txn, project, from, |turn, outcome| {
            seats += 1 + outcome.seats.len() as u64;
            rows.push((turn, outcome));
            seats < budget.rows()
        })?;

        let (erasures, mut matches, mut accounts, mut bytes) = (Erasures::pending(txn)?, Vec::new(), HashMap::new(), 0);
        for (turn, outcome) in rows {
            if bytes >= budget.match_bytes() {
                next = Some(turn.row_key(project).as_bytes().into());
                break;
            }
            let stored = stored_matches::get(txn, &erasures, project, &turn.match_id())?;
            for player in stored.iter().flat_map(|stored| &stored.scored.players) {
                let number = accounts::number_of(txn, project, &player.player_id)?;
                accounts.extend(number.map(|number| (player.player_id.clone(), number)));
            }
            bytes += stored.as_ref().map_or(0, |stored| prost::Message::encoded_len(&stored.scored));
            matches.push((outcome, stored));
        }
        Ok(Self { from: from.into(), next, matches, accounts, erasures: txn.last_number(erasures::COUNTER)? })
    }

    /// Scores it. This is most of the work, and needs no snapshot.
    pub(super) fn score(self, preparer: &Preparer) -> Result<ScoredStretch> {
        let Self { from, next, matches: stored_matches, accounts, erasures } = self;
        let (mut counts, mut matches) = (RescoreCounts::default(), Vec::new());
        for (outcome, stored) in stored_matches {
            counts.examined += 1;
            let Some((mut rescored, has_other_document)) = stored.and_then(|stored| preparer.rescore(&stored)) else {
                counts.skipped += 1;
                matches.push(Examined { outcome, rescored: None, is_other: false });
                continue;
            };
            let account_of = |player_id: &str| accounts.get(player_id).copied().unwrap_or(NO_ACCOUNT);
            let new = Outcome::new(&rescored.mode, &rescored.sides, |player| Ok(account_of(&player.player_id)))?;
            let has_other_outcome = !new.is_rated_like(&outcome);
            rescored.rewrite.is_news |= has_other_document && has_other_outcome;
            counts.changed += u64::from(rescored.rewrite.is_news || has_other_outcome);
            let is_other = has_other_document || has_other_outcome;
            matches.push(Examined { outcome, rescored: Some(rescored), is_other });
        }
        Ok(ScoredStretch { from, next, counts, matches, accounts, erasures })
    }
}

impl ScoredStretch {
    /// The step that stores it.
    pub(super) fn into_step(self) -> RescoreStep {
        let Self { from, next, counts, matches, .. } = self;
        let matches = matches.into_iter().filter(|it| it.is_other).filter_map(|it| it.rescored).collect();
        RescoreStep { from, next, counts, matches }
    }
}

/// Begins a rescore, or begins it again.
pub(crate) fn begin(context: Context<'_>, project: &str) -> Result<()> {
    replay::after_change(context, project, |league| {
        league.rescore = Some(Rescore { next: Some(Vec::new()), started_ms: context.now_ms, ..Rescore::default() });
        league.begin_takeover();
        Ok(())
    })
}

/// Whether `step` is the one that the project's rescore has to take next.
pub(crate) fn is_next(txn: &impl Read, project: &str, step: &RescoreStep) -> Result<bool> {
    let league = League::load(txn, project)?;
    Ok(league.takeover.is_none() && league.rescore.is_some_and(|rescore| rescore.next.as_ref() == Some(&step.from)))
}

/// Gives the matches of a step that [is next](is_next) their new outcomes.
pub(crate) fn take_step(context: Context<'_>, project: &str, step: &RescoreStep) -> Result<()> {
    let txn = context.txn;
    let mut league = League::load(txn, project)?;
    for Rescored { rewrite, mode, sides } in &step.matches {
        let Some((turn, old)) = Outcome::find(txn, project, &rewrite.document.key)? else { continue };
        let Outcome { mode, places, seats, .. } =
            Outcome::new(mode, sides, |player| accounts::number_for(context, project, player))?;
        let new = Outcome { mode, places, seats, inherited: None, ..old.clone() };
        let names = placing::names(sides);
        if !new.is_rated_like(&old) || lacks_any_name(txn, project, &turn, &new, &names)? {
            placing::replace(context, &mut league, project, Some((turn.clone(), old)), (turn, new), names)?;
        }
    }
    if let Some(rescore) = &mut league.rescore {
        rescore.next.clone_from(&step.next);
        rescore.counts += step.counts;
    }
    league.save(txn, project)
}

/// A takeover has names only from standings, and a player whom an earlier release never rated had none.
fn lacks_any_name(
    txn: &impl Read,
    project: &str,
    turn: &Turn,
    outcome: &Outcome,
    names: &[Option<String>],
) -> Result<bool> {
    for (seat, _) in outcome.seats.iter().zip(names).filter(|(_, name)| name.is_some()) {
        let appearance = APPEARANCES.get(txn, &turn.appearance_key(project, seat.account, &outcome.mode))?;
        if appearance.is_some_and(|it| it.display_name.is_none()) {
            return Ok(true);
        }
    }
    Ok(false)
}
