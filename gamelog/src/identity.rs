//! Names a game by its own lines, since many logs have no dates and repeat `InitGame:` exactly.
//!
//! A game's id is a hash of the server's id and of its lines through its first kill, or its end if that comes first.
//! Those lines never change as a log grows. Should a game open exactly like a recent one, it is named at its end
//! instead: if it also went on the same way it is a copy, and otherwise all of its lines name it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// How many games' openings are remembered.
const RECENT_GAMES: usize = 1024;

/// 2¹²⁸ divided by the golden ratio, made odd.
const MULTIPLIER: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

/// A 128-bit hash of the lines so far. Unlike a library hasher's, its state can be saved in a checkpoint.
/// Match ids depend on it, so it can never change.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Fingerprint(u128);

impl Fingerprint {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks::<16>();
        let mut last = [0; 16];
        last[..rest.len()].copy_from_slice(rest);
        last[15] = rest.len() as u8 + 1;

        for word in words.iter().chain([&last]) {
            // Each step can be undone, so two logs that differ in one word never get the same fingerprint.
            let mixed = (self.0 ^ u128::from_le_bytes(*word)).wrapping_mul(MULTIPLIER);
            self.0 = (mixed ^ (mixed >> 64)).wrapping_mul(MULTIPLIER);
        }
    }

    pub(crate) fn match_id(self, server_id: &str) -> String {
        let digest = Sha256::new().chain_update(server_id).chain_update([0]).chain_update(self.0.to_be_bytes());
        format!("log-{}", hex::encode(&digest.finalize()[..10]))
    }
}

/// Recent games' openings, each with the fingerprint of its whole game once that has ended.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Openings(VecDeque<(Fingerprint, Option<Fingerprint>)>);

impl Openings {
    /// Remembers an opening, and says whether it is new.
    pub(crate) fn open(&mut self, opening: Fingerprint) -> bool {
        if self.0.iter().any(|(known, _)| *known == opening) {
            return false;
        }
        if self.0.len() >= RECENT_GAMES {
            self.0.pop_front();
        }
        self.0.push_back((opening, None));
        true
    }

    /// The fingerprint that names a game, now that it has ended.
    pub(crate) fn close(&mut self, opening: Fingerprint, whole: Fingerprint) -> Fingerprint {
        let first = self.0.iter_mut().rev().find(|(known, _)| *known == opening);
        if first.is_none_or(|(_, first)| *first.get_or_insert(whole) == whole) { opening } else { whole }
    }
}
