//! Which of a process's game loops speaks for it. The frames of a worker thread say nothing about the server.

/// A recorder that is made this close to the end of the main one is its replacement, as after a change of map.
const HANDOVER_US: i64 = 1_000_000;

/// Without a replacement, any other loop takes over after this long.
const VACANCY_US: i64 = 10_000_000;

/// It is the oldest recorder that ticks.
#[derive(Default)]
pub(super) struct MainLoop {
    recorder: Option<u32>,
    closed_us: Option<i64>,
}

/// A loop that has just ticked.
pub(super) struct Candidate {
    pub(super) recorder: u32,
    pub(super) made_us: i64,
    pub(super) is_first_tick: bool,
}

impl MainLoop {
    pub(super) fn is(&self, recorder: u32) -> bool {
        self.recorder == Some(recorder)
    }

    pub(super) fn is_other_than(&self, recorder: u32) -> bool {
        self.recorder.is_some_and(|main| main != recorder)
    }

    pub(super) fn consider(&mut self, candidate: &Candidate, now_us: i64) {
        let takes_over = match (self.recorder, self.closed_us) {
            (None, _) => true,
            (Some(main), None) => candidate.is_first_tick && candidate.recorder < main,
            (Some(_), Some(closed_us)) => {
                candidate.is_first_tick
                    || candidate.made_us + HANDOVER_US >= closed_us
                    || now_us >= closed_us + VACANCY_US
            }
        };
        if takes_over {
            *self = Self { recorder: Some(candidate.recorder), closed_us: None };
        }
    }

    pub(super) fn note_closed(&mut self, recorder: u32, now_us: i64) {
        if self.is(recorder) {
            self.closed_us.get_or_insert(now_us);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_gives_way_to_an_older_loop_and_to_that_ones_replacement() {
        let mut main = MainLoop::default();
        let tick = |main: &mut MainLoop, recorder, made_s: i64, is_first_tick, now_s: i64| {
            main.consider(&Candidate { recorder, made_us: made_s * 1_000_000, is_first_tick }, now_s * 1_000_000);
            main.recorder.unwrap()
        };
        assert_eq!(
            [tick(&mut main, 1, 0, true, 0), tick(&mut main, 0, 0, true, 2), tick(&mut main, 1, 0, false, 3)],
            [1, 0, 0]
        );
        main.note_closed(0, 60_000_000);
        assert_eq!(
            [tick(&mut main, 1, 0, false, 61), tick(&mut main, 2, 62, true, 63), tick(&mut main, 1, 0, false, 99)],
            [0, 2, 2]
        );
        main.note_closed(2, 100_000_000);
        assert_eq!(tick(&mut main, 1, 0, false, 110), 1);
    }
}
