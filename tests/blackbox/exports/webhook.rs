//! `--webhook`.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};

use super::{WEBHOOK_SECRET, await_sink, crash, report, send};
use crate::harness::{
    Pipeline, matchspool,
    receiver::{Receiver, code},
    run,
    wire::events,
};

fn pipeline(urls: &[&str]) -> Pipeline {
    let flags = urls.iter().flat_map(|url| ["--webhook", url]);
    Pipeline::start_with(|_| {}, |it| _ = it.args(flags).env("MATCHSPOOL_WEBHOOK_SECRET", WEBHOOK_SECRET))
}

#[test]
fn matches_and_crashes_arrive_signed_as_the_api_serves_them() {
    let receiver = Receiver::start(204);
    let pipeline = pipeline(&[&format!("{}/in?from=us", receiver.url)]);
    for records in [events("unwanted", 3), report("m1", 1), report("m1", 1), report("m1", 2), crash("assertion")] {
        send(&pipeline, &records);
    }
    await_sink(&pipeline, "webhook", |sink| sink["delivered"] == 3 && sink["waiting"] == 0);

    let taken = receiver.taken();
    let bodies: Vec<_> = taken.iter().map(|request| request.json()).collect();
    assert_eq!(Vec::from_iter(bodies.iter().map(|it| &it["type"])), ["match.scored", "match.scored", "crash.reported"]);
    assert_eq!(bodies[1]["data"], pipeline.api("matches/m1"));
    assert_eq!(bodies[2]["data"], pipeline.items("crashes")[0]);
    assert_eq!(taken[0].header("webhook-id").replace("_r1", "_r2"), taken[1].header("webhook-id"));

    let key = BASE64_STANDARD.decode(&WEBHOOK_SECRET["whsec_".len()..]).unwrap();
    for request in &taken {
        assert_eq!(format!("{} {}", request.method, request.uri), "POST /in?from=us");
        let signed = format!("{}.{}.", request.header("webhook-id"), request.header("webhook-timestamp"));
        let mac = Hmac::<sha2::Sha256>::new_from_slice(&key).unwrap().chain_update(signed).chain_update(&request.body);
        let signature = BASE64_STANDARD.encode(mac.finalize().into_bytes());
        assert_eq!(request.header("webhook-signature"), format!("v1,{signature}"));
    }
}

#[test]
fn a_webhook_that_is_down_delays_no_other_and_gets_everything_after_a_kill() {
    let (down, up) = (Receiver::start(503), Receiver::start(200));
    let mut pipeline = pipeline(&[&down.url, &up.url]);
    (0..5).for_each(|number| send(&pipeline, &report(&format!("m{number}"), 1)));
    await_sink(&pipeline, "webhook-2", |sink| sink["delivered"] == 5);
    await_sink(&pipeline, "webhook", |sink| sink["state"] == "retrying" && sink["waiting"] == 5);

    pipeline.aggregator.kill();
    down.respond(|_| code(200));
    pipeline.restart_aggregator();
    down.await_taken(5);
    let ids =
        |receiver: &Receiver| Vec::from_iter(receiver.taken().iter().map(|it| it.header("webhook-id").to_owned()));
    assert_eq!(ids(&down), ids(&up));
}

#[test]
fn a_bad_url_or_secret_is_named_and_not_shown() {
    for (url, secret, named) in
        [("hooks/T0KEN", WEBHOOK_SECRET, "--webhook"), ("http://127.0.0.1:1", "T0KEN!", "MATCHSPOOL_WEBHOOK_SECRET")]
    {
        let output = run(matchspool(&["check", "--webhook", url]).env("MATCHSPOOL_WEBHOOK_SECRET", secret));
        assert_eq!(output.code, Some(2));
        assert!(output.stderr.contains(named) && !output.stderr.contains("T0KEN"), "{output:?}");
    }
}
