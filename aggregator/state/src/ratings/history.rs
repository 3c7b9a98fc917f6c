//! What each match did to one player's ratings, newest first.

use std::collections::BTreeMap;

use matchspool_model::DataKind;
use matchspool_queue::{Key, KeyRange, Read, Result};

use super::{
    accounts::{self, Account},
    outcomes::{APPEARANCES, OUTCOMES, Turn},
};
use crate::{
    erasures::Erasures,
    views::{
        documents,
        players::{HISTORY, HistoryStep},
    },
};

/// One step of a history.
pub struct Step {
    /// Its time and its match id, by which steps are ordered.
    pub place: Key,
    /// It is `None` if it is not to be shown: its match is no longer stored, or its player was erased.
    pub shown: Option<HistoryStep>,
    /// The player's place by the game's own result. Earlier releases did not keep that.
    pub result_place: Option<u32>,
}

/// Reads the steps of several ids and modes as one list.
pub struct History<'a, T, R> {
    txn: &'a T,
    erasures: &'a Erasures,
    project: &'a str,
    /// Gives the keys under a prefix that are wanted, newest first.
    wanted: R,
    /// The sources that have steps left, by the place of the next one and by their prefix.
    sources: BTreeMap<(Key, Key), Source>,
}

enum Source {
    /// The steps that an earlier release stored for this id.
    Inherited(String),
    /// This account's appearances in one mode.
    Account(u64),
}

impl<'a, T: Read, R: Fn(&Key) -> KeyRange> History<'a, T, R> {
    /// One that has no steps yet. `wanted` gives the keys under a prefix that are wanted, newest first.
    pub fn new(txn: &'a T, erasures: &'a Erasures, project: &'a str, wanted: R) -> Self {
        Self { txn, erasures, project, wanted, sources: BTreeMap::new() }
    }

    /// Adds the steps that an earlier release stored for an id.
    pub fn add_inherited(&mut self, player_id: &str) -> Result<()> {
        self.queue(Source::Inherited(player_id.into()), Key::of(self.project).text(player_id), None)
    }

    /// Adds an account's steps in one mode.
    pub fn add(&mut self, account: &Account, mode: &str) -> Result<()> {
        self.queue(Source::Account(account.number), accounts::key(self.project, account.number).text(mode), None)
    }

    /// Takes the newest step that is left.
    pub fn take_step(&mut self) -> Result<Option<Step>> {
        let Some(((place, prefix), source)) = self.sources.pop_last() else { return Ok(None) };
        let (shown, result_place) = match &source {
            Source::Inherited(player_id) => {
                // An erased player who plays again is rated anew, and their steps from before the erasure stay hidden.
                let step = HISTORY.get(self.txn, &prefix.clone().join(&place))?;
                (step.filter(|step| !self.erasures.hide(self.project, step.erasures_before, player_id)), None)
            }
            Source::Account(account) => self.step_of(*account, &Turn(place.clone()))?.unzip(),
        };
        self.queue(source, prefix, Some(&place))?;

        // Two merged ids can have been in one match, which counted once.
        let is_repeated = self.sources.last_key_value().is_some_and(|((next, _), _)| *next == place);
        if is_repeated {
            self.take_step()
        } else {
            Ok(Some(Step { place, shown, result_place: result_place.flatten() }))
        }
    }

    fn step_of(&self, account: u64, turn: &Turn) -> Result<Option<(HistoryStep, Option<u32>)>> {
        let match_id = turn.match_id();
        let is_stored = documents::find(self.txn, self.project, DataKind::Matches, &match_id)?.is_some();
        let Some(outcome) = OUTCOMES.get(self.txn, &turn.row_key(self.project))?.filter(|_| is_stored) else {
            return Ok(None);
        };
        // A player who switched teams is shown with the place of the side that they were on for longest.
        let seats = outcome.seats.iter().filter(|seat| seat.account == account);
        let seat = seats.max_by(|a, b| a.share.unwrap_or(1.0).total_cmp(&b.share.unwrap_or(1.0)));
        Ok(seat.map(|seat| {
            let step = HistoryStep {
                match_id,
                mode: outcome.mode.clone(),
                time_unix_us: outcome.time_unix_us,
                rank: seat.rank.into(),
                normalized_score: seat.normalized_score,
                rating_before: seat.rating_before,
                rating: seat.after.rating().ordinal(),
                ..HistoryStep::default()
            };
            (step, outcome.place_of(seat))
        }))
    }

    /// Notes a source's newest step, or its newest `before` some place.
    fn queue(&mut self, source: Source, prefix: Key, before: Option<&Key>) -> Result<()> {
        let mut range = (self.wanted)(&prefix);
        if let Some(place) = before {
            range = range.before(prefix.clone().join(place));
        }
        let table = if matches!(source, Source::Inherited(_)) { HISTORY.name() } else { APPEARANCES.name() };
        if let Some(key) = crate::sweep::first_key(self.txn, table, &range)? {
            self.sources.insert((key.after(&prefix), prefix), source);
        }
        Ok(())
    }
}
