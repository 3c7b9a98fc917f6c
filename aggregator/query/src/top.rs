//! Picking the first few of many values, without holding the rest.

use std::collections::BinaryHeap;

/// The lowest values among those that it has been offered.
pub(crate) struct Top<T> {
    kept: BinaryHeap<T>,
    limit: usize,
}

impl<T: Ord> Top<T> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { kept: BinaryHeap::new(), limit }
    }

    pub(crate) fn offer(&mut self, value: T) {
        if self.kept.len() < self.limit {
            self.kept.push(value);
        } else if let Some(mut highest) = self.kept.peek_mut()
            && value < *highest
        {
            *highest = value;
        }
    }

    /// The values that were kept, lowest first.
    pub(crate) fn into_sorted(self) -> Vec<T> {
        self.kept.into_sorted_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_what_a_sort_would_put_first() {
        for (limit, expected) in [(0, &[][..]), (3, &[1, 1, 2]), (9, &[1, 1, 2, 5, 7, 9])] {
            let mut top = Top::new(limit);
            [7, 1, 9, 2, 5, 1].into_iter().for_each(|value| top.offer(value));

            assert_eq!(top.into_sorted(), expected);
        }
    }
}
