//! Heartbeats and the closer looks at frames.

use std::time::Duration;

use matchspool_proto::v1::{FrameHistogram, Records, frame_detail::Detail};
use matchspool_sdk::RunSetup;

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
    assert_eq!(heartbeat.memory_bytes > 0, cfg!(target_os = "linux"));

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
        assert!(!has(|detail| matches!(detail, Detail::Hang(_))), "there is no hang outside a run");

        recorder.begin_run(RunSetup::new());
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
