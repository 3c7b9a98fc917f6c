//! The solo runs of the past.

use std::time::Duration;

use fastrand::Rng;
use matchspool_proto::v1::{Event, RunSummary};

use super::{crowd::Crowd, sitting::Sitting};
use crate::simulated_game::{design, solo::BEASTS};

const TIME_ON_A_FLOOR: Duration = Duration::from_secs(150);

pub(super) fn run(sitting: &mut Sitting<'_>, index: usize, crowd: &Crowd<'_>, random: &mut Rng) {
    let (floor, cause) = design::end_of_run(BEASTS[random.usize(..BEASTS.len())].0, random);
    let (start_time_us, time_us) = sitting.any_time(TIME_ON_A_FLOOR * floor, random);
    let player_id: String = crowd.some(1, random).iter().map(|person| person.hashed_id.as_str()).collect();
    let run_id = format!("{}-run-{index}", sitting.name);

    sitting.records.events.extend(cause.map(|cause| Event {
        time_us,
        name: "death".into(),
        run_id: run_id.clone(),
        player_id: player_id.clone(),
        attributes: [("cause".into(), cause.into())].into(),
        ..Event::default()
    }));
    sitting.records.runs.push(RunSummary {
        time_us,
        run_id,
        start_time_us,
        is_final: true,
        player_id,
        config: [("hull".into(), if random.bool() { "wasp" } else { "anvil" }.into())].into(),
        stats: [
            ("floor".into(), i64::from(floor).into()),
            ("kills".into(), i64::from(floor * random.u32(5..12)).into()),
        ]
        .into(),
        outcome: if cause.is_some() { "died" } else { "won" }.into(),
        cause_of_death: cause.unwrap_or_default().into(),
        ..RunSummary::default()
    });
}
