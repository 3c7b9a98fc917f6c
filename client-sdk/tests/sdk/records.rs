//! Sessions, events, runs, diagnostics and what is sent after the fact.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use matchspool_proto::{
    hash_player_id,
    v1::{Records, RunSummary, Severity as WireSeverity},
};
use matchspool_sdk::{ArtifactEffect, Diagnostic, FlushError, PastEvent, RunSetup, SendError, Severity, Telemetry};
use tracing_subscriber::layer::SubscriberExt;

use crate::{
    PATIENCE,
    collector::{Behaviour, Collector, file_names, recorded},
    wait_until,
};

fn one_batch(config: matchspool_sdk::Config) -> matchspool_sdk::Config {
    config.batch_interval(Duration::from_secs(3600))
}

fn count(records: &Records, name: &str) -> usize {
    let blocks = records.event_blocks.iter().filter(|block| records.lookup(block.name) == Some(name));
    blocks.map(|block| block.time_deltas_us.len()).sum()
}

fn total(run: &RunSummary, [group, key, name]: [&str; 3]) -> f64 {
    run.rollups.iter().find(|rollup| rollup.group == group && rollup.key == key).unwrap().values[name]
}

#[test]
fn a_session_begins_ends_and_leaves_no_file() {
    let collector = Collector::start();
    let config = collector.config().build("1.4").label("region", "eu");
    let records = collector.session(config, |telemetry| telemetry.set_context("gpu", "none"));

    let last = records.sessions.last().unwrap();
    let host = last.host.as_ref().unwrap();
    assert!(last.ended && host.cores > 0 && host.os.starts_with(std::env::consts::OS));
    assert_eq!(host.memory_bytes > 0, cfg!(any(target_os = "linux", windows)));
    assert_eq!(last.context["gpu"], "none".into());
    let server = collector.headers().remove(0).server.unwrap();
    assert_eq!((&*server.id, &*server.build, &*server.labels["region"]), ("eu-1", "1.4", "eu"));
    assert_eq!([collector.spool_dir(), collector.ring_dir()].map(file_names).concat(), [""; 0]);
}

#[test]
fn events_go_out_in_blocks_by_shape_with_hashed_players() {
    let records = recorded(
        |config| one_batch(config).namespace("league"),
        |telemetry| {
            let shot = telemetry.event_type("shot", &["weapon", "damage", "range", "lethal"]);
            let mut recorder = telemetry.recorder();
            recorder.event(shot, &["railgun".into(), 100.into(), 2.5.into(), true.into()]);
            let long = "é".repeat(200);
            recorder.player_event(
                telemetry.player("guid-7"),
                shot,
                &[(&long).into(), (-1).into(), 0.0.into(), false.into()],
            );
            recorder.event(shot, &[7.into(), 7.into(), 7.into(), 7.into()]);
            recorder.event(shot, &["too few".into()]);
            let Err(FlushError::Dropped { cause, .. }) = telemetry.flush(PATIENCE) else { panic!() };
            assert_eq!(cause, "1 event (invalid)");
        },
    );

    let [block, other_shape] = &records.event_blocks[..] else { panic!("{records:?}") };
    let texts = |references: &[u32]| references.iter().map(|&each| records.lookup(each).unwrap()).collect::<Vec<_>>();
    assert_eq!(
        texts(&block.columns.iter().map(|column| column.key).collect::<Vec<_>>()),
        ["weapon", "damage", "range", "lethal"]
    );
    assert_eq!(texts(&block.columns[0].strings), ["railgun", &"é".repeat(128)]);
    assert_eq!((&*block.columns[1].ints, &*block.columns[2].doubles), (&[100, -1][..], &[2.5, 0.0][..]));
    assert_eq!(block.columns[3].bools, [true, false]);
    assert_eq!(texts(&block.player_ids), ["", &hash_player_id("league", "guid-7")]);
    assert!(block.time_deltas_us[0] > 0 && other_shape.player_ids.is_empty());
    assert!(!format!("{records:?}").contains("guid-7"));
}

#[test]
fn sampled_events_carry_their_rate_and_marked_ones_a_snapshot() {
    let records = recorded(one_batch, |telemetry| {
        let mut recorder = telemetry.recorder();
        let step = telemetry.sampled_event_type("step", &[], 0.1);
        (0..20_000).for_each(|_| recorder.event(step, &[]));
        recorder.set_gauge(telemetry.gauge("entities"), 12.0);
        recorder.marked_event(telemetry.event_type("boss", &["name"]), &["Ogre".into()]);
    });
    assert!((1700..2300).contains(&count(&records, "step")), "seven standard deviations");
    assert_eq!(records.event_blocks[0].sample_rate, 0.1);
    assert_eq!(records.events[0].snapshot.as_ref().unwrap().gauges["entities"], 12.0);
}

#[test]
fn a_run_rolls_up_its_typed_records() {
    let records = recorded(
        |config| one_batch(config).damage_chain_interval(Duration::from_secs(3600)),
        |telemetry| {
            let mut recorder = telemetry.recorder();
            recorder.set_player(telemetry.player("ada"));
            let run = recorder.begin_run(RunSetup::new().id("run-1").config(&[("seed", 7.into())]));
            (0..4).for_each(|_| recorder.weapon_fire("laser"));
            recorder.weapon_hit("laser", 12.5);
            [false, true, true, true, false, true].into_iter().for_each(|hot| recorder.heat(1.0, hot));
            (0..3).for_each(|_| recorder.heat_burn(1.0));
            (1..=50).for_each(|length| recorder.damage_chain("laser", length, 3.0));
            recorder.artifact("aegis", 3, ArtifactEffect::new().blocked(5.0));
            recorder.artifact("aegis", 2, ArtifactEffect::new().blocked(6.0).healed(f64::NAN));
            recorder.death("boar");
            [1.0 / 60.0, 1.0 / 60.0, 0.2].into_iter().for_each(|seconds| recorder.tick(seconds));
            recorder.set_stat(run, "level", 4);
            recorder.finish_run(run, "died", None);
            recorder.tick(0.01);
        },
    );

    let [run] = &records.runs[..] else { panic!("{:?}", records.runs) };
    assert_eq!((run.is_final, &*run.run_id, &*run.outcome, &*run.cause_of_death), (true, "run-1", "died", "boar"));
    assert_eq!((&run.config["seed"], &run.stats["level"]), (&7.into(), &4.into()));
    assert_eq!(run.player_id, hash_player_id("default", "ada"));
    assert_eq!(
        ["shots", "hits", "damage", "accuracy"].map(|name| total(run, ["weapons", "laser", name])),
        [4.0, 1.0, 12.5, 0.25]
    );
    assert_eq!(["overheat", "burn"].map(|kind| total(run, ["heat", kind, "count"])), [2.0, 3.0]);
    let aegis = ["triggers", "highest_tier", "blocked", "healed"].map(|name| total(run, ["artifacts", "aegis", name]));
    assert_eq!(aegis, [2.0, 3.0, 11.0, 0.0]);
    let buckets = run.fps_buckets.iter().filter(|bucket| bucket.frames > 0);
    assert_eq!(buckets.map(|bucket| (bucket.min_fps, bucket.frames)).collect::<Vec<_>>(), [(0.0, 1), (58.0, 2)]);

    assert_eq!(["weapon_fire", "heat", "damage_chain"].map(|name| count(&records, name)), [0, 5, 1]);
    let chain = records.event_blocks.iter().find(|block| records.lookup(block.name) == Some("damage_chain")).unwrap();
    assert_eq!((&*chain.columns[1].ints, records.lookup(chain.run_id)), (&[50][..], Some("run-1")));
}

#[test]
fn an_unfinished_run_sends_partial_summaries() {
    let collector = Collector::start();
    let config =
        collector.config().summary_interval(Duration::from_millis(20)).batch_interval(Duration::from_millis(20));
    let records = collector.session(config, |telemetry| {
        let mut recorder = telemetry.recorder();
        let run = recorder.begin_run(RunSetup::new());
        wait_until("a partial summary has come", || !collector.records().runs.is_empty());
        recorder.set_stat(run, "gold", 9);
    });
    assert!(records.runs.iter().all(|run| !run.is_final));
    assert_eq!(records.runs.iter().max_by_key(|run| run.revision).unwrap().stats["gold"], 9.into());
    assert_eq!(records.sessions.last().unwrap().run_count, 1);
}

#[test]
fn diagnostics_and_warnings_name_the_current_run_and_player() {
    let records = recorded(one_batch, |telemetry| {
        let mut recorder = telemetry.recorder();
        recorder.set_player(telemetry.player("ada"));
        let run = recorder.begin_run(RunSetup::new().id("run-1"));
        recorder.diagnostic(Diagnostic::new(Severity::Fatal, "no floor").tag("map", "pit").extra("z", -1.5));
        tracing::subscriber::with_default(tracing_subscriber::registry().with(telemetry.diagnostics_layer()), || {
            tracing::info!("not worth sending");
            tracing::warn!(target: "game::ai", node = 412, "no path to {}", "the flag");
        });
        recorder.finish_run(run, "won", None);
    });

    let [direct, traced] = &records.diagnostics[..] else { panic!("{:?}", records.diagnostics) };
    assert_eq!(
        (direct.severity(), &*direct.tags["map"], &direct.extra["z"]),
        (WireSeverity::Fatal, "pit", &(-1.5).into())
    );
    assert_eq!(
        (&*traced.message, &*traced.tags["target"], &traced.extra["node"]),
        ("no path to the flag", "game::ai", &412.into())
    );
    for diagnostic in [direct, traced] {
        assert_eq!((&*diagnostic.run_id, &diagnostic.player_id), ("run-1", &hash_player_id("default", "ada")));
    }
}

#[test]
fn reports_and_past_events_keep_their_time_and_lose_their_raw_ids() {
    let collector = Collector::start();
    let records = collector.session(collector.config(), |telemetry| {
        telemetry.send_report(r#"{"matchId": "m1", "players": [{"guid": "guid-7"}]}"#).unwrap();
        assert!(matches!(telemetry.send_report("{"), Err(SendError::Invalid(_))));
        let kill = PastEvent::new("kill", UNIX_EPOCH + Duration::from_secs(1_000_000)).attribute("weapon", "rail");
        telemetry.send_event(&kill.match_id("m1").player("guid-7").key("m1", 3)).unwrap();
    });

    let (event, hashed) = (&records.events[0], hash_player_id("default", "guid-7"));
    assert_eq!(event.time_us + collector.headers()[0].anchor_unix_us, 1_000_000_000_000);
    assert_eq!((&event.player_id, &*event.key_scope, event.key_ordinal), (&hashed, "m1", 3));
    assert!(records.match_reports[0].json.contains(&hashed));
}

#[test]
fn past_events_meet_back_pressure_rather_than_being_dropped() {
    let collector = Collector::behaving(Behaviour::Down);
    let telemetry = Telemetry::start(collector.config().memory_only().memory_bytes(4 << 20)).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || {
        let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(4000).collect();
        PastEvent::new("noise", SystemTime::now()).attribute("text", &text)
    };

    let mut taken = 0;
    wait_until("the outbox is half full", || {
        taken += (0..50).filter(|_| telemetry.send_event(&noise()).is_ok()).count();
        telemetry.status().queued_bytes > 2 << 20
    });
    wait_until("it pushes back", || telemetry.send_event(&noise()).inspect(|()| taken += 1) == Err(SendError::Full));

    collector.state().behaviour = Behaviour::Store;
    assert_eq!(telemetry.flush(PATIENCE), Ok(()));
    assert_eq!(collector.records().events.len(), taken);
}
