//! An app for `tests/blackbox/bindings/bevy.rs`. It updates itself, has a slow schedule from a later plugin, and panics.

use std::time::Duration;

use bevy::{prelude::*, state::app::StatesPlugin};
use matchspool_bevy::{MatchspoolPlugin, sdk};

fn main() -> Result {
    let mut app = App::new();
    let telemetry = sdk::Telemetry::start(sdk::Config::from_env()?)?;
    app.add_plugins((MinimalPlugins, MatchspoolPlugin::new(telemetry), StatesPlugin));
    app.add_systems(StateTransition, || std::thread::sleep(Duration::from_millis(5)));
    (0..11).for_each(|_| app.update());
    app.add_systems(Update, (|| {}, spawn_wave)).update();
    Ok(())
}

fn spawn_wave() {
    panic!("no spawn point");
}
