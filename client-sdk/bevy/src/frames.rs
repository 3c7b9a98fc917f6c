//! Timing frames and schedules, by small schedules of the plugin's own that run between those of the app.

use std::time::Instant;

use bevy_app::{App, Main, MainScheduleOrder};
use bevy_ecs::{
    prelude::*,
    schedule::{InternedScheduleLabel, ScheduleLabel, SingleThreadedExecutor},
    system::ScheduleSystem,
};

use crate::{Recorder, Telemetry};

/// It runs before all of a frame's schedules, and after those of the start.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct FrameBegins;

/// It runs right after this one of the app's schedules.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct ScheduleEnds(InternedScheduleLabel);

#[derive(Resource)]
struct Stopwatch {
    /// `None` before the first frame.
    frame_began: Option<Instant>,
    last_boundary: Instant,
}

pub(crate) fn record(app: &mut App) {
    app.insert_resource(Stopwatch { frame_began: None, last_boundary: Instant::now() });
    app.add_schedule(boundary(FrameBegins, begin_frame));
    app.add_systems(Main, add_boundaries.before(Main::run_main));
}

/// Plugins that come later add schedules too, so this waits for the first frame, and does it again after any change.
fn add_boundaries(
    mut order: ResMut<MainScheduleOrder>,
    mut schedules: ResMut<Schedules>,
    telemetry: Res<Telemetry>,
    mut boundaries: Local<Vec<InternedScheduleLabel>>,
    mut last_order: Local<Vec<InternedScheduleLabel>>,
) {
    if order.labels == *last_order {
        return;
    }
    let of_app: Vec<_> = order.labels.iter().copied().filter(|label| !boundaries.contains(label)).collect();
    order.labels = vec![FrameBegins.intern()];
    *boundaries = order.labels.clone();
    for label in of_app {
        let pass = telemetry.pass(&format!("{label:?}"));
        let end_schedule = move |mut stopwatch: ResMut<Stopwatch>, mut recorder: ResMut<Recorder>| {
            let now = Instant::now();
            recorder.pass(pass, now - std::mem::replace(&mut stopwatch.last_boundary, now));
        };
        schedules.insert(boundary(ScheduleEnds(label), end_schedule));
        boundaries.push(ScheduleEnds(label).intern());
        order.labels.extend([label, ScheduleEnds(label).intern()]);
    }
    last_order.clone_from(&order.labels);
}

/// A frame is ticked when the next begins, since its interval includes the runner's sleep.
fn begin_frame(mut stopwatch: ResMut<Stopwatch>, mut recorder: ResMut<Recorder>) {
    let now = Instant::now();
    if let Some(began) = stopwatch.frame_began.replace(now) {
        recorder.tick_busy(now - began, stopwatch.last_boundary - began);
    }
    stopwatch.last_boundary = now;
}

/// It stays on the main thread, which is then the one whose stack a hang or a slow frame has.
fn boundary<M>(label: impl ScheduleLabel, system: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Schedule {
    let mut schedule = Schedule::new(label);
    schedule.set_executor(SingleThreadedExecutor::new()).add_systems(system);
    schedule
}
