//! Finding the ids and addresses in a report, a field or a text.

use std::collections::{HashMap, HashSet};

use matchspool_proto::{FieldName, is_hashed_player_id};
use serde_json::{Number, Value};

use super::{Privacy, shapes};
use crate::Object;

/// A shorter id could be an ordinary word or number, so it is replaced only in a field that names a player.
const DISTINCTIVE_ID_BYTES: usize = 8;

/// In a player's own entry, these say who the player is. Elsewhere they could be anything.
#[rustfmt::skip]
const ACCOUNT_FIELDS: &[&str] = &[
    "id", "ids", "uid", "uuid", "account", "accounts", "identifier", "identifiers", "identities", "login", "license",
    "externalid", "externalids", "platformid", "platformids", "deviceid",
    "steam", "xbox", "xbl", "psn", "epic", "eos", "nintendo", "discord",
];

/// Replaces what one report's players are known by, wherever else the report mentions it.
pub(crate) struct Scrubber<'a> {
    privacy: &'a Privacy,
    /// Raw ids and GUIDs, to the stored id.
    ids: HashMap<String, String>,
    /// The stored ids of players whose raw ones may not be known.
    stored_ids: HashSet<String>,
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
        Self { privacy, ids: HashMap::new(), stored_ids: HashSet::new(), names: HashMap::new() }
    }

    pub(crate) fn learn_id(&mut self, raw: &str, stored: &str) {
        self.ids.entry(raw.to_owned()).or_insert_with(|| stored.to_owned());
    }

    pub(super) fn learn_stored_id(&mut self, stored: &str) {
        if !self.stored_ids.contains(stored) {
            self.stored_ids.insert(stored.to_owned());
        }
    }

    pub(crate) fn learn_name(&mut self, name: &str, stored: &str) {
        self.names.entry(name.to_owned()).or_insert_with(|| stored.to_owned());
    }

    pub(crate) fn report(&mut self, report: &mut Object) {
        let players = report.get_mut("players").and_then(Value::as_array_mut).into_iter().flatten();
        for (key, value) in players.filter_map(Value::as_object_mut).flatten() {
            let field = FieldName::new(key);
            if ACCOUNT_FIELDS.contains(&field.as_str()) || (self.privacy.always_hashes(&field) && value.is_object()) {
                self.hash_accounts(value);
            } else if let Some(raw) = value.as_str().filter(|_| self.privacy.always_hashes(&field)) {
                self.learn_account(raw.trim());
            }
        }
        for (key, value) in report {
            match key.as_str() {
                "matchId" | "mode" | "status" | "startTime" | "endTime" | "duration" | "server" => {}
                "settings" | "track" => self.value(key, value, Addresses::Keep),
                "players" => value.as_array_mut().into_iter().flatten().for_each(|player| self.player(player)),
                _ => self.value(key, value, Addresses::Hash),
            }
        }
    }

    pub(super) fn document(&self, document: &mut Value) {
        self.value("", document, Addresses::Hash);
    }

    /// What takes the place of a field's text, if anything must.
    pub(super) fn string(&self, field: &FieldName, text: &str) -> Option<String> {
        self.string_with(field, text, Addresses::Hash)
    }

    /// What takes the place of a field's number, if anything must.
    pub(super) fn number(&self, field: &FieldName, number: &Number) -> Option<String> {
        let steam_id = || number.as_u64().filter(|number| shapes::is_steam_id(*number));
        self.reference(field, number).or_else(|| steam_id().map(|id| self.privacy.player_id(&id.to_string())))
    }

    /// Hashes all that a field such as `accounts` holds. A short number may be a slot, and tells nothing.
    fn hash_accounts(&mut self, value: &mut Value) {
        let raw = match value {
            Value::Object(fields) => return fields.values_mut().for_each(|field| self.hash_accounts(field)),
            Value::Array(items) => return items.iter_mut().for_each(|item| self.hash_accounts(item)),
            Value::String(text) if !text.trim().is_empty() => text.trim().to_owned(),
            Value::Number(number) if number.is_u64() && number.to_string().len() >= DISTINCTIVE_ID_BYTES => {
                number.to_string()
            }
            _ => return,
        };
        self.learn_account(&raw);
        *value = self.ids.get(&raw).cloned().unwrap_or_else(|| self.privacy.player_id(&raw)).into();
    }

    /// Has a player's further id found wherever else it stands, if it cannot be taken for something else.
    fn learn_account(&mut self, raw: &str) {
        if raw.len() >= DISTINCTIVE_ID_BYTES && raw.contains(|c: char| c.is_ascii_digit()) && !shapes::is_address(raw) {
            self.learn_id(raw, &self.privacy.player_id(raw));
        }
    }

    fn player(&self, player: &mut Value) {
        let Value::Object(fields) = player else { return };

        // Teams and names are public, even where a game uses the same word as an id.
        let team = fields.remove_entry("team");
        let names = ["displayName", "name", "cleanName"].map(|key| fields.remove_entry(key));
        self.object(fields, Addresses::Hash);

        fields.extend(team);
        if !self.privacy.drop_display_names {
            for (key, name) in names.into_iter().flatten() {
                let account = name.as_str().filter(|name| shapes::is_account(name));
                fields.insert(key, account.map(|it| self.privacy.player_id(it).into()).unwrap_or(name));
            }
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
            Value::String(text) => self.string_with(&FieldName::new(key), text, addresses),
            Value::Number(number) => self.number(&FieldName::new(key), number),
            _ => None,
        };

        if let Some(replacement) = replacement {
            *value = replacement.into();
        }
    }

    fn string_with(&self, field: &FieldName, text: &str, addresses: Addresses) -> Option<String> {
        if text.trim().is_empty() {
            return None;
        }
        // "1.2.3.4" is also how versions look.
        let is_version = field.as_str().ends_with("version") || field.as_str().ends_with("build");
        let addresses = if is_version { Addresses::Keep } else { addresses };
        let stranger = || field.is_role_id().then(|| self.privacy.player_id(text.trim()));
        self.reference(field, text.trim()).or_else(stranger).or_else(|| self.text(text, addresses))
    }

    /// The stored id for a field that names a player.
    fn reference(&self, field: &FieldName, raw: impl ToString) -> Option<String> {
        if self.privacy.always_hashes(field) {
            let raw = raw.to_string();
            return Some(self.ids.get(&raw).cloned().unwrap_or_else(|| self.privacy.player_id(&raw)));
        }
        if !field.is_role() && !field.is_role_id() {
            return None;
        }

        let raw = raw.to_string();
        let by_name = || self.names.get(&raw).filter(|_| self.privacy.drop_display_names);
        let by_hash = || Some(self.privacy.player_id(&raw)).filter(|stored| self.stored_ids.contains(stored));
        self.ids
            .get(&raw)
            .or_else(by_name)
            .cloned()
            .or_else(|| if self.stored_ids.is_empty() { None } else { by_hash() })
    }

    /// Free text with each raw id and address replaced, or `None` if it has neither.
    fn text(&self, text: &str, addresses: Addresses) -> Option<String> {
        let whole = self.word(text, addresses);
        if whole.is_some() || is_hashed_player_id(text) || text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return whole;
        }

        // An IPv6 address or an id has `:` and `-` in it, and an IPv4 address may stand next to them.
        let without_emails = text.contains('@').then(|| self.words(text, "._%+-@", Addresses::Keep));
        let coarse = self.words(without_emails.as_deref().unwrap_or(text), "._:-[]", addresses);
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

        let is_private = shapes::is_account(word) || (addresses == Addresses::Hash && shapes::is_address(word));
        is_private.then(|| self.privacy.player_id(word))
    }
}
