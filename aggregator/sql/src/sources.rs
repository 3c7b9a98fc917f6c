//! Where a statement's rows come from.

use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc};

use datafusion::{
    arrow::{array::RecordBatch, datatypes::SchemaRef},
    error::{DataFusionError, Result},
};
use matchspool_model::segments::{AttributeType, SegmentKind};
use matchspool_segments::{Files, Location, OpenFile, Rows, Texts};
use matchspool_tables::{
    catalog::{EventTables, Table},
    events::{self, Eraser, layout::columns},
    exchange::{Order, Page, PageRequest, Part, Parts, Says},
    records,
};
use parking_lot::Mutex;

use crate::aggregator::Aggregator;

/// Some rows, read as they are needed.
pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

#[derive(Debug)]
pub(crate) struct Sources {
    aggregator: Arc<Aggregator>,
    files: Files,
    /// Each kind is asked for once, so a statement sees the same records however often it names them.
    parts: Mutex<BTreeMap<SegmentKind, Arc<[Part]>>>,
}

/// What one scan wants.
#[derive(Debug, Clone)]
pub(crate) struct Wanted {
    pub(crate) table: Table,
    /// Set for the table of a single event.
    pub(crate) event_name: Option<String>,
    pub(crate) columns: SchemaRef,
    /// Rows outside it may be left out.
    pub(crate) unix_us: RangeInclusive<i64>,
}

impl Sources {
    pub(crate) fn new(aggregator: Arc<Aggregator>, order: &Order) -> Result<Self> {
        let location = Location { folder: order.folder.clone().map(Into::into), bucket_url: order.bucket_url.clone() };
        Ok(Self { aggregator, files: Files::at(location).map_err(external)?, parts: Mutex::default() })
    }

    pub(crate) fn parts(&self, kind: SegmentKind) -> Result<Arc<[Part]>> {
        let mut known = self.parts.lock();
        if let Some(parts) = known.get(&kind) {
            return Ok(parts.clone());
        }
        let Parts { parts } = self.aggregator.ask(Says::NeedsParts(kind.into()))?;
        Ok(known.entry(kind).or_insert(parts.into()).clone())
    }

    pub(crate) fn event_tables(&self) -> Result<EventTables> {
        let mut tables = BTreeMap::new();
        for Part { segment, .. } in
            self.parts(SegmentKind::Events)?.iter().filter(|it| !it.segment.event_name.is_empty())
        {
            AttributeType::widen_all(tables.entry(segment.event_name.clone()).or_default(), segment.attribute_types());
        }
        Ok(tables)
    }

    /// The rows of one part.
    pub(crate) fn read_part(&self, part: &Part, wanted: &Wanted) -> Batches {
        match self.try_to_read_part(part, wanted.clone()) {
            Ok(batches) => Box::new(batches.map(|batch| batch.map_err(external))),
            Err(error) => Box::new(std::iter::once(Err(external(error)))),
        }
    }

    /// The rows of a table that is in the store.
    pub(crate) fn read_pages(&self, wanted: &Wanted) -> Batches {
        let mut request = Some(PageRequest {
            table: wanted.table.into(),
            columns: wanted.columns.fields().iter().map(|field| field.name().clone()).collect(),
            first_unix_us: *wanted.unix_us.start(),
            last_unix_us: *wanted.unix_us.end(),
            from: Vec::new(),
        });
        let aggregator = self.aggregator.clone();
        Box::new(std::iter::from_fn(move || {
            let asked = request.take()?;
            Some(aggregator.ask(Says::NeedsPage(asked.clone())).map_err(Into::into).and_then(|page: Page| {
                let rows = page.rows().map_err(external)?;
                request = page.next.map(|from| PageRequest { from, ..asked });
                Ok(rows)
            }))
        }))
    }

    fn try_to_read_part(
        &self,
        Part { segment, content, erased_ids }: &Part,
        Wanted { table, event_name, columns: wanted, unix_us }: Wanted,
    ) -> matchspool_segments::Result<impl Iterator<Item = matchspool_segments::Result<RecordBatch>> + Send + use<>>
    {
        let file = match content {
            Some(content) => Arc::new(OpenFile::in_memory(&segment.file.path, content.clone())?),
            None => self.files.open(&segment.file)?,
        };
        let only_name = event_name.filter(|_| segment.event_name.is_empty());
        let is_needed = |name: &str| match table {
            Table::Events => events::is_needed(&wanted, name) || (only_name.is_some() && name == columns::NAME),
            _ => records::is_needed(table, &wanted, name),
        };

        let (mut groups, mut skipped) = (Vec::new(), segment.rolled_up_rows as usize);
        for (group, rows) in file.group_sizes().enumerate() {
            let (first_unix_us, last_unix_us) = file.bounds(group, columns::TIME);
            if skipped < rows && first_unix_us <= *unix_us.end() && last_unix_us >= *unix_us.start() {
                groups.push(file.read(group, Rows::From(skipped), Texts::Views, &|field| is_needed(field.name()))?);
            }
            skipped = skipped.saturating_sub(rows);
        }
        let mut eraser = Eraser::new(erased_ids.clone());
        Ok(groups.into_iter().flatten().map(move |stored| match table {
            Table::Events => events::table_rows(&wanted, eraser.apply(stored?)?, only_name.as_deref()),
            _ => records::table_rows(table, &wanted, stored?),
        }))
    }
}

fn external(error: matchspool_segments::Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
