//! A stored set of numbers that come mostly in order, such as one source's sequence numbers.

/// Past this many gaps, the oldest is given up: whatever would have filled it then counts as present.
const MAX_RANGES: usize = 1 << 16;

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct NumberSet {
    /// The start and the exclusive end of each range, ascending.
    #[prost(uint64, repeated, tag = "1")]
    bounds: Vec<u64>,
}

impl NumberSet {
    /// Adds `number`, and says whether it is new.
    pub(crate) fn insert(&mut self, number: u64) -> bool {
        let Some(next) = number.checked_add(1) else { return false };
        let at = self.bounds.partition_point(|&bound| bound <= number);
        if at % 2 == 1 {
            return false;
        }
        let extends_previous = at > 0 && self.bounds[at - 1] == number;
        let meets_next = self.bounds.get(at) == Some(&next);
        match (extends_previous, meets_next) {
            (true, true) => drop(self.bounds.drain(at - 1..=at)),
            (true, false) => self.bounds[at - 1] = next,
            (false, true) => self.bounds[at] = number,
            (false, false) => drop(self.bounds.splice(at..at, [number, next])),
        }
        if self.bounds.len() > 2 * MAX_RANGES {
            self.bounds.drain(1..3);
        }
        true
    }

    /// Whether every number from 0 through `last` is there.
    pub(crate) fn has_all_through(&self, last: u64) -> bool {
        matches!(self.bounds[..], [0, end, ..] if end > last)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_is_a_set_whose_ranges_merge(numbers in vec(0..20u64, 0..80)) {
            let (mut set, mut model) = (NumberSet::default(), BTreeSet::new());
            for number in numbers {
                prop_assert_eq!(set.insert(number), model.insert(number));
                prop_assert_eq!(set.has_all_through(number), (0..=number).all(|it| model.contains(&it)));
            }
            let ranges = model.iter().filter(|&&number| !model.contains(&(number + 1))).count();
            prop_assert_eq!(set.bounds.len(), 2 * ranges);
        }
    }
}
