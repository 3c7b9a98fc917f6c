//! The times with which the latest entries of a cluster's log have stamped rows.
//!
//! A replica's timeline knows the clocks of the entries that it has applied. An entry that comes after those may have been stamped by a
//! clock that is far behind, and its rows then look old although they are new. Every replica keeps the same stamps, so all spare the same rows.

use matchspool_queue::CLOCK_TOLERANCE_MS;
use prost::Message;

/// Earlier releases kept no stamps. They all stop at the first entry of this version, so from there on every replica has the same.
pub(crate) const FIRST_LOG_VERSION: u32 = 6;

/// Past this many, the two oldest are taken for one, which can only spare more rows.
const MAX_RUNS: usize = 16;

#[derive(Clone, PartialEq, Message)]
pub(crate) struct RecentStamps {
    /// Both their sequence numbers and their stamps rise.
    #[prost(message, repeated, tag = "1")]
    runs: Vec<Run>,
}

/// Entries that follow one another, back to the end of the run before.
#[derive(Clone, Copy, PartialEq, Message)]
struct Run {
    #[prost(uint64, tag = "1")]
    last_sequence: u64,
    #[prost(int64, tag = "2")]
    lowest_ms: i64,
}

impl RecentStamps {
    /// The log's next entry has this number and this time.
    pub(crate) fn note(&mut self, sequence: u64, stamp_ms: i64) {
        self.runs.retain(|run| run.lowest_ms < stamp_ms);
        match self.runs.last_mut() {
            Some(run) if stamp_ms.saturating_sub(run.lowest_ms) <= CLOCK_TOLERANCE_MS => run.last_sequence = sequence,
            _ => self.runs.push(Run { last_sequence: sequence, lowest_ms: stamp_ms }),
        }
        if self.runs.len() > MAX_RUNS {
            self.runs[0].last_sequence = self.runs.remove(1).last_sequence;
        }
    }

    /// No entry after the one with this number has an earlier time. It is `None` if there is no such entry.
    pub(crate) fn lowest_after(&self, sequence: u64) -> Option<i64> {
        self.runs.iter().find(|run| run.last_sequence > sequence).map(|run| run.lowest_ms)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_is_never_too_late_and_is_close_for_the_latest_entries(steps_ms in vec(-100_000..300_000i64, 1..80)) {
            let (mut recent, mut stamps_ms) = (RecentStamps::default(), Vec::new());
            for step_ms in steps_ms {
                let stamp_ms = stamps_ms.last().unwrap_or(&0) + step_ms;
                stamps_ms.push(stamp_ms);
                recent.note(stamps_ms.len() as u64, stamp_ms);
            }
            for applied in 0..stamps_ms.len() {
                let (found_ms, lowest_ms) = (recent.lowest_after(applied as u64).unwrap(), stamps_ms[applied..].iter().min().unwrap());
                prop_assert!(found_ms <= *lowest_ms);
                prop_assert!(lowest_ms - found_ms <= CLOCK_TOLERANCE_MS || stamps_ms.len() - applied >= MAX_RUNS);
            }
            prop_assert_eq!(recent.lowest_after(stamps_ms.len() as u64), None);
            prop_assert!(recent.runs.len() <= MAX_RUNS);
        }
    }
}
