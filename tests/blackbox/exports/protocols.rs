//! What each kind of sink puts on the wire. `peers` shows the same to the real receivers.

use serde_json::{Value, json};

use super::{await_sink, configured, crash, report, send, sink};
use crate::harness::{
    KEY, Pipeline,
    receiver::{Receiver, code},
    wire::events,
};

#[test]
fn another_pipeline_takes_our_matches_through_its_match_api() {
    let far = Pipeline::start();
    let terms =
        |name: &str, signature: &str| format!("name = {name:?}\nkey = {KEY:?}\nsignature = {signature:?}\npoll = true");
    let near = configured(
        &(sink("match_api", &far.http, &terms("a", "body"))
            + &sink("match_api", &far.http, &terms("b", "timestamped"))),
    );
    send(&near, &report("m1", 1));
    ["a", "b"].iter().for_each(|name| _ = await_sink(&near, name, |sink| sink["delivered"] == 1));
    assert_eq!(far.await_items("matches", 1)[0]["players"], near.api("matches/m1")["players"]);
}

#[test]
fn postgrest_gets_rows_without_the_columns_that_it_lacks() {
    let receiver = Receiver::start(201);
    receiver.respond(|it| match ["map", "status"].into_iter().find(|column| it.json()[0].get(column).is_some()) {
        Some(column) => {
            let message = format!("Could not find the '{column}' column of 'matches' in the schema cache");
            (code(400), json!({"code": "PGRST204", "message": message}).to_string())
        }
        None => (code(201), String::new()),
    });
    let mut pipeline = configured(&sink("postgrest", &format!("{}/rest/v1", receiver.url), "key = 'service-key'"));
    send(&pipeline, &report("m1", 1));

    let request = receiver.await_taken(1).remove(0);
    assert_eq!(request.uri, "/rest/v1/matches?on_conflict=project%2Cid");
    let headers = ["apikey", "authorization", "prefer"].map(|name| request.header(name));
    assert_eq!(headers, ["service-key", "Bearer service-key", "resolution=merge-duplicates,return=minimal"]);
    assert_eq!(request.json()[0]["document"], pipeline.api("matches/m1"));
    pipeline.aggregator.await_log("lacks this column");
}

#[test]
fn a_retried_clickhouse_insert_has_the_same_token() {
    let receiver = Receiver::start(200);
    let mut answers = [500].into_iter();
    receiver.respond(move |_| match answers.next() {
        Some(status) => (code(status), [("x-clickhouse-exception-code", "252")]),
        None => (code(200), [("x-clickhouse-summary", "{}")]),
    });
    let pipeline = configured(&sink("clickhouse", &receiver.url, "database = 'games'\nuser = 'u'\npassword = 'p'"));
    send(&pipeline, &events("shot", 3));
    receiver.await_taken(1);

    let [first, second] = &receiver.requests()[..] else { panic!("{:?}", receiver.requests()) };
    assert_eq!((&first.uri, &first.body), (&second.uri, &second.body));
    assert!(
        ["insert_deduplication_token=", "database=games", "telemetry_samples"].iter().all(|it| first
            .uri
            .query()
            .unwrap()
            .contains(it))
    );
    assert_eq!([first.header("x-clickhouse-user"), first.header("x-clickhouse-key")], ["u", "p"]);
    assert_eq!(first.body.split(|byte| *byte == b'\n').count(), 3);
}

#[test]
fn sentry_gets_an_envelope_and_a_limit_on_a_success_is_obeyed() {
    let (receiver, witness) = (Receiver::start(200), Receiver::start(200));
    receiver.respond(|_| (code(200), [("x-sentry-rate-limits", "3600:error:project")]));
    let dsn = receiver.url.replace("://", "://public@") + "/42";
    let pipeline =
        configured(&(format!("[[sinks]]\ntype = 'sentry'\ndsn = {dsn:?}\n") + &sink("webhook", &witness.url, "")));
    send(&pipeline, &crash("assertion"));

    let request = receiver.await_taken(1).remove(0);
    assert_eq!(request.uri, "/api/42/envelope/");
    assert!(request.header("x-sentry-auth").ends_with("sentry_key=public"));
    let lines = Vec::from_iter(str::from_utf8(&request.body).unwrap().lines());
    let [_, item, event]: [Value; 3] = std::array::from_fn(|index| serde_json::from_str(lines[index]).unwrap());
    assert_eq!(item, json!({"type": "event", "length": lines[2].len()}));
    assert_eq!([&event["level"], &event["exception"]["values"][0]["type"]], ["fatal", "assertion"]);

    await_sink(&pipeline, "sentry", |sink| sink["delivered"] == 1);
    send(&pipeline, &crash("another"));
    await_sink(&pipeline, "webhook", |sink| sink["delivered"] == 2);
    await_sink(&pipeline, "sentry", |sink| sink["waiting"] == 1);
    assert_eq!(receiver.requests().len(), 1);
}
