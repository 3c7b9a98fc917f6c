//! Servers and builds, and how they have been running.

mod builds;
mod costs;
mod health;
mod heartbeats;
mod overview;
mod regression;
mod servers;
mod totals;
mod trace;

pub use builds::Build;
pub use costs::{Cost, Costs, Slice, SliceCost};
pub use health::{Concern, Condition, Health, ServerStatus};
pub use overview::{FleetOverview, FleetSearch};
pub use regression::{Judgement, Metric, Regression};
pub use servers::Server;
pub use totals::Totals;
pub use trace::{Trace, TracePoint};
