//! Keys, timestamps and signatures.

use std::io::Write;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::{OPEN, RACE, SIGNED, SIGNING_SECRET, Server, TIMESTAMPED, request};

fn hmac(secret: &str, prefix: &str, body: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(prefix).chain_update(body);
    hex::encode(mac.finalize().into_bytes())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn each_key_takes_its_own_forms_and_a_refusal_says_what_is_wrong() {
    let server = Server::start();
    let now = jiff::Timestamp::now().as_millisecond();
    let v1 = |secret| hmac(secret, "", RACE.as_bytes());
    let v2 = |secret, at: i64| format!("v2={}", hmac(secret, &format!("{at}."), RACE.as_bytes()));

    let cases = [
        (SIGNED, Some(now), Some(v1(SIGNED)), None),
        (SIGNED, Some(now + 200_000), Some(v1(SIGNED).to_uppercase()), None),
        (SIGNED, Some(now), Some(v2(SIGNED, now)), None),
        (TIMESTAMPED, Some(now), Some(v2(SIGNING_SECRET, now)), None),
        (OPEN, None, None, None),
        (TIMESTAMPED, Some(now), Some(v1(SIGNING_SECRET)), Some("signature")),
        (TIMESTAMPED, Some(now), Some(v2(TIMESTAMPED, now)), Some("signature")),
        (SIGNED, Some(now + 1), Some(v2(SIGNED, now)), Some("signature")),
        (SIGNED, Some(now), Some(v1(SIGNED)[..32].to_owned()), Some("signature")),
        (SIGNED, Some(now), None, Some("signature")),
        (SIGNED, None, Some(v1(SIGNED)), Some("timestamp")),
        (SIGNED, Some(now - 301_000), Some(v1(SIGNED)), Some("timestamp")),
        (SIGNED, Some(i64::MIN), Some(v1(SIGNED)), Some("the server's time is")),
        ("a-key-that-nobody-has", Some(now), Some(v1(SIGNED)), Some("key")),
    ];

    for (index, (key, timestamp, signature, fault)) in cases.into_iter().enumerate() {
        let headers = [("X-Q3R-Timestamp", timestamp.map(|at| at.to_string())), ("X-Q3R-Signature", signature)];
        let given = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let signed =
            given.fold(request("POST", "/v1/matches", key), |request, (name, value)| request.header(name, value));
        let reply = server.send(signed, RACE).await;

        assert_eq!(reply.status, if fault.is_some() { 401 } else { 200 }, "case {index}: {}", reply.body);
        assert!(fault.is_none_or(|fault| reply.body["message"].as_str().unwrap().contains(fault)), "case {index}");
    }
}

#[tokio::test]
async fn a_gzipped_body_is_signed_as_sent_and_limited_as_unpacked() {
    let server = Server::start();
    let body = gzip(format!("\u{feff}{RACE}").as_bytes());
    let signed = request("POST", "/v1/matches", SIGNED)
        .header("Content-Encoding", "gzip")
        .header("X-Q3R-Timestamp", jiff::Timestamp::now().as_millisecond())
        .header("X-Q3R-Signature", hmac(SIGNED, "", &body));
    let padded = |to: usize| gzip((RACE.to_owned() + &" ".repeat(to - RACE.len())).as_bytes());

    assert_eq!(server.send(signed, body.clone()).await.status, 200);
    assert_eq!(server.post("/v1/matches", OPEN, padded(4 << 20)).await.status, 200);
    assert_eq!(server.post("/v1/matches", OPEN, padded((4 << 20) + 1)).await.status, 413);
    assert_eq!(server.post("/v1/matches", OPEN, body[..body.len() / 2].to_vec()).await.status, 400);
}
