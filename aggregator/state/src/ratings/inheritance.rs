//! The matches and ratings of earlier releases, which rated a match once, as it arrived, and kept no outcome.
//!
//! An upgrade moves no rating: a player's standing becomes their checkpoint. A pass gives each match that is still
//! stored an *inherited* outcome, which seasons can see and which notes what the match has added to the checkpoints.
//! The first correction that touches one begins the *takeover*. That takes those effects out again, which leaves the
//! checkpoints of the matches that are no longer stored, and from then on the outcomes count like any other.

use matchspool_model::{
    DataKind,
    corrections::{Inherit, InheritedEffect, InheritedMatch},
    documents::Match,
    prepared::PreparedMatch,
};
use matchspool_prepare::Preparer;
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use matchspool_scoring::ratings::{Contest, Rating};
use prost::Message;

use super::{
    accounts::{self, Account, CHECKPOINTS, Player},
    league::League,
    outcomes::{APPEARANCES, Appearance, Career, Effect, Inherited, OUTCOMES, Outcome, TIMES, Turn},
    standings,
};
use crate::{
    context::{Context, continue_if},
    erasures::{self, Erasures},
    position::Position,
    settings::Budget,
    views::{
        documents::{self, LOCATORS},
        players::{self, HISTORY, HistoryStep, STANDINGS, Standing, history_key},
        stored_matches,
    },
};

/// The first version of the results log whose entries make outcomes.
pub(crate) const FIRST_LOG_VERSION: u32 = 3;

/// It has one row once the pass has begun.
const PASS: Table<Pass> = Table::new("inheritance");

#[derive(Clone, PartialEq, Message)]
struct Pass {
    /// The key among the locators at which it goes on.
    #[prost(bytes = "vec", tag = "1")]
    next: Vec<u8>,
    #[prost(bool, tag = "2")]
    is_finished: bool,
}

/// Whether there may be rated matches that have no outcome yet.
pub fn is_under_way(txn: &impl Read) -> Result<bool> {
    Ok(!is_finished(txn)? && HISTORY.first(txn, &KeyRange::all())?.is_some())
}

pub(crate) fn is_finished(txn: &impl Read) -> Result<bool> {
    Ok(PASS.get(txn, &Key::default())?.is_some_and(|pass| pass.is_finished))
}

/// The next step of the pass, if there is one to take.
pub(crate) fn due(txn: &impl Read, preparer: &Preparer, budget: Budget) -> Result<Option<Inherit>> {
    let Pass { next: from, is_finished } = PASS.get(txn, &Key::default())?.unwrap_or_default();
    if is_finished {
        return Ok(None);
    }
    // Until a cluster's log has an entry of this version, an earlier release can add matches to it. A step that stays
    // where it is makes such an entry.
    if Position::load(txn)?.is_some_and(|position| position.log_version < FIRST_LOG_VERSION) {
        return Ok(is_under_way(txn)?.then(|| Inherit { next: Some(from.clone()), from, ..Inherit::default() }));
    }

    let erasures = Erasures::pending(txn)?;
    let mut step = Inherit { from, erasures: txn.last_number(erasures::COUNTER)?, ..Inherit::default() };
    let (mut rest, mut bytes, mut rows) = (KeyRange::all().from(step.from[..].into()), 0, 0);
    while let Some((key, _)) = LOCATORS.first(txn, &rest)? {
        if bytes >= budget.match_bytes() || rows >= budget.rows() {
            step.next = Some(key.as_bytes().into());
            break;
        }
        rows += 1;
        let mut parts = key.parts();
        let (project, table, match_id) = (parts.text(), parts.text(), parts.text());
        if table != DataKind::Matches.table() {
            rest = rest.from(Key::of(&project).text(&table).join(&[u8::MAX][..].into()));
            continue;
        }
        rest = rest.from(key.successor());
        if Turn::find(txn, &project, &match_id)?.is_none() {
            bytes += documents::get(txn, &project, DataKind::Matches, &match_id)?.map_or(0, |it| it.plain_bytes());
            step.matches.extend(read(txn, preparer, &erasures, &project, &match_id)?);
        }
    }
    // A store without a match has nothing to note, unless a correction waits for the end of the pass.
    let is_needless = rows == 0 && step.from.is_empty() && League::all(txn)?.is_empty();
    Ok((!is_needless).then_some(step))
}

/// A stored match as it was rated. It is `None` if its players' histories no longer tell, and so it stays in the checkpoints.
fn read(
    txn: &impl Read,
    preparer: &Preparer,
    erasures: &Erasures,
    project: &str,
    match_id: &str,
) -> Result<Option<InheritedMatch>> {
    let Some(mut stored) = stored_matches::get(txn, erasures, project, match_id)? else { return Ok(None) };
    let time_unix_us = stored.time_unix_us;
    let (mut effects, mut has_rated_bots) = (Vec::new(), false);
    for player in &stored.scored.players {
        if let Some(step) = HISTORY.get(txn, &history_key(project, &player.player_id, time_unix_us, match_id))? {
            let (HistoryStep { mode, normalized_score, .. }, rating_change) = (&step, step.rating - step.rating_before);
            let (player_id, mode, normalized_score) = (player.player_id.clone(), mode.clone(), *normalized_score);
            effects.push(InheritedEffect { player_id, mode, rating_change, normalized_score });
            has_rated_bots |= player.is_bot == Some(true);
        }
    }

    let sides = stored.sides(has_rated_bots || (effects.is_empty() && preparer.project(project).rate_bots));
    let scored = &stored.scored;
    // Only the first revision was rated, and that can have had other players or none to rate.
    let is_known =
        sides.is_empty() || !effects.is_empty() || (scored.revision > 1 && !has_any_step(txn, project, scored)?);
    Ok(is_known.then(|| InheritedMatch {
        project: project.into(),
        match_id: match_id.into(),
        revision: scored.revision,
        time_unix_us,
        mode: scored.mode.clone(),
        sides,
        is_withdrawn: scored.voided && scored.is_withdrawn(),
        effects,
    }))
}

/// Whether a match is in the history of any of its players, under whatever time.
fn has_any_step(txn: &impl Read, project: &str, scored: &Match) -> Result<bool> {
    let mut is_found = false;
    for player in &scored.players {
        HISTORY.scan(txn, &KeyRange::under(&Key::of(project).text(&player.player_id)), |_, step| {
            is_found |= step.match_id == scored.match_id;
            continue_if(!is_found)
        })?;
    }
    Ok(is_found)
}

/// Takes a step of the pass. `void_flags` has one for each of its matches.
pub(crate) fn inherit(context: Context<'_>, step: Inherit, void_flags: Vec<bool>) -> Result<()> {
    let txn = context.txn;
    let pass = PASS.get(txn, &Key::default())?.unwrap_or_default();
    if pass.is_finished || pass.next != step.from || step.erasures != context.erasures_before {
        return Ok(());
    }

    for (old, is_void) in step.matches.into_iter().zip(void_flags) {
        let InheritedMatch { project, match_id, time_unix_us, is_withdrawn, .. } = &old;
        let mut effects = Vec::new();
        for InheritedEffect { player_id, mode, rating_change, normalized_score } in old.effects.iter().cloned() {
            let known = accounts::number_of(txn, project, &player_id)?;
            let account = known.map_or_else(|| accounts::open(context, project, &player_id), Ok)?;
            effects.push(Effect { account, mode, rating_change, normalized_score });
        }
        let outcome = Outcome {
            time_unix_us: *time_unix_us,
            stored_ms: context.now_ms,
            is_void,
            is_withdrawn: *is_withdrawn,
            inherited: (!effects.is_empty() || !old.sides.is_empty()).then_some(Inherited { effects }),
            ..Outcome::new(&old.mode, &old.sides, |player| accounts::number_for(context, project, player))?
        };
        OUTCOMES.put(txn, &Turn::new(*time_unix_us, match_id).row_key(project), &outcome)?;
        TIMES.put(txn, &Key::of(project).text(match_id), time_unix_us)?;

        let mut league = League::load(txn, project)?;
        league.outcomes += 1;
        league.inherited += u64::from(outcome.inherited.is_some());
        league.save(txn, project)?;
    }
    PASS.put(txn, &Key::default(), &Pass { is_finished: step.next.is_none(), next: step.next.unwrap_or_default() })
}

/// A match without an outcome was corrected. Says whether it may still get one, which must then count by itself.
pub(crate) fn take_over_when_inherited(txn: &WriteTxn<'_>, league: &mut League) -> Result<bool> {
    let may_be_inherited = !is_finished(txn)?;
    if may_be_inherited {
        league.begin_takeover();
    }
    Ok(may_be_inherited)
}

/// Has an outcome count by itself, if it is inherited.
pub(crate) fn take_over(
    txn: &WriteTxn<'_>,
    league: &mut League,
    project: &str,
    turn: &Turn,
    mut outcome: Outcome,
) -> Result<()> {
    if outcome.inherited.is_none() {
        return Ok(());
    }
    take_out_of_checkpoints(txn, league, project, turn, &mut outcome)?;
    let (mode, counts) = (outcome.mode.clone(), outcome.counts());
    for seat in outcome.seats.iter_mut().filter(|_| counts) {
        let player_id = Account::load(txn, project, seat.account)?.player_id;
        // Until the replay comes here, a new match builds on this. So it is the rating that the player is shown with.
        let standing = STANDINGS.get(txn, &players::standing_key(project, &player_id, &mode))?;
        seat.after = Career::of(standing.as_ref());
        seat.rating_before = seat.after.rating().ordinal();
        let appearance = Appearance { display_name: standing.and_then(|standing| standing.display_name) };
        APPEARANCES.put(txn, &turn.appearance_key(project, seat.account, &mode), &appearance)?;
        standings::mark_stale(txn, league, project, &Player::load(txn, project, seat.account)?, &mode)?;
    }
    OUTCOMES.put(txn, &turn.row_key(project), &outcome)
}

/// Takes an inherited outcome's effects out of the checkpoints and the histories, so that it is inherited no more.
pub(crate) fn take_out_of_checkpoints(
    txn: &WriteTxn<'_>,
    league: &mut League,
    project: &str,
    turn: &Turn,
    outcome: &mut Outcome,
) -> Result<()> {
    let Some(Inherited { effects }) = outcome.inherited.take() else { return Ok(()) };
    for effect in effects {
        let key = accounts::checkpoint_key(project, effect.account, &effect.mode);
        match CHECKPOINTS.get(txn, &key)?.and_then(|checkpoint| without(checkpoint, &effect)) {
            Some(checkpoint) => CHECKPOINTS.put(txn, &key, &checkpoint)?,
            None => CHECKPOINTS.remove(txn, &key)?,
        }
        let player_id = Account::load(txn, project, effect.account)?.player_id;
        HISTORY.remove(txn, &history_key(project, &player_id, outcome.time_unix_us, &turn.match_id()))?;
        standings::mark_stale(txn, league, project, &Player::load(txn, project, effect.account)?, &effect.mode)?;
    }
    league.inherited = league.inherited.saturating_sub(1);
    // A checkpoint is what all of its player's outcomes build on.
    league.replay_from(project, &Turn(Key::default()));
    Ok(())
}

/// A checkpoint less one match, or `None` if that was its only one.
///
/// A history has each rating exactly, and not its parts. Precision, the inverse of variance, grows by about the same
/// amount with each match, so `sigma` is estimated by that and `mu` follows.
pub(crate) fn without(checkpoint: Standing, effect: &Effect) -> Option<Standing> {
    let matches = checkpoint.matches.checked_sub(1).filter(|matches| *matches > 0)?;
    let precision = |rating: Rating| 1.0 / (rating.sigma * rating.sigma);
    let (first, now) = (precision(Rating::default()), precision(checkpoint.rating()));
    let sigma = 1.0 / (first + (now - first) * matches as f64 / checkpoint.matches as f64).sqrt();
    let mu = checkpoint.rating().ordinal() - effect.rating_change + 3.0 * sigma;
    let score_sum = checkpoint.score_sum - effect.normalized_score;
    // Which match was the last of those that are left is not known, so any outcome is taken to be later.
    Some(Standing { mu, sigma, matches, score_sum, last_unix_us: 0, ..checkpoint })
}

/// Rates a match as the earlier releases did. A replica does this for their entries in its log, so that it has what
/// the replicas have that applied those before they were upgraded.
pub(crate) fn rate_on_arrival(
    context: Context<'_>,
    project: &str,
    scored: &PreparedMatch,
    erasures: &Erasures,
) -> Result<()> {
    let Context { txn, now_ms, erasures_before, .. } = context;
    let (mode, match_id, time_unix_us) = (&scored.mode, &scored.document.key, scored.document.time_unix_us);
    let (mut contest, mut players) = (Contest::default(), Vec::new());
    for side in &scored.sides {
        let number = contest.add_side(side.result);
        for player in &side.players {
            contest.add_player(players.len(), number, 1.0);
            players.push((player, STANDINGS.get(txn, &players::standing_key(project, &player.player_id, mode))?));
        }
    }

    let before: Vec<Rating> = players.iter().map(|(_, old)| Career::of(old.as_ref()).rating()).collect();
    for ((player, old), after) in players.into_iter().zip(contest.rate_with_tau(&before, 0.0)) {
        let (player_id, career) = (&player.player_id, Career::of(old.as_ref()));
        if erasures.hide(project, erasures_before, player_id) {
            continue;
        }
        let new = Standing {
            player_id: player_id.clone(),
            mode: mode.clone(),
            display_name: player.display_name.clone(),
            mu: after.mu,
            sigma: after.sigma,
            matches: career.matches + 1,
            score_sum: career.score_sum + player.normalized_score,
            last_unix_us: old.map_or(0, |old| old.last_unix_us).max(time_unix_us),
            is_barred: false,
        };
        players::set_standing(txn, project, player_id, mode, Some(new))?;
        let step = HistoryStep {
            match_id: match_id.clone(),
            mode: mode.clone(),
            time_unix_us,
            rank: player.rank.into(),
            normalized_score: player.normalized_score,
            rating_before: career.rating().ordinal(),
            rating: after.ordinal(),
            stored_ms: now_ms,
            erasures_before,
        };
        HISTORY.put(txn, &history_key(project, player_id, time_unix_us, match_id), &step)?;
    }
    Ok(())
}
