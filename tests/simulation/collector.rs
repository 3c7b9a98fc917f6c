//! A collector: the product's admission and backlog, with streams and a link that are only queues in memory.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use matchspool_collector::{Admission, Admitted, ApiKey, Backlog, Keyring, Project, admit};
use matchspool_proto::v1::{Ack, StreamRequest, StreamResponse, Verdict};

use crate::{
    aggregators::Aggregators,
    machine::{Machine, Role},
    world::{Bug, PROJECTS, Scene, Spell, secret_of},
};

/// Small enough that a link which stays down fills it.
const QUOTA_BYTES: u64 = 48 << 10;

/// The quota is checked batch by batch and filled group by group, and a group can be all that the senders hold.
const OVERSHOOT_BYTES: u64 = 256 << 10;

pub(crate) struct Collector {
    machine: Machine<Running>,
    keyring: Keyring,
    link_down: Spell,
}

struct Running {
    backlog: Backlog,
    sessions: Vec<Session>,
    uncommitted: Vec<Admitted>,
}

/// The collector's end of a stream.
struct Session {
    project: &'static str,
    requests: Receiver<StreamRequest>,
    responses: Sender<StreamResponse>,
    /// Each with whether its batch had a payload.
    acks: Vec<(Ack, bool)>,
    is_over: bool,
}

/// The game server's end.
pub(crate) struct Stream {
    requests: Sender<StreamRequest>,
    responses: Receiver<StreamResponse>,
    is_closed: bool,
    /// Batches still get through, but no answer does.
    pub(crate) is_stalled: bool,
}

impl Collector {
    pub(crate) fn new() -> Self {
        let project = |name: &str| Project {
            name: name.into(),
            namespace: "default".into(),
            drop_display_names: false,
            keys: vec![ApiKey::new(secret_of(name))],
        };
        Self {
            machine: Machine::new(Role::Collector),
            keyring: Keyring::new(&PROJECTS.map(project)).unwrap(),
            link_down: Spell::default(),
        }
    }

    pub(crate) fn connect(&mut self, scene: &Scene<'_>, project: &'static str) -> Option<Stream> {
        let server_unix_ms = self.machine.clock_ms(scene);
        let sessions = &mut self.machine.service.as_mut()?.sessions;
        let ((send, requests), (responses, receive)) = (mpsc::channel(), mpsc::channel());
        responses.send(StreamResponse { server_unix_ms, ..StreamResponse::default() }).unwrap();
        sessions.push(Session { project, requests, responses, acks: Vec::new(), is_over: false });
        Some(Stream { requests: send, responses: receive, is_closed: false, is_stalled: false })
    }

    pub(crate) fn step(&mut self, scene: &mut Scene<'_>, aggregators: &mut Aggregators) -> Result<(), String> {
        self.machine.step(scene, |disk, _| {
            Ok(Running { backlog: Backlog::open(disk, QUOTA_BYTES)?, sessions: Vec::new(), uncommitted: Vec::new() })
        })?;
        if scene.strikes("a link is down", 40) {
            self.link_down = scene.spell(30_000);
        }

        self.receive(scene)?;
        if scene.random.bool() {
            self.commit(scene)?;
        }
        if scene.random.u8(..4) == 0 && !self.link_down.lasts(scene) {
            self.forward(scene, aggregators)?;
        }
        match self.machine.service.as_ref().map(|running| running.backlog.store().used_bytes()) {
            Some(used) if used > QUOTA_BYTES + OVERSHOOT_BYTES => {
                Err(format!("a queue of {used} bytes is over its quota"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.machine.service.as_ref().is_some_and(|Running { backlog, uncommitted, .. }| {
            let holds_batches = backlog.store().tables().iter().any(|table| table.starts_with("log/"));
            uncommitted.is_empty() && !holds_batches && backlog.trouble().is_none()
        })
    }

    fn receive(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        let now_ms = self.machine.clock_ms(scene);
        let Some(Running { backlog, sessions, uncommitted }) = &mut self.machine.service else { return Ok(()) };
        for session in sessions {
            let credential = self.keyring.by_secret(&secret_of(session.project)).unwrap();
            while let Some(request) = take(&session.requests, &mut session.is_over) {
                let batch = request.batch.clone().unwrap();
                let verdict = match (admit(&credential, request, now_ms), backlog.check_room(session.project)) {
                    (Admission::Accept(admitted), Ok(())) => {
                        uncommitted.push(admitted);
                        Verdict::Stored
                    }
                    (Admission::Retry(retry), _) | (Admission::Accept(_), Err(retry)) => {
                        scene.note_retry(&retry);
                        Verdict::Retry
                    }
                    (refusal, _) => return Err(format!("a sound batch was refused: {refusal:?}")),
                };
                let ack =
                    Ack { source: batch.source, sequence: batch.sequence, verdict: verdict.into(), ..Ack::default() };
                session.acks.push((ack, !batch.payload.is_empty()));
            }
            if scene.has(Bug::AckBeforeCommit) {
                session.answer(scene, true, now_ms);
            }
        }
        Ok(())
    }

    fn commit(&mut self, scene: &mut Scene<'_>) -> Result<(), String> {
        let now_ms = self.machine.clock_ms(scene);
        let Some(running) = &mut self.machine.service else { return Ok(()) };
        let outcome = running.backlog.commit(std::mem::take(&mut running.uncommitted));
        let is_stored = self.machine.survive(scene, outcome)?.is_some();
        if let Some(Running { sessions, .. }) = &mut self.machine.service {
            sessions.iter_mut().for_each(|session| session.answer(scene, is_stored, now_ms));
            sessions.retain(|session| !session.is_over);
        }
        Ok(())
    }

    fn forward(&mut self, scene: &mut Scene<'_>, aggregators: &mut Aggregators) -> Result<(), String> {
        let Some(shipment) = self.machine.service.as_ref().map(|it| it.backlog.shipment()) else { return Ok(()) };
        let Some(shipment) = self.machine.survive(scene, shipment)?.flatten() else { return Ok(()) };
        let is_acked = aggregators.intake(scene, &shipment.batches)? && !scene.strikes("a link loses an ack", 6);
        if is_acked || scene.has(Bug::DeleteBeforeForwardIsAcked) {
            self.machine.service.as_ref().unwrap().backlog.delivered(shipment);
        }
        Ok(())
    }
}

impl Session {
    /// An ack is a promise from the moment that it is sent, whether or not it arrives.
    fn answer(&mut self, scene: &mut Scene<'_>, is_stored: bool, server_unix_ms: i64) {
        let mut response = StreamResponse { server_unix_ms, ..StreamResponse::default() };
        for (mut ack, has_payload) in self.acks.drain(..) {
            if !is_stored {
                ack.set_verdict(Verdict::Retry);
            } else if ack.verdict() == Verdict::Stored && has_payload {
                scene.witness.promise(&ack.source, ack.sequence, "acked");
            }
            response.acks.push(ack);
        }
        if !response.acks.is_empty() && self.responses.send(response).is_err() {
            scene.note("an ack is lost");
        }
    }
}

impl Stream {
    pub(crate) fn send(&self, request: StreamRequest) {
        // A collector that has died is noticed when its answers are read.
        let _ = self.requests.send(request);
    }

    pub(crate) fn responses(&mut self) -> Vec<StreamResponse> {
        std::iter::from_fn(|| if self.is_stalled { None } else { take(&self.responses, &mut self.is_closed) }).collect()
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }
}

fn take<T>(receiver: &Receiver<T>, is_closed: &mut bool) -> Option<T> {
    receiver.try_recv().inspect_err(|error| *is_closed = *error == TryRecvError::Disconnected).ok()
}
