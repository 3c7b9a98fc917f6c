//! Keeps raw GUIDs, addresses and, on request, names out of everything that is stored.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use matchspool_proto::{FieldName, hash_player_id, is_hashed_player_id};
use serde_json::Value;

use crate::Object;

/// A shorter id could be an ordinary word or number, so it is replaced only in a field that names a player.
const DISTINCTIVE_ID_BYTES: usize = 8;

/// How a project hides who its players are.
#[derive(Clone)]
pub struct Privacy {
    namespace: String,
    drop_display_names: bool,
}

impl Privacy {
    /// Hashes ids within `namespace`, and keeps display names.
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), drop_display_names: false }
    }

    /// Whether to remove display names as well.
    #[must_use]
    pub fn drop_display_names(mut self, drop: bool) -> Self {
        self.drop_display_names = drop;
        self
    }

    /// The stored form of an id: `sha256:` and the hash of the namespace, a zero byte and the id.
    /// An id that already has that form is kept.
    pub fn player_id(&self, id: &str) -> String {
        hash_player_id(&self.namespace, id)
    }

    /// Hashes the ids and addresses in any JSON document, at any depth.
    pub fn scrub(&self, document: &mut Value) {
        Scrubber::new(self).value("", document, Addresses::Hash);
    }
}

/// The namespace is what makes a hash hard to reverse, so it stays out of logs.
impl std::fmt::Debug for Privacy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Privacy").field("drop_display_names", &self.drop_display_names).finish_non_exhaustive()
    }
}

/// Replaces what one report's players are known by, wherever else the report mentions it.
pub(crate) struct Scrubber<'a> {
    privacy: &'a Privacy,
    /// Raw ids and GUIDs, to the stored id.
    ids: HashMap<String, String>,
    /// Display names, to the stored id.
    names: HashMap<String, String>,
}

/// An address in a description of the server is the server's own.
#[derive(Clone, Copy, PartialEq)]
enum Addresses {
    Hash,
    Keep,
}

impl<'a> Scrubber<'a> {
    pub(crate) fn new(privacy: &'a Privacy) -> Self {
        Self { privacy, ids: HashMap::new(), names: HashMap::new() }
    }

    pub(crate) fn learn_id(&mut self, raw: &str, stored: &str) {
        self.ids.entry(raw.to_owned()).or_insert_with(|| stored.to_owned());
    }

    pub(crate) fn learn_name(&mut self, name: &str, stored: &str) {
        self.names.entry(name.to_owned()).or_insert_with(|| stored.to_owned());
    }

    pub(crate) fn report(&self, report: &mut Object) {
        for (key, value) in report {
            match key.as_str() {
                "matchId" | "mode" | "status" | "startTime" | "endTime" | "duration" | "server" => {}
                "settings" | "track" => self.value(key, value, Addresses::Keep),
                "players" => value.as_array_mut().into_iter().flatten().for_each(|player| self.player(player)),
                _ => self.value(key, value, Addresses::Hash),
            }
        }
    }

    fn player(&self, player: &mut Value) {
        let Value::Object(fields) = player else { return };

        // Teams and names are public, even where a game uses the same word as an id.
        let team = fields.remove_entry("team");
        let names = ["displayName", "name", "cleanName"].map(|key| fields.remove_entry(key));
        self.object(fields, Addresses::Hash);
        // It may be a slot as well as an account, so it is hidden without being taken for who the player is.
        if let Some(Value::String(id)) = fields.get_mut("id") {
            *id = self.privacy.player_id(id);
        }

        fields.extend(team);
        if !self.privacy.drop_display_names {
            fields.extend(names.into_iter().flatten());
        }
    }

    fn object(&self, fields: &mut Object, addresses: Addresses) {
        for (key, mut value) in std::mem::take(fields) {
            if self.privacy.drop_display_names && FieldName::new(&key).is_player_name() {
                continue;
            }
            if key != "team" || !value.is_string() {
                self.value(&key, &mut value, addresses);
            }
            fields.insert(self.text(&key, addresses).unwrap_or(key), value);
        }
    }

    fn value(&self, key: &str, value: &mut Value, addresses: Addresses) {
        let replacement = match value {
            Value::Object(fields) => return self.object(fields, addresses),
            Value::Array(items) => return items.iter_mut().for_each(|item| self.value(key, item, addresses)),
            Value::String(text) if !text.trim().is_empty() => {
                let field = FieldName::new(key);
                // "1.2.3.4" is also how versions look.
                let is_version = field.as_str().ends_with("version") || field.as_str().ends_with("build");
                let addresses = if is_version { Addresses::Keep } else { addresses };
                let stranger = || field.is_role_id().then(|| self.privacy.player_id(text.trim()));
                self.reference(&field, text.trim()).or_else(stranger).or_else(|| self.text(text, addresses))
            }
            Value::Number(number) => self.reference(&FieldName::new(key), number),
            _ => None,
        };

        if let Some(replacement) = replacement {
            *value = replacement.into();
        }
    }

    /// The stored id for a field that names a player.
    fn reference(&self, field: &FieldName, raw: impl ToString) -> Option<String> {
        if field.is_player_id() || field.is_address() {
            let raw = raw.to_string();
            return Some(self.ids.get(&raw).cloned().unwrap_or_else(|| self.privacy.player_id(&raw)));
        }
        if !field.is_role() && !field.is_role_id() {
            return None;
        }

        let raw = raw.to_string();
        let by_name = || self.names.get(&raw).filter(|_| self.privacy.drop_display_names);
        self.ids.get(&raw).or_else(by_name).cloned()
    }

    /// Free text with each raw id and address replaced, or `None` if it has neither.
    fn text(&self, text: &str, addresses: Addresses) -> Option<String> {
        let whole = self.word(text, addresses);
        if whole.is_some() || is_hashed_player_id(text) || text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return whole;
        }

        // An IPv6 address or an id has `:` and `-` in it, and an IPv4 address may stand next to them.
        let coarse = self.words(text, "._:-[]", addresses);
        let fine = self.words(&coarse, ".", addresses);
        (fine != text).then_some(fine)
    }

    /// Replaces the private words of `text`, which are made of letters, digits and `joiners`.
    fn words(&self, text: &str, joiners: &str, addresses: Addresses) -> String {
        let is_separator = |c: char| !(c.is_ascii_alphanumeric() || joiners.contains(c));
        let mut scrubbed = String::new();
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(|c| is_separator(c) || c == '.' || c == ':');
            let bare = word.strip_prefix('[').and_then(|word| word.strip_suffix(']')).unwrap_or(word);
            scrubbed.push_str(self.word(bare, addresses).as_deref().unwrap_or(word));
            scrubbed.push_str(&piece[word.len()..]);
        }
        scrubbed
    }

    fn word(&self, word: &str, addresses: Addresses) -> Option<String> {
        if let Some(stored) = self.ids.get(word).filter(|_| word.len() >= DISTINCTIVE_ID_BYTES) {
            return Some(stored.clone());
        }

        let is_address = || word.len() >= 7 && (word.parse::<IpAddr>().is_ok() || word.parse::<SocketAddr>().is_ok());
        (addresses == Addresses::Hash && is_address()).then(|| self.privacy.player_id(word))
    }
}
