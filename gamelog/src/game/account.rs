//! Who is behind a connection: their id, and whether they are a bot. The lines that say so also hold addresses, which are
//! looked at only to tell a bot.

use matchspool_proto::FieldName;
use matchspool_scoring::Privacy;
use serde::{Deserialize, Serialize};

use crate::text::Info;
use crate::titles::Title;

/// Many clients share each of these, so none is an id.
const PLACEHOLDERS: [&str; 7] = ["unknown", "none", "NO_GUID", "NOGUID", "BOT", "STEAM_ID_LAN", "STEAM_ID_PENDING"];

/// Omni-bot numbers its bots' ids by their slots, after this.
const OMNI_BOT: &str = "OMNIBOT";

/// The engine's GUIDs have this many hexadecimal digits.
const GUID_DIGITS: usize = 32;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(super) struct Account {
    /// Already hashed.
    pub(super) guid: Option<String>,
    pub(super) is_bot: bool,
}

impl Account {
    pub(super) fn from_userinfo(info: Info<'_>, title: &Title, privacy: &Privacy) -> Self {
        let (mut ids, mut address, mut has_bot_key) = (Vec::new(), "", false);
        for (key, value) in info.pairs() {
            let is = |wanted: &str| key.eq_ignore_ascii_case(wanted);
            let own_rank = title.id_keys.iter().position(|own| is(own));
            if own_rank.is_some() || is_platform_key(key) {
                ids.push((own_rank.unwrap_or(usize::MAX), value.trim()));
            } else if is("ip") && address.is_empty() {
                address = value;
            }
            has_bot_key |= is("skill") || is("characterfile");
        }
        ids.sort_by_key(|(rank, _)| *rank);

        // A client can put any key in its own userinfo, but only the server sets `ip`.
        let is_local = address.is_empty() || address == "localhost";
        let mut account = Self::from_ids(ids.into_iter().map(|(_, id)| id), privacy);
        account.is_bot = address.eq_ignore_ascii_case("bot") || (is_local && (has_bot_key || account.is_bot));
        account
    }

    /// Reads what follows the slot in `ClientConnect:`, either `GUID address` or `[address] (GUID) "name"`.
    pub(super) fn from_connect(details: &str, privacy: &Privacy) -> Self {
        let before_name = details.split('"').next().unwrap_or_default();
        let words = before_name.split_ascii_whitespace().map(|word| word.trim_matches(['(', ')']));
        let is_guid = |word: &&str| word.len() == GUID_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        Self::from_ids(words.filter(|word| is_guid(word) || *word == "BOT"), privacy)
    }

    /// The first of `ids` that is one, unless a bot's mark comes before it.
    fn from_ids<'a>(ids: impl Iterator<Item = &'a str>, privacy: &Privacy) -> Self {
        for id in ids {
            if id == "BOT" || id.starts_with(OMNI_BOT) {
                return Self { guid: None, is_bot: true };
            }
            let is_blank = id.bytes().all(|byte| byte == b'0');
            if !is_blank && !PLACEHOLDERS.iter().any(|placeholder| placeholder.eq_ignore_ascii_case(id)) {
                return Self { guid: Some(privacy.player_id(id)), is_bot: false };
            }
        }
        Self::default()
    }
}

/// Whether `key` is a platform's name for an account, such as `steamid`.
fn is_platform_key(key: &str) -> bool {
    // Most keys are a letter or two, or a model's name, and this saves looking them up.
    let may_be_id = key.len() >= 4 && key.as_bytes().windows(2).any(|pair| pair.eq_ignore_ascii_case(b"id"));
    may_be_id && FieldName::new(key).is_player_id()
}
