//! Treating the attributes and texts of records as a report's fields are treated.

use std::collections::HashMap;

use matchspool_proto::{
    FieldName, is_hashed_player_id,
    v1::{Column, Crash, Event, PlayerJoin, Records, Server, Value, match_record::Change, ring_row::Row, value::Kind},
};

use super::{Privacy, Scrubber, scrubber::Addresses, shapes};

/// Makes the changes, and remembers whether there were any.
struct Cleaner<'a> {
    privacy: &'a Privacy,
    scrubber: Scrubber<'a>,
    has_changed: bool,
}

impl Privacy {
    /// Hashes the ids and addresses in all of `records` but their reports, and says whether there were any.
    ///
    /// A dictionary entry that no event block refers to is emptied too, since nothing tells what it is.
    pub fn scrub_records(&self, records: &mut Records) -> bool {
        let mut cleaner = Cleaner { privacy: self, scrubber: Scrubber::new(self), has_changed: false };
        // The players come first, so that they are known wherever else they are mentioned.
        for_each_player_id(records, |id| cleaner.player_id(id));
        cleaner.blocks(records);
        cleaner.other_records(records);
        cleaner.has_changed
    }

    /// Hashes the ids in a server's labels, such as that of the player who hosts it.
    pub fn scrub_labels(&self, server: &mut Server) {
        Cleaner { privacy: self, scrubber: Scrubber::new(self), has_changed: false }.labels(server);
    }
}

impl Cleaner<'_> {
    fn player_id(&mut self, id: &mut String) {
        if id.is_empty() {
            return;
        }
        if !is_hashed_player_id(id) {
            let stored = self.privacy.player_id(id);
            self.scrubber.learn_id(&std::mem::replace(id, stored), id);
            self.has_changed = true;
        }
        self.scrubber.learn_stored_id(id);
    }

    /// One entry can be an id in one place and an ordinary word in another, so each hash gets an entry of its own.
    fn blocks(&mut self, Records { dictionary, event_blocks, .. }: &mut Records) {
        let mut entries = Entries::new(dictionary);
        for block in event_blocks.iter_mut() {
            entries.rewrite(&mut block.player_ids, "playerId", |id| {
                let mut stored = id.to_owned();
                self.player_id(&mut stored);
                (stored != id).then_some(stored)
            });
        }
        for block in event_blocks {
            entries.keep(&[block.name, block.run_id, block.map, block.mode]);
            for column in &mut block.columns {
                entries.keep(&[column.key]);
                if column.bools.is_empty() {
                    self.column(column, &mut entries);
                }
            }
        }
        self.has_changed |= entries.finish();
    }

    fn column(&mut self, column: &mut Column, entries: &mut Entries<'_>) {
        let field = FieldName::new(entries.text(column.key));
        entries.rewrite(&mut column.strings, field.as_str(), |text| self.replacement(&field, text, Addresses::All));

        if column.ints.is_empty() && column.doubles.is_empty() {
            return;
        }
        let is_id_field = self.privacy.always_hashes(&field);
        if is_id_field {
            // Lua and JavaScript have no other numbers.
            column.ints.extend(column.doubles.drain(..).map(|number| number as i64));
        }
        let is_steam_id = |number: &i64| shapes::is_steam_id(number.cast_unsigned());
        if is_id_field || column.ints.iter().any(is_steam_id) {
            let mut references = HashMap::new();
            let mut hash = |number: i64| entries.add(self.privacy.player_id(&number.to_string()));
            let numbers = std::mem::take(&mut column.ints).into_iter();
            column.strings = numbers.map(|number| *references.entry(number).or_insert_with(|| hash(number))).collect();
        }
    }

    fn other_records(&mut self, records: &mut Records) {
        records.events.iter_mut().for_each(|event| self.values(&mut event.attributes, Addresses::All));
        records.sessions.iter_mut().for_each(|session| self.values(&mut session.context, Addresses::All));
        for run in &mut records.runs {
            self.values(run.config.iter_mut().chain(&mut run.stats), Addresses::All);
            self.text("killer", &mut run.cause_of_death, Addresses::All);
            run.rollups.iter_mut().for_each(|rollup| self.text("target", &mut rollup.key, Addresses::All));
        }
        for diagnostic in &mut records.diagnostics {
            self.text("message", &mut diagnostic.message, Addresses::All);
            diagnostic.tags.iter_mut().for_each(|(key, tag)| self.text(key, tag, Addresses::All));
            self.values(&mut diagnostic.extra, Addresses::All);
        }
        for crash in &mut records.crashes {
            let Crash { reason, message, backtrace, stderr_tail, minidump_path, server, .. } = crash;
            for text in [reason, message, backtrace, stderr_tail, minidump_path] {
                self.text("message", text, Addresses::All);
            }
            server.iter_mut().for_each(|server| self.labels(server));
        }
        breadcrumbs(records).for_each(|event| self.values(&mut event.attributes, Addresses::All));
        for record in records.match_logs.iter_mut().flat_map(|log| &mut log.records) {
            match &mut record.change {
                Some(Change::Start(start)) => {
                    self.values(start.settings.iter_mut().chain(&mut start.track), Addresses::Named);
                }
                Some(Change::Join(join)) => self.display_name(join),
                Some(Change::Event(event)) => self.values(&mut event.attributes, Addresses::All),
                _ => {}
            }
        }
    }

    fn labels(&mut self, server: &mut Server) {
        server.labels.iter_mut().for_each(|(key, label)| self.text(key, label, Addresses::None));
    }

    /// A name that the project drops becomes its hash, by which the match's events are cleaned of it when it closes.
    fn display_name(&mut self, PlayerJoin { display_name, player_id, .. }: &mut PlayerJoin) {
        let replacement = if self.privacy.drop_display_names && !display_name.trim().is_empty() {
            self.scrubber.learn_name(display_name.trim(), player_id);
            Some(self.privacy.player_id(display_name.trim()))
        } else {
            self.scrubber.without_accounts(display_name)
        };
        if let Some(replacement) = replacement.filter(|replacement| replacement != display_name) {
            (*display_name, self.has_changed) = (replacement, true);
        }
    }

    fn values<'v>(&mut self, values: impl IntoIterator<Item = (&'v String, &'v mut Value)>, addresses: Addresses) {
        for (key, value) in values {
            let number = match &mut value.kind {
                Some(Kind::StringValue(text)) => {
                    self.text(key, text, addresses);
                    continue;
                }
                Some(Kind::IntValue(number)) => *number,
                Some(Kind::DoubleValue(number)) if number.fract() == 0.0 => *number as i64,
                _ => continue,
            };
            if let Some(hashed) = self.scrubber.number(&FieldName::new(key), &number.into()) {
                (value.kind, self.has_changed) = (Some(Kind::StringValue(hashed)), true);
            }
        }
    }

    fn text(&mut self, key: &str, text: &mut String, addresses: Addresses) {
        if let Some(replacement) = self.replacement(&FieldName::new(key), text, addresses) {
            (*text, self.has_changed) = (replacement, true);
        }
    }

    /// A name that the project drops becomes empty.
    fn replacement(&self, field: &FieldName, text: &str, addresses: Addresses) -> Option<String> {
        let replacement =
            if self.privacy.drops(field) { Some(String::new()) } else { self.scrubber.string(field, text, addresses) };
        replacement.filter(|replacement| replacement != text)
    }
}

/// A batch's dictionary while its references are rewritten.
struct Entries<'a> {
    texts: &'a mut Vec<String>,
    /// By reference: whether anything still refers to the entry.
    is_used: Vec<bool>,
    /// The names of the fields that were seen, each with a number.
    fields: HashMap<String, usize>,
    /// By reference: the field that it was last seen in, and what it became there.
    latest: Vec<Option<(usize, u32)>>,
    /// The references of the entries that were added, by their text.
    added: HashMap<String, u32>,
}

impl<'a> Entries<'a> {
    fn new(texts: &'a mut Vec<String>) -> Self {
        let references = texts.len() + 1;
        let (is_used, latest) = (vec![false; references], vec![None; references]);
        Self { texts, is_used, fields: HashMap::new(), latest, added: HashMap::new() }
    }

    fn text(&self, reference: u32) -> &str {
        (reference as usize).checked_sub(1).and_then(|index| self.texts.get(index)).map_or("", String::as_str)
    }

    fn keep(&mut self, references: &[u32]) {
        for reference in references {
            if let Some(is_used) = self.is_used.get_mut(*reference as usize) {
                *is_used = true;
            }
        }
    }

    fn add(&mut self, text: String) -> u32 {
        *self.added.entry(text).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            self.texts.len() as u32
        })
    }

    /// Points each of a field's `references` at what `replace` makes of its text. That is asked once for a run of them.
    fn rewrite(&mut self, references: &mut [u32], field: &str, mut replace: impl FnMut(&str) -> Option<String>) {
        if references.is_empty() {
            return;
        }
        let field_count = self.fields.len();
        let field = *self.fields.entry(field.into()).or_insert(field_count);
        for reference in references.iter_mut().filter(|reference| **reference != 0) {
            let index = *reference as usize;
            *reference = match self.latest.get(index) {
                Some(Some((seen_in, outcome))) if *seen_in == field => *outcome,
                Some(_) => {
                    let outcome = replace(self.text(*reference)).map_or(*reference, |text| self.add(text));
                    self.latest[index] = Some((field, outcome));
                    self.keep(&[outcome]);
                    outcome
                }
                None => *reference,
            };
        }
    }

    /// Empties the entries that are no longer used, and says whether the dictionary has changed.
    fn finish(self) -> bool {
        let unused =
            self.texts.iter_mut().zip(&self.is_used[1..]).filter(|(text, is_used)| !**is_used && !text.is_empty());
        unused.map(|(text, _)| text.clear()).count() > 0 || !self.added.is_empty()
    }
}

/// Visits the fields that are a player's id, apart from those of event blocks.
fn for_each_player_id(records: &mut Records, mut visit: impl FnMut(&mut String)) {
    records.events.iter_mut().for_each(|it| visit(&mut it.player_id));
    records.runs.iter_mut().for_each(|it| visit(&mut it.player_id));
    records.diagnostics.iter_mut().for_each(|it| visit(&mut it.player_id));
    records.encounters.iter_mut().for_each(|it| visit(&mut it.player_id));
    breadcrumbs(records).for_each(|it| visit(&mut it.player_id));
    for record in records.match_logs.iter_mut().flat_map(|log| &mut log.records) {
        if let Some(Change::Join(join)) = &mut record.change {
            visit(&mut join.player_id);
        }
    }
}

fn breadcrumbs(records: &mut Records) -> impl Iterator<Item = &mut Event> {
    records.crashes.iter_mut().flat_map(|crash| &mut crash.ring).filter_map(|row| match &mut row.row {
        Some(Row::Breadcrumb(event)) => Some(event),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use matchspool_proto::v1::EventBlock;

    use super::*;

    #[test]
    fn a_word_that_is_also_an_id_is_hashed_only_where_it_is_one() {
        let privacy = Privacy::new("league").id_fields(["member_no"]);
        let texts = |key, strings: [u32; 2]| Column { key, strings: strings.into(), ..Column::default() };
        let dictionary = ["boss", "victimId", "ada", "killer", "barrel", "memberNo", "left over"];
        let block = EventBlock {
            name: 1,
            player_ids: vec![3, 0],
            columns: vec![texts(2, [1, 3]), texts(4, [3, 5]), Column { key: 6, ints: vec![7, 7], ..Column::default() }],
            ..EventBlock::default()
        };
        let dictionary = dictionary.map(String::from).into();
        let mut records = Records { dictionary, event_blocks: vec![block], ..Records::default() };

        assert!(privacy.scrub_records(&mut records));

        let block = &records.event_blocks[0];
        let read = |references: &[u32]| Vec::from_iter(references.iter().map(|it| records.lookup(*it).unwrap()));
        let [boss, ada, seven] = ["boss", "ada", "7"].map(|id| privacy.player_id(id));
        assert_eq!([read(&[block.name]), read(&block.player_ids)].concat(), ["boss", &ada, ""]);
        let columns = Vec::from_iter(block.columns.iter().flat_map(|column| read(&column.strings)));
        assert_eq!(columns, [&*boss, &ada, &ada, "barrel", &seven, &seven]);
        assert!(!records.dictionary.iter().any(|text| ["ada", "left over"].contains(&text.as_str())));
        assert!(!privacy.scrub_records(&mut records));
    }
}
