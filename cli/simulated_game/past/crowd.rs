//! Who plays on each day. Newcomers keep arriving, and some of them stay.

use fastrand::Rng;
use matchspool_proto::hash_player_id;

use crate::simulated_game::matches::{REGULARS, guid};

/// How many come for the first time, by day. The game was mentioned somewhere on the fourth.
const NEWCOMERS: [usize; 7] = [30, 16, 14, 46, 28, 18, 15];

/// The share of newcomers that ever come back, and how likely one of those is to play on any day.
const STAYING_SHARE: f64 = 0.45;
const DAILY_SHARE: f64 = 0.7;

const NAME_ENDINGS: [&str; 14] =
    ["fall", "wing", "byte", "root", "song", "burn", "step", "mark", "wake", "horn", "tide", "gale", "lock", "vale"];

#[derive(Clone)]
pub(super) struct Person {
    pub(super) name: String,
    pub(super) hashed_id: String,
    /// From 1 down to about a half, as on the live servers.
    pub(super) skill: f64,
}

pub(super) struct Crowd<'a> {
    namespace: &'a str,
    today: Vec<Person>,
    /// Those who may come back.
    staying: Vec<Person>,
    days: usize,
    arrived: usize,
}

impl<'a> Crowd<'a> {
    pub(super) fn new(namespace: &'a str) -> Self {
        let mut crowd = Self { namespace, today: Vec::new(), staying: Vec::new(), days: 0, arrived: 0 };
        crowd.staying =
            REGULARS.iter().zip(0..).map(|(name, place)| crowd.person(name, 1.0 - 0.04 * f64::from(place))).collect();
        crowd
    }

    pub(super) fn begin_day(&mut self, random: &mut Rng) {
        self.today = self.staying.iter().filter(|_| random.f64() < DAILY_SHARE).cloned().collect();
        for _ in 0..NEWCOMERS[self.days % NEWCOMERS.len()] {
            let (start, ending) = (self.arrived % REGULARS.len(), self.arrived / REGULARS.len() % NAME_ENDINGS.len());
            let newcomer =
                self.person(&format!("{}{}", REGULARS[start], NAME_ENDINGS[ending]), 0.62 + 0.2 * random.f64());
            self.staying.extend((random.f64() < STAYING_SHARE).then(|| newcomer.clone()));
            self.today.push(newcomer);
            self.arrived += 1;
        }
        self.days += 1;
    }

    /// So many different players of today's.
    pub(super) fn some(&self, count: usize, random: &mut Rng) -> Vec<&Person> {
        random.choose_multiple(&self.today, count)
    }

    fn person(&self, name: &str, skill: f64) -> Person {
        Person { name: name.into(), hashed_id: hash_player_id(self.namespace, &guid(name)), skill }
    }
}
