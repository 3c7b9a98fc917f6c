//! One player of a game, and what they have done.

use std::cell::OnceCell;

use matchspool_scoring::Privacy;
use serde::{Deserialize, Serialize};

use crate::text::{Slot, plain_name};

/// Who a player is.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Profile {
    pub(crate) name: String,
    /// Already hashed.
    pub(crate) guid: Option<String>,
    pub(crate) is_bot: bool,
    /// The number of the last team that they played on; 0 for none.
    pub(crate) team: i32,
    pub(crate) spectating: bool,
    /// Until there is a userinfo, the name is taken from kills and scores.
    pub(crate) from_userinfo: bool,
    /// The id of a player without a namesake. Every kill needs two, and hashing is slow.
    #[serde(skip)]
    id: OnceCell<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Player {
    pub(crate) profile: Profile,
    /// A line other than the userinfo has marked this connection as a bot's.
    pub(crate) has_bot_account: bool,
    pub(crate) tally: Tally,
    pub(crate) played: bool,
    pub(crate) scoreboard: Option<i32>,
    pub(crate) running_total: Option<i32>,
    pub(crate) streak: u64,
    /// In a round: since when they have been alive, and when they last died.
    pub(crate) alive_since: Option<u64>,
    pub(crate) died_at: Option<u64>,
    /// These two count the roster's changes, not time.
    pub(crate) left_at: Option<u64>,
    pub(crate) joined_at: u64,
    pub(crate) begun: bool,
    /// The second of the game at which they connected or stopped watching; 0 if the log does not show it.
    pub(crate) arrived_at: u64,
    /// The second from which their time is not yet in the tally. `None` while they are not playing.
    pub(crate) playing_since: Option<u64>,
    /// The side that they are on, as an index of [`Tally::seconds_on_side`].
    pub(crate) side: Option<usize>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Tally {
    /// +1 a frag, −1 a team kill or a death by one's own or the world's hand.
    pub(crate) points: i64,
    pub(crate) frags: u64,
    pub(crate) team_kills: u64,
    pub(crate) deaths: u64,
    pub(crate) best_streak: u64,
    pub(crate) captures: u64,
    pub(crate) returns: u64,
    pub(crate) carrier_kills: u64,
    pub(crate) assists: u64,
    pub(crate) control_ticks: u64,
    pub(crate) points_seized: u64,
    pub(crate) survival_seconds: u64,
    /// All the time as a player, on a team or not.
    pub(crate) seconds_played: u64,
    /// In the order of the scoreboard.
    pub(crate) seconds_on_side: [u64; 2],
    /// Whether they changed sides during play. A log shows that even if it has no clock.
    pub(crate) has_switched: bool,
}

impl Profile {
    pub(super) fn rename(&mut self, name: String) {
        if name != self.name {
            (self.name, self.id) = (name, OnceCell::new());
        }
    }

    /// A line without a GUID does not take away the one that another gave.
    pub(super) fn set_guid(&mut self, guid: Option<String>) {
        if guid.is_some() && guid != self.guid {
            (self.guid, self.id) = (guid, OnceCell::new());
        }
    }
}

impl Player {
    pub(super) fn new(slot: Slot, joined_at: u64) -> Self {
        Self { profile: Profile { name: format!("Player {slot}"), ..Profile::default() }, joined_at, ..Self::default() }
    }

    /// The hashed id. `namesakes` counts the different people before this one who would get the same.
    pub(crate) fn id(&self, namesakes: usize, privacy: &Privacy) -> String {
        let key = self.profile.guid.as_ref().unwrap_or(&self.profile.name);
        match namesakes {
            0 => self.profile.id.get_or_init(|| privacy.player_id(key)).clone(),
            // No name has a backslash, so this is nobody else's id.
            _ => privacy.player_id(&format!("{key}\\{}", namesakes + 1)),
        }
    }

    pub(crate) fn has_left(&self) -> bool {
        self.left_at.is_some() || self.profile.spectating
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let (this, other) = (&self.profile, &other.profile);
        this.guid == other.guid && (this.guid.is_some() || this.name == other.name)
    }

    /// Takes a name from a line's free text, unless a userinfo has given a better one.
    pub(super) fn overhear_name(&mut self, name: &str) {
        if !self.profile.from_userinfo {
            let name = plain_name(name);
            if !name.is_empty() {
                self.profile.rename(name);
            }
        }
    }

    /// They are in the game from the second `since` on, as a player unless they are spectating.
    pub(super) fn begin(&mut self, since: u64) {
        self.begun = true;
        if !self.profile.spectating {
            self.played = true;
            self.playing_since.get_or_insert(since);
        }
    }

    /// Brings the tally of their time up to `now`.
    pub(super) fn count_time(&mut self, now: u64) {
        let Some(since) = self.playing_since.as_mut() else { return };
        let seconds = now.saturating_sub(std::mem::replace(since, now));
        self.tally.seconds_played = self.tally.seconds_played.saturating_add(seconds);
        if let Some(on_side) = self.side.and_then(|side| self.tally.seconds_on_side.get_mut(side)) {
            *on_side = on_side.saturating_add(seconds);
        }
    }

    /// They have left, or gone to watch.
    pub(super) fn stop_playing(&mut self, now: u64) {
        self.leave_round(now);
        self.count_time(now);
        self.playing_since = None;
    }

    pub(super) fn leave_round(&mut self, now: u64) {
        if let Some(since) = self.alive_since.take() {
            self.tally.survival_seconds = self.tally.survival_seconds.saturating_add(now.saturating_sub(since));
        }
    }
}

impl Tally {
    pub(super) fn add(&mut self, other: &Self) {
        self.has_switched |= other.has_switched;
        self.points += other.points;
        self.frags += other.frags;
        self.team_kills += other.team_kills;
        self.deaths += other.deaths;
        self.best_streak = self.best_streak.max(other.best_streak);
        self.captures += other.captures;
        self.returns += other.returns;
        self.carrier_kills += other.carrier_kills;
        self.assists += other.assists;
        self.control_ticks += other.control_ticks;
        self.points_seized += other.points_seized;
        self.survival_seconds = self.survival_seconds.saturating_add(other.survival_seconds);
        self.seconds_played = self.seconds_played.saturating_add(other.seconds_played);
        self.seconds_on_side =
            [0, 1].map(|side| self.seconds_on_side[side].saturating_add(other.seconds_on_side[side]));
    }
}
