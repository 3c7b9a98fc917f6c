//! What the pages about servers and crashes have in common.

use matchspool_model::documents::Frame;
use matchspool_proto::v1::FrameHistogram;
use matchspool_query::{Concern, Health};
use maud::Markup;

use crate::dashboard::{
    format::{self, finite_or_zero, millis, printable},
    widgets::{Tone, badge},
};

pub(super) fn tone_of(concern: Concern) -> Tone {
    match concern {
        Concern::Alarm => Tone::Bad,
        Concern::Warning => Tone::Warn,
        Concern::Healthy => Tone::Good,
        Concern::Inactive => Tone::Plain,
    }
}

pub(super) fn health_badge(health: Health) -> Markup {
    badge(tone_of(health.concern), health.condition.name())
}

/// `None` without frames.
pub(super) fn quantile_ms(frames: &FrameHistogram, quantile: f64) -> Option<f64> {
    Some(frames.quantile(quantile)? * 1000.0)
}

/// Unix microseconds as the x of a chart.
pub(super) fn unix_seconds(unix_us: i64) -> f64 {
    unix_us as f64 / 1e6
}

/// The pass that took the longest of a frame, with its time.
pub(super) fn slowest_pass(frame: &Frame) -> String {
    let slowest = frame.passes_ms.iter().max_by(|a, b| finite_or_zero(*a.1).total_cmp(&finite_or_zero(*b.1)));
    slowest.map_or(format::NONE.into(), |(name, ms)| format!("{} {}", printable(name), millis(*ms)))
}
