//! The delivery core on a virtual clock, with a disk in memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    time::Duration,
};

use matchspool_proto::{
    Key,
    v1::{Ack, Batch, Diagnostic, DropReason, Event, MatchReport, Priority, Records, StreamResponse, Verdict},
};
use matchspool_sdk::simulation::{Delivery, DeliverySettings, Failure, NetworkAction, Origin, Spool, Storage};

use crate::collector::KEY;

const SECOND: i64 = 1_000_000;

#[derive(Default)]
struct Disk {
    files: BTreeMap<u64, Vec<u8>>,
    is_full: bool,
    writes: usize,
}

impl Storage for Disk {
    fn adopt(&mut self, _: u64) -> io::Result<u64> {
        Ok(0)
    }

    fn replace(&mut self, id: u64, bytes: &[u8], sync: bool) -> io::Result<()> {
        if !self.is_full {
            self.files.insert(id, Vec::new());
        }
        self.append(id, bytes, sync)
    }

    fn append(&mut self, id: u64, bytes: &[u8], _: bool) -> io::Result<()> {
        self.writes += 1;
        let room = if self.is_full { bytes.len() / 2 } else { bytes.len() };
        self.files.get_mut(&id).into_iter().for_each(|file| file.extend(&bytes[..room]));
        if self.is_full { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn read(&mut self, id: u64) -> io::Result<Vec<u8>> {
        Ok(self.files[&id].clone())
    }

    fn remove(&mut self, id: u64) -> io::Result<()> {
        self.files.remove(&id);
        Ok(())
    }
}

struct World {
    now_us: i64,
    delivery: Delivery,
    spool: Spool<Disk>,
    disk_is_stalled: bool,
    collector_is_up: bool,
    attempts_us: Vec<i64>,
    stored: Vec<Batch>,
    random: fastrand::Rng,
}

impl World {
    fn new(spool_bytes: u64, memory_bytes: u64) -> Self {
        let origin =
            Origin { source: [7; 16], anchor_unix_us: 0, server: Default::default(), namespace_fingerprint: 0 };
        let settings = DeliverySettings {
            endpoints: vec!["collector".into()],
            timeout: Duration::from_secs(5),
            max_backoff: Duration::from_secs(30),
            spool_bytes: Some(spool_bytes),
            memory_bytes,
        };
        Self {
            now_us: 0,
            delivery: Delivery::new(origin, Key::new(KEY).unwrap(), settings),
            spool: Spool(Disk::default()),
            disk_is_stalled: false,
            collector_is_up: false,
            attempts_us: Vec::new(),
            stored: Vec::new(),
            random: fastrand::Rng::with_seed(1),
        }
    }

    /// Every second has events, every fifth a diagnostic, and every minute a match.
    fn play(&mut self, seconds: i64) {
        for second in 0..seconds {
            let name: String = std::iter::repeat_with(|| self.random.alphanumeric()).take(1000).collect();
            if second % 60 == 0 {
                let report = MatchReport { json: name.clone(), ..Default::default() };
                self.add(Records { match_reports: vec![report], ..Default::default() });
            }
            if second % 5 == 0 {
                self.add(Records { diagnostics: vec![Diagnostic::default()], ..Default::default() });
            }
            self.add(Records { events: vec![Event { name, ..Default::default() }], ..Default::default() });
            self.pass(SECOND);
        }
    }

    fn add(&mut self, records: Records) {
        self.delivery.add(self.now_us, &records, Vec::new());
    }

    fn pass(&mut self, time_us: i64) {
        loop {
            if let Some(action) = self.delivery.next_network_action(self.now_us) {
                self.network(action);
            } else if let Some(request) = self.delivery.next_disk_request(self.now_us).filter(|_| !self.disk_is_stalled)
            {
                self.delivery.on_disk_reply(self.now_us, self.spool.serve(request));
            } else {
                break;
            }
        }
        self.now_us += time_us;
    }

    fn network(&mut self, action: NetworkAction) {
        let mut response = StreamResponse::default();
        match action {
            NetworkAction::Connect(_) if !self.collector_is_up => {
                self.attempts_us.push(self.now_us);
                return self.delivery.on_failure(self.now_us, Failure::Unavailable("down".into()));
            }
            NetworkAction::Send(request) => {
                let batch = request.batch.unwrap();
                let (source, verdict) = (batch.source.clone(), Verdict::Stored.into());
                response.acks.push(Ack { source, sequence: batch.sequence, verdict, ..Ack::default() });
                self.stored.push(batch);
            }
            NetworkAction::Connect(_) | NetworkAction::Disconnect => {}
        }
        self.delivery.on_response(self.now_us, &response);
    }

    /// Brings the collector back, and returns the number of batches of each class that came with their payload.
    fn recover(&mut self) -> [usize; 3] {
        self.collector_is_up = true;
        (0..40).for_each(|_| self.pass(SECOND));
        assert_eq!(self.delivery.status(self.now_us).queued_batches, 0);
        let headers: Vec<_> = self.stored.iter().map(|batch| batch.read_header().unwrap()).collect();
        assert!(headers.is_sorted_by_key(|header| -header.priority), "the most urgent go first");
        assert!(
            headers.iter().all(|header| matches!(header.tombstone(), DropReason::Unspecified | DropReason::SpoolFull))
        );
        [Priority::Results, Priority::Heartbeats, Priority::Events]
            .map(|class| headers.iter().filter(|header| header.priority() == class && !header.is_tombstone()).count())
    }

    fn disk_bytes(&self) -> usize {
        self.spool.0.files.values().map(Vec::len).sum()
    }
}

#[test]
fn an_hours_outage_keeps_memory_flat_and_loses_no_result() {
    let mut world = World::new(2 << 20, 256 << 10);
    world.play(600);
    let held = |world: &World| {
        crate::harmless::held_bytes() - world.spool.0.files.values().map(Vec::capacity).sum::<usize>() as isize
    };
    let after_ten_minutes = held(&world);
    for _ in 0..50 {
        world.play(60);
        assert!(world.disk_bytes() <= 2 << 20);
        assert!(held(&world) - after_ten_minutes < 256 << 10);
    }

    let [results, heartbeats, events] = world.recover();
    assert_eq!((results, heartbeats), (60, 720));
    assert_eq!(world.delivery.status(0).dropped_records(), 3600 - events as u64);
    assert!((500..3600).contains(&events));
    let sequences: BTreeSet<_> = world.stored.iter().map(|batch| batch.sequence).collect();
    assert!(sequences.into_iter().eq(1..=60 + 720 + 3600), "tombstones fill the gaps");
    assert_eq!(world.disk_bytes(), 0);
}

#[test]
fn results_outlast_everything_else_without_a_working_disk() {
    for is_stalled in [false, true] {
        let mut world = World::new(64 << 20, 64 << 10);
        (world.spool.0.is_full, world.disk_is_stalled) = (!is_stalled, is_stalled);
        world.play(1200);
        let status = world.delivery.status(world.now_us);
        assert!(status.memory_only.is_some() && status.queued_bytes <= 64 << 10, "{status}");
        assert_eq!(world.recover()[0], 20);
    }
}

#[test]
fn a_disk_that_had_filled_up_is_used_again() {
    let mut world = World::new(64 << 20, 1 << 20);
    for is_full in [false, true, false] {
        world.spool.0.is_full = is_full;
        world.play(60);
        assert_eq!(world.delivery.status(world.now_us).memory_only.is_some(), is_full);
    }
    assert_eq!(world.recover(), [3, 36, 180]);
}

#[test]
fn a_healthy_server_leaves_its_disk_alone() {
    let mut world = World::new(64 << 20, 1 << 20);
    world.collector_is_up = true;
    world.play(100);
    assert_eq!((world.stored.len(), world.spool.0.writes), (122, 0));
}

#[test]
fn the_first_retry_is_immediate_and_the_pauses_then_double_with_jitter() {
    let mut world = World::new(1 << 20, 1 << 20);
    (0..30_000).for_each(|_| world.pass(SECOND / 100));
    let pauses: Vec<_> = world.attempts_us.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert_eq!(pauses[0], 0);
    for (doublings, pause) in pauses[1..].iter().enumerate() {
        let full = ((SECOND / 2) << doublings).min(30 * SECOND);
        assert!((full * 3 / 4..=full + SECOND / 100).contains(pause), "{pauses:?}");
    }
    assert!(pauses[8..].iter().collect::<BTreeSet<_>>().len() > 3);
}
