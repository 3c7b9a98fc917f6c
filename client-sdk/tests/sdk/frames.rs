//! Heartbeats and the closer looks at frames.

use std::time::Duration;

use matchspool_proto::v1::{Activity, FrameDetail, FrameHistogram, Records, frame_detail::Detail};
use matchspool_sdk::{MatchSetup, Recorder, RunSetup};

use crate::{
    collector::{Collector, recorded},
    wait_until,
};

pub(crate) fn all_frames(records: &Records) -> FrameHistogram {
    let mut all = FrameHistogram::default();
    records.heartbeats.iter().filter_map(|heartbeat| heartbeat.frame_time.as_ref()).for_each(|each| all.merge(each));
    all
}

fn details(records: &Records) -> impl Iterator<Item = &Detail> {
    records.frame_details.iter().filter_map(|detail| detail.detail.as_ref())
}

#[test]
fn a_heartbeat_describes_its_frames() {
    let records = recorded(
        |config| config.heartbeat_interval(Duration::from_secs(3600)).max_spikes(2).max_long_tasks(1),
        |telemetry| {
            let (_unused, physics, hits) = (telemetry.pass("ai"), telemetry.pass("physics"), telemetry.counter("hits"));
            let mut recorder = telemetry.recorder();
            recorder.set_player_count(6);
            for frame in 0..400 {
                recorder.pass(physics, 0.001);
                recorder.pass(physics, Duration::from_millis(2));
                recorder.count(hits, 2);
                recorder.tick_busy(if (200..203).contains(&frame) { 0.1 } else { 1.0 / 64.0 }, 0.004);
            }
            recorder.long_task("save", 0.3);
            recorder.long_task("load", 0.5);
        },
    );

    let [heartbeat] = &records.heartbeats[..] else { panic!("{:?}", records.heartbeats) };
    let frames = all_frames(&records);
    assert_eq!((frames.count(), frames.max_seconds, heartbeat.busy_time.as_ref().unwrap().count()), (400, 0.1, 400));
    assert_eq!((heartbeat.tick_rate_hz, heartbeat.fps, heartbeat.frames_over_budget), (64.0, 64.0, 3));
    assert_eq!((heartbeat.player_count, heartbeat.counters["hits"]), (Some(6), 800));
    let [pass] = &heartbeat.passes[..] else { panic!() };
    assert_eq!((&*pass.name, pass.count, pass.max_seconds), ("physics", 400, 0.003));
    assert_eq!(records.sessions.last().unwrap().tick_rate_hz, 64.0);
    assert_eq!(heartbeat.memory_bytes > 0, cfg!(any(target_os = "linux", windows)));

    let described = details(&records).filter_map(|detail| match detail {
        Detail::Spike(frame) => Some(format!("frame {} with {:?}", frame.number, frame.pass_seconds)),
        Detail::LongTask(task) => Some(task.name.clone()),
        _ => None,
    });
    let spikes = [201, 202].map(|number| format!("frame {number} with {{\"physics\": 0.003}}"));
    assert_eq!(described.collect::<Vec<_>>(), [&spikes[0], &spikes[1], "load"]);
    assert_eq!(heartbeat.dropped_records, 2, "one spike and one long task were over their caps");
}

#[test]
fn a_ticking_loop_sends_snapshots_and_bursts_and_a_stopped_one_hangs() {
    let (collector, soon) = (Collector::start(), Duration::from_millis(30));
    let config = collector.config().batch_interval(soon).snapshot_interval(soon).burst_interval(soon).hang_after(soon);
    collector.session(config.burst_frames(3), |telemetry| {
        let mut recorder = telemetry.recorder();
        recorder.set_gauge(telemetry.gauge("entities"), 12.0);
        let has = |wanted: fn(&Detail) -> bool| details(&collector.records()).any(wanted);
        wait_until("there is a snapshot and a burst", || {
            recorder.tick(0.005);
            has(|detail| matches!(detail, Detail::Snapshot(state) if state.gauges["entities"] == 12.0))
                && has(|detail| matches!(detail, Detail::Burst(burst) if burst.frames[2].number == burst.frames[0].number + 2))
        });
        wait_until("the hang is reported again", || has(|detail| matches!(detail, Detail::Hang(hang) if hang.report == 1)));
    });
}

#[test]
fn frames_that_overflow_the_buffer_are_still_in_the_histogram() {
    let records = recorded(
        |config| config.buffer_bytes(0).max_spikes(0),
        |telemetry| {
            let mut recorder = telemetry.recorder();
            (0..200_000).for_each(|frame| recorder.tick(0.001 + f64::from(frame % 1000) * 1e-5));
        },
    );
    let frames = all_frames(&records);
    assert_eq!(frames.count(), 200_000);
    for (quantile, exact) in [(0.5, 0.00599), (0.99, 0.01089)] {
        assert!((frames.quantile(quantile).unwrap() / exact - 1.0).abs() < 0.02);
    }
}

/// The spikes of a loop at 100 Hz whose frames are busy for these many milliseconds in one pass, as number and that time.
fn spikes_of(work_ms: &[u32], intervals_lag: bool) -> Vec<(u64, f64)> {
    let records = recorded(
        |config| config.tick_rate_hz(100.0),
        |telemetry| {
            let (mut recorder, ai, mut before_ms) = (telemetry.recorder(), telemetry.pass("ai"), 1);
            for &ms in work_ms {
                let interval_ms = if intervals_lag { before_ms.max(10) } else { 10 - before_ms.min(10) + ms };
                recorder.pass(ai, f64::from(ms) / 1e3);
                recorder.tick(f64::from(interval_ms) / 1e3);
                before_ms = ms;
            }
        },
    );
    let spikes =
        details(&records).filter_map(|detail| if let Detail::Spike(frame) = detail { Some(frame) } else { None });
    spikes.map(|frame| (frame.number, frame.pass_seconds["ai"] * 1e3)).collect()
}

#[test]
fn a_spike_has_the_passes_of_the_frame_that_was_slow_however_the_game_measures() {
    for intervals_lag in [true, false] {
        let spikes = spikes_of(&[1, 1, 50, 1, 1, 30, 80, 80, 40, 1, 1], intervals_lag);
        assert_eq!(spikes, [(3, 50.0), (6, 30.0), (7, 80.0), (8, 80.0), (9, 40.0)], "{intervals_lag}");
    }
}

#[test]
fn a_second_loop_is_marked_and_stays_out_of_the_first_ones_figures() {
    let records = recorded(
        |config| config.tick_rate_hz(100.0).heartbeat_interval(Duration::from_secs(3600)),
        |telemetry| {
            let (mut main, mut worker) = (telemetry.recorder(), telemetry.recorder());
            let game = main.start_match(MatchSetup::new("GT_TEAM", "pit"));
            worker.enter(game);
            worker.set_player_count(7);
            // A worker whose tick is read before any of an older loop's is the main loop for that moment.
            main.tick(0.01);
            telemetry.flush(crate::PATIENCE).unwrap();
            for _ in 0..200 {
                main.tick(0.01);
                worker.tick(0.25);
            }
            main.end_match(game);
            // A player count goes with its recorder, so the worker has to outlast the main loop's last heartbeat.
            drop(main);
            telemetry.flush(crate::PATIENCE).unwrap();
        },
    );
    let mut loops: Vec<_> = records
        .heartbeats
        .iter()
        .map(|it| (it.recorder, it.secondary, it.tick_rate_hz, it.frames_over_budget))
        .collect();
    loops.sort_by_key(|each| each.0);
    assert_eq!(loops, [(0, false, 100.0, 0), (1, true, 4.0, 0)]);
    let main = records.heartbeats.iter().find(|heartbeat| !heartbeat.secondary).unwrap();
    assert_eq!((&*main.map, &*main.mode, main.player_count), ("pit", "GT_TEAM", Some(7)));
    let run_frames = records.runs.last().unwrap().frame_time.as_ref().unwrap();
    assert_eq!((run_frames.count(), run_frames.max_seconds), (201, 0.01));
    assert_eq!((records.sessions.last().unwrap().tick_rate_hz, details(&records).count()), (100.0, 0));
}

#[test]
fn a_player_count_goes_with_the_recorder_that_set_it() {
    let records = recorded(
        |config| config.heartbeat_interval(Duration::from_secs(3600)),
        |telemetry| {
            let (mut main, mut worker) = (telemetry.recorder(), telemetry.recorder());
            main.tick(0.01);
            worker.set_player_count(7);
            drop(worker);
            telemetry.flush(crate::PATIENCE).unwrap();
        },
    );
    let counts: Vec<_> = records.heartbeats.iter().map(|it| (it.recorder, it.player_count)).collect();
    assert_eq!(counts, [(1, Some(7)), (0, None)]);
}

#[test]
fn a_game_that_says_why_it_does_not_tick_is_neither_hung_nor_slow() {
    let pauses: [(fn(&mut Recorder), _); 2] =
        [(Recorder::loading, Activity::Loading), (Recorder::idle, Activity::Idle)];
    for (pause, activity) in pauses {
        let (collector, soon) = (Collector::start(), Duration::from_millis(100));
        let config = collector.config().batch_interval(soon).heartbeat_interval(soon).hang_after(soon * 5);
        let records = collector.session(config.tick_rate_hz(100.0), |telemetry| {
            let mut recorder = telemetry.recorder();
            recorder.tick(0.01);
            pause(&mut recorder);
            let paused = || collector.records().heartbeats.iter().filter(|it| it.activity() == activity).count();
            wait_until("it has paused for longer than a hang takes", || paused() > 8);
            [0.01, 1.0, 0.01].into_iter().for_each(|interval| recorder.tick(interval));
        });
        assert!(!details(&records).any(|detail| matches!(detail, Detail::Hang(_) | Detail::Spike(_))));
        assert_eq!((all_frames(&records).count(), all_frames(&records).max_seconds), (2, 0.01));
        assert_eq!(records.heartbeats.last().unwrap().activity(), Activity::Running);
    }
}

#[test]
fn a_heartbeat_tells_at_once_when_any_loop_of_a_run_hangs_and_when_that_is_over() {
    let collector = Collector::start();
    let config =
        collector.config().heartbeat_interval(Duration::from_secs(3600)).hang_after(Duration::from_millis(300));
    collector.session(config, |telemetry| {
        let (mut main, mut worker) = (telemetry.recorder(), telemetry.recorder());
        let latest = || collector.records().heartbeats.last().map(|it| (it.recorder, it.activity()));
        worker.begin_run(RunSetup::new());
        worker.tick(0.01);
        wait_until("the worker's hang is the server's", || {
            main.tick(0.01);
            latest() == Some((0, Activity::Hung))
        });
        wait_until("it is over", || {
            [&mut main, &mut worker].into_iter().for_each(|each| each.tick(0.01));
            latest() == Some((0, Activity::Running))
        });
    });
}

#[test]
fn a_worker_that_waits_and_a_recorder_that_its_thread_has_left_are_not_hung() {
    let collector = Collector::start();
    let config = collector.config().heartbeat_interval(Duration::from_millis(100)).hang_after(Duration::from_secs(3));
    let records = collector.session(config, |telemetry| {
        let (mut left, mut playing, mut worker) = (telemetry.recorder(), telemetry.recorder(), telemetry.recorder());
        left.tick(0.01);
        std::thread::scope(|scope| _ = scope.spawn(|| worker.tick(0.01)));
        wait_until("both are overdue", || {
            playing.tick(0.01);
            collector.records().heartbeats.last().is_some_and(|heartbeat| heartbeat.time_us > 4_000_000)
        });
    });
    assert!(!details(&records).any(|detail| matches!(detail, Detail::Hang(_))));
    assert!(records.heartbeats.iter().all(|heartbeat| heartbeat.activity() == Activity::Running));
}

#[test]
fn a_worker_that_has_waited_gets_the_whole_time_for_its_first_tick_in_a_run() {
    let (collector, patience_us) = (Collector::start(), 300_000);
    let config =
        collector.config().heartbeat_interval(Duration::from_millis(50)).batch_interval(Duration::from_millis(50));
    collector.session(config.hang_after(Duration::from_micros(patience_us as u64)), |telemetry| {
        let (mut main, mut worker) = (telemetry.recorder(), telemetry.recorder());
        main.tick(0.01);
        main.idle();
        worker.tick(0.01);
        let latest_us = || collector.records().heartbeats.last().map_or(0, |heartbeat| heartbeat.time_us);
        wait_until("the worker has waited for long", || latest_us() > 3 * patience_us);

        let before_run_us = latest_us();
        worker.begin_run(RunSetup::new());

        let is_hang = |it: &FrameDetail| it.recorder == 1 && matches!(it.detail, Some(Detail::Hang(_)));
        let first_hang = || collector.records().frame_details.into_iter().find(is_hang);
        wait_until("it hangs in the run", || first_hang().is_some());
        assert!(first_hang().unwrap().time_us >= before_run_us + patience_us);
    });
}
