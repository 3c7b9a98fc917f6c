//! What happens between the making of an entry and its turn in a cluster's log, and when a copy replaces a replica's data.

use bytes::Bytes;
use matchspool_aggregator::{
    Config,
    replica::{Input, Replica, partition_of},
    simulation::{self, Budget},
    sinks::{Courier, Next, Response, Sink, Target},
};
use matchspool_queue::{Fault, MemoryDisk};

use crate::{DAY, Rig, SMALLEST_STEPS, Source, duel, event, id, log};

/// The only replica of a log that the test writes.
struct Member {
    rig: Rig,
    replica: Replica,
}

impl Member {
    fn new(rig: Rig) -> Self {
        let replica = simulation::join(&rig.aggregator, 1);
        replica.adopt(1).unwrap();
        Self { rig, replica }
    }

    fn with_a_match_to_deliver() -> (Self, Courier) {
        let sink = Sink::new("hook", Target::Webhook(None), Default::default());
        let member = Self::new(Rig::new(Config { sinks: vec![sink.clone()], ..Config::default() }));
        member.append(member.score_duel().1);
        (member, Courier::new(&sink))
    }

    /// The step that takes `batches`, which are all of one source. Without any, it closes that source's matches.
    fn step(&self, partition: u32, batches: &[Bytes]) -> Option<Bytes> {
        let mut cursor = self.replica.position().unwrap().cursor(partition);
        cursor.sequence += batches.len() as u64;
        self.replica.step(&[Input { partition, cursor, batches: batches.into() }], 0, self.rig.now_ms).unwrap()
    }

    fn append(&self, entry: Bytes) {
        let sequence = self.replica.position().unwrap().sequence + 1;
        simulation::follow(&self.replica, vec![(sequence, entry)], self.rig.now_ms).unwrap();
    }

    /// Erases a player, and runs the job to its end.
    fn erase(&mut self, name: &str) {
        self.append(simulation::erasure_entry(self.rig.engine(), &self.replica, "default", name, self.rig.now_ms));
        self.rig.wait(0);
    }

    fn take(&self, batch: &Bytes) {
        self.append(self.step(partition_of(batch), std::slice::from_ref(batch)).unwrap());
    }

    fn export(&self) -> Vec<u8> {
        let mut copy = Vec::new();
        let keep = |piece: Bytes| {
            copy.extend(piece);
            true
        };
        self.replica.export(1 << 20, keep).unwrap();
        copy
    }

    /// Says whether the copy was whole.
    fn import(&self, copy: &[u8]) -> bool {
        let mut import = self.replica.import().unwrap();
        import.take(copy).unwrap();
        import.finish().unwrap()
    }

    /// Has the sink take the courier's next request, and says whether there was one.
    fn deliver(&self, courier: &mut Courier) -> bool {
        let Next::Send(ticket, _) = courier.next(self.rig.engine().store(), self.rig.now_ms).unwrap() else {
            return false;
        };
        courier.answer(ticket, Ok(Response::new(200)), self.rig.now_ms);
        true
    }

    /// Takes a whole duel, and returns its partition with the entry that scores it, which is yet to be appended.
    fn score_duel(&self) -> (u32, Bytes) {
        let batch = self.rig.batch(&mut Source::new(1, "s"), &log("m", &duel()));
        let partition = partition_of(&batch);
        self.append(self.step(partition, &[batch]).unwrap());
        (partition, self.step(partition, &[]).unwrap())
    }
}

#[test]
fn a_score_is_void_after_the_erasure_of_one_of_its_players_and_of_nobody_else() {
    for (erased, stands) in [("Ada", false), ("Zoe", true)] {
        let mut member = Member::new(Rig::new(Config::default()));
        let (partition, closing) = member.score_duel();
        member.erase(erased);
        member.append(closing);
        assert_eq!(member.rig.items("matches").len(), usize::from(stands), "{erased}");

        member.step(partition, &[]).into_iter().for_each(|again| member.append(again));
        assert_eq!(member.rig.api("matches/m").to_string().contains(&id("Ada")), stands);
    }
}

#[test]
fn a_dead_letter_that_an_erasure_overtakes_comes_without_the_player() {
    let (mut member, mut courier) = Member::with_a_match_to_deliver();
    let mut now_ms = member.rig.now_ms;
    loop {
        match courier.next(member.rig.engine().store(), now_ms).unwrap() {
            Next::Send(ticket, _) => courier.answer(ticket, Ok(Response::new(422)), now_ms),
            Next::WaitUntil(time_ms) => now_ms = time_ms,
            Next::Idle => break,
        }
    }

    let overtaken = member.replica.delivery("hook", true, now_ms).unwrap().unwrap();
    member.erase("Ada");
    member.append(overtaken);
    member.append(member.replica.delivery("hook", true, now_ms).unwrap().unwrap());

    let letters = member.rig.items("dead-letters");
    assert!(letters.len() == 1 && !letters[0].to_string().contains(&id("Ada")), "{letters:?}");
}

#[test]
fn an_entry_that_is_cut_short_leaves_its_batches_in_their_partition_and_goes_on_where_it_was() {
    let (disk, mut source) = (MemoryDisk::default(), Source::new(1, "s"));
    let member = Member::new(Rig::on(disk.clone(), Config::default(), SMALLEST_STEPS));
    let batches = Vec::from_iter((0..50).map(|_| member.rig.batch(&mut source, &event("e", 0))));
    let partition = partition_of(&batches[0]);
    let entry = member.step(partition, &batches).unwrap();

    disk.inject(Fault::IoErrorAfter(100));
    assert!(simulation::follow(&member.replica, vec![(2, entry.clone())], member.rig.now_ms).is_err());
    disk.heal();
    assert!((1..50).contains(&member.rig.ledger("event").applied));
    assert_eq!(member.replica.position().unwrap().cursor(partition).sequence, 0);

    member.append(entry);
    assert_eq!((member.rig.ledger("event").applied, member.rig.ledger("event").duplicates), (50, 0));
    assert_eq!(member.replica.position().unwrap().cursor(partition).sequence, 50);
}

#[test]
fn forgetting_spares_what_a_clock_far_behind_has_stamped_since_it_was_planned() {
    let mut member = Member::new(Rig::new(Config::default()));
    let [early, late] = [1, 2].map(|id| member.rig.batch(&mut Source::new(id, "s"), &event("e", 0)));
    member.take(&early);
    let forgetting = member.replica.ageing(member.rig.now_ms);

    member.rig.now_ms -= 400 * DAY;
    member.take(&late);
    member.rig.now_ms += 400 * DAY;
    member.append(forgetting);

    member.take(&late);
    assert_eq!((member.rig.ledger("event").applied, member.rig.ledger("event").duplicates), (2, 1));
}

#[test]
fn a_silent_source_is_forgotten_in_spite_of_a_stray_entry_and_of_those_that_overtake_the_step() {
    let (mut member, mut silent) = (Member::new(Rig::new(Config::default())), Source::new(1, "s"));
    let [_never_delivered, delivered] = [(); 2].map(|()| member.rig.batch(&mut silent, &event("e", 0)));
    member.take(&delivered);
    member.rig.wait(32 * DAY);
    member.append(Bytes::new());

    let forgetting = member.replica.ageing(member.rig.now_ms);
    member.take(&member.rig.batch(&mut Source::new(2, "s"), &event("e", 0)));
    member.append(forgetting);

    member.take(&delivered);
    assert_eq!(member.rig.ledger("event").dropped_by_reason, [("lost".into(), 1), ("too_old".into(), 1)].into());
}

#[test]
fn a_courier_sends_nothing_of_a_partial_copy() {
    let (member, mut courier) = Member::with_a_match_to_deliver();
    assert!(!member.import(cut_short(&member.export())));
    assert!(!member.deliver(&mut courier));
}

#[test]
fn a_courier_forgets_what_it_had_read_and_not_yet_settled_before_a_copy() {
    for is_whole in [true, false] {
        let (member, mut courier) = Member::with_a_match_to_deliver();
        let copy = member.export();
        assert!(member.deliver(&mut courier));

        // Either way, the outbox then has a waiting item under the number that the delivered one had.
        assert_eq!(member.import(if is_whole { &copy } else { cut_short(&copy) }), is_whole);
        if !is_whole {
            member.replica.adopt(2).unwrap();
            member.append(member.score_duel().1);
        }
        assert!(member.deliver(&mut courier), "{is_whole}");
    }
}

#[test]
fn a_copy_does_not_count_until_its_timeline_is_taken_over() {
    let copy = Member::with_a_match_to_deliver().0.export();
    for writes in 0.. {
        let disk = MemoryDisk::default();
        let member = Member::new(Rig::on(disk.clone(), Config::default(), Budget::default()));
        let mut import = member.replica.import().unwrap();
        import.take(&copy).unwrap();
        disk.inject(Fault::IoErrorAfter(writes));
        let has_failed = import.finish().is_err();
        disk.heal();

        let is_in_log = member.replica.position().unwrap().log != 0;
        assert!(!is_in_log || member.rig.engine().store().table_bytes("copied_timeline") == 0, "{writes}");
        if !has_failed {
            return assert!(is_in_log && writes > 0);
        }
    }
}

/// It breaks off within its last row.
fn cut_short(copy: &[u8]) -> &[u8] {
    &copy[..copy.len() - 1]
}
