//! Finding the project behind a key.

use std::{
    collections::{BTreeMap, HashMap},
    net::IpAddr,
    sync::Arc,
};

use matchspool_proto::{Key, namespace_fingerprint};
use matchspool_scoring::Privacy;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use crate::{ApiKey, Project, Retry, http::Room, rate::Bucket};

/// Every key that the collector accepts.
#[derive(Debug, Default)]
pub struct Keyring {
    by_id: HashMap<String, Arc<Credential>>,
}

/// A key together with its project.
#[derive(Debug)]
pub struct Credential {
    pub(crate) project: Arc<Project>,
    pub(crate) terms: ApiKey,
    pub(crate) key: Key,
    pub(crate) namespace_fingerprint: u64,
    pub(crate) privacy: Privacy,
    /// What its project's HTTP requests may take.
    pub(crate) room: Room,
    bucket: Mutex<Bucket>,
}

/// Why a set of keys cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyringError {
    /// One of the project's keys is too short.
    #[error("project {0}: {1}")]
    TooShort(String, matchspool_proto::KeyTooShort),
    /// A key has to say which project it stands for, and on which terms.
    #[error("the same key is given twice, in project {0} and in project {1}")]
    Repeated(String, String),
}

impl Keyring {
    /// Indexes the keys of `projects`.
    pub fn new(projects: &[Project]) -> Result<Self, KeyringError> {
        Self::with_id_fields(projects, &BTreeMap::new())
    }

    /// Like [`new`](Self::new). `id_fields` has, by project, the names of further fields that hold a player's id.
    pub fn with_id_fields(
        projects: &[Project],
        id_fields: &BTreeMap<String, Vec<String>>,
    ) -> Result<Self, KeyringError> {
        let mut by_id = HashMap::new();
        for project in projects {
            let (shared, room) = (Arc::new(project.clone()), Room::of_project());
            let privacy = Privacy::new(&project.namespace).drop_display_names(project.drop_display_names);
            let privacy = privacy.id_fields(id_fields.get(&project.name).into_iter().flatten());
            for terms in &project.keys {
                let key =
                    Key::new(&terms.secret).map_err(|error| KeyringError::TooShort(project.name.clone(), error))?;
                let credential = Arc::new(Credential {
                    project: shared.clone(),
                    terms: terms.clone(),
                    key,
                    namespace_fingerprint: namespace_fingerprint(&project.namespace),
                    privacy: privacy.clone(),
                    room: room.clone(),
                    bucket: Mutex::new(Bucket::new(terms.records_per_second)),
                });
                if let Some(first) = by_id.insert(credential.key.id().to_owned(), credential) {
                    return Err(KeyringError::Repeated(first.project.name.clone(), project.name.clone()));
                }
            }
        }
        Ok(Self { by_id })
    }

    /// The key that a gRPC stream names. An id proves nothing; only a signature does.
    pub fn by_id(&self, id: &str) -> Option<Arc<Credential>> {
        self.by_id.get(id).cloned()
    }

    /// The key that an HTTP request bears. The lookup is by hash, and the comparison takes constant time.
    pub fn by_secret(&self, secret: &str) -> Option<Arc<Credential>> {
        let credential = self.by_id(Key::new(secret).ok()?.id())?;
        bool::from(credential.terms.secret.as_bytes().ct_eq(secret.as_bytes())).then_some(credential)
    }
}

impl Credential {
    /// Whether the key may be used from `address`. With an allowlist, an unknown address may not.
    pub fn allows(&self, address: Option<IpAddr>) -> bool {
        let networks = &self.terms.allowed_networks;
        networks.is_empty()
            || address.is_some_and(|address| networks.iter().any(|network| network.contains(&address.to_canonical())))
    }

    pub(crate) fn take_rate(&self, records: u64, now_ms: i64) -> Result<(), Retry> {
        self.bucket.lock().take(records.max(1), now_ms).map_err(|wait_ms| Retry::OverRate { wait_ms })
    }
}
