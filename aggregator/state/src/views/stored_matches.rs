//! Reading a stored match in order to write it again.

use matchspool_model::{DataKind, Facet, Origin, documents::Document};
use matchspool_prepare::StoredMatch;
use matchspool_proto::v1::Server;
use matchspool_queue::{Key, Read, Result};

use super::{documents, fleet::SERVERS};
use crate::erasures::{self, Erasures};

/// The match with this id, if it is stored. `erasures` are the pending ones.
pub fn get(txn: &impl Read, erasures: &Erasures, project: &str, match_id: &str) -> Result<Option<StoredMatch>> {
    let Some(address) = documents::find(txn, project, DataKind::Matches, match_id)? else { return Ok(None) };
    let Some(stored) = address.load(txn)? else { return Ok(None) };
    let [session_id, build] =
        [Facet::Session, Facet::Build].map(|facet| stored.values_of(facet).next().unwrap_or_default());
    let Some(Document::Match(scored)) = stored.open(project, DataKind::Matches, erasures) else { return Ok(None) };

    // A match does not keep its origin. Sinks get the rest of that from what its server last said of itself.
    let latest = SERVERS.get(txn, &Key::of(project).text(&scored.server_id))?.unwrap_or_default().origin.server;
    let server = Server { id: scored.server_id.clone(), build, ..latest };
    let origin = Origin { project: project.into(), session_id, server, ..Origin::default() };
    let (time_unix_us, erasures) = (address.time_unix_us(), txn.last_number(erasures::COUNTER)?);
    Ok(Some(StoredMatch { scored: *scored, origin, time_unix_us, erasures }))
}
