//! The results log of each version, and the replica that wrote it.

use bytes::Bytes;
use matchspool_aggregator::{
    Aggregator,
    replica::{Admission, Input, Replica, partition_of},
    simulation::{self, MemoryStorage, Storage},
    sinks::{Courier, Next, Response},
};
use matchspool_queue::MemoryDisk;
use serde_json::{Map, Value, json};

use super::{
    answers::{LAST_BITS, api, assert_near, assert_serves, assert_serves_near},
    fixture::{CLUSTERS, Fixture, read, webhook},
};

#[test]
fn a_results_log_of_each_version_replays_to_what_its_author_had() {
    for fixture in CLUSTERS.map(Fixture::named) {
        let aggregator = fixture.open(MemoryDisk::default());
        let replica = fixture.replay_log(&aggregator);
        aggregator.engine().maintain(fixture.now_ms).unwrap();

        fixture.assert_is_whole_and_carries_on(&aggregator, &replica, LAST_BITS);
    }
}

#[test]
fn a_replica_of_each_version_opens_whole_and_carries_on() {
    for fixture in CLUSTERS.map(Fixture::named) {
        let aggregator = fixture.open(fixture.disk("aggregator.redb"));
        let replica = simulation::join(&aggregator, 1);
        assert_serves(&aggregator, &fixture.expected["served"]);

        aggregator.engine().maintain(fixture.now_ms).unwrap();

        fixture.assert_is_whole_and_carries_on(&aggregator, &replica, 0.0);
    }
}

#[test]
fn alerts_silences_and_the_audit_log_open_whole_and_replay() {
    let fixture = Fixture::named("v6-studio");
    let (stored, replayed) = (fixture.open(fixture.disk("aggregator.redb")), fixture.open(MemoryDisk::default()));
    fixture.replay_log(&replayed);

    for aggregator in [stored, replayed] {
        assert_serves(&aggregator, &fixture.expected["served"]);
        assert_near(&fixture.expected["waiting"], &fixture.deliver_all(&aggregator), "waiting", 0.0);
        // The API goes by today's clock, by which the silence may have ended.
        let silences = aggregator.engine().store().read(|txn| matchspool_state::alerts::silences(txn, fixture.now_ms));
        assert_near(&fixture.expected["silences"], &json!(silences.unwrap()), "silences", 0.0);
    }
}

#[test]
fn shared_segments_open_whole_and_their_log_replays() {
    let fixture = Fixture::named("v7-shared");
    let (shared, objects) = (MemoryStorage::default(), fixture.parts_of("objects"));
    for [path, content] in objects.as_chunks().0 {
        shared.put(str::from_utf8(path).unwrap(), content.clone()).unwrap();
    }
    let stored = fixture.open_sharing(fixture.disk("aggregator.redb"), &shared);
    let replayed = fixture.open_sharing(MemoryDisk::default(), &shared);
    fixture.replay_log(&replayed);

    for aggregator in [stored, replayed] {
        assert_serves(&aggregator, &fixture.expected["served"]);
        assert_eq!(api(&aggregator, "status")["segments"]["sharedFiles"], objects.len() / 2);
    }
}

impl Fixture {
    /// Makes an empty `aggregator` a replica that has followed all of the log.
    fn replay_log(&self, aggregator: &Aggregator) -> Replica {
        let replica = simulation::join(aggregator, 1);
        let entries = self.parts_of("results.log");

        assert_eq!(replica.admission(Some(entries[0].clone())).unwrap(), Admission::Replay);
        replica.adopt(1).unwrap();
        replica.follow((1..).zip(entries).collect()).unwrap();
        replica
    }

    fn assert_is_whole_and_carries_on(&self, aggregator: &Aggregator, replica: &Replica, tolerance: f64) {
        assert_serves_near(aggregator, &self.expected["served"], tolerance);
        // A replica may also send again what the author had delivered and not yet told it of.
        assert_near(&self.expected["waiting"], &self.deliver_all(aggregator), "waiting", tolerance);

        let batch = Bytes::from(read(self.name, "last-batch.binpb"));
        let partition = partition_of(&batch);
        // One step brings the match's end, and the next its score.
        for batches in [vec![batch], Vec::new()] {
            let position = replica.position().unwrap();
            let input = Input { partition, cursor: position.cursor(partition), batches };
            let entry = replica.step(&[input], self.now_ms, self.now_ms).unwrap().unwrap();
            replica.follow(vec![(position.sequence + 1, entry)]).unwrap();
        }

        let late = api(aggregator, "matches/late");
        assert_eq!(late["status"], "complete");
        assert_eq!([0, 1].map(|place| &late["players"][place]["displayName"]), ["Bo", "Di"]);
    }

    /// What the webhook is sent, by idempotency key.
    fn deliver_all(&self, aggregator: &Aggregator) -> Value {
        let (mut courier, mut bodies) = (Courier::new(&webhook()), Map::new());
        while let Next::Send(ticket, request) = courier.next(aggregator.engine().store(), self.now_ms).unwrap() {
            let key = request.headers["webhook-id"].to_str().unwrap();
            bodies.insert(key.into(), serde_json::from_slice(&request.body).unwrap());
            courier.answer(ticket, Ok(Response::new(200)), self.now_ms);
        }
        bodies.into()
    }
}
