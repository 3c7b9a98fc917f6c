//! Keeps raw ids, addresses and, on request, names out of everything that is stored. Every route goes by these rules.

mod records;
mod scrubber;
mod shapes;

use std::sync::Arc;

use matchspool_proto::{FieldName, hash_player_id};
use serde_json::{Map, Value};

pub(crate) use self::scrubber::{LOWEST_ACCOUNT_NUMBER, Scrubber};

/// How a project hides who its players are.
#[derive(Clone)]
pub struct Privacy {
    namespace: String,
    drop_display_names: bool,
    id_fields: Arc<[FieldName]>,
}

impl Privacy {
    /// Hashes ids within `namespace`, and keeps display names.
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), drop_display_names: false, id_fields: Arc::default() }
    }

    /// Whether to remove display names as well.
    #[must_use]
    pub fn drop_display_names(mut self, drop: bool) -> Self {
        self.drop_display_names = drop;
        self
    }

    /// The names of further fields and attributes that hold a player's id. Case and separators do not matter.
    #[must_use]
    pub fn id_fields(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.id_fields = names.into_iter().map(|name| FieldName::new(name.as_ref())).collect();
        self
    }

    /// The stored form of an id: `sha256:` and the hash of the namespace, a zero byte and the id.
    /// An id that already has that form is kept.
    pub fn player_id(&self, id: &str) -> String {
        hash_player_id(&self.namespace, id)
    }

    /// Hashes the ids and addresses in any JSON document, at any depth.
    pub fn scrub(&self, document: &mut Value) {
        Scrubber::new(self).document(document);
    }

    /// The same for a record's attributes. The ids in them, and `player_id`, are also hashed wherever else they are mentioned.
    pub fn scrub_attributes(&self, attributes: &mut Map<String, Value>, player_id: Option<&str>) {
        let mut scrubber = Scrubber::new(self);
        player_id.into_iter().for_each(|raw| scrubber.learn_id(raw, &self.player_id(raw)));
        scrubber.attributes(attributes);
    }

    /// Whether the project has named this field as one that holds a player's id.
    pub(crate) fn is_own_id_field(&self, field: &FieldName) -> bool {
        self.id_fields.contains(field)
    }

    /// Whether all that the field holds is hashed, whatever it looks like.
    fn always_hashes(&self, field: &FieldName) -> bool {
        field.is_player_id() || field.is_address() || self.is_own_id_field(field)
    }

    fn drops(&self, field: &FieldName) -> bool {
        self.drop_display_names && field.is_player_name()
    }
}

/// The namespace is what makes a hash hard to reverse, so it stays out of logs.
impl std::fmt::Debug for Privacy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Privacy").field("drop_display_names", &self.drop_display_names).finish_non_exhaustive()
    }
}
