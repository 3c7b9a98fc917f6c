//! What the ratings keep of each match, apart from its document, and how a player's matches are found.

use std::{borrow::Cow, collections::BTreeMap};

use matchspool_model::prepared::{RatedPlayer, Side};
use matchspool_queue::{Key, KeyRange, Read, Result, Table, WriteTxn};
use matchspool_scoring::ratings::{Contest, Rating};
use prost::Message;

use super::accounts::{self, Player};
use crate::{context::continue_if, views::players::Standing};

/// By project and [`Turn`].
pub(crate) const OUTCOMES: Table<Outcome> = Table::new("outcomes");
/// By project and match id: the time of the match's [`Turn`].
pub(crate) const TIMES: Table<i64> = Table::new("outcome_times");
/// By project, account, mode and [`Turn`], for each seat of an outcome that [counts](Outcome::counts).
pub(crate) const APPEARANCES: Table<Appearance> = Table::new("appearances");

/// Damage can leave appearances without their outcome. A look-up passes over this many.
const MAX_STRAY_APPEARANCES: usize = 64;

/// Where a match comes in the order of its project's: its time, and then its id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn(pub(crate) Key);

/// One match. That of a match which is not rated has no seats, and only keeps the match's place in the order.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Outcome {
    #[prost(string, tag = "1")]
    pub(crate) mode: String,
    /// The place of each side. The winner has 1.
    #[prost(uint32, repeated, tag = "2")]
    pub(crate) places: Vec<u32>,
    #[prost(message, repeated, tag = "3")]
    pub(crate) seats: Vec<Seat>,
    /// The time of the match's document.
    #[prost(int64, tag = "4")]
    pub(crate) time_unix_us: i64,
    #[prost(int64, tag = "5")]
    pub(crate) stored_ms: i64,
    /// Whether an operator has voided the match, and whether its own report has.
    #[prost(bool, tag = "6")]
    pub(crate) is_void: bool,
    #[prost(bool, tag = "7")]
    pub(crate) is_withdrawn: bool,
    /// Set for as long as the match counts through the checkpoints, as an earlier release rated it.
    #[prost(message, optional, tag = "8")]
    pub(crate) inherited: Option<Inherited>,
}

/// One account's part in one side. A player who switched teams has several seats, which say the same of their career.
#[derive(Clone, Copy, PartialEq, Message)]
pub(crate) struct Seat {
    #[prost(uint64, tag = "1")]
    pub(crate) account: u64,
    #[prost(uint32, tag = "2")]
    pub(crate) side: u32,
    /// See [`RatedPlayer::share`].
    #[prost(double, optional, tag = "3")]
    pub(crate) share: Option<f64>,
    #[prost(uint32, tag = "4")]
    pub(crate) rank: u32,
    #[prost(double, tag = "5")]
    pub(crate) normalized_score: f64,
    #[prost(double, tag = "6")]
    pub(crate) rating_before: f64,
    #[prost(message, required, tag = "7")]
    pub(crate) after: Career,
}

/// What a player's matches in one mode come to, up to some point.
#[derive(Clone, Copy, PartialEq, Message)]
#[allow(missing_docs, reason = "the fields are those of a standing")]
pub struct Career {
    #[prost(double, tag = "1")]
    pub mu: f64,
    #[prost(double, tag = "2")]
    pub sigma: f64,
    #[prost(uint64, tag = "3")]
    pub matches: u64,
    #[prost(double, tag = "4")]
    pub score_sum: f64,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Inherited {
    #[prost(message, repeated, tag = "1")]
    pub(crate) effects: Vec<Effect>,
}

/// What an inherited match has added to one checkpoint.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Effect {
    #[prost(uint64, tag = "1")]
    pub(crate) account: u64,
    #[prost(string, tag = "2")]
    pub(crate) mode: String,
    #[prost(double, tag = "3")]
    pub(crate) rating_change: f64,
    #[prost(double, tag = "4")]
    pub(crate) normalized_score: f64,
}

/// A name is personal, so it is kept here, where an erasure finds it, and not in the outcome.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Appearance {
    #[prost(string, optional, tag = "1")]
    pub(crate) display_name: Option<String>,
}

/// A player's part in one outcome.
pub(crate) struct Sighting {
    pub(crate) turn: Turn,
    pub(crate) time_unix_us: i64,
    pub(crate) display_name: Option<String>,
    pub(crate) after: Career,
}

impl Turn {
    pub(crate) fn new(unix_us: i64, match_id: &str) -> Self {
        Self(Key::default().signed(unix_us).text(match_id))
    }

    /// That of a row of [`OUTCOMES`].
    pub(crate) fn of_row(key: &Key) -> Self {
        let mut parts = key.parts();
        let _project = parts.text();
        Self(parts.rest())
    }

    /// That of the match with this id, if it has an outcome.
    pub(crate) fn find(txn: &impl Read, project: &str, match_id: &str) -> Result<Option<Self>> {
        Ok(TIMES.get(txn, &Key::of(project).text(match_id))?.map(|unix_us| Self::new(unix_us, match_id)))
    }

    pub(crate) fn unix_us(&self) -> i64 {
        self.0.parts().signed()
    }

    pub(crate) fn match_id(&self) -> String {
        let mut parts = self.0.parts();
        let _unix_us = parts.signed();
        parts.text()
    }

    pub(crate) fn row_key(&self, project: &str) -> Key {
        Key::of(project).join(&self.0)
    }

    pub(crate) fn appearance_key(&self, project: &str, account: u64, mode: &str) -> Key {
        accounts::key(project, account).text(mode).join(&self.0)
    }
}

impl Outcome {
    /// The outcome of a match between `sides`, whose players are yet to be rated. `account_of` numbers them.
    pub(crate) fn new(
        mode: &str,
        sides: &[Side],
        mut account_of: impl FnMut(&RatedPlayer) -> Result<u64>,
    ) -> Result<Self> {
        let mut outcome = Self { mode: mode.into(), ..Self::default() };
        for (number, side) in (0..).zip(sides) {
            outcome.places.push(1 + sides.iter().filter(|other| other.result > side.result).count() as u32);
            for player in &side.players {
                let RatedPlayer { share, rank, normalized_score, .. } = *player;
                let account = account_of(player)?;
                outcome.seats.push(Seat { account, side: number, share, rank, normalized_score, ..Seat::default() });
            }
        }
        Ok(outcome)
    }

    /// The outcome of the match with this id, if it has one.
    pub(crate) fn find(txn: &impl Read, project: &str, match_id: &str) -> Result<Option<(Turn, Self)>> {
        let Some(turn) = Turn::find(txn, project, match_id)? else { return Ok(None) };
        Ok(OUTCOMES.get(txn, &turn.row_key(project))?.map(|outcome| (turn, outcome)))
    }

    /// Whether the match has a part in the ratings at all.
    pub(crate) fn stands(&self) -> bool {
        !self.is_void && !self.is_withdrawn && !self.seats.is_empty()
    }

    /// Whether it has that part through its seats.
    pub(crate) fn counts(&self) -> bool {
        self.stands() && self.inherited.is_none()
    }

    /// Whether both would move the same ratings in the same way, in whatever order they list their players.
    pub(crate) fn is_rated_like(&self, other: &Self) -> bool {
        self.agrees_with(other, |seat| (seat.share.map(f64::to_bits), seat.rank, seat.normalized_score.to_bits()))
    }

    /// Whether both have the same accounts in the same places, whatever their scores and their shares.
    pub(crate) fn has_result_of(&self, other: &Self) -> bool {
        self.agrees_with(other, |_| ())
    }

    fn agrees_with<T: Ord>(&self, other: &Self, detail: impl Fn(&Seat) -> T) -> bool {
        let sides = |outcome: &Self| {
            let mut sides: Vec<_> = outcome.places.iter().map(|place| (*place, BTreeMap::new())).collect();
            for seat in &outcome.seats {
                if let Some((_, players)) = sides.get_mut(seat.side as usize) {
                    players.insert(seat.account, detail(seat));
                }
            }
            sides.sort();
            sides
        };
        self.mode == other.mode && sides(self) == sides(other)
    }

    pub(crate) fn place_of(&self, seat: &Seat) -> Option<u32> {
        self.places.get(seat.side as usize).copied()
    }

    /// Works out what the match does to its players. `look_up` gives, for an account, a number for the player who has
    /// it, and that player's career so far. Returns each player's number, new career, and whether that is not the one
    /// which their seats had.
    pub(crate) fn rate(&mut self, mut look_up: impl FnMut(u64) -> Result<(u64, Career)>) -> Result<Vec<Rated>> {
        let mut players: Vec<Rated> = Vec::with_capacity(self.seats.len());
        let (mut indexes, mut total_shares) = (Vec::with_capacity(self.seats.len()), Vec::new());
        for seat in &self.seats {
            let (player, mut career) = look_up(seat.account)?;
            let index = players.iter().position(|known| known.player == player).unwrap_or_else(|| {
                career.matches += 1;
                career.score_sum += seat.normalized_score;
                players.push(Rated { player, career, is_changed: false });
                total_shares.push(0.0);
                players.len() - 1
            });
            total_shares[index] += seat.share.unwrap_or(1.0);
            indexes.push(index);
        }

        let mut contest = Contest::default();
        self.places.iter().for_each(|place| _ = contest.add_side(-f64::from(*place)));
        for (seat, &index) in self.seats.iter().zip(&indexes) {
            // Two merged accounts in one match are together no more than one player.
            contest.add_player(index, seat.side as usize, seat.share.unwrap_or(1.0) / total_shares[index].max(1.0));
        }
        let before: Vec<Rating> = players.iter().map(|rated| rated.career.rating()).collect();
        for (rated, Rating { mu, sigma }) in players.iter_mut().zip(contest.rate(&before)) {
            (rated.career.mu, rated.career.sigma) = (mu, sigma);
        }

        for (seat, index) in self.seats.iter_mut().zip(indexes) {
            let new = Seat { rating_before: before[index].ordinal(), after: players[index].career, ..*seat };
            players[index].is_changed |= std::mem::replace(seat, new) != new;
        }
        Ok(players)
    }

    /// Removes the rows that lead to it.
    pub(crate) fn remove_appearances(&self, txn: &WriteTxn<'_>, project: &str, turn: &Turn) -> Result<()> {
        let mut seats = self.seats.iter();
        seats.try_for_each(|seat| APPEARANCES.remove(txn, &turn.appearance_key(project, seat.account, &self.mode)))
    }

    /// Removes it with the rows that lead to it.
    pub(crate) fn remove(&self, txn: &WriteTxn<'_>, project: &str, turn: &Turn) -> Result<()> {
        self.remove_appearances(txn, project, turn)?;
        TIMES.remove(txn, &Key::of(project).text(&turn.match_id()))?;
        OUTCOMES.remove(txn, &turn.row_key(project))
    }
}

/// What one outcome made of one player.
pub(crate) struct Rated {
    pub(crate) player: u64,
    pub(crate) career: Career,
    pub(crate) is_changed: bool,
}

impl Career {
    /// That of a player with this checkpoint, or of a newcomer.
    pub(crate) fn of(checkpoint: Option<&Standing>) -> Self {
        let Rating { mu, sigma } = checkpoint.map(Standing::rating).unwrap_or_default();
        let (matches, score_sum) = checkpoint.map_or((0, 0.0), |it| (it.matches, it.score_sum));
        Self { mu, sigma, matches, score_sum }
    }

    /// The rating itself.
    pub fn rating(&self) -> Rating {
        Rating { mu: self.mu, sigma: self.sigma }
    }

    /// `standing` with this career.
    pub fn written_into(self, standing: Standing) -> Standing {
        let Self { mu, sigma, matches, score_sum } = self;
        Standing { mu, sigma, matches, score_sum, ..standing }
    }
}

impl Player {
    /// Their latest part in an outcome of `mode`, or their latest `before` some turn.
    pub(crate) fn last_sighting(
        &self,
        txn: &impl Read,
        project: &str,
        mode: &str,
        before: Option<&Turn>,
    ) -> Result<Option<Sighting>> {
        self.find_sighting(txn, project, mode, before, None)
    }

    /// Their latest part in an outcome of `mode`. That is likely to be the stored outcome `at_hand`, which is then not read again.
    pub(crate) fn last_sighting_beside(
        &self,
        txn: &impl Read,
        project: &str,
        mode: &str,
        at_hand: (&Turn, &Outcome),
    ) -> Result<Option<Sighting>> {
        self.find_sighting(txn, project, mode, None, Some(at_hand))
    }

    fn find_sighting(
        &self,
        txn: &impl Read,
        project: &str,
        mode: &str,
        before: Option<&Turn>,
        at_hand: Option<(&Turn, &Outcome)>,
    ) -> Result<Option<Sighting>> {
        let mut latest: Option<Sighting> = None;
        for account in self.accounts() {
            let found = last_sighting(txn, project, account.number, mode, before, at_hand)?;
            latest = latest.into_iter().chain(found).max_by(|a, b| a.turn.cmp(&b.turn));
        }
        Ok(latest)
    }

    /// The career that they bring to the outcome at `turn`.
    pub(crate) fn career_before(&self, txn: &impl Read, project: &str, mode: &str, turn: &Turn) -> Result<Career> {
        Ok(match self.last_sighting(txn, project, mode, Some(turn))? {
            Some(sighting) => sighting.after,
            None => Career::of(self.checkpoint(txn, project, mode)?.as_ref()),
        })
    }
}

fn last_sighting(
    txn: &impl Read,
    project: &str,
    account: u64,
    mode: &str,
    before: Option<&Turn>,
    at_hand: Option<(&Turn, &Outcome)>,
) -> Result<Option<Sighting>> {
    let prefix = accounts::key(project, account).text(mode);
    let mut range = KeyRange::under(&prefix).reversed();
    if let Some(turn) = before {
        range = range.before(prefix.clone().join(&turn.0));
    }
    for _ in 0..MAX_STRAY_APPEARANCES {
        let Some((key, Appearance { display_name })) = APPEARANCES.first(txn, &range)? else { break };
        let turn = Turn(key.after(&prefix));
        let outcome = match at_hand {
            Some((own_turn, outcome)) if *own_turn == turn => Some(Cow::Borrowed(outcome)),
            _ => OUTCOMES.get(txn, &turn.row_key(project))?.map(Cow::Owned),
        };
        if let Some(outcome) = outcome
            && let Some(seat) = outcome.seats.iter().find(|seat| seat.account == account)
        {
            return Ok(Some(Sighting { turn, time_unix_us: outcome.time_unix_us, display_name, after: seat.after }));
        }
        range = range.before(key);
    }
    Ok(None)
}

/// Makes the rows that lead to the outcome under `key` again, should damage have cost any.
pub(crate) fn reindex(txn: &WriteTxn<'_>, key: &Key, outcome: &Outcome) -> Result<()> {
    let (project, turn) = (key.parts().text(), Turn::of_row(key));
    for seat in outcome.seats.iter().filter(|_| outcome.counts()) {
        let key = turn.appearance_key(&project, seat.account, &outcome.mode);
        APPEARANCES.put_if_absent(txn, &key, &Appearance::default())?;
    }
    TIMES.put_if_absent(txn, &Key::of(&project).text(&turn.match_id()), &turn.unix_us())
}

/// The outcomes of `project` from the one with the key `from` on, until `take` has had enough. Returns the key of the
/// first that it was not given, if there is one.
pub(crate) fn read_from(
    txn: &impl Read,
    project: &str,
    from: &[u8],
    mut take: impl FnMut(Turn, Outcome) -> bool,
) -> Result<Option<Vec<u8>>> {
    let (mut wants_more, mut next) = (true, None);
    OUTCOMES.scan(txn, &KeyRange::under(&Key::of(project)).from(from.into()), |key, outcome| {
        if wants_more {
            wants_more = take(Turn::of_row(&key), outcome);
        } else {
            next = Some(key.as_bytes().into());
        }
        continue_if(next.is_none())
    })?;
    Ok(next)
}
