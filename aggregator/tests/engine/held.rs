//! Batches that only a later release can read. An engine with fewer abilities stands in for the earlier one.

use matchspool_aggregator::{
    Config,
    simulation::{Abilities, Budget},
};
use matchspool_proto::v1::{RecordKind, Records};
use matchspool_queue::MemoryDisk;

use crate::{DAY, Rig, SMALLEST_STEPS, Source, diagnostic, duel, event, id, log};

const KNOWS_NO_FORMAT: Abilities = Abilities { format: 0, ..Abilities::CURRENT };

fn upgraded(earlier: Rig, disk: MemoryDisk) -> Rig {
    let now_ms = earlier.now_ms;
    drop(earlier);
    let mut rig = Rig { now_ms, ..Rig::on(disk, Config::default(), SMALLEST_STEPS) };
    rig.wait(0);
    assert_eq!(rig.api("status")["store"]["heldBytes"], 0);
    rig
}

#[test]
fn a_batch_of_a_newer_format_is_kept_however_long_and_applied_once_after_the_upgrade() {
    let (disk, mut source) = (MemoryDisk::default(), Source::new(1, "s"));
    let mut earlier = Rig::of_release(KNOWS_NO_FORMAT, disk.clone(), Config::default(), Budget::default());
    let batches =
        [event("e", 0), log("m", &duel()[..4]), log("m", &duel()[4..])].map(|it| earlier.batch(&mut source, &it));
    batches.iter().chain(&batches).for_each(|batch| drop(earlier.apply(batch)));
    assert_eq!(earlier.items("dead-batches")[0]["reason"], "newer_format");
    earlier.wait(100 * DAY);
    assert!(earlier.items("events").is_empty() && earlier.api("status")["store"]["heldBytes"] != 0);

    let rig = upgraded(earlier, disk);

    assert_eq!([rig.ledger("event").applied, rig.ledger("match_record").applied], [1, 8]);
    assert_eq!((rig.items("events").len(), rig.api("matches/m")["status"].as_str()), (1, Some("complete")));
}

#[test]
fn records_of_an_unknown_kind_are_applied_after_the_upgrade_and_their_neighbours_not_again() {
    let knows_no_diagnostics = Abilities { last_kind: RecordKind::Diagnostic as i32 - 1, ..Abilities::CURRENT };
    let disk = MemoryDisk::default();
    let earlier = Rig::of_release(knows_no_diagnostics, disk.clone(), Config::default(), Budget::default());
    earlier.send(&mut Source::new(1, "s"), &Records { events: event("e", 0).events, ..diagnostic("d".into()) });
    assert_eq!(["events", "diagnostics"].map(|list| earlier.items(list).len()), [1, 0]);

    let rig = upgraded(earlier, disk);

    assert_eq!(["events", "diagnostics"].map(|list| rig.items(list).len()), [1, 1]);
    assert_eq!([rig.ledger("event").applied, rig.ledger("diagnostic").applied], [1, 1]);
}

#[test]
fn a_player_who_was_erased_meanwhile_does_not_come_back_with_a_held_batch() {
    let disk = MemoryDisk::default();
    let earlier = Rig::of_release(KNOWS_NO_FORMAT, disk.clone(), Config::default(), Budget::default());
    let mut records = Records { events: event("e", 0).events, ..log("m", &duel()) };
    records.events[0].player_id = id("Ada");
    earlier.send(&mut Source::new(1, "s"), &records);
    earlier.engine().erase_player("default", "Ada", earlier.now_ms).unwrap();

    let rig = upgraded(earlier, disk);

    for list in ["events", "matches", "players"] {
        assert!(!rig.items(list).is_empty() && !rig.api(list).to_string().contains(&id("Ada")), "{list}");
    }
    assert!(
        !rig.engine()
            .store()
            .tables()
            .iter()
            .any(|table| ["held_erasures", "pending_erasures"].contains(&table.as_str()))
    );
}

#[test]
fn held_batches_that_fill_half_the_quota_stop_intake_and_none_is_given_up() {
    let (disk, mut source) = (MemoryDisk::default(), Source::new(1, "s"));
    let config = Config { quota_bytes: 500_000, ..Config::default() };
    let earlier = Rig::of_release(KNOWS_NO_FORMAT, disk.clone(), config, Budget::default());
    let mut sent = 0;
    while earlier.engine().trouble().is_none() && sent < 100 {
        earlier.send(&mut source, &event("e", 30_000));
        sent += 1;
    }
    assert!(earlier.engine().trouble().unwrap().contains("wait for a newer release"));

    assert_eq!(upgraded(earlier, disk).items("events").len(), sent);
}
