//! The events and encounters that a recorder wrote, as records for the wire. Each belongs to the run that its loop is in.

use matchspool_proto::v1::{DropReason, Encounter, EncounterSample, Event, RecordKind, Snapshot};

use super::{Context, batcher::Row, runs::Setting};
use crate::lane::Record;

impl Context {
    pub(super) fn event(&mut self, run: u32, Record { head, values }: Record<'_>) {
        let Self { names, runs, batcher, shared, .. } = self;
        let added = names.events.get(head.subject as usize).is_some_and(|shape| {
            let (player, time_us) = (head.player, head.time_us);
            let row = Row { event_type: head.subject, shape, run, setting: runs.setting(run), player, time_us, values };
            batcher.event(row, |player| shared.player_id(player))
        });
        if !added {
            self.reject(RecordKind::Event, DropReason::Invalid);
        }
    }

    pub(super) fn marked_event(&mut self, run: u32, Record { head, values }: Record<'_>, snapshot: Snapshot) {
        let shape = self.names.events.get(head.subject as usize);
        let Some(shape) = shape.filter(|shape| shape.keys.len() == values.clone().count()) else {
            return self.reject(RecordKind::Event, DropReason::Invalid);
        };
        let Setting { run_id, scene } = self.runs.setting(run);
        let values = values.map(|value| value.to_wire_among(|player| self.shared.player_id(player)));
        let event = Event {
            time_us: head.time_us,
            name: shape.name.clone(),
            run_id: run_id.clone(),
            map: scene.map.clone(),
            mode: scene.mode.clone(),
            player_id: self.shared.player_id(head.player),
            attributes: shape.keys.iter().cloned().zip(values).filter(|(_, value)| value.kind.is_some()).collect(),
            sample_rate: shape.sample_rate,
            snapshot: Some(snapshot),
            ..Event::default()
        };
        self.batcher.add(RecordKind::Event, event, |records| &mut records.events);
    }

    pub(super) fn encounter(&mut self, run: u32, Record { head, mut values }: Record<'_>) {
        let mut encounter = Encounter {
            time_us: head.time_us,
            run_id: self.runs.recent_id(run).to_owned(),
            player_id: self.shared.player_id(head.player),
            enemy_type: values.text().to_owned(),
            closest_approach_px: values.float(),
            duration_seconds: values.float(),
            is_auto: values.flag(),
            chain: values.flag(),
            contact: values.flag(),
            player_dashed: values.flag(),
            aborted: values.flag(),
            truncated: values.flag(),
            ..Encounter::default()
        };
        let has_z = values.flag();
        while !values.is_empty() {
            let [t, dx, dy, dz] = std::array::from_fn(|_| values.float());
            let phase = values.text().to_owned();
            encounter.samples.push(EncounterSample { t, dx, dy, dz: has_z.then_some(dz), phase });
        }
        self.batcher.add(RecordKind::Encounter, encounter, |records| &mut records.encounters);
    }
}
