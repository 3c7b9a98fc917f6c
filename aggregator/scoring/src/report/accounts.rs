//! What the platforms' own fields in a player's entry say of who the player is.

use matchspool_proto::FieldName;

use crate::privacy::LOWEST_ACCOUNT_NUMBER;
use crate::quantity::{read_flag, read_text};
use crate::{Object, Privacy};

/// A field with one of these in its name holds another player's id, or something that players share or swap.
const NOT_THEIR_OWN: [&str; 8] = ["killer", "victim", "attacker", "address", "email", "hwid", "hardware", "last"];

/// These hold an account too, though elsewhere in a report they could be anything.
const BARE_NAMES: [&str; 8] = ["uuid", "steam", "xbox", "xbl", "psn", "epic", "eos", "discord"];

/// The id under a platform's name, such as `steamid`. Of several, it is the one whose field sorts first, so that the
/// order of the fields changes nothing.
pub(super) fn platform_id(player: &Object, privacy: &Privacy) -> Option<String> {
    let ids = accounts(player, privacy).filter(|(_, id)| {
        // Placeholders such as `BOT`, `0` and `STEAM_ID_LAN` are shared, and a low number is a slot.
        let is_slot = id.parse::<i64>().is_ok_and(|number| number < LOWEST_ACCOUNT_NUMBER.cast_signed());
        !is_slot && id.contains(|c: char| ('1'..='9').contains(&c))
    });
    ids.min_by(|a, b| a.0.as_str().cmp(b.0.as_str())).map(|(_, id)| id)
}

/// Whether an entry without `isBot` marks a bot in another way.
pub(super) fn marks_bot(player: &Object, privacy: &Privacy) -> bool {
    let has_flag =
        player.iter().any(|(key, value)| key.eq_ignore_ascii_case("bot") && read_flag(value).ok() == Some(Some(true)));
    has_flag || accounts(player, privacy).any(|(_, id)| id == "BOT")
}

fn accounts(player: &Object, privacy: &Privacy) -> impl Iterator<Item = (FieldName, String)> {
    player.iter().filter(|(_, value)| value.is_string() || value.is_u64()).filter_map(move |(key, value)| {
        let field = FieldName::new(key);
        let is_id = field.is_player_id() || privacy.is_own_id_field(&field) || BARE_NAMES.contains(&field.as_str());
        let is_own = || !NOT_THEIR_OWN.iter().any(|word| field.as_str().contains(word));
        if is_id && is_own() { Some((field, read_text(value).ok()??)) } else { None }
    })
}
