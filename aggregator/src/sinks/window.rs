//! The front of one lane of an outbox, in memory and cut into requests.

use std::collections::{BTreeMap, HashSet, VecDeque};

use matchspool_queue::{Read, Result};

use crate::sinks::{
    outbox::{Lane, Outbox, Row},
    pace::Pause,
    protocol::{Capacity, Parcel, Protocol, Route},
};

/// The fewest items that one read takes, if there are that many.
const READ_AHEAD_ITEMS: u64 = 32;

/// With this much in requests that cannot be sent, nothing more is read.
const MAX_JOBS: usize = 256;
const MAX_BYTES: usize = 16 << 20;

pub(super) struct Window {
    pub(super) lane: Lane,
    /// The requests that are not under way, oldest first.
    pub(super) jobs: VecDeque<Job>,
    /// The rows that have nothing left to send, and are yet to be removed from the outbox.
    pub(super) settled: Vec<(u64, OpenRow)>,
    open: BTreeMap<u64, OpenRow>,
    /// The first row that has not been read.
    unread: u64,
    /// Lets items gather before the next read.
    linger: Pause,
}

pub(super) struct OpenRow {
    pub(super) row: Row,
    /// The places of the items that were refused, and why.
    pub(super) refused: BTreeMap<usize, String>,
    unsettled: usize,
}

/// The items of one request.
#[derive(Default)]
pub(super) struct Job {
    pub(super) route: Route,
    pub(super) parcels: Vec<Parcel>,
    /// How often the receiver has broken over it.
    pub(super) failures: u32,
    /// How often it did so although it had just taken another request.
    pub(super) strikes: u32,
    pub(super) standing: Standing,
    pub(super) pause: Pause,
}

/// Tells a receiver that is broken from one that breaks over a single item.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Standing {
    #[default]
    InTurn,
    /// It keeps failing, so others go first.
    Benched,
    /// Another request has passed since it last failed.
    Overtaken,
}

impl Window {
    pub(super) fn new(lane: Lane) -> Self {
        Self {
            lane,
            jobs: VecDeque::new(),
            settled: Vec::new(),
            open: BTreeMap::new(),
            unread: 0,
            linger: Pause::default(),
        }
    }

    /// Takes the first job that may go now, reading on if there is none.
    pub(super) fn take(
        &mut self,
        txn: &impl Read,
        outbox: &Outbox,
        protocol: &dyn Protocol,
        now_ms: i64,
    ) -> Result<Option<Job>> {
        let is_ready = |job: &Job| job.standing != Standing::Benched && job.pause.end(now_ms).is_none();
        if !self.unhindered().any(|(_, job)| is_ready(job)) && self.has_room() && self.linger.end(now_ms).is_none() {
            self.read_on(txn, outbox, protocol, now_ms)?;
        }
        let index = self.unhindered().find(|(_, job)| is_ready(job)).map(|(index, _)| index);
        Ok(index.and_then(|index| self.jobs.remove(index)))
    }

    /// The next time at which there may be a job that there is not now.
    pub(super) fn next_change_ms(&self, now_ms: i64) -> Option<i64> {
        self.jobs.iter().map(|job| job.pause).chain([self.linger]).filter_map(|pause| pause.end(now_ms)).min()
    }

    /// Takes the benched job that has been tried least.
    pub(super) fn take_benched(&mut self) -> Option<Job> {
        let benched = self.unhindered().filter(|(_, job)| job.standing == Standing::Benched);
        let (index, _) = benched.min_by_key(|(_, job)| job.failures)?;
        self.jobs.remove(index)
    }

    pub(super) fn put_back(&mut self, job: Job) {
        let index = self.jobs.partition_point(|other| other.place() < job.place());
        self.jobs.insert(index, job);
    }

    /// Puts back the two halves of `job`, so that in the end a bad item stands alone.
    pub(super) fn bisect(&mut self, mut job: Job) {
        let second = job.parcels.split_off(job.parcels.len() / 2);
        for parcels in [job.parcels, second] {
            self.put_back(Job { route: job.route, parcels, ..Job::default() });
        }
    }

    /// The items of `job` need no more sending: they were taken, or refused for this reason.
    pub(super) fn settle(&mut self, job: &Job, refusal: Option<&str>) {
        for (number, index) in job.parcels.iter().map(|parcel| parcel.place) {
            let Some(open) = self.open.get_mut(&number) else { continue };
            open.refused.extend(refusal.map(|reason| (index, reason.to_owned())));
            open.unsettled -= 1;
            if open.unsettled == 0 {
                self.settled.extend(self.open.remove_entry(&number));
            }
        }
    }

    /// The jobs that may overtake those before them, with their indexes. A revision never overtakes an earlier one.
    fn unhindered(&self) -> impl Iterator<Item = (usize, &Job)> {
        let mut before = HashSet::new();
        self.jobs.iter().enumerate().filter(move |(index, job)| {
            let previous = index.checked_sub(1).into_iter().flat_map(|index| &self.jobs[index].parcels);
            before.extend(previous.map(Parcel::digest));
            before.is_empty() || !job.parcels.iter().any(|parcel| before.contains(parcel.digest()))
        })
    }

    fn has_room(&self) -> bool {
        self.jobs.len() < MAX_JOBS && self.jobs.iter().map(Job::bytes).sum::<usize>() < MAX_BYTES
    }

    fn read_on(&mut self, txn: &impl Read, outbox: &Outbox, protocol: &dyn Protocol, now_ms: i64) -> Result<()> {
        let Capacity { items: max_items, bytes: max_bytes, linger_ms } = protocol.capacity();
        let (mut items, mut bytes, mut has_room) = (0, 0, false);
        // The job that is being filled for each route, and its size.
        let mut filling: BTreeMap<Route, (Job, usize)> = BTreeMap::new();
        outbox.read(txn, self.lane, self.unread, |number, row, _| {
            let unpacked = row.unpack();
            let unsettled = unpacked.len();
            for (index, item) in unpacked.into_iter().enumerate() {
                let (key, idempotency_key) = (item.key.clone(), item.idempotency_key());
                let (route, encoded) = protocol.encode(item);
                let (job, size) = filling.entry(route).or_default();
                if !job.parcels.is_empty() && (job.parcels.len() >= max_items || *size + encoded.len() > max_bytes) {
                    self.put_back(std::mem::take(job));
                    *size = 0;
                }
                (job.route, *size, bytes) = (route, *size + encoded.len(), bytes + encoded.len());
                job.parcels.push(Parcel { key, idempotency_key, encoded, place: (number, index) });
            }
            (items, self.unread) = (items + row.count, number + 1);
            let open = OpenRow { row, refused: BTreeMap::new(), unsettled };
            if unsettled == 0 {
                self.settled.push((number, open));
            } else {
                self.open.insert(number, open);
            }
            has_room = items < READ_AHEAD_ITEMS.max(max_items as u64) && bytes < max_bytes;
            has_room
        })?;
        if has_room {
            self.linger = Pause::new(now_ms, linger_ms);
        }
        filling.into_values().for_each(|(job, _)| self.put_back(job));
        Ok(())
    }
}

impl Job {
    fn place(&self) -> Option<(u64, usize)> {
        self.parcels.first().map(|parcel| parcel.place)
    }

    fn bytes(&self) -> usize {
        self.parcels.iter().map(|parcel| parcel.encoded.len()).sum()
    }
}
