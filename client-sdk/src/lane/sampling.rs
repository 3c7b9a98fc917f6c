//! What the sender and the sampler tell each other about one recorder's slow frames.

use std::{
    collections::VecDeque,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use crate::unwind::Trace;

/// The sender takes samples many times a second, so this many are those of a few long frames.
const MAX_WAITING: usize = 128;

#[derive(Default)]
pub(crate) struct Sampling {
    budget_us: AtomicI64,
    samples: Mutex<VecDeque<Sample>>,
}

/// Where a thread was while its tick was overdue.
pub(crate) struct Sample {
    /// The number of the tick that was overdue.
    pub(crate) frame: u64,
    /// How much of the wait it stands for.
    pub(crate) span_us: i64,
    pub(crate) trace: Trace,
}

impl Sampling {
    /// `None` while no sample is wanted: the budget is not known yet, or no more spikes are sent.
    pub(crate) fn budget_us(&self) -> Option<i64> {
        Some(self.budget_us.load(Relaxed)).filter(|&budget_us| budget_us > 0)
    }

    pub(crate) fn set_budget_us(&self, budget_us: Option<i64>) {
        self.budget_us.store(budget_us.unwrap_or(0), Relaxed);
    }

    pub(crate) fn add(&self, sample: Sample) {
        let mut samples = self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        if samples.len() < MAX_WAITING {
            samples.push_back(sample);
        }
    }

    /// Takes the samples from before the tick with this number.
    pub(crate) fn take_up_to(&self, frame: u64) -> Vec<Sample> {
        let mut samples = self.samples.lock().unwrap_or_else(PoisonError::into_inner);
        std::iter::from_fn(|| samples.pop_front_if(|sample| sample.frame <= frame)).collect()
    }
}
