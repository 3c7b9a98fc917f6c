//! The SDK must never hurt the game.
#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    fs,
    net::TcpListener,
    time::{Duration, Instant},
};

use matchspool_proto::v1::{DropReason, MatchEnd, RecordKind};
use matchspool_sdk::{
    ArtifactEffect, Body, Config, Connection, EncounterSettings, EncounterTracker, Enemy, EnemyPhase, EventType,
    FlushError, Gauge, Match, MatchSetup, Participant, Pass, Player, PlayerState, Run, RunSetup, SendError, Telemetry,
};

use crate::{
    PATIENCE,
    collector::{Behaviour, Collector, file_names, recorded},
    delivery::REPORT,
    frames::all_frames,
    matches::{end_of, matches},
    wait_until,
};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static HELD_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        HELD_BYTES.set(HELD_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD_BYTES.set(HELD_BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What this thread has allocated and not freed.
pub(crate) fn held_bytes() -> isize {
    HELD_BYTES.get()
}

/// Shuts down with a short deadline. Only waiting for what never comes would take as long as the bound here.
fn shut_down_promptly(telemetry: &Telemetry) {
    let started = Instant::now();
    telemetry.shutdown(Duration::from_millis(500));
    assert!(started.elapsed() < PATIENCE / 2);
}

#[test]
fn recording_allocates_nothing_even_when_the_buffer_is_full() {
    let collector = Collector::start();
    let telemetry = Telemetry::start(collector.config().buffer_bytes(0).match_events(true)).unwrap();
    let (shot, pass) = (telemetry.sampled_event_type("shot", &["weapon", "damage"], 0.5), telemetry.pass("ai"));
    let (gauge, counter, ada) = (telemetry.gauge("entities"), telemetry.counter("hits"), telemetry.player("ada"));
    let (mut recorder, mut tracker) = (telemetry.recorder(), EncounterTracker::new(EncounterSettings::default()));
    let body = Body::new(0.0, 0.0, 1.0);

    let before = ALLOCATIONS.get();
    for _ in 0..2000 {
        let game = recorder.start_match(MatchSetup::new("GT_TEAM", "pit").settings(&[("fraglimit", 20.into())]));
        let run = recorder.begin_run(RunSetup::new().config(&[("hull", "wasp".into())]));
        recorder.set_player(ada);
        recorder.event(shot, &["railgun".into(), 100.into()]);
        recorder.marked_event(shot, &["railgun".into(), 100.into()]);
        recorder.pass(pass, 0.001);
        recorder.set_gauge(gauge, 1.0);
        recorder.count(counter, 1);
        recorder.long_task("save", 0.1);
        recorder.tick_busy(0.016, 0.002);
        recorder.damage_chain("laser", 3, 9.0);
        recorder.artifact("aegis", 1, ArtifactEffect::new());
        for phase in [EnemyPhase::Charge, EnemyPhase::Lunge, EnemyPhase::Idle] {
            tracker.update(&mut recorder, 0.1, PlayerState::new(body), [Enemy::new(1, "boar", body, phase)]);
        }
        recorder.set_stat(run, "gold", 5);
        recorder.finish_run(run, "won", None);
        recorder.enter(game);
        recorder.add_metric(game, ada, "frags", 1.0);
        recorder.match_event(game, ada, "frag", &[("weapon", "rail".into())]);
        recorder.end_match(game);
    }
    telemetry.note_death("only noted", "", "");
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
fn absurd_frame_times_and_handles_are_counted_and_harmless() {
    let records = recorded(
        |config| config,
        |telemetry| {
            let mut recorder = telemetry.recorder();
            for seconds in [f64::NAN, -0.016, f64::INFINITY, 1e300, 86_400.0, 0.0, -0.0, 5e-324, 3600.0] {
                recorder.pass(telemetry.pass("ai"), seconds);
                recorder.set_gauge(telemetry.gauge("entities"), seconds);
                recorder.tick_busy(seconds, -seconds);
            }
            recorder.tick(Duration::MAX);

            for bits in [0, 77, u32::MAX] {
                recorder.pass(Pass::from_bits(bits), 1.0);
                recorder.set_gauge(Gauge::from_bits(bits), 1.0);
                recorder.player_event(Player::from_bits(bits), EventType::from_bits(bits.into()), &[]);
                recorder.enter(Run::from_bits(bits));
                recorder.end_match(Match::from_bits(bits));
            }
            let Err(FlushError::Dropped { cause, .. }) = telemetry.flush(PATIENCE) else { panic!() };
            assert_eq!(cause, "3 event (invalid), 3 match_record (invalid)");
        },
    );
    assert_eq!(records.heartbeats.iter().map(|heartbeat| heartbeat.invalid_frames).sum::<u64>(), 6);
    assert_eq!(all_frames(&records).count(), 4);
}

#[test]
fn a_flood_of_events_is_counted_and_leaves_the_match_whole() {
    const EVENTS: u64 = 300_000;
    let collector = Collector::start();
    let records = collector.session(collector.config().buffer_bytes(0), |telemetry| {
        let (mut recorder, noise) = (telemetry.recorder(), telemetry.event_type("noise", &["number"]));
        let game = recorder.start_match(MatchSetup::new("GT_DEATHMATCH", "pit").id("m1"));
        (0..EVENTS).for_each(|number| recorder.event(noise, &[number.into()]));
        let ada = recorder.join(game, Participant::new("ada", "Ada"));
        recorder.add_metric(game, ada, "frags", 1.0);
        recorder.end_match(game);
    });

    let last = collector.headers().pop().unwrap();
    let [dropped] = &last.drops[..] else { panic!("{:?}", last.drops) };
    assert_eq!((dropped.kind(), dropped.reason()), (RecordKind::Event, DropReason::BufferFull));
    assert_eq!(last.totals, records.counts());
    assert_eq!(last.totals[0].count + dropped.count, EVENTS);
    assert_eq!(end_of(&matches(&records)["m1"]), MatchEnd::default());
}

#[test]
fn without_a_writable_disk_it_runs_from_memory_and_says_so() {
    let collector = Collector::start();
    let file = collector.folder.path().join("a file");
    fs::write(&file, "").unwrap();
    let records = collector.session(collector.config().spool_dir(file.join("spool")).ring_dir(&file), |telemetry| {
        wait_until("the status says so", || {
            telemetry.status().memory_only.is_some_and(|cause| cause.contains("a file"))
        });
        let mut recorder = telemetry.recorder();
        recorder.tick(0.01);
        telemetry.crash("desync");
    });
    assert_eq!(records.crashes[0].ring.len(), 1);
}

#[test]
fn a_collector_that_never_answers_does_not_hold_up_shutdown() {
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let collector = Collector::behaving(Behaviour::Silent);
    for url in [format!("http://{}", mute.local_addr().unwrap()), collector.url.clone()] {
        let telemetry = Telemetry::start(collector.config().endpoint(url)).unwrap();
        telemetry.send_report(REPORT).unwrap();
        shut_down_promptly(&telemetry);
    }

    wait_until("both have let go of the spool", || !file_names(collector.spool_dir()).concat().contains(".lock"));
    collector.state().behaviour = Behaviour::Store;
    assert_eq!(collector.session(collector.config(), |_| ()).match_reports.len(), 2);
}

#[test]
fn with_the_collector_down_shutdown_does_not_wait_for_its_deadline() {
    let collector = Collector::behaving(Behaviour::Down);
    let telemetry = Telemetry::start(collector.config()).unwrap();
    let started = Instant::now();
    telemetry.shutdown(PATIENCE);
    assert!(started.elapsed() < PATIENCE / 2);
}

/// Opening a named pipe that nobody reads blocks for ever, like a disk that has stopped answering.
#[cfg(unix)]
#[test]
fn a_stalled_disk_holds_up_neither_delivery_nor_shutdown() {
    let collector = Collector::behaving(Behaviour::Silent);
    let telemetry = Telemetry::start(collector.config().timeout(Duration::from_secs(1))).unwrap();
    wait_until("the session's record is spooled", || file_names(collector.spool_dir()).concat().contains(".spool"));
    for id in (1u64 << 32)..(1 << 32) + 16 {
        let pipe = collector.spool_dir().join(format!("{}-{id:016x}.new", telemetry.session_id()));
        assert!(std::process::Command::new("mkfifo").arg(pipe).status().unwrap().success());
    }

    telemetry.recorder().pickup("armor");
    wait_until("the disk is stalled", || telemetry.status().memory_only.as_deref() == Some("the disk is stalled"));
    collector.state().behaviour = Behaviour::Store;
    telemetry.send_report(REPORT).unwrap();
    wait_until("the report has come", || collector.records().match_reports.len() == 1);
    shut_down_promptly(&telemetry);
}

#[test]
fn calls_do_nothing_when_disabled_or_shut_down() {
    let collector = Collector::start();
    let disabled = Telemetry::start(Config::default().enabled(false).spool_dir(collector.spool_dir())).unwrap();
    assert_eq!((disabled.send_report(REPORT), disabled.flush(PATIENCE)), (Ok(()), Ok(())));
    assert!(!collector.spool_dir().exists());

    let ended = Telemetry::start(collector.config()).unwrap();
    let survivor = ended.recorder();
    ended.shutdown(PATIENCE);
    assert_eq!(
        (ended.send_report(REPORT), ended.flush(PATIENCE)),
        (Err(SendError::ShutDown), Err(FlushError::ShutDown))
    );

    let before = collector.records();
    for mut recorder in [survivor, ended.recorder(), disabled.recorder()] {
        recorder.tick(0.01);
        recorder.start_match(MatchSetup::new("GT_TEAM", "pit"));
        [&disabled, &ended].iter().for_each(|telemetry| telemetry.crash("too late"));
    }
    assert_eq!(collector.records(), before);
    assert_eq!([disabled, ended].map(|each| each.status().connection), [Connection::Disabled, Connection::ShutDown]);
}
