//! Records a Bevy app's frames, its main schedules as passes, and its panics.
//!
//! Add [`MatchspoolPlugin`]. Systems then record events and matches through the resource [`Recorder`], and register names
//! through [`Telemetry`]. All else is in [`sdk`].

mod frames;

use std::ops::{Deref, DerefMut};

use bevy_app::{App, Plugin};
use bevy_ecs::resource::Resource;
pub use matchspool_sdk as sdk;

/// Has an app report to a session, which ends when the app and all other clones of its handle are dropped.
pub struct MatchspoolPlugin {
    telemetry: sdk::Telemetry,
    reports_panics: bool,
}

/// The session, for registering names and sending diagnostics.
#[derive(Resource, Clone)]
pub struct Telemetry(sdk::Telemetry);

/// The main loop's recorder, which the plugin ticks. Systems that take it run one at a time, so one that records a lot can
/// have [its own](sdk::Telemetry::recorder) in a `Local`.
#[derive(Resource)]
pub struct Recorder(sdk::Recorder);

/// The hook cannot know whether a panic will end the app. This is dropped with the app, and says so if one has.
#[derive(Resource)]
struct DeathNotice(sdk::Telemetry);

impl MatchspoolPlugin {
    /// With [`sdk::Telemetry::disabled`], the resources are there and do nothing.
    pub fn new(telemetry: sdk::Telemetry) -> Self {
        Self { telemetry, reports_panics: true }
    }

    /// Whether every panic is a crash, as it is by default, and not only one that ends the session. See [`sdk::Telemetry::install_panic_hook`].
    #[must_use]
    pub fn report_panics(self, reports_panics: bool) -> Self {
        Self { reports_panics, ..self }
    }
}

impl Plugin for MatchspoolPlugin {
    fn build(&self, app: &mut App) {
        if self.reports_panics {
            self.telemetry.install_panic_hook();
            app.insert_resource(DeathNotice(self.telemetry.clone()));
        }
        app.insert_resource(Recorder(self.telemetry.recorder())).insert_resource(Telemetry(self.telemetry.clone()));
        frames::record(app);
    }
}

impl Drop for DeathNotice {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.report_crash(sdk::CrashReport::new("panic").fatal(true));
        }
    }
}

impl Deref for Telemetry {
    type Target = sdk::Telemetry;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Deref for Recorder {
    type Target = sdk::Recorder;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Recorder {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
