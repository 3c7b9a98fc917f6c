//! The aggregator's stored state, and the one way in which it changes: [`State::commit`].
//!
//! Nothing here has a socket or a clock. A command comes prepared, so a commit only decides what is new and stores it.
//! Each module uses only those that come after it in this table.
//!
//! | Modules | Job |
//! |---|---|
//! | [`membership`], [`backup`], [`copy`], [`recovery`], `state` | What the owner of a store calls |
//! | `commit` | Applies commands, within a budget |
//! | [`forecast`] | Which batches a commit will find new, for the owner of a partition that seals them beforehand |
//! | [`purge`], `jobs`, [`forgetting`], `space` | All that is long, in steps, and what must go for lack of room |
//! | [`alerts`], [`audit`] | What is wrong just now, and what operators have done |
//! | [`outbox`] | What waits for each sink |
//! | `results` | What is new to a project: item keys and revisions |
//! | [`ratings`] | Each match's outcome, and the replay that makes ratings of those |
//! | [`intake`] | What belongs to one source: its batches, its open matches, and the batches that are held |
//! | [`views`], [`symbols`], [`segments`] | What the API reads, what names its stacks, and the list of the files that rows are sealed into |
//! | `erasures`, `erasure_list`, [`purges`], `ages`, `position`, `sweep`, `context`, [`ledger`], `settings` and others | What all of those work with |
//!
//! Some of the state is shared: every replica of a cluster has the same, because only the commands of the log change
//! it, and they depend on nothing else. That is intake, results, the ledger, the ratings, alerts, the audit log and
//! the shared segments. The rest is each replica's
//! own, and its jobs remove from it by its own settings. The upgrade's jobs do add to the shared tables, but only what
//! the rows of version 1 say already, and a commit looks at both.

mod ages;
pub mod alerts;
pub mod audit;
pub mod backup;
mod cached;
mod commit;
mod context;
pub mod copy;
mod disk;
mod erasure_list;
mod erasures;
pub mod forecast;
pub mod forgetting;
pub mod intake;
mod jobs;
pub mod ledger;
pub mod membership;
mod number_set;
pub mod outbox;
mod position;
pub mod purge;
pub mod purges;
pub mod ratings;
mod recovered;
pub mod recovery;
mod reprieve;
mod results;
pub mod segments;
mod settings;
mod space;
mod stamps;
mod state;
mod sweep;
pub mod symbols;
mod version;
pub mod views;

pub use commit::{Answer, Applied, Queued};
pub use context::continue_if;
pub use erasure_list::{ErasureList, FORMAT as ERASURE_LIST_FORMAT};
pub use erasures::{Erasures, PendingErasure};
pub use jobs::{DueJob, Remaining};
pub use position::{Position, copies_begun};
pub use settings::{Budget, Settings, Subscription};
pub use space::{KindSizes, Space, SpaceWarning, Trouble};
pub use state::{State, settle};
pub use version::FORMAT;
