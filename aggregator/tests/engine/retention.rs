//! What is removed, rolled up and forgotten as time passes.

use std::time::Duration;

use matchspool_aggregator::{
    Config, DataKind, Limit,
    simulation::{self, Budget},
};
use matchspool_model::diagnosis::{FinishUpload, Upload, UploadStep};
use matchspool_proto::v1::{
    AdmittedBatch, Crash, Diagnostic, FrameHistogram, Heartbeat, Module, Records, Stack, StackFrame,
};
use matchspool_queue::MemoryDisk;
use prost::Message;

use crate::{DAY, MINUTE, Rig, SMALLEST_STEPS, Source, crowded_report, diagnostic, duel, event, log};

#[test]
fn each_kind_goes_at_its_own_age_until_only_the_ledger_and_ratings_are_left() {
    let (mut rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    for records in [event("e", 0), diagnostic("d".into()), log("m", &duel()), log("unfinished", &duel()[..1])] {
        rig.send(&mut source, &records);
    }
    let left = |rig: &Rig| ["events", "diagnostics", "servers", "matches"].map(|list| rig.items(list).len());
    for (days, expected) in
        [(6, [1, 1, 1, 1]), (2, [0, 1, 1, 1]), (23, [0, 0, 1, 1]), (60, [0, 0, 0, 1]), (300, [0; 4])]
    {
        rig.wait(days * DAY);
        assert_eq!(left(&rig), expected);
    }
    let lasting = [
        "account_numbers",
        "accounts",
        "leaderboards",
        "ledger",
        "player_standings",
        "rating_checkpoints",
        "seen_matches",
    ];
    let bookkeeping =
        ["counters", "inheritance", "leagues", "open_match_counts", "project_bytes", "sweep_cursors", "upgraded"];
    let mut tables = rig.engine().store().tables();
    tables.retain(|table| !bookkeeping.contains(&table.as_str()));
    assert_eq!(tables, lasting);
}

#[test]
fn past_its_size_a_kind_loses_its_oldest() {
    let mut config = Config::default();
    config.retention.set(DataKind::Events, Limit { max_age: Duration::MAX, max_bytes: 55_000 });
    config.retention.set(DataKind::Diagnostics, Limit { max_age: Duration::MAX, max_bytes: 4_000 });
    let (mut rig, mut source) = (Rig::new(config), Source::new(1, "s"));
    for number in 0..10 {
        rig.send(&mut source, &event(&number.to_string(), 10_000));
        rig.send(&mut source, &diagnostic(number.to_string()));
        rig.wait(1000);
    }
    assert_eq!(Vec::from_iter(rig.items("events").iter().map(|event| event["name"].clone())), ["9", "8", "7"]);
    let diagnostics = rig.items("diagnostics?server=s");
    assert!(diagnostics.len() < 5 && diagnostics[0]["message"] == "9", "{diagnostics:?}");
}

#[test]
fn old_heartbeats_are_rolled_up_without_losing_a_frame() {
    let (mut rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    for minute in 0..20 {
        let mut frames = FrameHistogram::default();
        frames.record(if minute == 3 { 0.25 } else { 0.01 });
        let heartbeat = Heartbeat { frame_time: Some(frames), interval_us: 60_000_000, ..Heartbeat::default() };
        rig.send(&mut source, &Records { heartbeats: vec![heartbeat], ..Records::default() });
        rig.wait(MINUTE);
    }
    assert_eq!(rig.items("servers/s/heartbeats").len(), 20);

    rig.wait(2 * DAY);
    let rolled = rig.items("servers/s/heartbeats");
    let figures = |it: &serde_json::Value| {
        [&it["frameTime"]["frames"], &it["frameTime"]["maxMs"], &it["intervalSeconds"]].map(|it| it.as_f64().unwrap())
    };
    assert_eq!(Vec::from_iter(rolled.iter().map(figures)), [[10.0, 10.0, 600.0], [10.0, 250.0, 600.0]]);
}

#[test]
fn a_forgotten_source_counts_its_gaps_as_lost_and_cannot_count_twice() {
    let (mut rig, mut source) = (Rig::new(Config::default()), Source::new(1, "s"));
    let _never_delivered = rig.batch(&mut source, &event("lost", 0));
    let delivered = rig.batch(&mut source, &event("delivered", 0));
    rig.apply(&delivered);
    assert_eq!(rig.ledger("event").pending, 1);

    rig.wait(32 * DAY);
    rig.apply(&delivered);
    let line = rig.ledger("event");
    assert_eq!((line.applied, line.pending), (1, 0));
    assert_eq!(line.dropped_by_reason, [("lost".into(), 1), ("too_old".into(), 1)].into());
}

#[test]
fn forgetting_spares_what_a_clock_far_behind_has_stamped_since_it_was_planned() {
    let rig = Rig::new(Config::default());
    let [early, late] = [1, 2].map(|id| rig.batch(&mut Source::new(id, "s"), &event("e", 0)));
    rig.apply(&early);
    let take_late = || _ = rig.engine().apply(std::slice::from_ref(&late), rig.now_ms - 400 * DAY).unwrap();
    simulation::age(rig.engine(), rig.now_ms, take_late).unwrap();

    rig.apply(&late);
    assert_eq!((rig.ledger("event").applied, rig.ledger("event").duplicates), (2, 1));
}

#[test]
fn past_its_size_a_kind_spares_the_project_that_stores_little() {
    let mut config = Config::default();
    for kind in [DataKind::Events, DataKind::Diagnostics] {
        config.retention.set(kind, Limit { max_age: Duration::MAX, max_bytes: 8_000 });
    }
    let (mut rig, mut source) = (Rig::new(config), Source::new(1, "s"));
    let records = Records { events: event("e", 200).events, ..diagnostic("d".into()) };
    let mut quiet = AdmittedBatch::decode(rig.batch(&mut Source::new(2, "s"), &records)).unwrap();
    quiet.project = "quiet".into();
    rig.apply(&quiet.encode_to_vec().into());
    (0..30).for_each(|_| drop(rig.send(&mut source, &records)));
    rig.wait(1000);

    for list in ["events", "diagnostics"] {
        assert!((1..30).contains(&rig.items(list).len()), "{list}");
        assert_eq!(rig.items(&format!("{list}?project=quiet")).len(), 1, "{list}");
    }
}

/// No job ever gets a turn here, so what is removed is paid for by the transactions that store.
#[test]
fn retention_keeps_up_with_ingest_by_size_and_by_age() {
    const LIMIT_BYTES: u64 = 400_000;
    let by_size = Limit { max_age: Duration::MAX, max_bytes: LIMIT_BYTES };
    let by_age = Limit { max_age: Duration::from_mins(2), max_bytes: u64::MAX };
    for limit in [by_size, by_age] {
        let mut config = Config::default();
        [DataKind::Diagnostics, DataKind::Heartbeats].into_iter().for_each(|kind| config.retention.set(kind, limit));
        let mut rig = Rig::new(config);
        let mut fleet = Vec::from_iter((0..50).map(|number| Source::new(number, &format!("s{number}"))));
        let (heartbeats, diagnostics) = (vec![Heartbeat::default(); 5], vec![Diagnostic::default(); 2]);
        let records = Records { heartbeats, diagnostics, ..Records::default() };

        for _ in 0..40 {
            rig.now_ms += MINUTE;
            let batches = Vec::from_iter(fleet.iter_mut().map(|source| rig.batch(source, &records)));
            rig.engine().apply(&batches, rig.now_ms).unwrap();
            for kind in ["diagnostics", "heartbeats"] {
                assert!((1..LIMIT_BYTES * 5 / 4).contains(&rig.size_of(kind)), "{kind}: {}", rig.size_of(kind));
            }
        }
    }
}

#[test]
fn shortened_retention_is_a_job_of_many_steps_with_ingest_between_them() {
    let (disk, mut source) = (MemoryDisk::default(), Source::new(1, "s"));
    let rig = Rig::on(disk.clone(), Config::default(), Budget::default());
    (0..20).for_each(|number| drop(rig.send(&mut source, &crowded_report(number))));
    drop(rig);

    let mut config = Config::default();
    config.retention.set(DataKind::Matches, Limit { max_age: Duration::MAX, max_bytes: 0 });
    let rig = Rig::on(disk, config, SMALLEST_STEPS);
    assert!(rig.jobs().contains(&"retention".into()));
    rig.step();
    assert_eq!(rig.items("matches").len(), 19);
    rig.send(&mut source, &event("e", 0));
    assert!(rig.items("matches").len() > 15 && rig.items("events").len() == 1);

    while rig.step().is_some() {}
    assert_eq!(rig.size_of("matches"), 0);
    let tables = rig.engine().store().tables();
    assert!(!tables.iter().any(|table| table.starts_with("document")), "{tables:?}");
}

#[test]
fn heartbeats_from_the_future_make_room_too() {
    let mut config = Config::default();
    config.retention.set(DataKind::Heartbeats, Limit { max_age: Duration::MAX, max_bytes: 1000 });
    let rig = Rig::new(config);
    let heartbeats =
        Vec::from_iter((0..50).map(|second| Heartbeat { time_us: (200 + second) * 1_000_000, ..Heartbeat::default() }));
    rig.send(&mut Source::new(1, "s"), &Records { heartbeats, ..Records::default() });

    assert!((0..1000).any(|_| rig.step().is_none()), "retention never finished");
    assert!((1..=1000).contains(&rig.size_of("heartbeats")), "{}", rig.size_of("heartbeats"));
}

#[test]
fn symbols_go_a_year_after_their_last_crash_and_an_unfinished_upload_after_hours() {
    let (mut rig, mut source) =
        (Rig::on(MemoryDisk::default(), Config::default(), SMALLEST_STEPS), Source::new(1, "s"));
    let part = include_bytes!("../../../tests/fixtures/v4-cluster/symbols.binpb");
    for build_id in ["aa", "bb", "cc"] {
        let finish = FinishUpload { name: "game".into(), coverage: 2, blocks: 1 };
        let finishing = (build_id != "cc").then_some(UploadStep::Finish(finish));
        for step in [UploadStep::Store(Message::decode(&part[..]).unwrap())].into_iter().chain(finishing) {
            let upload = Upload { project: "default".into(), build_id: build_id.into(), number: 1, step: Some(step) };
            simulation::upload(rig.engine(), upload, rig.now_ms).unwrap();
        }
    }
    let blocks_bytes = |rig: &Rig| rig.engine().store().table_bytes("symbol_blocks");
    let of_three = blocks_bytes(&rig);
    assert!(of_three > 0);
    rig.wait(DAY);
    assert_eq!(blocks_bytes(&rig) * 3, of_three * 2);

    rig.wait(300 * DAY);
    let modules = vec![Module { name: "game".into(), build_id: "aa".into() }];
    let stack = Some(Stack { modules, frames: vec![StackFrame { module: 1, offset: 0x10000, ..Default::default() }] });
    let crashes = vec![Crash { time_us: 301 * DAY * 1000, stack, ..Crash::default() }];
    rig.send(&mut source, &Records { crashes, ..Records::default() });
    assert_eq!(rig.items("crashes")[0]["stack"][0]["function"], "score_goal");

    rig.wait(100 * DAY);
    assert_eq!(Vec::from_iter(rig.items("symbols").iter().map(|it| &it["buildId"])), ["aa"]);
    rig.wait(300 * DAY);
    assert_eq!(rig.size_of("symbols"), 0);
}
