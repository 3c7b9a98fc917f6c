//! Erasing a player.

use matchspool_aggregator::{
    Config, ItemKind, simulation,
    sinks::{Courier, Next, Sink, Target},
};
use matchspool_proto::v1::{Crash, Diagnostic, Event, EventBlock, Records, RingRow, RunSummary, ring_row::Row};
use matchspool_queue::{KeyRange, MemoryDisk, Read};

use crate::{Rig, SMALLEST_STEPS, Source, duel, id, log};

fn records_of_ada_and_bo(match_id: &str) -> Records {
    let kill = Event {
        name: "kill".into(),
        player_id: id("Bo"),
        attributes: [("victim".into(), id("Ada").into())].into(),
        ..Event::default()
    };
    let block = EventBlock { name: 1, time_deltas_us: vec![1], player_ids: vec![2], ..EventBlock::default() };
    let breadcrumb = RingRow { row: Some(Row::Breadcrumb(kill.clone())), ..RingRow::default() };
    Records {
        dictionary: vec!["jump".into(), id("Ada")],
        event_blocks: vec![block],
        events: vec![kill],
        crashes: vec![Crash { ring: vec![breadcrumb], ..Crash::default() }],
        runs: vec![RunSummary { run_id: "r".into(), player_id: id("Ada"), ..RunSummary::default() }],
        diagnostics: ["Ada", "Bo"].map(|name| Diagnostic { player_id: id(name), ..Diagnostic::default() }).into(),
        ..log(match_id, &duel())
    }
}

#[test]
fn an_erased_player_is_nowhere_and_everyone_else_is_as_before() {
    let (rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    rig.send(&mut source, &records_of_ada_and_bo("finished"));
    rig.send(&mut source, &log("open", &duel()[..4]));

    let routes = ["matches", "matches/finished/report", "events", "crashes", "runs", "diagnostics", "players"];
    let mentions = |route: &str| [id("Ada"), "Ada".into()].iter().any(|mark| rig.api(route).to_string().contains(mark));
    let bo = || {
        rig.api(&format!("players/{}", id("Bo")))["history"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["matchId"] == "finished")
            .cloned()
    };
    let bo_before = bo().unwrap();
    assert_eq!(routes.map(mentions), [true; 7]);

    let answer = rig.engine().erase_player("default", "Ada", rig.now_ms).unwrap();
    assert_eq!(answer["playerId"], id("Ada"));
    rig.send(&mut source, &log("open", &duel()[4..]));

    assert_eq!(routes.map(mentions), [false; 7]);
    assert!(rig.items(&format!("matches?player={}", id("Ada"))).is_empty());
    assert_eq!(
        ["matches", "events", "crashes", "runs", "diagnostics"].map(|list| rig.items(list).len()),
        [2, 2, 1, 0, 1]
    );
    assert_eq!(rig.api("matches/finished")["players"][0]["rawScore"], 3);
    assert_eq!(bo(), Some(bo_before));
}

#[test]
fn an_erasure_is_in_effect_at_every_step_of_its_job_and_spares_what_comes_later() {
    let mut sink = Sink::new("hook", Target::Webhook(None), Default::default());
    sink.kinds = ItemKind::ALL.into();
    let disk = MemoryDisk::default();
    let start = || Rig::on(disk.clone(), Config { sinks: vec![sink.clone()], ..Config::default() }, SMALLEST_STEPS);
    let rig = start();
    for number in 0..3 {
        rig.send(&mut Source::new(number, "early"), &records_of_ada_and_bo(&format!("m{number}")));
    }
    simulation::begin_erasure(rig.engine(), "default", "Ada", rig.now_ms).unwrap();
    let later = Event { name: "later".into(), player_id: id("Ada"), ..Event::default() };
    rig.send(&mut Source::new(9, "late"), &Records { events: vec![later], ..Records::default() });
    drop(rig);

    let mut steps = 0;
    loop {
        // Every step is followed by a restart.
        let rig = start();
        for list in ["matches", "events", "crashes", "runs", "diagnostics"] {
            let shown = rig.api(&format!("{list}?server=early")).to_string();
            assert!(!shown.contains(&id("Ada")) && !shown.contains("Ada"), "{list} after {steps} steps: {shown}");
            assert_eq!(rig.items(&format!("{list}?player={}", id("Ada"))).len(), usize::from(list == "events"));
        }
        assert_eq!(offered_to(&sink, &rig).iter().filter(|body| body.contains(&id("Ada"))).count(), 1);
        if !rig.jobs().contains(&"erasure".into()) {
            break;
        }
        rig.step();
        steps += 1;
    }
    assert!(steps > 20, "{steps}");

    let rig = start();
    assert_eq!(["matches", "events", "diagnostics"].map(|list| rig.items(list).len()), [3, 7, 3]);
    // A key holds a text with each byte raised by one.
    let (as_value, as_key) = (id("Ada").into_bytes(), Vec::from_iter(id("Ada").bytes().map(|byte| byte + 1)));
    let holds = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    for table in
        rig.engine().store().tables().iter().filter(|table| !["events", "sink/hook/outbox"].contains(&table.as_str()))
    {
        let check = |txn: &matchspool_queue::ReadTxn<'_>| {
            txn.scan(table, &KeyRange::all(), &mut |key, value| {
                assert!(!holds(key.as_bytes(), &as_key) && !holds(value, &as_value), "{table} has the player's id");
                std::ops::ControlFlow::Continue(())
            })
        };
        rig.engine().store().read(check).unwrap();
    }
}

/// The bodies that `sink` would be sent now. No answer is given, so they all stay in its outbox.
fn offered_to(sink: &Sink, rig: &Rig) -> Vec<String> {
    let mut eager = sink.clone();
    eager.concurrency = 1000;
    let (mut courier, mut bodies) = (Courier::new(&eager), Vec::new());
    while let Next::Send(_, request) = courier.next(rig.engine().store(), rig.now_ms).unwrap() {
        bodies.push(String::from_utf8_lossy(&request.body).into_owned());
    }
    bodies
}
