//! Sharing a costly answer among those who ask the same question at about the same time.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// While this many questions have an answer kept, further ones are computed for each who asks.
const MAX_QUESTIONS: usize = 64;

/// The answers that were computed lately, by their question.
pub(crate) struct RecentAnswers<Q, A> {
    slots: Mutex<BTreeMap<Q, Arc<Slot<A>>>>,
    max_age: Duration,
}

/// It is locked while its answer is computed, so that others wait for that answer.
type Slot<A> = Mutex<Option<Kept<A>>>;

struct Kept<A> {
    answer: Arc<A>,
    computed_at: Instant,
}

impl<Q: Ord, A> RecentAnswers<Q, A> {
    pub(crate) fn new(max_age: Duration) -> Self {
        Self { slots: Mutex::default(), max_age }
    }

    /// A recent answer to `question`, or else a new one. Only an answer that `is_costly` is kept for others.
    pub(crate) fn get_or_compute<E>(
        &self,
        question: Q,
        compute: impl FnOnce() -> Result<A, E>,
        is_costly: impl FnOnce(&A) -> bool,
    ) -> Result<Arc<A>, E> {
        let slot = self.slot(question);
        let mut kept = slot.lock();
        if let Some(answer) = self.if_fresh(kept.as_ref()) {
            return Ok(answer.clone());
        }

        let answer = Arc::new(compute()?);
        *kept = is_costly(&answer).then(|| Kept { answer: answer.clone(), computed_at: Instant::now() });
        Ok(answer)
    }

    fn slot(&self, question: Q) -> Arc<Slot<A>> {
        let mut slots = self.slots.lock();
        // Nobody can have locked a slot that only the map holds, so this never waits for a computation.
        slots.retain(|_, slot| Arc::strong_count(slot) > 1 || self.if_fresh(slot.lock().as_ref()).is_some());

        let has_room = slots.len() < MAX_QUESTIONS || slots.contains_key(&question);
        if has_room { slots.entry(question).or_default().clone() } else { Arc::default() }
    }

    fn if_fresh<'a>(&self, kept: Option<&'a Kept<A>>) -> Option<&'a Arc<A>> {
        kept.filter(|kept| kept.computed_at.elapsed() < self.max_age).map(|kept| &kept.answer)
    }
}

#[cfg(test)]
mod tests {
    use std::{
        convert::Infallible,
        sync::atomic::{AtomicU32, Ordering},
    };

    use super::*;

    /// Asks `question`, and returns the number of the computation that answered it.
    fn ask(recent: &RecentAnswers<usize, u32>, computations: &AtomicU32, question: usize, is_costly: bool) -> u32 {
        let compute = || Ok::<_, Infallible>(computations.fetch_add(1, Ordering::Relaxed));
        *recent.get_or_compute(question, compute, |_| is_costly).unwrap()
    }

    #[test]
    fn those_who_ask_at_once_share_one_computation() {
        let (recent, computations) = (RecentAnswers::new(Duration::MAX), AtomicU32::new(0));

        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(ask(&recent, &computations, 0, true), 0));
            }
        });

        assert_eq!(ask(&recent, &computations, 1, true), 1);
    }

    #[test]
    fn a_cheap_or_old_answer_is_computed_again() {
        for (max_age, is_costly) in [(Duration::MAX, false), (Duration::ZERO, true)] {
            let (recent, computations) = (RecentAnswers::new(max_age), AtomicU32::new(0));

            assert_eq!([0, 0].map(|question| ask(&recent, &computations, question, is_costly)), [0, 1]);
        }
    }

    #[test]
    fn only_so_many_answers_are_kept() {
        let (recent, computations) = (RecentAnswers::new(Duration::MAX), AtomicU32::new(0));

        for question in 0..MAX_QUESTIONS * 2 {
            assert_eq!(ask(&recent, &computations, question, true), question as u32);
        }

        assert_eq!(recent.slots.lock().len(), MAX_QUESTIONS);
    }
}
