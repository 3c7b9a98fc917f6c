//! Deciding between two reports of one match, and scoring the one that stands.

use std::{cmp::Ordering, sync::Arc};

use matchspool_queue::Result;
use matchspool_scoring::Report;
use sha2::{Digest, Sha256};

use crate::{
    Item, ItemKind, Origin,
    engine::Context,
    item::Body,
    results::Results,
    views::{
        documents::{self, Collection, Locator, MatchStanding, NewDocument},
        players,
    },
};

impl Results<'_> {
    /// Scores and stores `report`, unless the match already has a report as good. Says whether it did.
    /// `records` is what it was assembled from, and `sent_unix_us` stands in for a missing end time.
    pub(super) fn publish_match(
        &mut self,
        origin: &Arc<Origin>,
        mut report: Report,
        records: u64,
        sent_unix_us: i64,
    ) -> Result<bool> {
        let Context { txn, config, .. } = self.context;
        let locate = |id: &str| documents::locate(txn, &origin.project, Collection::Matches, id);
        let mut stored = locate(report.match_id())?;
        if stored.as_ref().is_some_and(|stored| stored.standing().server_id != origin.server.id) {
            let taken = report.match_id().to_owned();
            report.set_match_id(suffixed(&taken, &origin.server.id));
            report.warn("match/id-taken", format!("another server has already reported a match {taken:?}"));
            stored = locate(report.match_id())?;
        }

        let standing = MatchStanding {
            server_id: origin.server.id.clone(),
            complete: report.is_complete(),
            duration_ms: report.duration_ms().unwrap_or(0),
            records,
            reported_revision: report.revision(),
        };
        if stored.as_ref().is_some_and(|stored| !supersedes(&standing, &stored.standing())) {
            return Ok(false);
        }
        if origin.namespace_mismatch {
            report.warn("players/namespace", "the server hashes player ids in another namespace than the project's");
        }

        let is_first = stored.is_none();
        let first_complete = standing.complete && !stored.as_ref().is_some_and(|stored| stored.standing().complete);
        let revision = report.revision().max(stored.map_or(0, |stored| stored.revision).saturating_add(1));
        let mut document = config.rules.score(&report, revision).to_value();
        document["project"] = origin.project.as_str().into();
        document["serverId"] = origin.server.id.as_str().into();

        let key = report.match_id().to_owned();
        let ended_us = report.end_unix_ms().map(|ms| origin.not_in_future(ms.saturating_mul(1000)));
        let time_unix_us = ended_us.unwrap_or(sent_unix_us);
        let (collection, input) = (Collection::Matches, &report.to_json());
        let new = NewDocument { collection, origin, key: &key, time_unix_us, document: &document, input };
        documents::put(self.context, new, Locator { revision, standing: Some(standing), ..Locator::default() })?;
        if first_complete {
            players::rate(self.context, &origin.project, &key, time_unix_us, &document)?;
        }

        let (origin, body) = (origin.clone(), Body::Document(document));
        self.emit(Item { kind: ItemKind::Match, key, revision, is_first, time_unix_us, origin, body })?;
        Ok(true)
    }
}

/// Complete beats incomplete, a longer incomplete beats a shorter, then the higher revision wins, and then the first.
fn supersedes(new: &MatchStanding, old: &MatchStanding) -> bool {
    let length = |it: &MatchStanding| if it.complete { (0, 0) } else { (it.duration_ms, it.records) };
    let order = new.complete.cmp(&old.complete).then(length(new).cmp(&length(old)));
    order.then(new.reported_revision.cmp(&old.reported_revision)) == Ordering::Greater
}

/// The same for every report that the server sends under the taken id.
fn suffixed(match_id: &str, server_id: &str) -> String {
    format!("{match_id}~{}", hex::encode(&Sha256::digest(server_id)[..6]))
}
