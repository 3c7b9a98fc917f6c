//! What the store knows about events that their own batch does not say.

use std::collections::HashMap;

use matchspool_model::{DataKind, Origin, command::MatchName, documents::Document, prepared::PreparedBatch};
use matchspool_proto::v1::{MatchRecord, Server, match_record::Change};
use matchspool_queue::{Read, Result};
use matchspool_state::{Erasures, intake::open_matches, views::documents};
use matchspool_tables::events::Place;
use prost::Message;

/// Looks each thing up once.
pub(crate) struct Circumstances<'a, R> {
    txn: &'a R,
    /// By session and match.
    places: HashMap<String, HashMap<String, Place>>,
    /// By session.
    servers: HashMap<String, Option<Server>>,
}

impl<'a, R: Read> Circumstances<'a, R> {
    pub(crate) fn new(txn: &'a R) -> Self {
        Self { txn, places: HashMap::new(), servers: HashMap::new() }
    }

    /// Where the match was played that a batch from `origin` calls `match_id`. It is empty if no such match is known.
    pub(crate) fn place(&mut self, origin: &Origin, match_id: &str) -> Result<Place> {
        if let Some(place) = self.places.get(&origin.session_id).and_then(|places| places.get(match_id)) {
            return Ok(place.clone());
        }
        let (project, session_id) = (origin.project.clone(), origin.session_id.clone());
        let place =
            match open_matches::start_of(self.txn, &MatchName { project, session_id, match_id: match_id.into() })? {
                Some(start) => Place { map: start.map, mode: start.mode },
                None => match self.document(origin, DataKind::Matches, match_id)? {
                    // Two servers may well both call a match "1".
                    Some(Document::Match(scored)) if scored.server_id == origin.server.id => {
                        Place { map: scored.map().unwrap_or_default().into(), mode: scored.mode }
                    }
                    _ => Place::default(),
                },
            };
        self.places.entry(origin.session_id.clone()).or_default().insert(match_id.into(), place.clone());
        Ok(place)
    }

    /// Notes the matches that `batch` starts or reports, which the store will not have until after its events are sealed.
    pub(crate) fn learn_places(&mut self, batch: &PreparedBatch) {
        let started = batch.match_logs.iter().filter_map(|log| {
            let Change::Start(start) = MatchRecord::decode(log.records.first()?.encoded.clone()).ok()?.change? else {
                return None;
            };
            Some((log.match_id.clone(), Place { map: start.map, mode: start.mode }))
        });
        let reported = batch.records.iter().flat_map(|records| &records.matches).filter_map(|prepared| {
            let Document::Match(scored) = prepared.document.packed.open(&prepared.document.key, 1)? else {
                return None;
            };
            Some((scored.match_id.clone(), Place { map: scored.map().unwrap_or_default().into(), mode: scored.mode }))
        });
        for (match_id, place) in reported.chain(started) {
            self.places.entry(batch.origin.session_id.clone()).or_default().insert(match_id, place);
        }
    }

    /// Gives a batch that an earlier release stored the environment and the labels of its session.
    pub(crate) fn add_labels(&mut self, origin: &mut Origin) -> Result<()> {
        if !self.servers.contains_key(&origin.session_id) {
            let server = match self.document(origin, DataKind::Sessions, &origin.session_id)? {
                Some(Document::Session(it)) => {
                    Some(Server { environment: it.server.environment, labels: it.server.labels, ..Server::default() })
                }
                _ => None,
            };
            self.servers.insert(origin.session_id.clone(), server);
        }
        if let Some(Some(server)) = self.servers.get(&origin.session_id).cloned() {
            (origin.server.environment, origin.server.labels) = (server.environment, server.labels);
        }
        Ok(())
    }

    /// Nothing that is taken from it is about a player, so no erasure is applied.
    fn document(&self, origin: &Origin, kind: DataKind, key: &str) -> Result<Option<Document>> {
        let stored = documents::get(self.txn, &origin.project, kind, key)?;
        Ok(stored.and_then(|stored| stored.open(&origin.project, kind, &Erasures::default())))
    }
}
