//! How the pipeline itself is doing.

use std::collections::BTreeMap;

use matchspool_export::status::{Collector, ExportStatus, LOSS_TIME_GAUGE, SinkStatus};
use matchspool_model::{DataKind, LedgerLine, values::Time};
use matchspool_queue::{Loss, Losses};
use matchspool_segments::Location;
use matchspool_state::{
    DueJob, Remaining,
    intake::closing,
    ratings::{inheritance, league::League},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{access::may, error::Result, snapshot::Snapshot};

/// The matches that wait to be closed are counted up to this many.
const MAX_DUE_MATCHES: u64 = 10_000;

/// How the pipeline is doing.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Status {
    /// The aggregator's release.
    pub version: &'static str,
    /// Why no batch is being applied just now.
    #[schema(required)]
    pub trouble: Option<String>,
    /// What the aggregator and its collectors have lost, until an operator acknowledges it.
    pub losses: Vec<LossStatus>,
    /// How full the store is.
    pub store: StoreStatus,
    /// How the Parquet files are doing.
    pub segments: SegmentStatus,
    /// The jobs that have work to do.
    pub jobs: Vec<JobStatus>,
    /// The accounts of each project and record kind.
    pub ledger: Vec<LedgerLine>,
    /// The collectors, the sinks and the export of metrics.
    #[serde(flatten)]
    pub peers: ExportStatus,
    /// Null unless the aggregator is one of a cluster.
    #[schema(value_type = Option<Object>)]
    pub cluster: Option<serde_json::Value>,
}

/// What one service has lost to damage or to a restore.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = Loss)]
pub struct LossStatus {
    /// The id of the collector that it befell, or null for the aggregator.
    #[schema(required)]
    pub collector: Option<String>,
    /// When it was noted.
    pub time: Time,
    /// How many rows, or a collector's batches, are known to be gone.
    pub count: u64,
    /// What happened, and what is gone.
    pub summary: String,
}

/// How full the store is.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoreStatus {
    /// The bytes in all rows.
    pub used_bytes: u64,
    /// The size of the file.
    pub file_bytes: u64,
    /// The disk that the store aims to stay within.
    pub quota_bytes: u64,
    /// The quota, or what the disk has if that is less. At 80% of it, the oldest data makes way for new data.
    pub room_bytes: u64,
    /// What an operator should know about the room, such as that the store is full.
    pub warnings: Vec<String>,
    /// What counts against the quota: the segments, and the pages that all rows take, apart from those of sinks.
    pub charged_bytes: u64,
    /// The part of that which no retention removes, such as ratings.
    pub lasting_bytes: u64,
    /// The part of that which batches take while they wait for a newer release.
    pub held_bytes: u64,
    /// How many damaged rows have been set aside.
    pub quarantined_rows: u64,
    /// What each kind of data takes, with its indexes.
    pub bytes_by_kind: BTreeMap<&'static str, u64>,
}

/// How the Parquet files are doing.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SegmentStatus {
    /// The folder or the `s3://` URL that new ones go to.
    #[schema(required)]
    pub location: Option<String>,
    /// Why nothing is being sealed just now. Ingest goes on meanwhile.
    #[schema(required)]
    pub trouble: Option<String>,
    /// How many there are.
    pub files: u64,
    /// What they take. It is a part of the store's `chargedBytes`.
    pub bytes: u64,
    /// How many more a cluster shares.
    pub shared_files: u64,
    /// What those take. They count against no aggregator's quota.
    pub shared_bytes: u64,
    /// The size of the events, heartbeats and frame details that are still in the store.
    pub unsealed_bytes: u64,
}

/// A job that has work to do.
#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct JobStatus {
    /// Such as `retention`.
    pub name: &'static str,
    /// How much it has left, or null if that is not known.
    #[schema(required)]
    pub remaining: Option<u64>,
    /// What `remaining` counts.
    #[schema(required)]
    pub unit: Option<WorkUnit>,
}

/// What a job's work is counted in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WorkUnit {
    /// Bytes to rewrite or to remove.
    Bytes,
    /// Players to erase.
    Players,
    /// Matches to close or to score again.
    Matches,
}

impl Snapshot<'_> {
    /// The pipeline's status. Only the running aggregator knows of its `trouble` and its `cluster`.
    ///
    /// A caller who is for only some projects gets their ledgers and the sinks that serve them alone, and of all that
    /// projects share only the store's sizes and its jobs.
    pub fn status(&self, trouble: Option<String>, cluster: Option<serde_json::Value>) -> Result<Status> {
        self.access.check_role::<may::Read>()?;
        let status = self.whole_status(trouble, cluster)?;
        if self.access.may::<may::Read>(None) {
            return Ok(status);
        }
        let is_own = |sink: &SinkStatus| !sink.projects.is_empty() && sink.projects.iter().all(|it| self.may_read(it));
        let sinks = status.peers.sinks.into_iter().filter(is_own).collect();
        Ok(Status {
            losses: Vec::new(),
            segments: SegmentStatus { location: None, trouble: None, ..status.segments },
            peers: ExportStatus { sinks, ..ExportStatus::default() },
            cluster: None,
            ..status
        })
    }

    /// The collectors, the sinks and the export of metrics, which all projects share.
    pub fn peers(&self) -> Result<ExportStatus> {
        self.access.permit_in::<may::Read>(None)?;
        Ok(self.sources.export.status(self.txn, self.now_ms())?)
    }

    fn whole_status(&self, trouble: Option<String>, cluster: Option<serde_json::Value>) -> Result<Status> {
        let peers = self.sources.export.status(self.txn, self.now_ms())?;
        let own_loss = Losses::load(self.txn)?.unacknowledged.map(LossStatus::from);
        Ok(Status {
            version: env!("CARGO_PKG_VERSION"),
            trouble,
            losses: own_loss.into_iter().chain(peers.collectors.iter().filter_map(LossStatus::of_collector)).collect(),
            store: self.store_status()?,
            segments: self.segment_status(),
            jobs: self.jobs()?,
            ledger: self.ledger()?,
            peers,
            cluster,
        })
    }

    fn store_status(&self) -> Result<StoreStatus> {
        let state = &self.sources.state;
        let (store, space, sizes) = (state.store(), state.space(), state.kind_sizes(self.txn)?);
        Ok(StoreStatus {
            used_bytes: store.used_bytes(),
            file_bytes: store.file_bytes(),
            quota_bytes: state.settings().quota_bytes,
            room_bytes: space.room_bytes(),
            warnings: state.space_warnings(self.txn)?.iter().map(ToString::to_string).collect(),
            charged_bytes: space.charged_bytes(),
            lasting_bytes: space.lasting_bytes(),
            held_bytes: space.held_bytes(),
            quarantined_rows: store.quarantined()?,
            bytes_by_kind: DataKind::ALL.map(|kind| (kind.name(), sizes.of(kind))).into(),
        })
    }

    fn segment_status(&self) -> SegmentStatus {
        let (sealer, space) = (&self.sources.sealer, self.sources.state.space());
        let (Location { folder, bucket_url }, total) = (sealer.files().location().clone(), space.segments().sum());
        SegmentStatus {
            location: bucket_url.or(folder.map(|folder| folder.display().to_string())),
            trouble: sealer.trouble(),
            files: total.files,
            bytes: total.bytes,
            shared_files: total.shared_files,
            shared_bytes: total.shared_bytes,
            unsealed_bytes: space.unsealed_bytes(),
        }
    }

    fn jobs(&self) -> Result<Vec<JobStatus>> {
        let due_jobs = self.sources.state.due_jobs(self.txn, self.now_ms())?;
        let mut jobs: Vec<JobStatus> = due_jobs.into_iter().map(JobStatus::from).collect();

        let due_matches = closing::count_due(self.txn, self.now_ms(), MAX_DUE_MATCHES)?;
        if due_matches > 0 {
            jobs.push(JobStatus {
                name: "closing_matches",
                remaining: Some(due_matches),
                unit: Some(WorkUnit::Matches),
            });
        }
        let mut add = |name, remaining: Option<u64>| {
            jobs.push(JobStatus { name, remaining, unit: remaining.map(|_| WorkUnit::Matches) });
        };
        if self.is_any_purging() {
            add("purging", None);
        }
        if inheritance::is_under_way(self.txn)? {
            add("inheriting_matches", None);
        }
        let leagues: Vec<League> = League::all(self.txn)?.into_iter().map(|(_, league)| league).collect();
        let left_to_rescore = |league: &League| {
            let rescore = league.rescore.as_ref().filter(|_| league.is_rescoring())?;
            Some(league.outcomes.saturating_sub(rescore.counts.examined))
        };
        if let Some(matches) = leagues.iter().filter_map(left_to_rescore).reduce(u64::saturating_add) {
            add("rescoring", Some(matches));
        }
        if leagues.iter().any(League::needs_replay) {
            add("replaying_ratings", None);
        }
        Ok(jobs)
    }
}

impl LossStatus {
    fn of_collector(collector: &Collector) -> Option<Self> {
        let gauge = |name| collector.gauges.get(name).copied().unwrap_or(0);
        let (noted_unix_ms, count) = (i64::try_from(gauge(LOSS_TIME_GAUGE)).ok()?, gauge("lost_batches"));
        let lost = match (count, gauge("loss_is_uncounted") > 0) {
            (0, false) => "no batch is missing".into(),
            (0, true) => "what it lost could not be counted".into(),
            (1, false) => "it lost 1 batch".into(),
            (_, false) => format!("it lost {count} batches"),
            (_, true) => format!("it lost {count} or more batches"),
        };
        let summary = format!("its file was damaged or restored, and {lost}");
        let time = Time::from_ms(noted_unix_ms);
        (noted_unix_ms > 0).then(|| Self { collector: Some(collector.id.clone()), time, count, summary })
    }
}

impl From<Loss> for LossStatus {
    fn from(loss: Loss) -> Self {
        Self {
            collector: None,
            time: Time::from_ms(loss.noted_unix_ms),
            count: loss.count(),
            summary: loss.to_string(),
        }
    }
}

impl From<DueJob> for JobStatus {
    fn from(due: DueJob) -> Self {
        let work = due.remaining.map(|remaining| match remaining {
            Remaining::Bytes(bytes) => (bytes, WorkUnit::Bytes),
            Remaining::Players(players) => (players, WorkUnit::Players),
        });
        let (remaining, unit) = work.unzip();
        Self { name: due.job.name(), remaining, unit }
    }
}
