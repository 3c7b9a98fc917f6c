//! Which fields of a report or an event say who a player is. The SDK and the services hash by these same lists.

/// A field whose name ends in one of these, or in its plural, holds a player's id, whatever its value looks like.
#[rustfmt::skip]
const ID_ENDINGS: &[&str] = &[
    "playerid", "playeruid", "playeruuid", "guid", "killerid", "victimid", "attackerid", "accountid", "userid", "authid", "pseudoid",
    "steamid", "steamid2", "steamid3", "steamid32", "steamid64", "steam2", "steam3", "steam64", "steam64id",
    "xuid", "xboxid", "xboxliveid", "gamertag", "psnid", "onlineid", "epicid", "eosid", "nintendoid", "nsaid",
    "puuid", "riotid", "battlenetid", "battletag", "ubisoftid", "uplayid", "playfabid", "oculusid", "gogid",
    "minecraftuuid", "uniquenetid",
    "discordid", "twitchid", "googleid", "appleid", "facebookid", "gamecenterid",
    "email", "emailaddress", "ipaddress", "macaddress", "hwid", "hardwareid",
];

/// Every one of those ends in one of these.
const LAST_LETTERS: [char; 7] = ['d', 'g', 'l', 's', '2', '3', '4'];

/// These hold a player's id too, but are matched whole: `gpuid` is none.
const IDS: [&str; 3] = ["auth", "puid", "emailaddresses"];

/// These are matched whole, since many other names end in `ip` or `address`.
const ADDRESSES: [&str; 9] =
    ["ip", "ipaddr", "addr", "address", "clientip", "playerip", "remoteip", "remoteaddr", "remoteaddress"];

/// The parts that a player can have in an event.
const ROLES: [&str; 9] = ["player", "killer", "victim", "attacker", "target", "winner", "owner", "assister", "mvp"];

/// A field's name in lower case and without separators, so that `player_id`, `PlayerID` and `playerId` are equal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldName(String);

impl FieldName {
    /// Keeps only the ASCII letters and digits of `name`.
    pub fn new(name: &str) -> Self {
        let mut folded = name.to_ascii_lowercase();
        folded.retain(|letter| letter.is_ascii_alphanumeric());
        Self(folded)
    }

    /// The name as it is compared.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the field always identifies a player, as `guid` and `victimId` do.
    pub fn is_player_id(&self) -> bool {
        let singular = self.0.strip_suffix('s').unwrap_or(&self.0);
        let has_id_ending = |name: &str| {
            // This is asked for every column of every batch, and the last letter rules out most names.
            name.ends_with(LAST_LETTERS) && ID_ENDINGS.iter().any(|ending| name.ends_with(ending))
        };
        IDS.contains(&self.as_str()) || has_id_ending(&self.0) || has_id_ending(singular)
    }

    /// Whether the field holds a network address, as `ip` does. The address may be a player's or a server's.
    pub fn is_address(&self) -> bool {
        ADDRESSES.contains(&self.as_str())
    }

    /// Whether the field is a role such as `target`, whose value may be a player's id or something else.
    pub fn is_role(&self) -> bool {
        ROLES.contains(&self.as_str())
    }

    /// Whether the field is a role followed by `id`, as `targetId` is.
    pub fn is_role_id(&self) -> bool {
        self.0.strip_suffix("id").is_some_and(|role| ROLES.contains(&role))
    }

    /// Whether the field holds the name that a player goes by, as `displayName` and `killerName` do.
    pub fn is_player_name(&self) -> bool {
        let is_of_a_player = |kind| ROLES.contains(&kind) || ["display", "nick", "user"].contains(&kind);
        self.0.strip_suffix("name").is_some_and(is_of_a_player)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_separators_do_not_hide_an_id() {
        for name in [
            "playerId",
            "player_id",
            "PLAYER-ID",
            "player.id",
            "cl_guid",
            "lastAttackerId",
            "steamId64",
            "E-Mail",
            "xuids",
        ] {
            assert!(FieldName::new(name).is_player_id(), "{name}");
        }
    }

    #[test]
    fn no_ending_is_ruled_out_by_its_last_letter() {
        assert_eq!(ID_ENDINGS.iter().find(|ending| !FieldName::new(ending).is_player_id()), None);
    }

    #[test]
    fn each_test_takes_only_its_own_names() {
        let names =
            ["matchId", "ship", "gpuId", "author", "mapName", "guid", "client_ip", "target", "targetId", "targetName"];
        let taken_by = |test: fn(&FieldName) -> bool| -> Vec<&str> {
            names.into_iter().filter(|name| test(&FieldName::new(name))).collect()
        };

        assert_eq!(taken_by(FieldName::is_player_id), ["guid"]);
        assert_eq!(taken_by(FieldName::is_address), ["client_ip"]);
        assert_eq!(taken_by(FieldName::is_role), ["target"]);
        assert_eq!(taken_by(FieldName::is_role_id), ["targetId"]);
        assert_eq!(taken_by(FieldName::is_player_name), ["targetName"]);
    }
}
