//! How far a rescore or its dry run has got, and whom it would move.

use matchspool_model::{corrections::RescoreCounts, values::Time};
use matchspool_state::ratings::{
    Career,
    league::League,
    preview::{DryRun, Move},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{error::Result, project::ProjectSnapshot};

/// The latest rescore of a project, or its latest dry run on this aggregator.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rescore {
    /// Whether it changes nothing.
    pub dry_run: bool,
    /// How far it has got.
    pub state: RescoreState,
    /// Why it has failed.
    #[schema(required)]
    pub error: Option<String>,
    /// When it was asked for.
    #[schema(required)]
    pub started_at: Option<Time>,
    /// How many matches there are to look at.
    pub matches: u64,
    /// How many it has looked at.
    pub examined: u64,
    /// How many of those have other scores or another result by today's rules.
    pub changed: u64,
    /// How many stay as they are, since their reports are no longer stored or cannot be read.
    pub skipped: u64,
    /// At the end of a dry run: how many ratings would move.
    #[schema(required)]
    pub moved: Option<u64>,
    /// Up to 1,000 of those, the furthest first.
    pub moves: Vec<RatingMove>,
}

/// How far a rescore has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RescoreState {
    /// None has been asked for.
    None,
    /// Matches are being scored.
    Scoring,
    /// All matches have their new scores, and the ratings are following.
    Replaying,
    /// It is over.
    Finished,
    /// A dry run could not read the store.
    Failed,
}

/// What a rescore would do to one player's rating in one mode.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RatingMove {
    /// The player's hashed id.
    pub player_id: String,
    /// Their name.
    #[schema(required)]
    pub display_name: Option<String>,
    /// The game mode.
    pub mode: String,
    /// Their rating as it is, if they have one.
    #[schema(required)]
    pub rating_before: Option<f64>,
    /// Their rating as it would be, if they would have one.
    #[schema(required)]
    pub rating: Option<f64>,
}

impl ProjectSnapshot<'_> {
    /// The latest rescore.
    pub fn rescore(&self) -> Result<Rescore> {
        let league = League::load(self.txn, self.name)?;
        let Some(rescore) = &league.rescore else { return Ok(Rescore::none(&league)) };
        let state = match (league.is_rescoring(), rescore.is_finished) {
            (true, _) => RescoreState::Scoring,
            (false, false) => RescoreState::Replaying,
            (false, true) => RescoreState::Finished,
        };
        Ok(Rescore::new(&league, state, rescore.started_ms, rescore.counts))
    }

    /// A dry run as it may be shown. Only the running aggregator has those.
    pub fn dry_run(&self, dry_run: Option<&DryRun>) -> Result<Rescore> {
        let league = League::load(self.txn, self.name)?;
        let Some(dry_run) = dry_run else { return Ok(Rescore { dry_run: true, ..Rescore::none(&league) }) };
        let begun =
            |state| Rescore { dry_run: true, ..Rescore::new(&league, state, dry_run.started_ms, dry_run.counts) };
        Ok(match &dry_run.end {
            None => begun(RescoreState::Scoring),
            Some(Err(error)) => Rescore { error: Some(error.clone()), ..begun(RescoreState::Failed) },
            Some(Ok(all)) => {
                let moves = all.furthest.iter().filter_map(|it| self.rating_move(it).transpose());
                let moves: Vec<RatingMove> = moves.collect::<Result<_>>()?;
                let erased = (all.furthest.len() - moves.len()) as u64;
                Rescore { moved: Some(all.count - erased), moves, ..begun(RescoreState::Finished) }
            }
        })
    }

    fn rating_move(&self, Move { mover, mode, now, rescored }: &Move) -> Result<Option<RatingMove>> {
        let [rating_before, rating] = [now, rescored].map(|career| career.map(|it: Career| it.rating().ordinal()));
        let identity = mover.identify(self.txn, self.name, mode)?;
        Ok(identity.map(|(player_id, display_name)| RatingMove {
            player_id,
            display_name,
            mode: mode.clone(),
            rating_before,
            rating,
        }))
    }
}

impl Rescore {
    fn new(league: &League, state: RescoreState, started_ms: i64, counts: RescoreCounts) -> Self {
        let RescoreCounts { examined, changed, skipped } = counts;
        let matches = if state == RescoreState::Scoring { league.outcomes.max(examined) } else { examined };
        let started_at = Some(Time::from_ms(started_ms));
        Self { state, started_at, matches, examined, changed, skipped, ..Self::none(league) }
    }

    fn none(league: &League) -> Self {
        Self {
            dry_run: false,
            state: RescoreState::None,
            error: None,
            started_at: None,
            matches: league.outcomes,
            examined: 0,
            changed: 0,
            skipped: 0,
            moved: None,
            moves: Vec::new(),
        }
    }
}
