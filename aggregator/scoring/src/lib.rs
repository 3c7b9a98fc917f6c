//! Parses match reports and scores them by rules.
//!
//! The crate is pure: no I/O, no clock, no async. A [`Report`] and a set of [`Rules`] go in, a [`ScoredMatch`]
//! comes out, and the same input always gives the same output.
//!
//! ```
//! use matchspool_scoring::{Privacy, Report, Rules};
//!
//! let json = br#"{"matchId": "m1", "mode": "GT_DEATHMATCH", "players": [
//!     {"playerId": "a", "displayName": "Ada", "rawScore": 10},
//!     {"playerId": "b", "displayName": "Bo", "rawScore": 5}]}"#;
//!
//! let report = Report::parse(json, &Privacy::new("default"))?;
//! let scored = Rules::builtin().score(&report, 1).to_value();
//!
//! assert_eq!(scored["players"][1]["displayName"], "Bo");
//! assert_eq!(scored["players"][1]["normalizedScore"], 0.5);
//! # Ok::<(), matchspool_scoring::ReportError>(())
//! ```

mod privacy;
mod quantity;
pub mod ratings;
mod report;
mod rules;
mod score;
pub mod text;

pub use privacy::Privacy;
pub use report::{FieldError, MAX_DURATION_MS, MAX_PLAYERS, Report, ReportError, Warning};
pub use rules::{Rules, RulesError, RulesMistake};
pub use score::ScoredMatch;

/// A JSON object.
type Object = serde_json::Map<String, serde_json::Value>;
