//! Finding players in sealed events, and taking them out. The events stay, as nobody's.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use arrow_array::{ArrayRef, RecordBatch, cast::AsArray, types::Int64Type};
use arrow_schema::{DataType, FieldRef};
use matchspool_model::player_ids;
use matchspool_proto::is_hashed_player_id;
use matchspool_segments::{OpenFile, Result, Texts};

use super::{
    attributes::{from_json, text_column, to_json},
    layout::{attribute_of, columns},
};
use crate::{
    column::batch_of,
    text::{TextColumn, without_rows},
};

/// Takes some players out of rows of a segment.
#[derive(Debug, Default)]
pub struct Eraser {
    /// By hashed id: the arrivals of the batches that it has been taken out of, where the rows have had that column.
    players: BTreeMap<String, BTreeSet<i64>>,
}

/// Whether a game can put an id in this column of a segment.
pub fn can_have_players(field: &FieldRef) -> bool {
    use columns::{MAP, MATCH_ID, MODE, NAME, OTHER_ATTRIBUTES, PLAYER_ID};
    let is_from_game = [NAME, MATCH_ID, MAP, MODE, PLAYER_ID, OTHER_ATTRIBUTES].contains(&field.name().as_str());
    matches!(field.data_type(), DataType::Dictionary(..) | DataType::Utf8View)
        && (is_from_game || attribute_of(field.name()).is_some())
}

/// The hashed ids in a segment of events. Only the dictionaries of its texts are looked at.
pub fn player_ids(file: &Arc<OpenFile>) -> Result<BTreeSet<String>> {
    let mut ids = BTreeSet::new();
    // The batches of one group share their dictionaries.
    let mut last_dictionaries: Vec<ArrayRef> = Vec::new();
    for batch in file.read_all(0, Texts::Dictionaries, &can_have_players)? {
        let batch = batch?;
        let dictionaries = batch.columns().iter().filter_map(|it| Some(it.as_any_dictionary_opt()?.values().clone()));
        let dictionaries: Vec<ArrayRef> = dictionaries.collect();
        for (index, (field, values)) in batch.schema_ref().fields().iter().zip(batch.columns()).enumerate() {
            if dictionaries.get(index).zip(last_dictionaries.get(index)).is_some_and(|(new, old)| Arc::ptr_eq(new, old))
            {
                continue;
            }
            let texts = TextColumn::of(values).into_iter().flat_map(TextColumn::texts);
            if field.name() == columns::OTHER_ATTRIBUTES {
                ids.extend(texts.flat_map(|json| player_ids::in_bytes(json.as_bytes())).collect::<Vec<_>>());
            } else {
                ids.extend(texts.filter(|text| is_hashed_player_id(text)).map(str::to_owned));
            }
        }
        last_dictionaries = dictionaries;
    }
    Ok(ids)
}

impl Eraser {
    /// One that takes out these hashed ids.
    pub fn new(player_ids: impl IntoIterator<Item = String>) -> Self {
        Self { players: player_ids.into_iter().map(|id| (id, BTreeSet::new())).collect() }
    }

    /// How many batches it has taken a player out of.
    pub fn batches_of(&self, player_id: &str) -> u64 {
        self.players.get(player_id).map_or(0, |arrivals| arrivals.len() as u64)
    }

    /// `batch` without the players.
    pub fn apply(&mut self, batch: RecordBatch) -> Result<RecordBatch> {
        if self.players.is_empty() {
            return Ok(batch);
        }
        let arrivals = batch.column_by_name(columns::ARRIVAL).and_then(|it| it.as_primitive_opt::<Int64Type>());
        let arrival_of = |row| arrivals.map(|arrivals| arrivals.value(row));
        let mut all_values = Vec::new();
        for (field, values) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            all_values.push(match TextColumn::of(values).filter(|_| can_have_players(field)) {
                None => values.clone(),
                Some(texts) if field.name() == columns::OTHER_ATTRIBUTES => {
                    let rows = (0..values.len()).map(|row| self.json_without(texts.get(row)?, arrival_of(row)));
                    let is_dictionary = matches!(texts, TextColumn::Dictionary(..));
                    text_column(rows, if is_dictionary { Texts::Dictionaries } else { Texts::Views })
                }
                Some(texts) => {
                    let their_rows = texts.rows_where(|text| self.players.contains_key(text));
                    for row in their_rows.set_indices() {
                        self.is_erased(texts.get(row).unwrap_or_default(), arrival_of(row));
                    }
                    without_rows(values, their_rows)?
                }
            });
        }
        batch_of(batch.schema(), all_values, batch.num_rows())
    }

    fn json_without(&mut self, json: &str, arrival: Option<i64>) -> Option<String> {
        if !player_ids::in_bytes(json.as_bytes()).iter().any(|id| self.players.contains_key(id)) {
            return Some(json.into());
        }
        let mut attributes = from_json(json);
        attributes.retain(|name, value| {
            !self.is_erased(name, arrival) && !value.text().is_some_and(|text| self.is_erased(text, arrival))
        });
        to_json(&attributes)
    }

    /// Says whether `text` is one of the players, and if so notes the batch.
    fn is_erased(&mut self, text: &str, arrival: Option<i64>) -> bool {
        self.players.get_mut(text).map(|arrivals| arrivals.extend(arrival)).is_some()
    }
}
