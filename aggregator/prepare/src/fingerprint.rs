//! What makes two crashes the same crash, going by their texts. That is for those without a [stack](matchspool_model::grouping).

use matchspool_proto::v1::Crash;
use sha2::{Digest, Sha256};

/// The frames of a stack that tell one crash from another; further out, they only say how the game got there.
const FRAMES: usize = 8;

/// Frames that every panic has, and the lines that say where a frame's source is.
const NOISE: [&str; 8] = ["std::", "core::", "<std::", "<core::", "<alloc::", "__rust", "matchspool_sdk::", "at "];

/// The reason, and the innermost frames or else the message, all without the numbers that vary from run to run.
pub(crate) fn of(crash: &Crash) -> String {
    let lines = crash.backtrace.lines().map(without_number_and_address);
    let mut telling_lines: Vec<&str> = lines
        .filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.starts_with(noise)))
        .take(FRAMES)
        .collect();
    if telling_lines.is_empty() {
        telling_lines.extend(crash.message.lines().next());
    }

    let mut digest = Sha256::new();
    for line in [crash.reason.as_str()].into_iter().chain(telling_lines) {
        line.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !varies(word))
            .for_each(|word| digest.update(word));
        digest.update([0]);
    }
    hex::encode(&digest.finalize()[..8])
}

fn without_number_and_address(frame: &str) -> &str {
    let frame = frame.trim_start().trim_start_matches('#');
    let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
    let numbers = frame.split_whitespace().take_while(is_number);
    numbers.fold(frame, |rest, word| rest.trim_start().trim_start_matches(word)).trim_start()
}

/// A number, an address, or the hash that ends a Rust symbol.
fn varies(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
        || word.strip_prefix('h').is_some_and(|rest| rest.len() == 16 && rest.bytes().all(|b| b.is_ascii_hexdigit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(reason: &str, message: &str, backtrace: &str) -> String {
        of(&Crash { reason: reason.into(), message: message.into(), backtrace: backtrace.into(), ..Default::default() })
    }

    #[test]
    fn numbers_and_addresses_do_not_split_a_group() {
        assert_eq!(print("panic", "index 7 of 3", ""), print("panic", "index 12 of 4", ""));
        assert_eq!(
            print("SIGSEGV", "a", "  0: std::rt\n  1: game::step::h0123456789abcdef\n   at game.rs:10"),
            print("SIGSEGV", "b", "#3 0x7f3a game::step::hfedcba9876543210\n   at other.rs:12"),
        );
    }

    #[test]
    fn other_causes_and_places_do() {
        assert_ne!(print("SIGSEGV", "", ""), print("SIGABRT", "", ""));
        assert_ne!(print("panic", "no such map", ""), print("panic", "no such team", ""));
        assert_ne!(print("panic", "", "0: game::step"), print("panic", "", "0: game::load"));
    }
}
