//! Player ids, which leave a game server only as hashes.

use sha2::{Digest, Sha256};

const PREFIX: &str = "sha256:";

/// Turns a GUID, account id or name into the id under which a player is stored. A hashed id is kept as it is.
pub fn hash_player_id(namespace: &str, id: &str) -> String {
    if is_hashed_player_id(id) {
        return id.to_ascii_lowercase();
    }
    let digest = Sha256::new().chain_update(namespace).chain_update([0]).chain_update(id).finalize();
    format!("{PREFIX}{}", hex::encode(digest))
}

/// Whether `id` is `sha256:` and 64 hex digits.
pub fn is_hashed_player_id(id: &str) -> bool {
    id.strip_prefix(PREFIX).is_some_and(|digits| digits.len() == 64 && digits.bytes().all(|b| b.is_ascii_hexdigit()))
}

/// Lets two ends find out that their namespaces differ without sending them: the first 8 bytes, big-endian, of
/// SHA-256(`matchspool.v1.namespace` ‖ 0x00 ‖ namespace).
pub fn namespace_fingerprint(namespace: &str) -> u64 {
    let digest = Sha256::new().chain_update(b"matchspool.v1.namespace\0").chain_update(namespace).finalize();
    digest.iter().take(8).fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_hashed_once_within_their_namespace() {
        let hashed = hash_player_id("default", "guid-0");
        assert_eq!(hashed, "sha256:d99ae60bea8d156e5eb51e71112c27e661ae8431f81cc495e6e1ece8f72edbb6");
        assert_eq!(hash_player_id("other", &hashed), hashed);
        assert_ne!(hash_player_id("other", "guid-0"), hashed);
        assert_ne!(hash_player_id("default", "sha256:short"), "sha256:short");
    }
}
