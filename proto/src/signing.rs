//! Keys, and the signatures made with them. `ingest.proto` and `link.proto` spell out what is signed.

use std::fmt;

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use prost::Message;
use sha2::{Digest, Sha256};

use crate::{
    limits::MIN_KEY_CHARS,
    v1::{Batch, ForwardRequest, StreamRequest},
};

/// The gRPC metadata entry in which a stream names its key.
pub const KEY_ID_METADATA: &str = "matchspool-key-id";

/// A shared secret, ready to sign. It shows only its id.
#[derive(Clone)]
pub struct Key {
    id: String,
    mac: Hmac<Sha256>,
}

/// A secret too short to be a key.
#[derive(Debug, thiserror::Error)]
#[error("a key needs at least {MIN_KEY_CHARS} characters")]
#[non_exhaustive]
pub struct KeyTooShort;

impl Key {
    /// Takes any string of 16 characters or more.
    pub fn new(secret: &str) -> Result<Self, KeyTooShort> {
        if secret.chars().count() < MIN_KEY_CHARS {
            return Err(KeyTooShort);
        }
        // HMAC takes keys of every length, so this does not fail.
        let mac = Hmac::new_from_slice(secret.as_bytes()).map_err(|_| KeyTooShort)?;
        let digest = Sha256::new().chain_update(b"matchspool.v1.key-id\0").chain_update(secret).finalize();
        Ok(Self { id: hex::encode(&digest[..8]), mac })
    }

    /// The public name of this key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Signs one attempt at sending `batch`. `sent_unix_ms` already includes `clock_offset_ms`.
    pub fn sign(&self, batch: Batch, sent_unix_ms: i64, clock_offset_ms: i64) -> StreamRequest {
        let signature = finish(self.batch_mac(&batch, sent_unix_ms, clock_offset_ms));
        StreamRequest { batch: Some(batch), sent_unix_ms, clock_offset_ms, signature }
    }

    /// Whether `request` holds a batch signed with this key. The comparison takes constant time.
    pub fn verifies(&self, request: &StreamRequest) -> bool {
        request.batch.as_ref().is_some_and(|batch| {
            let mac = self.batch_mac(batch, request.sent_unix_ms, request.clock_offset_ms);
            mac.verify_slice(&request.signature).is_ok()
        })
    }

    /// Signs a collector's request to an aggregator.
    pub fn sign_forward(&self, request: &mut ForwardRequest) {
        request.signature = finish(self.forward_mac(request));
    }

    /// Whether `request` was signed with this key. The comparison takes constant time.
    pub fn verifies_forward(&self, request: &ForwardRequest) -> bool {
        self.forward_mac(request).verify_slice(&request.signature).is_ok()
    }

    fn batch_mac(&self, batch: &Batch, sent_unix_ms: i64, clock_offset_ms: i64) -> Hmac<Sha256> {
        let mut mac = self.mac.clone();
        mac.update(b"matchspool.v1.batch\0");
        update_with_length(&mut mac, &batch.source);
        mac.update(&batch.sequence.to_be_bytes());
        mac.update(&sent_unix_ms.to_be_bytes());
        mac.update(&clock_offset_ms.to_be_bytes());
        update_with_length(&mut mac, &batch.header);
        mac.update(&batch.payload);
        mac
    }

    fn forward_mac(&self, request: &ForwardRequest) -> Hmac<Sha256> {
        let mut mac = self.mac.clone();
        mac.update(b"matchspool.v1.link\0");
        for batch in &request.batches {
            update_with_length(&mut mac, batch);
        }
        update_with_length(&mut mac, &request.collector.as_ref().map(Message::encode_to_vec).unwrap_or_default());
        mac
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({})", self.id)
    }
}

fn update_with_length(mac: &mut Hmac<Sha256>, bytes: &[u8]) {
    mac.update(&(bytes.len() as u64).to_be_bytes());
    mac.update(bytes);
}

fn finish(mac: Hmac<Sha256>) -> Bytes {
    Bytes::copy_from_slice(&mac.finalize().into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signed() -> (Key, StreamRequest) {
        let key = Key::new("0123456789abcdef").unwrap();
        let batch = Batch { source: vec![7; 16].into(), sequence: 3, header: "head".into(), payload: "body".into() };
        let request = key.sign(batch, 1_700_000_000_000, -5);
        (key, request)
    }

    /// The expected values were computed with Python's `hmac` from the recipe in `ingest.proto`.
    #[test]
    fn signature_follows_the_documented_recipe() {
        let (key, request) = signed();
        assert_eq!(key.id(), "2fd719757b65f0ca");
        assert_eq!(hex::encode(&request.signature), "4cfa2e94315f634fee69201ead9c906d735ed3971d00c92ba036189ff7e99c73");
    }

    #[test]
    fn every_part_of_a_request_is_signed() {
        let changes: [fn(&mut StreamRequest); 7] = [
            |r| r.sent_unix_ms += 1,
            |r| r.clock_offset_ms += 1,
            |r| r.batch.as_mut().unwrap().sequence += 1,
            |r| r.batch.as_mut().unwrap().source = vec![8; 16].into(),
            |r| r.batch.as_mut().unwrap().payload = "bodY".into(),
            |r| r.signature.truncate(16),
            |r| {
                let batch = r.batch.as_mut().unwrap();
                (batch.header, batch.payload) = ("hea".into(), "dbody".into());
            },
        ];
        for change in changes {
            let (key, mut request) = signed();
            assert!(key.verifies(&request));
            change(&mut request);
            assert!(!key.verifies(&request));
        }
    }

    #[test]
    fn a_key_never_shows() {
        assert!(!format!("{:?}", signed().0).contains("0123456789abcdef"));
        assert!(Key::new("fifteen letters").is_err());
    }
}
