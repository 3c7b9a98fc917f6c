//! A hash that never changes.

use serde::{Deserialize, Serialize};

/// 2¹²⁸ divided by the golden ratio, made odd.
const MULTIPLIER: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;

/// A 128-bit hash of what has been added. Unlike a library hasher's, its state can be saved in a checkpoint.
/// Match ids depend on it, so it can never change.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Fingerprint(u128);

impl Fingerprint {
    pub(crate) const EMPTY: Self = Self(0);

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

    pub(crate) fn to_bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }
}
