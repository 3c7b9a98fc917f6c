//! The ratings of a span of dates: those that its matches would give if there had never been any others.

use std::collections::{HashMap, hash_map::Entry};

use matchspool_queue::{Key, KeyRange, Read, Result};

use super::{
    accounts::Account,
    outcomes::{Career, OUTCOMES},
};
use crate::context::continue_if;

/// The most places of players in matches that one season is worked out from. That takes a few seconds.
pub const MAX_SEATS: usize = 4_000_000;

/// Which matches make a season.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// Only those of this mode.
    pub mode: Option<String>,
    /// Only those that ended at this time or later.
    pub since_unix_us: Option<i64>,
    /// Only those that ended before this time.
    pub until_unix_us: Option<i64>,
}

/// A season's leaderboard.
#[derive(Debug, Default)]
pub struct Season {
    /// Best first, in the order of their [`place`](SeasonStanding::place).
    pub standings: Vec<SeasonStanding>,
    /// How many seats it was worked out from. If that is over [`MAX_SEATS`], it has no standings.
    pub seats: usize,
}

/// One player's rating in one mode, over a season.
#[derive(Debug, Clone)]
pub struct SeasonStanding {
    /// The player's main account.
    pub account: u64,
    /// The game mode.
    pub mode: String,
    /// What their matches came to.
    pub career: Career,
    /// When the latest of them ended.
    pub last_unix_us: i64,
}

impl Season {
    /// Rates the matches of `span` from scratch.
    pub fn work_out(txn: &impl Read, project: &str, span: &Span) -> Result<Self> {
        let at = |unix_us| Key::of(project).signed(unix_us);
        let range = KeyRange::under(&Key::of(project)).from(at(span.since_unix_us.unwrap_or(i64::MIN)));
        let range = range.before(at(span.until_unix_us.unwrap_or(i64::MAX)));

        let mut players: HashMap<u64, u64> = HashMap::new();
        let mut careers: HashMap<String, HashMap<u64, (Career, i64)>> = HashMap::new();
        let (mut seats, mut failure) = (0, None);
        OUTCOMES.scan(txn, &range, |_, mut outcome| {
            seats += outcome.seats.len().max(1);
            if outcome.stands() && span.mode.as_ref().is_none_or(|mode| *mode == outcome.mode) {
                let careers = careers.entry(outcome.mode.clone()).or_default();
                let all_rated = outcome.rate(|account| {
                    let player = match players.entry(account) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(unknown) => {
                            *unknown.insert(Account::load(txn, project, account)?.merged_into.unwrap_or(account))
                        }
                    };
                    Ok((player, careers.get(&player).map_or_else(|| Career::of(None), |(career, _)| *career)))
                });
                match all_rated {
                    Ok(all) => careers.extend(all.iter().map(|it| (it.player, (it.career, outcome.time_unix_us)))),
                    Err(error) => failure = Some(error),
                }
            }
            continue_if(seats <= MAX_SEATS && failure.is_none())
        })?;
        failure.map_or(Ok(()), Err)?;

        let mut standings = Vec::new();
        for (mode, careers) in careers.into_iter().filter(|_| seats <= MAX_SEATS) {
            let standing = |(account, (career, last_unix_us))| SeasonStanding {
                account,
                mode: mode.clone(),
                career,
                last_unix_us,
            };
            standings.extend(careers.into_iter().map(standing));
        }
        standings.sort_by_cached_key(|standing| std::cmp::Reverse(standing.place()));
        Ok(Self { standings, seats })
    }
}

impl SeasonStanding {
    /// A key by which the better of two is the higher.
    pub fn place(&self) -> Key {
        Key::default().signed((self.career.rating().ordinal() * 1e6) as i64).number(self.account).text(&self.mode)
    }
}
