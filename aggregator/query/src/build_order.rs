//! Which of two builds is the later.
//!
//! That goes by number if they are named like versions, since a rollback or a canary upsets the order in which builds are
//! first seen, and otherwise it goes by that order.

use std::{cmp::Ordering, collections::HashMap, ops::ControlFlow};

use matchspool_queue::{KeyRange, Table};
use matchspool_state::views::fleet::BUILDS;
use prost::Message;

use crate::{error::Result, project::ProjectSnapshot};

/// A project's builds.
pub(crate) struct BuildOrder(HashMap<String, Outline>);

/// The fields of a build's totals that its place depends on, under the same tags.
#[derive(Clone, Copy, PartialEq, Message)]
struct Outline {
    #[prost(int64, tag = "1")]
    first_unix_us: i64,
    #[prost(uint64, tag = "5")]
    observed_us: u64,
}

/// What a suffix begins with if it marks a build from before the release. Others, such as `-hotfix1` and those of
/// `git describe`, are as likely to come after it.
const BEFORE_RELEASE: [&str; 7] = ["alpha", "beta", "dev", "nightly", "pre", "rc", "snapshot"];

/// A build's name as a version. A release comes after its candidates.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    numbers: Vec<u64>,
    is_release: bool,
}

impl BuildOrder {
    pub(crate) fn read(project: &ProjectSnapshot<'_>) -> Result<Self> {
        let (mut builds, prefix) = (HashMap::new(), project.key());
        Table::<Outline>::new(BUILDS.name()).scan(project.txn, &KeyRange::under(&prefix), |key, outline| {
            builds.insert(key.after(&prefix).parts().text(), outline);
            ControlFlow::Continue(())
        })?;
        Ok(Self(builds))
    }

    /// A build that has not been seen is taken to date from `unknown_unix_us`.
    pub(crate) fn compare(&self, one: &str, other: &str, unknown_unix_us: i64) -> Ordering {
        let first_seen = |name: &str| self.0.get(name).map_or(unknown_unix_us, |build| build.first_unix_us);
        let by_number = Version::parse(one).zip(Version::parse(other)).map(|(one, other)| one.cmp(&other));
        by_number.unwrap_or(Ordering::Equal).then_with(|| first_seen(one).cmp(&first_seen(other)))
    }

    /// Every build, with whether it has sent heartbeats. They go by number only if all of those are named like versions.
    pub(crate) fn newest_first(&self) -> Vec<(&str, bool)> {
        let by_number = self.0.iter().all(|(name, build)| build.observed_us == 0 || Version::parse(name).is_some());
        let mut builds: Vec<_> = self.0.iter().collect();
        builds.sort_by_cached_key(|(name, build)| {
            (Version::parse(name).filter(|_| by_number), build.first_unix_us, *name)
        });
        builds.into_iter().rev().map(|(name, build)| (name.as_str(), build.observed_us > 0)).collect()
    }
}

impl Version {
    /// Reads a name such as `v1.12.0-rc1`.
    fn parse(name: &str) -> Option<Self> {
        let name = name.trim_start_matches('v').split('+').next()?;
        let (numbers, suffix) = name.split_once('-').unwrap_or((name, ""));
        let is_release = !BEFORE_RELEASE.iter().any(|word| suffix.to_ascii_lowercase().starts_with(word));
        let numbers = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers, is_release })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_by_number_and_other_names_by_first_sight() {
        let sorted = |names: [&str; 3]| {
            let builds = names
                .into_iter()
                .zip(0..)
                .map(|(name, first_unix_us)| (name.into(), Outline { first_unix_us, observed_us: 1 }));
            BuildOrder(builds.collect()).newest_first().into_iter().map(|(name, _)| name.to_owned()).collect::<Vec<_>>()
        };

        assert_eq!(sorted(["1.10.0", "1.9.2", "v1.10.0-rc1"]), ["1.10.0", "v1.10.0-rc1", "1.9.2"]);
        assert_eq!(sorted(["v3.0", "v3.0-12-gabc", "v2.9-hotfix"]), ["v3.0-12-gabc", "v3.0", "v2.9-hotfix"]);
        assert_eq!(sorted(["9fe1", "77", "03ab"]), ["03ab", "77", "9fe1"]);
    }
}
