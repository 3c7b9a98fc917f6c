//! The whole fleet at a glance, from one pass over its servers.

use std::{collections::BTreeMap, ops::ControlFlow};

use matchspool_proto::v1::{self, FrameHistogram};
use matchspool_queue::{KeyRange, Table};
use matchspool_state::views::fleet::SERVERS;
use prost::Message;

use super::{
    health::{Concern, Condition, Health, LatestFrames, Signs},
    servers::display_name,
    totals::Lifetime,
};
use crate::{error::Result, project::ProjectSnapshot, top::Top};

/// Paging by offset holds the name of every server before the page, so it goes no further than this.
const MAX_RANKED: usize = 50_000;

/// Which servers an overview lists.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FleetSearch {
    /// Only those in this condition.
    pub condition: Option<Condition>,
    /// Only those that have this, in any case, in their id, name, host, build, environment or labels.
    pub text: String,
    /// How many of those to pass over.
    pub offset: usize,
    /// How many to list.
    pub limit: usize,
}

/// Figures of all of a project's servers, and some of their ids.
#[derive(Debug, Default)]
pub struct FleetOverview {
    /// How many servers are known.
    pub servers: usize,
    /// How many of them need attention.
    pub troubled: usize,
    /// How many players are on the live ones.
    pub players: u64,
    /// The frames in the latest heartbeat of each live one.
    pub frames: FrameHistogram,
    /// How many of those frames were over budget.
    pub frames_over_budget: u64,
    /// The ids that the search found, the most urgent first and then by name.
    pub listed: Vec<String>,
    /// Whether a higher offset would find more.
    pub has_more: bool,
    by_condition: BTreeMap<Condition, usize>,
}

/// The fields of a stored server that an overview needs, under the same tags. The rest is most of the cost of decoding.
#[derive(Clone, PartialEq, Message)]
struct ServerGist {
    #[prost(message, required, tag = "1")]
    origin: OriginGist,
    #[prost(message, required, tag = "2")]
    lifetime: Lifetime,
    #[prost(message, optional, tag = "3")]
    heartbeat: Option<HeartbeatGist>,
    #[prost(string, tag = "4")]
    ended_session_id: String,
    #[prost(bool, tag = "6")]
    crashed: bool,
    #[prost(string, tag = "7")]
    hung_session_id: String,
    #[prost(int64, tag = "8")]
    hung_unix_us: i64,
}

#[derive(Clone, PartialEq, Message)]
struct OriginGist {
    #[prost(string, tag = "2")]
    session_id: String,
    #[prost(message, required, tag = "4")]
    server: v1::Server,
}

#[derive(Clone, PartialEq, Message)]
struct HeartbeatGist {
    #[prost(int64, tag = "1")]
    time_unix_us: i64,
    #[prost(message, required, tag = "5")]
    frame_time: FrameHistogram,
    #[prost(uint64, tag = "9")]
    frames_over_budget: u64,
    #[prost(uint32, tag = "14")]
    player_count: u32,
    #[prost(enumeration = "v1::Activity", tag = "19")]
    activity: i32,
}

/// What servers are sorted by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    urgency: Concern,
    name: String,
    id: String,
}

impl FleetOverview {
    /// How many servers are in a condition. The slow, loading and idle ones are also among the live ones.
    pub fn count(&self, condition: Condition) -> usize {
        let included = self.by_condition.iter().filter(|(own, _)| condition.includes(**own));
        included.map(|(_, servers)| servers).sum()
    }

    pub(crate) fn read(project: &ProjectSnapshot<'_>, search: &FleetSearch) -> Result<Self> {
        let sought = search.text.to_lowercase();
        let end = search.offset.saturating_add(search.limit).min(MAX_RANKED);
        let (mut overview, mut first_found, mut found) = (Self::default(), Top::new(end), 0);

        let gists = Table::<ServerGist>::new(SERVERS.name());
        gists.scan(project.txn, &KeyRange::under(&project.key()), |_, gist| {
            let health = gist.signs().health(project.now_ms);
            overview.add(health, gist.heartbeat.as_ref());

            let server = gist.origin.server;
            let is_in_condition = search.condition.is_none_or(|wanted| wanted.includes(health.condition));
            if is_in_condition && mentions(&server, &sought) {
                let name = display_name(&server.name, &server.id).to_owned();
                first_found.offer(Rank { urgency: health.urgency, name, id: server.id });
                found += 1;
            }
            ControlFlow::Continue(())
        })?;

        let on_page = first_found.into_sorted().into_iter().skip(search.offset);
        // Collecting in place would keep the room of all the servers before the page.
        overview.listed.extend(on_page.map(|rank| rank.id));
        overview.has_more = end < found.min(MAX_RANKED);
        Ok(overview)
    }

    fn add(&mut self, health: Health, heartbeat: Option<&HeartbeatGist>) {
        self.servers += 1;
        self.troubled += usize::from(health.urgency <= Concern::Warning);
        *self.by_condition.entry(health.condition).or_default() += 1;

        if let Some(heartbeat) = heartbeat.filter(|_| Condition::Live.includes(health.condition)) {
            self.frames.merge(&heartbeat.frame_time);
            self.frames_over_budget = self.frames_over_budget.saturating_add(heartbeat.frames_over_budget);
            self.players += u64::from(heartbeat.player_count);
        }
    }
}

impl ServerGist {
    fn signs(&self) -> Signs {
        Signs {
            has_ended: self.ended_session_id == self.origin.session_id,
            has_crashed: self.crashed,
            last_seen_unix_us: self.lifetime.last_unix_us,
            latest_frames: self.heartbeat.as_ref().map(|heartbeat| LatestFrames {
                all: heartbeat.frame_time.count(),
                over_budget: heartbeat.frames_over_budget,
                activity: heartbeat.activity(),
                time_unix_us: heartbeat.time_unix_us,
            }),
            hang_unix_us: (self.hung_session_id == self.origin.session_id).then_some(self.hung_unix_us),
        }
    }
}

/// `sought` is in lower case.
fn mentions(server: &v1::Server, sought: &str) -> bool {
    let v1::Server { id, name, host, build, environment, labels } = server;
    let mut texts = [id, name, host, build, environment].into_iter().chain(labels.values());
    sought.is_empty() || texts.any(|text| text.to_lowercase().contains(sought))
}
