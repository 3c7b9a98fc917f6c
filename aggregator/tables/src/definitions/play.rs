//! The tables of what players did on their own.

use matchspool_model::documents::{Encounter, EncounterOutcome, Run};
use matchspool_proto::v1::value::Kind;

use super::common::{as_texts, integer, with_header};
use crate::column::{
    Cells::{Flag, Float, FloatsByName, Integer, Text, TextsByName, Time},
    Column,
};

/// The columns of `runs`.
pub fn runs() -> Vec<Column<Run>> {
    let own: Vec<Column<Run>> = vec![
        Column::new(
            "match_id",
            "The id that the game gave it, which its events have too.",
            Text(|it| Some(&it.run_id)),
        ),
        Column::new("player_id", "", Text(|it| it.player_id.as_deref())),
        Column::new("ended", "", Flag(|it| Some(it.is_final))),
        Column::new("start_time", "", Time(|it| Some(it.start_time.unix_us))),
        Column::new("end_time", "", Time(|it| Some(it.end_time?.unix_us))),
        Column::new("duration_seconds", "", Float(|it| Some(it.duration_seconds))),
        Column::new("outcome", "", Text(|it| it.outcome.as_deref())),
        Column::new("cause_of_death", "", Text(|it| it.cause_of_death.as_deref())),
        Column::new("config", "What it began with, such as `config['class']`.", TextsByName(|it| as_texts(&it.config))),
        Column::new("stats", "Its last figures, such as `stats['floor']`. A flag is 1 or 0.", FloatsByName(figures)),
        Column::new("text_stats", "Those of its statistics that are text.", TextsByName(text_stats)),
        Column::new("totals", "Its roll-ups, such as `totals['weapons.railgun.hits']`.", FloatsByName(totals)),
        Column::new("frames", "", Integer(|it| integer(it.frame_time?.frames))),
        Column::new("mean_ms", "Its mean frame time.", Float(|it| Some(it.frame_time?.mean_ms))),
        Column::new("p99_ms", "", Float(|it| Some(it.frame_time?.p99_ms))),
    ];
    with_header("When its latest summary was made.", own)
}

/// The columns of `encounters`.
pub fn encounters() -> Vec<Column<Encounter>> {
    let own: Vec<Column<Encounter>> = vec![
        Column::new("match_id", "The match or run.", Text(|it| it.run_id.as_deref())),
        Column::new("player_id", "", Text(|it| it.player_id.as_deref())),
        Column::new("enemy", "The enemy's type.", Text(|it| Some(&it.enemy_type))),
        Column::new(
            "contact",
            "Whether it hit the player.",
            Flag(|it| Some(it.outcome() == EncounterOutcome::Contact)),
        ),
        Column::new("player_dashed", "", Flag(|it| Some(it.player_dashed))),
        Column::new("is_auto", "Whether the player was automated.", Flag(|it| Some(it.is_auto))),
        Column::new("chain", "", Flag(|it| Some(it.chain))),
        Column::new("aborted", "", Flag(|it| Some(it.aborted))),
        Column::new("closest_approach_px", "", Float(|it| Some(it.closest_approach_px))),
        Column::new("duration_seconds", "", Float(|it| Some(it.duration_s))),
    ];
    with_header("", own)
}

fn figures(run: &Run) -> Vec<(String, f64)> {
    let figure = |kind: &Kind| match kind {
        Kind::IntValue(number) => Some(*number as f64),
        Kind::DoubleValue(number) => Some(*number),
        Kind::BoolValue(flag) => Some(f64::from(*flag)),
        Kind::StringValue(_) => None,
    };
    run.stats.iter().filter_map(|(name, value)| Some((name.clone(), figure(value.kind.as_ref()?)?))).collect()
}

fn text_stats(run: &Run) -> Vec<(String, String)> {
    run.stats.iter().filter_map(|(name, value)| Some((name.clone(), value.text()?.to_owned()))).collect()
}

fn totals(run: &Run) -> Vec<(String, f64)> {
    // Names can have dots of their own, and a map must not have a key twice.
    let mut totals = std::collections::BTreeMap::new();
    for (group, keys) in &run.rollups {
        for (key, rollup) in &keys.by_key {
            totals.extend(rollup.totals.iter().map(|(name, total)| (format!("{group}.{key}.{name}"), total.value)));
        }
    }
    totals.into_iter().collect()
}
