//! Several collectors and aggregators, joined by NATS JetStream.
//!
//! | In NATS | Holds | Written by | Read by |
//! |---|---|---|---|
//! | the batches stream | admitted batches, by partition | [`NatsUplink`] | the partition's owner, in `worker` |
//! | the results stream | the log of [`matchspool_aggregator::replica`] | `worker` | every aggregator, in `follower` |
//! | the leases bucket | who is there, and who has each partition and sink | `leases` | `leases` |
//! | the snapshots bucket | a few pieces of the snapshot that one aggregator is handing to another | `handover` | `handover` |
//!
//! NATS orders and replicates; nothing here votes. Streams are read through ordered consumers, with the position kept in the
//! aggregator's own transaction, so no consumer has a state that could disagree with it. A [`Member`] meets every
//! failure in the same way: it drops its session with NATS and starts another.

mod catching_up;
mod deliveries;
mod error;
mod feed;
mod follower;
mod handover;
mod inbox;
mod leases;
mod link;
mod member;
mod node;
mod orphans;
mod presence;
mod results;
mod safety;
mod session;
mod settings;
mod snapshots;
mod spool;
mod uplink;
mod worker;

pub use member::{Member, TaskDied};
pub use safety::Monitor;
pub use settings::{Credentials, Servers, Settings};
pub use uplink::NatsUplink;

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
