//! How long and how much of each kind of data is kept.

use std::time::Duration;

use crate::DataKind;

/// The limits of every kind of data.
#[derive(Debug, Clone)]
pub struct Retention([Limit; DataKind::ALL.len()]);

/// Whichever is reached first, the oldest data goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    /// The longest that it is kept.
    pub max_age: Duration,
    /// The most disk that it takes, with its indexes, over all projects.
    pub max_bytes: u64,
}

impl Retention {
    /// The limit of one kind.
    pub fn limit(&self, kind: DataKind) -> Limit {
        self.0[kind as usize]
    }

    /// Changes the limit of one kind.
    pub fn set(&mut self, kind: DataKind, limit: Limit) {
        self.0[kind as usize] = limit;
    }

    /// The longest that one kind is kept.
    #[doc(hidden)]
    pub fn max_age_ms(&self, kind: DataKind) -> i64 {
        i64::try_from(self.limit(kind).max_age.as_millis()).unwrap_or(i64::MAX)
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self(DataKind::ALL.map(|kind| {
            let (days, mib) = kind.default_days_and_mib();
            Limit { max_age: Duration::from_hours(days * 24), max_bytes: mib << 20 }
        }))
    }
}
