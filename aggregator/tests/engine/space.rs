//! A store that is full goes on, and stays within its quota and its disk.

use std::{path::Path, time::Duration};

use matchspool_aggregator::{
    Config, DataKind, ItemKind, Limit,
    simulation::Budget,
    sinks::{Sink, Target},
};
use matchspool_queue::{Disk, FileDisk};
use redb::{Builder, Database};

use crate::{DAY, MINUTE, Rig, Source, crowded_report, duel, event, log};

const MIB: u64 = 1 << 20;

/// A real file on a file system that has `size_bytes` for it.
#[derive(Debug)]
struct SmallDisk {
    file: FileDisk,
    size_bytes: u64,
}

impl Disk for SmallDisk {
    fn open(&self, builder: &Builder) -> matchspool_queue::Result<Database> {
        self.file.open(builder)
    }

    fn salvage(&self) -> matchspool_queue::Result<()> {
        self.file.salvage()
    }

    fn file_bytes(&self) -> u64 {
        self.file.file_bytes()
    }

    fn occupied_bytes(&self) -> u64 {
        self.file.occupied_bytes()
    }

    fn free_bytes(&self) -> Option<u64> {
        Some(self.size_bytes.saturating_sub(self.occupied_bytes()))
    }
}

fn file_in(folder: &Path) -> FileDisk {
    FileDisk::new(folder.join("aggregator.redb"))
}

/// Sends so many matches of 16, each with `event_bytes` of events. The aggregator must take them all.
fn play(rig: &Rig, matches: usize, event_bytes: usize) {
    let mut source = Source::new(1, "s");
    for first in (0..matches).step_by(10) {
        let records = (first..first + 10).flat_map(|number| [crowded_report(number), event("e", event_bytes)]);
        let batches = Vec::from_iter(records.map(|records| rig.batch(&mut source, &records)));
        assert_eq!(rig.engine().trouble(), None, "after {first} matches");
        rig.engine().apply(&batches, rig.now_ms).unwrap();
        rig.engine().maintain(rig.now_ms).unwrap();
    }
    assert_eq!(rig.ledger("match_report").applied, matches as u64);
    assert_eq!(rig.api(&format!("matches/m{}", matches - 1))["status"], "complete");
    assert!(rig.api("matches/m0")["error"].is_string(), "the store never filled");
    assert!(!rig.items("events").is_empty());
    assert_eq!(
        rig.items("players?limit=1000").iter().map(|it| it["matches"].as_u64().unwrap()).sum::<u64>(),
        16 * matches as u64
    );
}

#[test]
fn matches_count_with_their_indexes() {
    let mut config = Config { quota_bytes: 2 * MIB, ..Config::default() };
    config.retention.set(DataKind::Matches, Limit { max_age: Duration::MAX, max_bytes: MIB / 2 });
    let rig = Rig::new(config);

    play(&rig, 600, 0);

    assert!((MIB * 4 / 10..=MIB / 2).contains(&rig.size_of("matches")), "{}", rig.size_of("matches"));
    assert!(rig.engine().store().used_bytes() < MIB);
}

#[cfg(unix)]
#[test]
fn a_store_at_its_quota_sheds_its_oldest_and_its_file_stays_near_the_quota() {
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::on(file_in(folder.path()), Config { quota_bytes: 16 * MIB, ..Config::default() }, Budget::default());

    play(&rig, 1000, 10_000);

    // Bulk data goes first, but keeps a share.
    let [matches, events] = ["matches", "events"].map(|kind| rig.size_of(kind));
    assert!(matches > 2 * events && events > 3 * MIB / 2, "{matches} and {events}");
    let occupied_bytes = file_in(folder.path()).occupied_bytes();
    assert!((8 * MIB..18 * MIB).contains(&occupied_bytes), "{occupied_bytes}");
}

#[cfg(unix)]
#[test]
fn a_disk_that_is_smaller_than_the_quota_never_fills() {
    let folder = tempfile::tempdir().unwrap();
    let rig =
        Rig::on(SmallDisk { file: file_in(folder.path()), size_bytes: 76 * MIB }, Config::default(), Budget::default());

    play(&rig, 700, 10_000);

    // The last 64 MiB are a reserve.
    let occupied_bytes = file_in(folder.path()).occupied_bytes();
    assert!((6 * MIB..14 * MIB).contains(&occupied_bytes), "{occupied_bytes}");
}

#[test]
fn a_disk_that_another_program_has_filled_costs_no_data() {
    let folder = tempfile::tempdir().unwrap();
    let start = |size_bytes| {
        Rig::on(SmallDisk { file: file_in(folder.path()), size_bytes }, Config::default(), Budget::default())
    };
    start(1000 * MIB).send(&mut Source::new(1, "s"), &crowded_report(0));

    let mut rig = start(0);
    rig.wait(MINUTE);

    assert_eq!(rig.engine().trouble().as_deref(), Some("the disk is full"));
    assert_eq!(rig.items("matches").len(), 1);
}

#[test]
fn open_matches_that_take_half_the_quota_stop_intake_only_until_they_close() {
    let (mut rig, mut source) = (Rig::new(Config { quota_bytes: 200_000, ..Config::default() }), Source::new(1, "s"));
    let mut sent = 0;
    while rig.engine().trouble().is_none() && sent < 1000 {
        rig.send(&mut source, &log(&format!("m{sent}"), &duel()[..5]));
        (sent, rig.now_ms) = (sent + 1, rig.now_ms + 1000);
    }
    assert!(rig.engine().trouble().unwrap().contains("open matches"));

    assert_eq!(rig.wait(6 * MINUTE).len(), sent);
    rig.wait(MINUTE);
    assert_eq!(rig.engine().trouble(), None);

    // The oldest has given up its records, and what comes late must not replace its score with a worse one.
    assert!(rig.send(&mut source, &log("m0", &duel()[5..])).is_empty());
    assert_eq!(rig.send(&mut source, &log(&format!("m{}", sent - 1), &duel()[5..]))[0]["status"], "complete");
}

#[test]
fn incomplete_matches_never_stop_intake_however_many_there_have_been() {
    let (mut rig, mut source) = (Rig::new(Config { quota_bytes: 50_000, ..Config::default() }), Source::new(1, "s"));
    for round in 0..40 {
        let batches = Vec::from_iter(
            (0..10).map(|number| rig.batch(&mut source, &log(&format!("{round}-{number}"), &duel()[..1]))),
        );
        rig.engine().apply(&batches, rig.now_ms).unwrap();
        rig.wait(6 * MINUTE);
        assert_eq!(rig.engine().trouble(), None, "after {round} rounds");
    }
}

#[test]
fn incomplete_matches_keep_their_records_while_there_is_room() {
    let (mut rig, mut source) = (Rig::new(Config { quota_bytes: 400_000, ..Config::default() }), Source::new(1, "s"));
    rig.send(&mut source, &log("m0", &duel()[..5]));
    for number in 0..300 {
        rig.send(&mut source, &log(&format!("empty-{number}"), &duel()[..1]));
    }
    assert!(rig.engine().store().usage().footprint("open_match_parts") > 400_000 / 8);
    assert_eq!(rig.wait(6 * MINUTE).len(), 1);
    rig.wait(MINUTE);
    assert_eq!(rig.send(&mut source, &log("m0", &duel()[5..]))[0]["status"], "complete");
}

#[cfg(unix)]
#[test]
fn a_dead_sink_does_not_fill_a_small_disk() {
    let mut sink = Sink::new("hook", Target::Webhook(None), Default::default());
    sink.kinds = vec![ItemKind::Event];
    let folder = tempfile::tempdir().unwrap();
    let disk = SmallDisk { file: file_in(folder.path()), size_bytes: 84 * MIB };
    let (rig, mut source) =
        (Rig::on(disk, Config { sinks: vec![sink], ..Config::default() }, Budget::default()), Source::new(1, "s"));
    let bulky = event("e", 200_000);
    for sent in 0..400 {
        assert_eq!(rig.engine().trouble(), None, "after {sent} batches");
        rig.send(&mut source, &bulky);
    }
    let sink = &rig.api("status")["sinks"][0];
    assert!(sink["waiting"].as_u64() > Some(10) && sink["dropped"].as_u64() > Some(300), "{sink}");
}

#[cfg(unix)]
#[test]
fn a_file_that_has_taken_the_whole_disk_goes_on_in_its_own_free_pages() {
    let (folder, mut source) = (tempfile::tempdir().unwrap(), Source::new(1, "s"));
    let mut rig = Rig::on(file_in(folder.path()), Config::default(), Budget::default());
    let bulky = event("e", 900_000);
    for number in 0..170 {
        rig.now_ms += if number == 130 { 4 * DAY } else { 0 };
        rig.send(&mut source, &bulky);
    }
    // What is left is too much for the file to be compacted.
    rig.wait(4 * DAY);
    drop(rig);

    let disk = SmallDisk { size_bytes: file_in(folder.path()).occupied_bytes(), file: file_in(folder.path()) };
    let rig = Rig::on(disk, Config::default(), Budget::default());
    assert!(rig.engine().store().disk_space().unwrap().free_bytes < MIB);
    assert_eq!(rig.engine().trouble(), None);
}

#[test]
fn the_keys_of_a_flood_of_otlp_are_forgotten_early_but_not_within_the_hour_and_no_others_are() {
    let (mut rig, mut source) = (Rig::new(Config { quota_bytes: 400_000, ..Config::default() }), Source::new(1, "s"));
    let mut is_new = |rig: &Rig, route: &str, number: u32| {
        source.header.item_key = format!("{route}:{number:032x}:0");
        let duplicates = rig.engine().ledger("default").unwrap().first().map_or(0, |line| line.duplicates);
        rig.send(&mut source, &event("e", 0));
        rig.ledger("event").duplicates == duplicates
    };
    assert!(is_new(&rig, "records", 0));
    for hour in 0..30 {
        assert!((0..100).all(|request| is_new(&rig, "otlp", 100 * hour + request)));
        rig.wait(59 * MINUTE);
        assert!(!is_new(&rig, "otlp", 100 * hour));
        rig.wait(MINUTE);
    }
    assert!(rig.engine().store().usage().footprint("item_keys") < 400_000 / 3);
    assert!(!is_new(&rig, "records", 0));
}
