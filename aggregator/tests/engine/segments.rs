//! What holds for records in the store also holds once they are in Parquet files.

use std::{collections::BTreeSet, time::Duration};

use bytes::Bytes;
use fastrand::Rng;
use matchspool_aggregator::{
    Aggregator, Config, DataKind, Limit,
    simulation::{self, Budget, MemoryStorage, Storage},
};
use matchspool_proto::v1::{
    Column, Event, EventBlock, Frame, FrameDetail, FrameHistogram, Hang, Heartbeat, Records, Snapshot,
    Value as Attribute, frame_detail::Detail,
};
use matchspool_queue::{Disk, FileDisk, MemoryDisk};
use serde_json::Value;

use crate::{DAY, MINUTE, Rig, START_MS, Source, event, id};

const INTERVAL_MS: i64 = 15_000;
const MIB: u64 = 1 << 20;

fn sealing(disk: impl Disk, storage: &MemoryStorage, config: Config) -> Rig {
    let interval = Duration::from_millis(INTERVAL_MS.cast_unsigned());
    let engine =
        simulation::open_with_storage(disk, (storage.clone(), None, interval), config, Budget::default(), START_MS);
    Rig { aggregator: Aggregator::new(engine.unwrap()), now_ms: START_MS }
}

/// One aggregator that seals and one that does not, which get the same batches and so must give the same answers.
struct Twins {
    plain: Rig,
    sealed: Rig,
    storage: MemoryStorage,
    sources: [Source; 2],
    random: Rng,
}

impl Twins {
    fn new(seed: u64) -> Self {
        let storage = MemoryStorage::default();
        let mut sources = [Source::new(1, "a"), Source::new(2, "b")];
        for (source, build) in sources.iter_mut().zip(["1.0", "2.0"]) {
            source.header.server.as_mut().unwrap().build = build.into();
        }
        let (plain, sealed) =
            (Rig::new(Config::default()), sealing(MemoryDisk::default(), &storage, Config::default()));
        Self { plain, sealed, storage, sources, random: Rng::with_seed(seed) }
    }

    /// A batch comes every five seconds, so about three are sealed together.
    fn play(&mut self, batches: usize) {
        for _ in 0..batches {
            let records = any_records(&mut self.random, (self.plain.now_ms - START_MS) * 1000);
            let batch = self.plain.batch(&mut self.sources[self.random.usize(..2)], &records);
            for rig in [&mut self.plain, &mut self.sealed] {
                rig.apply(&batch);
                rig.wait(5_000);
            }
        }
    }

    fn wait(&mut self, ms: i64) {
        self.plain.wait(ms);
        self.sealed.wait(ms);
    }

    #[track_caller]
    fn assert_agree(&self) {
        assert_same_lists(&self.plain, &self.sealed);
    }
}

/// Attributes change their types, take the names of columns, and come late.
fn any_records(random: &mut Rng, now_us: i64) -> Records {
    let mut any_event = || {
        let pick = |random: &mut Rng, names: &[&str]| random.choice(names).unwrap().to_string();
        let attribute = |random: &mut Rng| {
            let values: [Attribute; 7] = [
                random.i64(-3..3).into(),
                random.i64(..).into(),
                random.f64().into(),
                2.0.into(),
                random.bool().into(),
                pick(random, &["", "7", "true", "rail", "é\"\n"]).into(),
                id("Ada").into(),
            ];
            (pick(random, &["damage", "weapon", "time", "attr_time", "Damage", "a b"]), random.choice(values).unwrap())
        };
        Event {
            time_us: now_us - random.i64(..2).max(0) * random.i64(0..60_000_000),
            name: pick(random, &["kill", "Kill", "../pick up"]),
            run_id: pick(random, &["", "r1", "r2"]),
            player_id: random.choice([String::new(), id("Ada"), id("Bo")]).unwrap(),
            attributes: (0..random.usize(..4)).map(|_| attribute(random)).collect(),
            sample_rate: random.choice([0.0, 0.0, 0.3]).unwrap(),
            snapshot: (random.u8(..8) == 0)
                .then(|| Snapshot { gauges: [("g".into(), 1.5)].into(), ..Default::default() }),
            map: pick(random, &["", "dust"]),
            ..Event::default()
        }
    };
    let events = (0..4).map(|_| any_event()).collect();
    let block = EventBlock {
        name: 1,
        time_deltas_us: vec![now_us, 0, 5],
        player_ids: vec![3, 0, 3],
        columns: vec![Column { key: 2, ints: vec![1, 2, random.i64(0..100)], ..Column::default() }],
        ..EventBlock::default()
    };

    let mut frames = FrameHistogram::default();
    (0..20).for_each(|_| frames.record(0.01 + random.f64() / 50.0));
    let heartbeat = Heartbeat {
        time_us: now_us,
        interval_us: 5_000_000,
        frame_time: Some(frames),
        fps: 60.0,
        ..Heartbeat::default()
    };
    let spike = Detail::Spike(Frame { interval_seconds: random.f64(), ..Frame::default() });
    let detail = random.choice([spike, Detail::Hang(Hang { seconds: 6.0, report: 0 })]);
    Records {
        events,
        dictionary: vec!["kill".into(), "damage".into(), id("Ada")],
        event_blocks: vec![block],
        heartbeats: vec![heartbeat],
        frame_details: vec![FrameDetail { time_us: now_us, run_id: "r1".into(), detail, ..FrameDetail::default() }],
        ..Records::default()
    }
}

/// All items of a list, a few at a time. `between` runs after each page.
fn paged(rig: &Rig, path: &str, mut between: impl FnMut()) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = rig.api(&format!("{path}&limit=23{cursor}"));
        items.extend(page["items"].as_array().unwrap_or_else(|| panic!("{path}: {page}")).iter().cloned());
        let Some(next) = page["next"].as_str() else { return items };
        cursor = format!("&cursor={next}");
        between();
    }
}

#[track_caller]
fn assert_same_lists(plain: &Rig, sealed: &Rig) {
    let period = "since=2027-01-15T08:00:20Z&until=2027-01-15T08:01:10Z";
    let lists = [
        "events?",
        "events?name=kill",
        "events?player=Bo&server=a",
        "events?build=2.0&match=r1",
        &format!("events?{period}"),
        "frames?",
        "frames?kind=spike&server=b",
        &format!("frames?{period}"),
        "servers/a/heartbeats?",
        "servers/b/heartbeats?step=30",
        &format!("servers/a/heartbeats?{period}"),
    ];
    for path in lists {
        let (expected, got) = (paged(plain, path, || {}), paged(sealed, path, || {}));
        assert!(!expected.is_empty() || path.contains("heartbeats?since"), "{path} is empty, and so shows nothing");
        assert_eq!(got.len(), expected.len(), "{path}");
        got.iter().zip(&expected).for_each(|(got, expected)| assert_eq!(got, expected, "{path}"));
    }
    for frame in plain.items("frames?limit=1000").iter().step_by(7) {
        let path = format!("frames/{}", frame["id"].as_str().unwrap());
        assert_eq!(sealed.api(&path), plain.api(&path));
    }
}

#[track_caller]
fn assert_holds_just_the_manifest(rig: &Rig, storage: &MemoryStorage) {
    let named = BTreeSet::from_iter(simulation::segments(rig.engine()).unwrap().into_iter().map(|it| it.file.path));
    assert_eq!(BTreeSet::from_iter(storage.files().into_keys()), named);
}

fn is_erasing(rig: &Rig) -> bool {
    rig.jobs().contains(&"erasure".into())
}

fn players_in_files(storage: &MemoryStorage) -> BTreeSet<String> {
    storage.files().into_values().flat_map(simulation::players_in).collect()
}

#[test]
fn lists_are_the_same_in_the_store_in_files_after_merges_and_after_roll_ups() {
    for seed in 0..3 {
        let mut twins = Twins::new(seed);
        twins.play(20);
        assert!(twins.sealed.api("status")["segments"]["unsealedBytes"].as_u64() > Some(0));
        twins.assert_agree();

        twins.play(40);
        twins.wait(DAY / 2);
        let files = twins.storage.files();
        assert!(files.len() <= 8 && twins.sealed.api("status")["segments"]["unsealedBytes"] == 0, "{:?}", files.keys());
        twins.assert_agree();

        twins.wait(2 * DAY);
        assert!(twins.storage.files().keys().all(|path| !path.contains("heartbeats")));
        twins.assert_agree();
        assert_holds_just_the_manifest(&twins.sealed, &twins.storage);
    }
}

#[test]
fn a_cursor_outlasts_the_sealing_and_merging_of_its_rows() {
    for path in ["events?", "frames?", "servers/a/heartbeats?"] {
        let mut twins = Twins::new(0);
        twins.play(62);
        let (engine, mut now_ms) = (twins.sealed.engine(), twins.sealed.now_ms + DAY / 2);
        let seal = || {
            now_ms += MINUTE;
            engine.maintain(now_ms).unwrap();
        };
        assert_eq!(paged(&twins.sealed, path, seal), paged(&twins.plain, path, || {}), "{path}");
    }
}

#[test]
fn an_erasure_holds_at_once_and_then_reaches_the_files() {
    let mut twins = Twins::new(1);
    twins.play(32);
    assert!(players_in_files(&twins.storage).contains(&id("Ada")));

    for rig in [&twins.plain, &twins.sealed] {
        simulation::begin_erasure(rig.engine(), "default", "Ada", rig.now_ms).unwrap();
    }
    assert!(!twins.sealed.api("events?limit=1000").to_string().contains(&id("Ada")));
    twins.assert_agree();

    twins.wait(MINUTE);
    let players = players_in_files(&twins.storage);
    assert!(!is_erasing(&twins.sealed));
    assert!(!players.contains(&id("Ada")) && players.contains(&id("Bo")));
    twins.assert_agree();
    assert_holds_just_the_manifest(&twins.sealed, &twins.storage);
}

#[test]
fn an_erasure_does_not_end_while_the_files_are_out_of_reach() {
    let mut twins = Twins::new(2);
    twins.play(10);
    twins.storage.fail_after(0, false);

    let rig = &mut twins.sealed;
    let refusal = rig.engine().erase_player("default", "Ada", rig.now_ms).unwrap_err().to_string();
    rig.wait(MINUTE);
    assert!(refusal.contains("the storage is down"), "{refusal}");
    assert!(is_erasing(rig));

    twins.storage.heal();
    rig.wait(MINUTE);
    assert!(!is_erasing(rig) && !players_in_files(&twins.storage).contains(&id("Ada")));
}

#[test]
fn a_failure_at_any_request_loses_nothing_doubles_nothing_and_leaves_no_file_behind() {
    let mut twins = Twins::new(3);
    for requests in 0..24 {
        twins.storage.fail_after(requests / 2, requests % 2 == 0);
        twins.play(4);
        twins.storage.heal();
    }
    twins.wait(MINUTE);

    twins.assert_agree();
    assert_holds_just_the_manifest(&twins.sealed, &twins.storage);
    assert_eq!(twins.sealed.api("status")["losses"].get(0), None);
}

#[test]
fn retention_removes_the_files_that_are_too_old() {
    let (storage, mut source) = (MemoryStorage::default(), Source::new(1, "s"));
    let mut rig = sealing(MemoryDisk::default(), &storage, Config::default());
    for name in ["old", "new"] {
        rig.send(&mut source, &event(name, 0));
        rig.wait(MINUTE);
        rig.wait(4 * DAY);
    }

    assert_eq!(Vec::from_iter(rig.items("events").iter().map(|it| it["name"].clone())), ["new"]);
    assert_eq!(storage.files().len(), 1);
    assert_holds_just_the_manifest(&rig, &storage);
}

#[test]
fn files_count_against_their_limit_and_against_the_quota() {
    let mut limited = Config::default();
    limited.retention.set(DataKind::Events, Limit { max_age: Duration::MAX, max_bytes: MIB });
    for (config, most_bytes) in [(limited, MIB), (Config { quota_bytes: 2 * MIB, ..Config::default() }, 2 * MIB)] {
        let (storage, mut source) = (MemoryStorage::default(), Source::new(1, "s"));
        let mut rig = sealing(MemoryDisk::default(), &storage, config);
        for number in 0..200 {
            rig.send(&mut source, &event(if number == 0 { "first" } else { "later" }, 30_000));
            rig.wait(INTERVAL_MS);
        }

        let bytes = storage.files().values().map(Bytes::len).sum::<usize>() as u64;
        assert!((most_bytes / 2..=most_bytes).contains(&bytes), "{bytes}");
        assert!(rig.items("events?name=first").is_empty() && rig.engine().trouble().is_none());
    }
}

#[test]
fn ingest_goes_on_within_the_quota_while_the_files_are_out_of_reach() {
    let (storage, mut source) = (MemoryStorage::default(), Source::new(1, "s"));
    let mut rig = sealing(MemoryDisk::default(), &storage, Config { quota_bytes: 4 * MIB, ..Config::default() });
    storage.fail_after(0, false);
    for sent in 0..300 {
        assert_eq!(rig.engine().trouble(), None, "after {sent} batches");
        rig.send(&mut source, &event("e", 30_000));
        rig.wait(1000);
    }
    let status = rig.api("status");
    assert!(status["segments"]["trouble"].is_string() && status["store"]["chargedBytes"].as_u64() <= Some(4 * MIB));

    let kept = rig.items("events?limit=1000");
    storage.heal();
    rig.wait(MINUTE);
    assert!(kept.len() > 50 && rig.items("events?limit=1000") == kept);
    assert_eq!(rig.api("status")["segments"]["unsealedBytes"], 0);
}

#[test]
fn a_missing_or_damaged_file_is_a_loss_that_costs_nothing_else_and_ends_when_it_is_back() {
    for is_missing in [true, false] {
        let (storage, mut source) = (MemoryStorage::default(), Source::new(1, "s"));
        let mut rig = sealing(MemoryDisk::default(), &storage, Config::default());
        ["kept", "lost"].into_iter().for_each(|name| drop(rig.send(&mut source, &event(name, 10))));
        rig.wait(MINUTE);
        let (path, content) = storage.files().into_iter().find(|(path, _)| path.contains("lost")).unwrap();

        let zeros = Bytes::from(vec![0; content.len()]);
        if is_missing { storage.delete(&path) } else { storage.put(&path, zeros) }.unwrap();
        assert!(rig.api("events")["error"].as_str().unwrap().contains(&path));
        rig.wait(1000);
        assert_eq!(rig.items("events")[0]["name"], "kept");
        assert_eq!((rig.items("events").len(), rig.api("status")["losses"].as_array().unwrap().len()), (1, 1));

        storage.put(&path, content).unwrap();
        rig.wait(61 * MINUTE);
        assert_eq!(rig.items("events").len(), 2);
    }
}

#[test]
fn a_backup_has_the_files_and_gives_them_to_whoever_opens_it() {
    let mut twins = Twins::new(4);
    twins.play(20);
    let file = tempfile::NamedTempFile::new().unwrap();
    twins.sealed.engine().back_up(file.reopen().unwrap()).unwrap();

    let storage = MemoryStorage::default();
    let mut restored = sealing(FileDisk::new(file.path()), &storage, Config::default());
    assert_same_lists(&twins.plain, &restored);

    restored.wait(twins.plain.now_ms - START_MS);
    assert_same_lists(&twins.plain, &restored);
    assert_holds_just_the_manifest(&restored, &storage);
}

#[test]
fn names_and_attributes_past_their_limits_are_kept_all_the_same() {
    let mut twins = Twins::new(5);
    let wide = |number: i64| Event {
        name: if number % 2 == 0 { "wide".into() } else { format!("name {number}") },
        attributes: [(format!("attribute {number}"), number.into())].into(),
        ..Event::default()
    };
    for numbers in [0..400, 400..800] {
        let records = Records { events: numbers.map(wide).collect(), ..Records::default() };
        let batch = twins.plain.batch(&mut twins.sources[0], &records);
        twins.plain.apply(&batch);
        twins.sealed.apply(&batch);
        twins.wait(MINUTE);
    }
    twins.wait(DAY);

    assert_eq!(paged(&twins.sealed, "events?", || {}), paged(&twins.plain, "events?", || {}));
    let tables = twins.sealed.items("tables");
    let wide = tables.iter().find(|table| table["name"] == "event.wide").unwrap();
    assert!(twins.storage.files().len() == 257 && wide["columns"].as_array().unwrap().len() < 300, "{wide}");
}
