//! Servers and builds, and how they have been running.

mod builds;
mod health;
mod heartbeats;
mod overview;
mod servers;
mod totals;
mod trace;

pub use builds::Build;
pub use health::{Concern, Condition, Health, ServerStatus};
pub use overview::{FleetOverview, FleetSearch};
pub use servers::Server;
pub use totals::Totals;
pub use trace::{Trace, TracePoint};
