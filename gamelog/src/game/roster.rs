//! Who is in a game.
//!
//! A [`Player`] starts as one connection in a slot. When the connection ends, or a report is made, it is merged into
//! an earlier one of the same person: the same GUID, else the same name at another time.

use std::collections::BTreeMap;

use matchspool_scoring::{MAX_PLAYERS, Privacy};
use serde::{Deserialize, Serialize};

use super::player::Player;
use crate::text::Slot;

/// Leaves room for a full server within a report's limit.
const MAX_DEPARTED: usize = MAX_PLAYERS - 256;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Roster {
    pub(crate) connected: BTreeMap<Slot, Player>,
    departed: Vec<Player>,
    /// Counts arrivals and departures, to tell which connections overlapped.
    changes: u64,
    /// Players who were forgotten for want of room.
    pub(crate) overflow: u64,
}

impl Roster {
    /// The player in a slot. A log can start in mid-game, so any mention of a slot fills it.
    pub(super) fn at(&mut self, slot: Slot) -> &mut Player {
        self.connected.entry(slot).or_insert_with(|| {
            self.changes += 1;
            Player::new(slot, self.changes)
        })
    }

    /// The player in a slot, who has just done something that only a participant can.
    pub(super) fn acting(&mut self, slot: Slot) -> &mut Player {
        let player = self.at(slot);
        if !player.begun {
            player.begin(player.arrived_at);
        }
        player.played = true;
        player
    }

    pub(super) fn disconnect(&mut self, slot: Slot, now: u64) {
        let Some(mut player) = self.connected.remove(&slot).filter(|player| player.played) else { return };
        player.stop_playing(now);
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
    pub(super) fn id_at(&self, slot: Slot, privacy: &Privacy) -> String {
        let Some(player) = self.connected.get(&slot) else { return String::new() };
        let is_namesake = |other: &&Player| other.joined_at < player.joined_at && other.is_like(player);
        player.id(self.connected.values().filter(is_namesake).count(), privacy)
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
