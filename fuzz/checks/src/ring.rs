//! The flight recorder of a dead process.

use std::sync::LazyLock;

use matchspool_proto::limits::MAX_BATCH_BYTES;
use matchspool_sdk::simulation::parse_ring_file;
use prost::Message;

const RING: &[u8] = include_bytes!("../../../client-sdk/tests/fixtures/v2.ring");

static WORDS_IN_USE: LazyLock<Vec<usize>> =
    LazyLock::new(|| (0..RING.len() / 8).filter(|&word| RING.as_chunks::<8>().0[word] != [0; 8]).collect());

/// A ring file is large and nearly all zeros, so `input` is damage to a real one: edits of ten bytes, each a place
/// and a mask for the word there. What is left over cuts the file short.
pub fn check(input: &[u8]) {
    let mut ring = RING.to_vec();
    let (edits, rest) = input.as_chunks::<10>();
    let words = ring.as_chunks_mut::<8>().0;
    for [low, high, mask @ ..] in edits {
        let word = match *high {
            // One edit in two lands on a word that is in use, or just after it.
            0x80.. => WORDS_IN_USE[usize::from(*low) % WORDS_IN_USE.len()] + usize::from(high.saturating_sub(0xf0)),
            _ => usize::from(u16::from_le_bytes([*low, *high])),
        } % words.len();
        words[word] = (u64::from_le_bytes(words[word]) ^ u64::from_le_bytes(*mask)).to_le_bytes();
    }
    if let [a, b, c] = *rest {
        ring.truncate(u32::from_le_bytes([a, b, c, 0]) as usize % RING.len());
    }

    if let Ok(remains) = parse_ring_file(&ring) {
        assert!(remains.crash.ring.is_sorted_by_key(|row| row.time_us));
        assert!(remains.crash.encoded_len() < MAX_BATCH_BYTES);
    }
}
