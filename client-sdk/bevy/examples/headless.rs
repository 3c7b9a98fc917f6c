//! A server without a window. It reads the `MATCHSPOOL_*` variables, and plays for a second.

use bevy::{app::ScheduleRunnerPlugin, diagnostic::FrameCount, prelude::*};
use matchspool_bevy::{MatchspoolPlugin, Recorder, sdk};

fn main() -> Result<AppExit> {
    let telemetry = sdk::Telemetry::start(sdk::Config::from_env()?)?;
    let shot = telemetry.event_type("shot", &["weapon", "damage"]);
    let shoot = move |mut recorder: ResMut<Recorder>| recorder.event(shot, &["railgun".into(), 100.into()]);
    let runner = ScheduleRunnerPlugin::run_loop(std::time::Duration::from_millis(16));
    let plugins = (MinimalPlugins.set(runner), MatchspoolPlugin::new(telemetry));
    Ok(App::new().add_plugins(plugins).add_systems(Update, (shoot, end_in_time)).run())
}

fn end_in_time(frames: Res<FrameCount>, mut exit: MessageWriter<AppExit>) {
    if frames.0 == 60 {
        exit.write(AppExit::Success);
    }
}
