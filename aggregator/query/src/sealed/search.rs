//! Finding the latest rows that a list wants, among all of a project's segments of one kind.

use std::{
    collections::{BTreeMap, BinaryHeap},
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use matchspool_model::segments::{Home, Segment, SegmentKind};
use matchspool_sealing::carried_content;
use matchspool_segments::{OpenFile, Rows, Texts};
use matchspool_state::segments::manifest;
use matchspool_tables::{
    RecordBatch, events::layout::columns as event_columns, integers, records::columns, text::TextColumn,
};

use crate::{error::Result, project::ProjectSnapshot};

/// A search looks at no more rows than this. A group counts for so many at least, since opening one has its cost.
const MAX_SEARCHED_ROWS: usize = 32 << 20;
const MIN_GROUP_ROWS: usize = 32 << 10;

/// Each wait for an object store counts for so many.
const ROWS_PER_WAIT: usize = MAX_SEARCHED_ROWS / 32;

/// Where a row stands in its list, which has the highest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// An event's arrival, or any other record's time. The manifest and the files' footers have its bounds.
    pub(crate) rank: i64,
    pub(crate) time_unix_us: i64,
    /// An event's index in its batch, or a frame detail's number.
    pub(crate) number: i64,
    /// A heartbeat's item key.
    pub(crate) id: String,
}

/// What is looked for.
pub(crate) struct Search<'a> {
    pub(crate) kind: SegmentKind,
    /// The text that each of these columns must have. The cheapest to test come first.
    pub(crate) texts: Vec<(&'static str, &'a str)>,
    pub(crate) unix_us: RangeInclusive<i64>,
    /// Only the rows below this.
    pub(crate) before: Option<Place>,
    /// Only the highest so many.
    pub(crate) limit: usize,
}

/// What a search has found.
#[derive(Default)]
pub(crate) struct Found {
    /// The highest first.
    pub(crate) hits: Vec<Hit>,
    /// Set if the budget ended first. The list then goes on with the rows whose rank is this or lower.
    pub(crate) horizon: Option<i64>,
    pub(crate) segments: Vec<Segment>,
    /// By the index of their segments.
    files: BTreeMap<usize, Arc<OpenFile>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hit {
    pub(crate) place: Place,
    /// The index of its segment.
    pub(crate) segment: usize,
    group: usize,
    row: usize,
}

/// A segment, or one group of its rows, that has yet to be looked at.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lead {
    highest_rank: i64,
    segment: usize,
    group: Option<usize>,
}

impl ProjectSnapshot<'_> {
    /// The project's segments of one kind, oldest first.
    pub(crate) fn segments(&self, kind: SegmentKind) -> Result<Vec<Segment>> {
        Ok(manifest::readable(self.txn, self.name, kind)?)
    }

    pub(crate) fn open_segment(&self, Segment { file, .. }: &Segment) -> Result<Arc<OpenFile>> {
        Ok(match file.home() {
            Home::Carried => Arc::new(OpenFile::in_memory(&file.path, carried_content(self.txn, file)?)?),
            Home::Folder | Home::Bucket | Home::Cluster => self.files.open(file)?,
        })
    }

    /// Looks through `segments` from the highest rank down, until no row that is left can be among the wanted ones.
    pub(crate) fn search(&self, segments: Vec<Segment>, search: &Search<'_>) -> Result<Found> {
        let ranks = |it: &Segment| match search.kind {
            SegmentKind::Events => (it.first_arrival, it.last_arrival),
            _ => (it.first_unix_us, it.last_unix_us),
        };
        let mut leads = BinaryHeap::new();
        for (index, segment) in segments.iter().enumerate() {
            leads.extend(search.lead(ranks(segment), (segment.first_unix_us, segment.last_unix_us), index, None));
        }

        let top_rank = leads.peek().map_or(i64::MAX, |first| first.highest_rank.saturating_add(1));
        let top_rank = search.before.as_ref().map_or(top_rank, |before| before.rank.min(top_rank));
        let (mut found, mut searched_rows) = (Found { segments, ..Found::default() }, 0);
        while let Some(Lead { highest_rank, segment, group }) = leads.pop() {
            if found.hits.get(search.limit.saturating_sub(1)).is_some_and(|last| last.place.rank > highest_rank) {
                break;
            }
            // A page that ended where it began would never get on.
            let has_got_on = highest_rank.saturating_add(1) < top_rank;
            if searched_rows >= MAX_SEARCHED_ROWS && has_got_on {
                found.hits.retain(|hit| hit.place.rank > highest_rank);
                found.horizon = Some(highest_rank);
                break;
            }

            let is_remote = found.segments[segment].file.home().is_remote();
            if !found.files.contains_key(&segment) {
                // The next leads are likely to be needed too, and fetching them now takes no longer.
                let next =
                    Vec::from_iter((1..if is_remote { self.files.at_once() } else { 1 }).map_while(|_| leads.pop()));
                self.open_all(&mut found, segment, &next)?;
                leads.extend(next);
                searched_rows += if is_remote { ROWS_PER_WAIT } else { 0 };
            }
            let Some(file) = found.files.get(&segment).cloned() else { continue };
            let Some(group) = group else {
                for group in 0..file.group_sizes().count() {
                    let (ranks, times) = (file.bounds(group, search.rank_column()), file.bounds(group, columns::TIME));
                    leads.extend(search.lead(ranks, times, segment, Some(group)));
                }
                continue;
            };
            let least_rows = if is_remote && !file.is_in_memory() { ROWS_PER_WAIT } else { MIN_GROUP_ROWS };
            searched_rows += file.group_sizes().nth(group).unwrap_or(0).max(least_rows);
            let rows = search.wanted_rows(&found.segments[segment], &file, group)?;
            found.hits.extend(rows.into_iter().map(|(place, row)| Hit { place, segment, group, row }));
            found.hits.sort_by(|a, b| b.cmp(a));
            found.hits.truncate(search.limit);
            if file.group_sizes().count() == 1 && found.hits.iter().all(|hit| hit.segment != segment) {
                found.files.remove(&segment);
            }
        }
        Ok(found)
    }

    /// Opens the segment with the index `needed`, and with it those of the `next` leads that are in an object store.
    fn open_all(&self, found: &mut Found, needed: usize, next: &[Lead]) -> Result<()> {
        let (segments, files) = (&found.segments, self.files);
        if !segments[needed].file.home().is_remote() {
            found.files.insert(needed, self.open_segment(&segments[needed])?);
            return Ok(());
        }
        let is_wanted = |index: &usize| segments[*index].file.home().is_remote() && !found.files.contains_key(index);
        let indexes =
            Vec::from_iter([needed].into_iter().chain(next.iter().map(|lead| lead.segment)).filter(is_wanted));
        found
            .files
            .extend(files.for_each(indexes, |index| files.open(&segments[index].file).map(|file| (index, file)))?);
        Ok(())
    }
}

impl Search<'_> {
    fn rank_column(&self) -> &'static str {
        if self.kind == SegmentKind::Events { event_columns::ARRIVAL } else { columns::TIME }
    }

    /// `None` if no row within these bounds is wanted.
    fn lead(&self, ranks: (i64, i64), unix_us: (i64, i64), segment: usize, group: Option<usize>) -> Option<Lead> {
        let is_in_time = unix_us.0 <= *self.unix_us.end() && unix_us.1 >= *self.unix_us.start();
        let is_below = self.before.as_ref().is_none_or(|before| ranks.0 <= before.rank);
        (is_in_time && is_below).then_some(Lead { highest_rank: ranks.1, segment, group })
    }

    /// The wanted rows of one group, or at least the highest `limit` of them, each with its place.
    fn wanted_rows(&self, segment: &Segment, file: &Arc<OpenFile>, group: usize) -> Result<Vec<(Place, usize)>> {
        let mut rows = None;
        for (column, wanted) in &self.texts {
            rows = Some(matching_rows(segment, file, group, rows, column, &|text| text == *wanted)?);
        }
        let (first, selected) = (first_row(segment, file, group), rows.as_deref());
        if selected.is_some_and(<[usize]>::is_empty) {
            return Ok(Vec::new());
        }

        let last_key = match self.kind {
            SegmentKind::Events => event_columns::INDEX,
            SegmentKind::Heartbeats => columns::ID,
            SegmentKind::Frames => columns::NUMBER,
        };
        let keys = [self.rank_column(), columns::TIME, last_key];
        let which = selected.map_or(Rows::From(first), Rows::Only);
        let batches = file.read(group, which, Texts::Views, &|field| keys.contains(&field.name().as_str()))?;
        let batches = batches.collect::<matchspool_segments::Result<Vec<_>>>()?;

        // The highest rows tend to be the last, so going backwards lets most of the others be turned away by their rank.
        let (mut wanted, mut lowest_rank) = (Vec::<(Place, usize)>::new(), i64::MIN);
        let mut end: usize = batches.iter().map(RecordBatch::num_rows).sum();
        for batch in batches.iter().rev() {
            end -= batch.num_rows();
            let [ranks, times, numbers] = keys.map(|name| integers(batch, name));
            let ids = batch.column_by_name(columns::ID).and_then(|ids| TextColumn::of(ids));
            for (index, (&rank, &time_unix_us)) in ranks.iter().zip(&times).enumerate().rev() {
                if rank < lowest_rank || !self.unix_us.contains(&time_unix_us) {
                    continue;
                }
                let id = ids.and_then(|ids| ids.get(index)).unwrap_or_default().to_owned();
                let place = Place { rank, time_unix_us, number: numbers.get(index).copied().unwrap_or(0), id };
                if self.before.as_ref().is_none_or(|before| place < *before) {
                    wanted.push((place, selected.map_or(first + end + index, |rows| rows[end + index])));
                }
            }
            if wanted.len() > self.limit {
                lowest_rank = wanted.select_nth_unstable_by(self.limit, |a, b| b.cmp(a)).1.0.rank;
                wanted.truncate(self.limit);
            }
        }
        Ok(wanted)
    }
}

impl Found {
    /// Reads the rows of some hits, with the `wanted` columns. `open` is given each batch with the index of its segment,
    /// and makes something of each row. Returns those in the order of the hits.
    pub(crate) fn read<T>(
        &self,
        hits: Range<usize>,
        wanted: &dyn Fn(&str) -> bool,
        mut open: impl FnMut(usize, RecordBatch) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut by_group: BTreeMap<(usize, usize), BTreeMap<usize, usize>> = BTreeMap::new();
        for (index, hit) in self.hits.iter().enumerate().take(hits.end).skip(hits.start) {
            by_group.entry((hit.segment, hit.group)).or_default().insert(hit.row, index);
        }
        let mut opened = Vec::new();
        for ((segment, group), rows) in by_group {
            let Some(file) = self.files.get(&segment) else { continue };
            let (rows, indexes): (Vec<usize>, Vec<usize>) = rows.into_iter().unzip();
            let mut indexes = indexes.into_iter();
            for batch in file.read(group, Rows::Only(&rows), Texts::Views, &|field| wanted(field.name()))? {
                opened.extend(open(segment, batch?)?.into_iter().zip(&mut indexes));
            }
        }
        opened.sort_unstable_by_key(|(_, index)| *index);
        Ok(opened.into_iter().map(|(it, _)| it).collect())
    }
}

/// Those of some `rows` of a group, or else of all its rows, whose `column` has a text that is `wanted`.
pub(crate) fn matching_rows(
    segment: &Segment,
    file: &Arc<OpenFile>,
    group: usize,
    rows: Option<Vec<usize>>,
    column: &str,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Vec<usize>> {
    let (first, mut matching, mut start) = (first_row(segment, file, group), Vec::new(), 0);
    if rows.as_ref().is_some_and(Vec::is_empty) {
        return Ok(matching);
    }
    let which = rows.as_deref().map_or(Rows::From(first), Rows::Only);
    for batch in file.read(group, which, Texts::Dictionaries, &|field| field.name() == column)? {
        let batch = batch?;
        if let Some(texts) = batch.column_by_name(column).and_then(|texts| TextColumn::of(texts)) {
            let row_of = |index: usize| rows.as_ref().map_or(first + start + index, |rows| rows[start + index]);
            matching.extend(texts.rows_where(wanted).set_indices().map(row_of));
        }
        start += batch.num_rows();
    }
    Ok(matching)
}

/// The first row of a group that has not been rolled up.
fn first_row(segment: &Segment, file: &OpenFile, group: usize) -> usize {
    (segment.rolled_up_rows as usize).saturating_sub(file.group_sizes().take(group).sum())
}
