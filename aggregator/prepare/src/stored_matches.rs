//! Working on a match that is stored already: voiding it, scoring it again, and reading how it was rated.

use std::collections::BTreeMap;

use matchspool_model::{
    Origin,
    corrections::{Rescored, Rewrite},
    documents::Match,
    prepared::Side,
};
use matchspool_scoring::Report;

use crate::{
    matches::{pack_match, sides},
    settings::Preparer,
};

/// A match as a snapshot has it.
#[derive(Debug, Clone)]
pub struct StoredMatch {
    /// The match, less the erased players.
    pub scored: Match,
    /// As much as is still known of where it came from.
    pub origin: Origin,
    /// What lists order it by.
    pub time_unix_us: i64,
    /// How many erasures there had been.
    pub erasures: u64,
}

impl StoredMatch {
    /// The match as it is once an operator has voided it, or has let it stand again.
    pub fn voided(&self, is_void: bool) -> Rewrite {
        let mut scored = self.scored.clone();
        scored.set_voided(is_void || scored.is_withdrawn());
        self.rewritten_as(scored, true)
    }

    /// Who played against whom by the scores that it has.
    pub fn sides(&mut self, rate_bots: bool) -> Vec<Side> {
        // The events can be nearly all of a match, and say nothing of this.
        let events = self.scored.events.take();
        let json = serde_json::to_value(&self.scored).ok().filter(|_| self.scored.is_complete());
        self.scored.events = events;
        json.map(|json| sides(&json, rate_bots)).unwrap_or_default()
    }

    fn rewritten_as(&self, scored: Match, is_news: bool) -> Rewrite {
        let (origin, revision) = (self.origin.clone(), self.scored.revision);
        let document = pack_match(&origin, scored, self.time_unix_us);
        Rewrite { origin, document, revision, erasures: self.erasures, is_news }
    }
}

impl Preparer {
    /// What these rules make of a stored match's report, and whether its document is then another in any way. It is
    /// `None` if the report cannot be read.
    pub fn rescore(&self, stored: &StoredMatch) -> Option<(Rescored, bool)> {
        let old = &stored.scored;
        let report = Report::parse(old.report.json().as_bytes(), &self.privacy(&old.project)).ok()?;
        let (mut new, sides) = self.apply_rules(&stored.origin, &report);
        (new.revision, new.events) = (old.revision, old.events.clone());
        if old.voided {
            new.set_voided(true);
        }

        let (mode, is_other) = (new.mode.clone(), new != *old);
        let is_news = is_other && !has_same_scores(old, &new);
        Some((Rescored { rewrite: stored.rewritten_as(new, is_news), mode, sides }, is_other))
    }
}

/// A match from before there were places of results is not news for having gained them.
fn has_same_scores(old: &Match, new: &Match) -> bool {
    let scores = |scored: &Match| {
        let place = |place: Option<u32>| place.filter(|_| old.decided_by.is_some());
        let players =
            scored.players.iter().map(|it| (it.player_id.clone(), (it.normalized_score, place(it.result_place))));
        let teams = scored.teams.iter().map(|it| (it.team.clone(), (it.normalized_score, place(it.result_place))));
        (scored.mode.clone(), scored.team_mode, BTreeMap::from_iter(players), BTreeMap::from_iter(teams))
    };
    scores(old) == scores(new)
}
