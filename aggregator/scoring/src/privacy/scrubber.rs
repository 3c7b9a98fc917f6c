//! Finding the ids and addresses in a report, a field or a text.

use std::collections::{HashMap, HashSet};

use matchspool_proto::{FieldName, is_hashed_player_id};
use serde_json::{Number, Value};

use super::{Privacy, shapes};
use crate::{Object, Warning};

/// A shorter id could be an ordinary word or number, so it is replaced only in a field that names a player.
const DISTINCTIVE_ID_BYTES: usize = 8;

/// In a player's own entry, these say who the player is. Elsewhere they could be anything.
#[rustfmt::skip]
const ACCOUNT_FIELDS: &[&str] = &[
    "id", "ids", "uid", "uuid", "account", "accounts", "identifier", "identifiers", "identities", "login", "license",
    "externalid", "externalids", "platformid", "platformids", "deviceid", "uniqueid", "netid", "clientid", "profileid",
    "steam", "xbox", "xbl", "psn", "epic", "eos", "nintendo", "discord",
];

/// These hold an account on some platforms, and elsewhere a plain word such as `gold` or `steam`.
const ACCOUNT_OR_WORD_FIELDS: [&str; 2] = ["license", "platformid"];

/// A lower number in a player's entry may be a slot or a flag, and tells nothing.
pub(crate) const LOWEST_ACCOUNT_NUMBER: u64 = 1024;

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

/// Which addresses are taken for a player's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Addresses {
    All,
    /// Only those in a field such as `clientIp`. A match's settings are more likely to have the server's own.
    Named,
    /// In a description of the server, all are its own.
    None,
}

impl<'a> Scrubber<'a> {
    pub(crate) fn new(privacy: &'a Privacy) -> Self {
        Self { privacy, ids: HashMap::new(), stored_ids: HashSet::new(), names: HashMap::new() }
    }

    pub(crate) fn learn_id(&mut self, raw: &str, stored: &str) {
        self.ids.entry(raw.to_owned()).or_insert_with(|| stored.to_owned());
    }

    pub(crate) fn learn_stored_id(&mut self, stored: &str) {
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
            let is_word = value.as_str().is_some_and(|text| text.chars().all(char::is_alphabetic));
            if is_word && ACCOUNT_OR_WORD_FIELDS.contains(&field.as_str()) {
                continue;
            }
            if ACCOUNT_FIELDS.contains(&field.as_str()) || (self.privacy.always_hashes(&field) && value.is_object()) {
                self.hash_accounts(value);
            } else if let Some(raw) = value.as_str().filter(|_| self.privacy.always_hashes(&field)) {
                self.learn_account(raw.trim());
            }
        }
        for (key, value) in report {
            match key.as_str() {
                "matchId" | "mode" | "status" | "startTime" | "endTime" | "duration" => {}
                "server" => {
                    // Its id is what everything of the server is filed under.
                    let fields = value.as_object_mut().into_iter().flatten().filter(|(key, _)| *key != "id");
                    fields.for_each(|(key, value)| self.value(key, value, Addresses::None));
                }
                "settings" | "track" => self.value(key, value, Addresses::Named),
                "players" => value.as_array_mut().into_iter().flatten().for_each(|player| self.player(player)),
                _ => self.value(key, value, Addresses::All),
            }
        }
    }

    /// A warning can quote what a sender wrote.
    pub(crate) fn warning(&self, warning: &mut Warning) {
        if let Some(detail) = self.text(&warning.detail, Addresses::Named) {
            warning.detail = detail;
        }
    }

    pub(super) fn document(&self, document: &mut Value) {
        self.value("", document, Addresses::All);
    }

    pub(super) fn attributes(&mut self, attributes: &mut Object) {
        attributes.iter().for_each(|(key, value)| self.learn_ids_in(key, value));
        self.object(attributes, Addresses::All);
    }

    fn learn_ids_in(&mut self, key: &str, value: &Value) {
        match value {
            Value::Object(fields) => {
                for (inner_key, value) in fields {
                    self.learn_ids_in(if self.is_own_id(key, inner_key) { "playerId" } else { inner_key }, value);
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.learn_ids_in(key, item)),
            Value::String(raw) if !raw.trim().is_empty() && self.is_id(key) => {
                self.learn_id(raw.trim(), &self.privacy.player_id(raw.trim()));
            }
            _ => {}
        }
    }

    /// What takes the place of a field's number, if anything must.
    pub(super) fn number(&self, field: &FieldName, number: &Number) -> Option<String> {
        let steam_id = || number.as_u64().filter(|number| shapes::is_steam_id(*number));
        self.reference(field, number).or_else(|| steam_id().map(|id| self.privacy.player_id(&id.to_string())))
    }

    /// Hashes all that a field such as `accounts` holds.
    fn hash_accounts(&mut self, value: &mut Value) {
        let raw = match value {
            Value::Object(fields) => return fields.values_mut().for_each(|field| self.hash_accounts(field)),
            Value::Array(items) => return items.iter_mut().for_each(|item| self.hash_accounts(item)),
            Value::String(text) if !text.trim().is_empty() => text.trim().to_owned(),
            Value::Number(number) if number.as_u64().is_some_and(|number| number >= LOWEST_ACCOUNT_NUMBER) => {
                number.to_string()
            }
            _ => return,
        };
        self.learn_account(&raw);
        *value = self.stored_id(&raw).into();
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
        self.object(fields, Addresses::All);

        fields.extend(team);
        if !self.privacy.drop_display_names {
            for (key, name) in names.into_iter().flatten() {
                fields
                    .insert(key, name.as_str().and_then(|name| self.without_accounts(name)).map_or(name, Value::from));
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
            Value::Object(fields) => {
                self.ids_within(key, fields);
                return self.object(fields, addresses);
            }
            Value::Array(items) => return items.iter_mut().for_each(|item| self.value(key, item, addresses)),
            Value::String(text) => self.string(&FieldName::new(key), text, addresses),
            Value::Number(number) => self.number(&FieldName::new(key), number),
            _ => None,
        };

        if let Some(replacement) = replacement {
            *value = replacement.into();
        }
    }

    fn ids_within(&self, key: &str, fields: &mut Object) {
        let is_all_id = self.is_id(key);
        for (_, value) in fields.iter_mut().filter(|(inner_key, _)| is_all_id || self.is_own_id(key, inner_key)) {
            self.value("playerId", value, Addresses::All);
        }
    }

    /// All in `"killerId": {…}` is a part of an id too.
    fn is_id(&self, key: &str) -> bool {
        let field = FieldName::new(key);
        self.privacy.always_hashes(&field) && !field.is_address()
    }

    /// Whether this is such as the `id` in `"user": {…}` or in `"victims": [{…}]`.
    fn is_own_id(&self, key: &str, inner_key: &str) -> bool {
        let is_of_player = |kind: &str| kind == "profile" || self.is_id(&format!("{kind}id"));
        ["id", "uid", "uuid"].iter().any(|name| name.eq_ignore_ascii_case(inner_key))
            && (is_of_player(key) || key.strip_suffix('s').is_some_and(is_of_player))
    }

    /// What takes the place of a field's text, if anything must.
    pub(super) fn string(&self, field: &FieldName, text: &str, addresses: Addresses) -> Option<String> {
        if text.trim().is_empty() {
            return None;
        }
        // Asset systems call a path an address too.
        let is_address = field.is_address() || field.as_str().ends_with("ipaddress");
        if is_address && (addresses == Addresses::None || text.contains('/')) {
            return self.text(text, addresses);
        }
        // "1.2.3.4" is also how versions look.
        let is_version = field.as_str().ends_with("version") || field.as_str().ends_with("build");
        let addresses = if is_version { Addresses::Named } else { addresses };
        let stranger = || field.is_role_id().then(|| self.privacy.player_id(text.trim()));
        self.reference(field, text.trim()).or_else(stranger).or_else(|| self.text(text, addresses))
    }

    /// The stored id for a field that names a player.
    fn reference(&self, field: &FieldName, raw: impl ToString) -> Option<String> {
        if self.privacy.always_hashes(field) {
            return Some(self.stored_id(&raw.to_string()));
        }
        if !field.is_role() && !field.is_role_id() {
            return None;
        }

        let raw = raw.to_string();
        self.ids.get(&raw).or_else(|| self.by_name(&raw)).cloned().or_else(|| self.by_hash(&raw))
    }

    /// What `raw` is stored as: the id of the player who is known by it, or else its own hash.
    pub(crate) fn stored_id(&self, raw: &str) -> String {
        self.ids.get(raw).cloned().unwrap_or_else(|| self.privacy.player_id(raw))
    }

    /// The stored id of the player with a name that the project drops. An open match keeps only the name's hash.
    fn by_name(&self, name: &str) -> Option<&String> {
        let by_hash = || self.names.get(&self.privacy.player_id(name));
        self.privacy.drop_display_names.then(|| self.names.get(name).or_else(by_hash))?
    }

    /// The stored id of `raw`, if that is of a player who came hashed already.
    fn by_hash(&self, raw: &str) -> Option<String> {
        let stored = (!self.stored_ids.is_empty()).then(|| self.privacy.player_id(raw))?;
        self.stored_ids.contains(&stored).then_some(stored)
    }

    /// `text` with each Steam id and e-mail address hashed, or `None` if it has none.
    pub(super) fn without_accounts(&self, text: &str) -> Option<String> {
        let (mut scrubbed, mut end) = (String::new(), 0);
        for account in shapes::accounts(text) {
            let raw = &text[account.clone()];
            scrubbed += &text[end..account.start];
            scrubbed += &self.stored_id(raw);
            end = account.end;
        }
        (end > 0).then(|| scrubbed + &text[end..])
    }

    /// Free text with each raw id and address replaced, or `None` if it has neither.
    fn text(&self, text: &str, addresses: Addresses) -> Option<String> {
        let whole = self.word(text, addresses);
        if whole.is_some() || is_hashed_player_id(text) {
            return whole;
        }
        let without_accounts = self.without_accounts(text);
        if text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return without_accounts;
        }

        // An IPv6 address or an id has `:` and `-` in it, and an IPv4 address may stand next to them.
        let coarse = self.words(without_accounts.as_deref().unwrap_or(text), "._:-[]", addresses);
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
        if word.len() >= DISTINCTIVE_ID_BYTES {
            // Hashing every word would be slow, and nearly every id has a digit.
            let by_hash = || word.contains(|c: char| c.is_ascii_digit()).then(|| self.by_hash(word))?;
            if let Some(stored) = self.ids.get(word).cloned().or_else(by_hash) {
                return Some(stored);
            }
        }
        (addresses == Addresses::All && shapes::is_address(word)).then(|| self.privacy.player_id(word))
    }
}
