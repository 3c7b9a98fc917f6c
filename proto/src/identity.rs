//! Player ids, which leave a game server only as hashes.

use sha2::{Digest, Sha256};

const PREFIX: &str = "sha256:";
const DIGITS: usize = 64;

/// Turns a GUID, account id or name into the id under which a player is stored. An id that is hashed
/// already is only put in lower case.
pub fn hash_player_id(namespace: &str, id: &str) -> String {
    let has_any_case_prefix = |(prefix, digits): (&str, &str)| prefix.eq_ignore_ascii_case(PREFIX) && is_digest(digits);
    if id.split_at_checked(PREFIX.len()).is_some_and(has_any_case_prefix) {
        return id.to_ascii_lowercase();
    }

    let digest = Sha256::new().chain_update(namespace).chain_update([0]).chain_update(id).finalize();
    // The buffer has exactly the room that the digits need, so neither step can fail.
    let mut digits = [0; DIGITS];
    let _ = hex::encode_to_slice(digest, &mut digits);
    [PREFIX, std::str::from_utf8(&digits).unwrap_or_default()].concat()
}

/// Whether `id` is `sha256:` and 64 hex digits.
pub fn is_hashed_player_id(id: &str) -> bool {
    id.strip_prefix(PREFIX).is_some_and(is_digest)
}

fn is_digest(digits: &str) -> bool {
    digits.len() == DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Lets two ends find out that their namespaces differ without sending them: the first 8 bytes, big-endian, of
/// SHA-256(`matchspool.v1.namespace` ‖ 0x00 ‖ namespace).
pub fn namespace_fingerprint(namespace: &str) -> u64 {
    let digest = Sha256::new().chain_update(b"matchspool.v1.namespace\0").chain_update(namespace).finalize();
    digest.iter().take(8).fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The id of a server that describes itself over HTTP. Without an `id`, its name and host together tell it from others.
#[doc(hidden)]
pub fn reporting_server_id(id: Option<&str>, name: Option<&str>, host: Option<&str>) -> String {
    let mut id = match (id, name, host) {
        (None, Some(name), Some(host)) => format!("{name}@{host}"),
        _ => id.or(name).or(host).unwrap_or("http").to_owned(),
    };
    id.truncate(id.floor_char_boundary(crate::limits::MAX_NAME_BYTES));
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_hashed_once_within_their_namespace() {
        let hashed = hash_player_id("default", "guid-0");
        assert_eq!(hashed, "sha256:d99ae60bea8d156e5eb51e71112c27e661ae8431f81cc495e6e1ece8f72edbb6");
        assert_eq!(hash_player_id("other", &hashed), hashed);
        assert_eq!(hash_player_id("other", &hashed.to_uppercase()), hashed);
        assert_ne!(hash_player_id("other", "guid-0"), hashed);
        assert_ne!(hash_player_id("default", "sha256:short"), "sha256:short");
    }
}
