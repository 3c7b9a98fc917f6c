//! How much time has really passed, so that a clock alone makes nothing old.
//!
//! Rows are stamped with whatever a clock reads, right or wrong. Age is counted in *seen* time, which passes only while
//! the service runs. The timeline knows, for every clock that has stamped rows, how far it was ahead of seen time and
//! when it was last used. From that follows which stamps a row of a given age can have.

use std::ops::RangeInclusive;

use prost::Message;

use crate::{Key, Read, Result, Table, WriteTxn, transaction::META};

const TIMELINE: Table<Timeline> = Table::new(META);

/// A clock that steps by no more than this is believed, and so is a stop that is no longer.
pub const CLOCK_TOLERANCE_MS: i64 = 60_000;

/// How much seen time a crash may lose. It is within the tolerance, so a quick restart loses none.
const SAVING_INTERVAL_MS: i64 = CLOCK_TOLERANCE_MS / 2;

/// Past this many, the two that are closest are taken for one, which can only make rows seem younger.
const MAX_CLOCKS: usize = 64;

/// The time that a service has seen pass, and the clocks that it has gone by.
#[derive(Clone, PartialEq, Message)]
pub struct Timeline {
    #[prost(sint64, tag = "1")]
    seen_ms: i64,
    /// The seen time at which the timeline began. Earlier rows may have been stamped by any clock.
    #[prost(sint64, tag = "2")]
    began_ms: i64,
    /// What the service's own clock last read.
    #[prost(sint64, tag = "3")]
    own_reading_ms: i64,
    /// In the order of their leads.
    #[prost(message, repeated, tag = "4")]
    clocks: Vec<Clock>,
}

/// A clock, for as long as it ran steadily. After a jump or a stop, it counts as another.
#[derive(Clone, Copy, PartialEq, Message)]
struct Clock {
    /// How far it was ahead of seen time, at least and at most.
    #[prost(sint64, tag = "1")]
    least_lead_ms: i64,
    #[prost(sint64, tag = "2")]
    most_lead_ms: i64,
    /// The seen time at which it was last used.
    #[prost(sint64, tag = "3")]
    used_ms: i64,
}

impl Timeline {
    /// The one that a store has saved, if it has.
    pub fn load(txn: &impl Read) -> Result<Option<Self>> {
        TIMELINE.get(txn, &key())
    }

    /// For a store that has rows and no timeline. It is taken to have run until its `newest_stamp_ms`, and to have stopped.
    pub fn resumed_at(newest_stamp_ms: i64) -> Self {
        let at = newest_stamp_ms;
        let mut timeline = Self { seen_ms: at, began_ms: at, own_reading_ms: at, clocks: Vec::new() };
        timeline.note(at);
        timeline
    }

    /// The service's own clock reads `now_ms`, and a clock that cannot be set has gone on by `elapsed_ms` since the last
    /// tick. Returns how far the own clock has jumped, if it has.
    pub fn tick(&mut self, now_ms: i64, elapsed_ms: i64) -> Option<i64> {
        let step_ms = now_ms.saturating_sub(self.own_reading_ms);
        let jump_ms = Some(step_ms.saturating_sub(elapsed_ms)).filter(|it| it.saturating_abs() > CLOCK_TOLERANCE_MS);
        self.seen_ms = self.seen_ms.saturating_add(if jump_ms.is_some() { elapsed_ms } else { step_ms });
        let had_own_clock = std::mem::replace(&mut self.own_reading_ms, now_ms) != 0;
        self.note(now_ms);
        jump_ms.filter(|_| had_own_clock)
    }

    /// Like [`tick`](Self::tick), for a caller who vouches that the time up to `now_ms` has passed.
    pub fn believe(&mut self, now_ms: i64) {
        if self.own_reading_ms == 0 {
            *self = Self::resumed_at(now_ms);
        }
        self.tick(now_ms, now_ms.saturating_sub(self.own_reading_ms).max(0));
    }

    /// Rows are about to be stamped with `stamp_ms`, by whichever clock.
    pub fn note(&mut self, stamp_ms: i64) {
        let (lead_ms, used_ms) = (stamp_ms.saturating_sub(self.seen_ms), self.seen_ms);
        if let Some(clock) = self.clocks.iter_mut().find(|clock| clock.could_lead_by(lead_ms)) {
            clock.used_ms = clock.used_ms.max(used_ms);
            return;
        }
        let index = self.clocks.partition_point(|clock| clock.least_lead_ms < lead_ms);
        self.clocks.insert(index, Clock { least_lead_ms: lead_ms, most_lead_ms: lead_ms, used_ms });
        if self.clocks.len() > MAX_CLOCKS {
            self.thin_out();
        }
    }

    /// The stamps that a row can have if it is no older than `age_ms`. Any other is certain to be older.
    pub fn stamps_within(&self, age_ms: i64) -> RangeInclusive<i64> {
        let since_ms = self.seen_ms.saturating_sub(age_ms);
        let clocks = || self.clocks.iter().filter(|clock| clock.used_ms >= since_ms);
        let lowest = clocks().map(|clock| since_ms.saturating_add(clock.least_lead_ms)).min();
        let highest = clocks().map(|clock| clock.used_ms.saturating_add(clock.most_lead_ms)).max();
        let highest = highest.filter(|_| since_ms >= self.began_ms).unwrap_or(i64::MAX);
        lowest.unwrap_or(i64::MIN)..=highest.saturating_add(2 * CLOCK_TOLERANCE_MS)
    }

    /// What was stamped before this is certain to be older than `age_ms`.
    pub fn oldest_ms(&self, age_ms: i64) -> i64 {
        *self.stamps_within(age_ms).start()
    }

    /// Whether the store can have rows that are `age_ms` old.
    pub fn reaches_back(&self, age_ms: i64) -> bool {
        self.seen_ms >= age_ms
    }

    /// Whether the saved timeline lacks a clock of this one, or is too far behind it.
    pub fn needs_saving(&self, txn: &impl Read) -> Result<bool> {
        let saved = Self::load(txn)?.unwrap_or_default();
        let is_alike = |(own, saved): (&Clock, &Clock)| {
            (own.least_lead_ms, own.most_lead_ms) == (saved.least_lead_ms, saved.most_lead_ms)
                && own.used_ms.saturating_sub(saved.used_ms) < SAVING_INTERVAL_MS
        };
        let is_saved = self.own_reading_ms.saturating_sub(saved.own_reading_ms).saturating_abs() < SAVING_INTERVAL_MS
            && self.clocks.len() == saved.clocks.len()
            && self.clocks.iter().zip(&saved.clocks).all(is_alike);
        Ok(!self.clocks.is_empty() && !is_saved)
    }

    /// Stores it.
    pub fn save(&self, txn: &WriteTxn<'_>) -> Result<()> {
        TIMELINE.put(txn, &key(), self)
    }

    /// Merges two neighbours. Those that were used longest ago are least likely to matter.
    fn thin_out(&mut self) {
        let last_use = |index: &usize| self.clocks[index - 1].used_ms.max(self.clocks[*index].used_ms);
        let gap = |index: &usize| self.clocks[*index].least_lead_ms.saturating_sub(self.clocks[index - 1].most_lead_ms);
        let Some(index) = (1..self.clocks.len()).min_by_key(|index| (last_use(index), gap(index))) else { return };
        let (later, earlier) = (self.clocks.remove(index), &mut self.clocks[index - 1]);
        (earlier.most_lead_ms, earlier.used_ms) = (later.most_lead_ms, earlier.used_ms.max(later.used_ms));
    }
}

impl Clock {
    fn could_lead_by(self, lead_ms: i64) -> bool {
        let least_ms = self.least_lead_ms.saturating_sub(CLOCK_TOLERANCE_MS);
        (least_ms..=self.most_lead_ms.saturating_add(CLOCK_TOLERANCE_MS)).contains(&lead_ms)
    }
}

fn key() -> Key {
    Key::of("timeline")
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const DAY_MS: i64 = 86_400_000;
    const START_MS: i64 = 20_000 * DAY_MS;

    fn started() -> Timeline {
        let mut timeline = Timeline::default();
        assert_eq!(timeline.tick(START_MS, 0), None);
        timeline
    }

    #[test]
    fn a_steady_clock_is_believed_to_the_millisecond() {
        let mut timeline = started();
        assert_eq!(timeline.tick(START_MS + 5 * DAY_MS + 700, 5 * DAY_MS), None);
        assert_eq!(timeline.oldest_ms(DAY_MS), START_MS + 4 * DAY_MS + 700);
    }

    #[test]
    fn a_long_stop_ages_nothing_until_the_time_is_seen_to_pass() {
        let (mut timeline, back_ms) = (started(), START_MS + 400 * DAY_MS);
        assert_eq!(timeline.tick(back_ms, 0), Some(400 * DAY_MS));
        assert_eq!(timeline.oldest_ms(7 * DAY_MS), START_MS - 7 * DAY_MS);

        timeline.tick(back_ms + 8 * DAY_MS, 8 * DAY_MS);
        assert_eq!(timeline.oldest_ms(7 * DAY_MS), back_ms + DAY_MS);
    }

    #[test]
    fn what_a_wrong_clock_stamped_grows_old_like_the_rest() {
        let (mut timeline, wrong_ms) = (started(), START_MS + 400 * DAY_MS);
        timeline.tick(wrong_ms, 1000);
        timeline.tick(START_MS + 2000, 1000);
        assert!(timeline.stamps_within(1500).contains(&wrong_ms));

        timeline.tick(START_MS + 2 * DAY_MS, 2 * DAY_MS - 2000);
        assert!(!timeline.stamps_within(DAY_MS).contains(&wrong_ms));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_jumps_make_a_row_seem_older_than_it_is(
            steps in vec((0..DAY_MS, prop_oneof![Just(0), -500..500i64]), 1..300),
            age_ms in 0..40 * DAY_MS,
        ) {
            let (mut timeline, mut passed_ms, mut rows) = (started(), 0, Vec::new());
            for (elapsed_ms, error_days) in steps {
                passed_ms += elapsed_ms;
                let reading_ms = START_MS + passed_ms + error_days * DAY_MS;
                timeline.tick(reading_ms, elapsed_ms);
                rows.push((passed_ms, reading_ms));

                let stamps = timeline.stamps_within(age_ms);
                let mut young = rows.iter().filter(|(stored_ms, _)| passed_ms - stored_ms <= age_ms);
                prop_assert!(young.all(|(_, stamp_ms)| stamps.contains(stamp_ms)));
            }
        }
    }
}
