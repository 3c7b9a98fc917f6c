//! What a courier sends and saves, on a virtual clock.

use matchspool_export::sinks::{Accounts, Courier, MatchApiTerms, Next, Request, Response, Target};
use matchspool_model::command::{Command, Disposal, Dispose, Erase};
use matchspool_proto::hash_player_id;
use serde_json::{Value, json};

use crate::harness::{Bench, events, report, sink};

/// Runs `courier` until it is idle, against a receiver that answers with `status`. Returns the requests that passed.
fn deliver(bench: &mut Bench, courier: &mut Courier, status: impl Fn(&str) -> u16) -> Vec<Request> {
    let mut taken = Vec::new();
    for _ in 0..10_000 {
        match courier.next(bench.state.store(), bench.now_ms).unwrap() {
            Next::Send(ticket, request) => {
                let status = status(str::from_utf8(&request.body).unwrap());
                courier.answer(ticket, Ok(Response::new(status)), bench.now_ms);
                taken.extend((status == 200).then_some(request));
            }
            Next::WaitUntil(_) if accounts(bench, courier).waiting == 0 => return taken,
            Next::WaitUntil(time_ms) => bench.now_ms = time_ms,
            Next::Idle => return taken,
        }
    }
    unreachable!("the courier never comes to rest")
}

fn accounts(bench: &Bench, courier: &Courier) -> Accounts {
    courier.accounts(bench.state.store()).unwrap()
}

fn body(request: &Request) -> Value {
    serde_json::from_slice(&request.body).unwrap()
}

#[test]
fn a_match_goes_before_older_events_and_as_the_api_serves_it() {
    let sink = sink(Target::Webhook(None));
    let (mut bench, mut courier) = (Bench::new(&sink), Courier::new(&sink));
    bench.ingest(&events(&["shot"]));
    let scored = bench.ingest(&report("m1")).remove(0);

    let bodies: Vec<Value> = deliver(&mut bench, &mut courier, |_| 200).iter().map(body).collect();

    assert_eq!([&bodies[0]["type"], &bodies[1]["type"]], ["match.scored", "event.recorded"]);
    assert_eq!(Some(&bodies[0]["data"]), scored.documents().next().as_ref());
    assert_eq!(accounts(&bench, &courier).delivered, 2);
}

#[test]
fn a_refused_event_becomes_a_dead_letter_alone_and_is_replayed_byte_for_byte() {
    let sink = sink(Target::Postgrest(None));
    let (mut bench, mut courier) = (Bench::new(&sink), Courier::new(&sink));
    bench.ingest(&events(&["a", "b", "poison", "c"]));

    let last_refused = std::cell::RefCell::new(String::new());
    deliver(&mut bench, &mut courier, |body| {
        if !body.contains("poison") {
            return 200;
        }
        last_refused.replace(body.into());
        400
    });
    let Accounts { delivered, dead, .. } = accounts(&bench, &courier);
    assert_eq!((delivered, dead), (3, 1));

    let replay = Dispose { disposal: Disposal::Replay.into(), last_id: u64::MAX, ..Dispose::default() };
    bench.commit(Command::Dispose(replay));
    bench.now_ms += 1000;
    let replayed = deliver(&mut bench, &mut courier, |_| 200);
    assert_eq!(replayed[0].body, last_refused.take());
    assert_eq!(accounts(&bench, &courier).delivered, 4);
}

#[test]
fn more_refused_items_in_a_row_than_a_window_holds_keep_no_later_one_waiting() {
    let sink = sink(Target::Webhook(None));
    let (mut bench, mut courier) = (Bench::new(&sink), Courier::new(&sink));
    (0..7).for_each(|_| drop(bench.ingest(&events(&["poison"; 100]))));
    bench.ingest(&events(&["shot"; 5]));

    deliver(&mut bench, &mut courier, |body| if body.contains("poison") { 422 } else { 200 });

    let Accounts { waiting, delivered, dead, .. } = accounts(&bench, &courier);
    assert_eq!((waiting, delivered, dead), (0, 5, 700));
}

#[test]
fn an_item_that_breaks_the_receiver_lets_the_others_pass_and_is_given_up() {
    let sink = sink(Target::Webhook(None));
    let (mut bench, mut courier) = (Bench::new(&sink), Courier::new(&sink));
    bench.ingest(&events(&["poison"]));

    for round in 1..=25 {
        bench.ingest(&events(&["shot"]));
        while accounts(&bench, &courier).delivered < round {
            match courier.next(bench.state.store(), bench.now_ms).unwrap() {
                Next::Send(ticket, request) => {
                    let status = if body(&request)["data"]["name"] == "poison" { 500 } else { 200 };
                    courier.answer(ticket, Ok(Response::new(status)), bench.now_ms);
                }
                Next::WaitUntil(time_ms) => bench.now_ms = time_ms,
                Next::Idle => break,
            }
        }
        bench.now_ms += 60_000;
    }

    let Accounts { waiting, dead, .. } = accounts(&bench, &courier);
    assert_eq!((waiting, dead), (0, 1));
}

#[test]
fn a_player_who_is_erased_between_attempts_is_not_sent_again() {
    let sink = sink(Target::Webhook(None));
    let (mut bench, mut courier) = (Bench::new(&sink), Courier::new(&sink));
    bench.ingest(&report("m1"));
    let Next::Send(ticket, first) = courier.next(bench.state.store(), bench.now_ms).unwrap() else { panic!() };
    courier.answer(ticket, Ok(Response::new(503)), bench.now_ms);

    bench.commit(Command::Erase(Erase { project: "default".into(), player_id: hash_player_id("default", "ada") }));
    let second = deliver(&mut bench, &mut courier, |_| 200).remove(0);

    let winner = |request| body(request)["data"]["players"][0]["displayName"].take();
    assert_eq!([winner(&first), winner(&second)], ["ada", "(erased)"]);
}

#[test]
fn a_match_api_is_told_the_server_and_nothing_of_this_aggregator() {
    let sink = sink(Target::MatchApi(MatchApiTerms::default()));
    let (mut bench, mut courier) = (Bench::new(&sink), Courier::new(&sink));
    bench.ingest(&report("m1"));

    let sent = body(&deliver(&mut bench, &mut courier, |_| 200)[0]);

    assert_eq!(sent["server"], json!({"id": "eu-1"}));
    assert_eq!([sent.get("project"), sent.get("serverId")], [None, None]);
}
