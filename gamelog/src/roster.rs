//! Who is in a game, and what each has done.
//!
//! A [`Player`] starts as one connection in a slot. When the connection ends, or a report is made, it is merged into
//! an earlier one of the same person: the same GUID, else the same name at another time.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use matchspool_scoring::{MAX_PLAYERS, Privacy};
use serde::{Deserialize, Serialize};

use crate::line::{Info, Slot, plain_name};

/// Leaves room for a full server within a report's limit.
const MAX_DEPARTED: usize = MAX_PLAYERS - 256;

const SPECTATORS: i32 = 3;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Roster {
    pub(crate) connected: BTreeMap<Slot, Player>,
    departed: Vec<Player>,
    /// Counts arrivals and departures, to tell which connections overlapped.
    changes: u64,
    /// Players who were forgotten for want of room.
    pub(crate) overflow: u64,
}

/// What a player's userinfo says of them.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Profile {
    pub(crate) name: String,
    /// Already hashed.
    pub(crate) guid: Option<String>,
    pub(crate) is_bot: bool,
    /// The last team that they played on; 0 for none.
    pub(crate) team: i32,
    pub(crate) spectating: bool,
    /// Until there is a userinfo, the name is taken from kills and scores.
    pub(crate) from_userinfo: bool,
    /// The id of a player without a namesake. Every kill needs two, and hashing is slow.
    #[serde(skip)]
    id: OnceCell<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Player {
    pub(crate) profile: Profile,
    pub(crate) tally: Tally,
    pub(crate) played: bool,
    pub(crate) scoreboard: Option<i32>,
    pub(crate) running_total: Option<i32>,
    pub(crate) streak: u64,
    /// In a round: since when they have been alive, and when they last died.
    pub(crate) alive_since: Option<u64>,
    pub(crate) died_at: Option<u64>,
    pub(crate) left_at: Option<u64>,
    pub(crate) joined_at: u64,
    pub(crate) begun: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Tally {
    /// +1 a frag, −1 a team kill or a death by one's own or the world's hand.
    pub(crate) points: i64,
    pub(crate) frags: u64,
    pub(crate) deaths: u64,
    pub(crate) best_streak: u64,
    pub(crate) captures: u64,
    pub(crate) returns: u64,
    pub(crate) carrier_kills: u64,
    pub(crate) assists: u64,
    pub(crate) control_ticks: u64,
    pub(crate) points_seized: u64,
    pub(crate) survival_seconds: u64,
}

impl Roster {
    /// The player in a slot. A log can start in mid-game, so any mention of a slot fills it.
    pub(crate) fn at(&mut self, slot: Slot) -> &mut Player {
        self.connected.entry(slot).or_insert_with(|| {
            self.changes += 1;
            let profile = Profile { name: format!("Player {slot}"), ..Profile::default() };
            Player { profile, joined_at: self.changes, ..Player::default() }
        })
    }

    /// The player in a slot, who has just done something that only a participant can.
    pub(crate) fn acting(&mut self, slot: Slot) -> &mut Player {
        let player = self.at(slot);
        (player.begun, player.played) = (true, true);
        player
    }

    pub(crate) fn begin(&mut self, slot: Slot) {
        let player = self.at(slot);
        player.begun = true;
        player.played |= !player.profile.spectating;
    }

    pub(crate) fn set_profile(&mut self, slot: Slot, profile: Profile) {
        let player = self.at(slot);
        player.played |= player.begun && !profile.spectating;
        let team = if profile.spectating { player.profile.team } else { profile.team };
        let guid = profile.guid.or(player.profile.guid.take());
        player.profile = Profile { team, guid, ..profile };
    }

    pub(crate) fn disconnect(&mut self, slot: Slot, now: u64) {
        let Some(mut player) = self.connected.remove(&slot).filter(|player| player.played) else { return };
        player.leave_round(now);
        self.changes += 1;
        player.left_at = Some(self.changes);

        merge(&mut self.departed, player);
        if self.departed.len() > MAX_DEPARTED {
            self.departed.pop();
            self.overflow += 1;
        }
    }

    /// Everyone who played, each once, in order of arrival.
    pub(crate) fn participants(&self) -> Vec<Player> {
        let mut participants = self.departed.clone();
        for player in self.connected.values().filter(|player| player.played) {
            merge(&mut participants, player.clone());
        }
        participants.sort_by_key(|player| player.joined_at);
        participants
    }

    /// The id of the player in a slot as it stands now. A later rename changes the id of a player without a GUID.
    pub(crate) fn id_at(&self, slot: Slot, privacy: &Privacy) -> String {
        let Some(player) = self.connected.get(&slot) else { return String::new() };
        let is_namesake = |other: &&Player| other.joined_at < player.joined_at && other.is_like(player);
        player.id(self.connected.values().filter(is_namesake).count(), privacy)
    }
}

impl Profile {
    pub(crate) fn read(slot: Slot, info: Info<'_>, privacy: &Privacy) -> Self {
        let name = plain_name(info.get("n").unwrap_or_default());
        let team = info.number("t").unwrap_or(0);

        Self {
            name: if name.is_empty() { format!("Player {slot}") } else { name },
            guid: info.get("id").map(str::trim).filter(|id| !id.is_empty()).map(|id| privacy.player_id(id)),
            is_bot: info.get("skill").is_some(),
            team,
            spectating: team == SPECTATORS,
            from_userinfo: true,
            id: OnceCell::new(),
        }
    }
}

impl Player {
    /// The hashed id. `namesakes` counts the different people before this one who would get the same.
    pub(crate) fn id(&self, namesakes: usize, privacy: &Privacy) -> String {
        let key = self.profile.guid.as_ref().unwrap_or(&self.profile.name);
        match namesakes {
            0 => self.profile.id.get_or_init(|| privacy.player_id(key)).clone(),
            // No name has a backslash, so this is nobody else's id.
            _ => privacy.player_id(&format!("{key}\\{}", namesakes + 1)),
        }
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let (this, other) = (&self.profile, &other.profile);
        this.guid == other.guid && (this.guid.is_some() || this.name == other.name)
    }

    /// Takes a name from a line's free text, unless a userinfo has given a better one.
    pub(crate) fn overhear_name(&mut self, name: &str) {
        if !self.profile.from_userinfo {
            let name = plain_name(name);
            if !name.is_empty() && name != self.profile.name {
                (self.profile.name, self.profile.id) = (name, OnceCell::new());
            }
        }
    }

    pub(crate) fn leave_round(&mut self, now: u64) {
        if let Some(since) = self.alive_since.take() {
            self.tally.survival_seconds += now.saturating_sub(since);
        }
    }
}

fn merge(players: &mut Vec<Player>, mut later: Player) {
    // A dropped connection lingers until it times out, so with a GUID an overlap is still one person.
    let is_same = |earlier: &&mut Player| {
        let is_over = |left_at| later.profile.guid.is_some() || left_at < later.joined_at;
        earlier.is_like(&later) && earlier.left_at.is_some_and(is_over)
    };
    let Some(earlier) = players.iter_mut().find(is_same) else { return players.push(later) };

    later.tally.add(&earlier.tally);
    later.running_total = later.running_total.or(earlier.running_total);
    later.scoreboard = later.scoreboard.or(earlier.scoreboard);
    later.joined_at = later.joined_at.min(earlier.joined_at);
    *earlier = later;
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.points += other.points;
        self.frags += other.frags;
        self.deaths += other.deaths;
        self.best_streak = self.best_streak.max(other.best_streak);
        self.captures += other.captures;
        self.returns += other.returns;
        self.carrier_kills += other.carrier_kills;
        self.assists += other.assists;
        self.control_ticks += other.control_ticks;
        self.points_seized += other.points_seized;
        self.survival_seconds += other.survival_seconds;
    }
}
