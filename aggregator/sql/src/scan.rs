//! The step of a plan that reads a table.

use std::{fmt, sync::Arc};

use datafusion::{
    common::{Statistics, stats::Precision, tree_node::TreeNodeRecursion},
    error::Result,
    execution::TaskContext,
    physical_expr::{EquivalenceProperties, PhysicalExpr},
    physical_plan::{
        DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, SendableRecordBatchStream,
        StatisticsArgs,
        execution_plan::{Boundedness, EmissionType},
        stream::RecordBatchStreamAdapter,
    },
};
use matchspool_tables::exchange::Part;

use crate::sources::{Batches, Sources, Wanted};

/// What a table in the store is taken to have. A join keeps its smaller side in memory, and all that matters is that this
/// is less than a great many events.
const GUESSED_ROWS: usize = 200_000;

#[derive(Debug)]
pub(crate) struct Scan {
    sources: Arc<Sources>,
    wanted: Wanted,
    /// The parts that each thread reads. It is `None` for a table in the store, whose pages come one after another.
    shares: Option<Vec<Vec<Part>>>,
    properties: Arc<PlanProperties>,
}

impl Scan {
    /// Without `parts`, the rows are read from the store.
    pub(crate) fn new(sources: Arc<Sources>, wanted: Wanted, parts: Option<Vec<Part>>, threads: usize) -> Self {
        let shares = parts.map(|parts| share_out(parts, threads));
        let partitioning = Partitioning::UnknownPartitioning(shares.as_ref().map_or(1, Vec::len));
        let equivalences = EquivalenceProperties::new(wanted.columns.clone());
        let properties =
            PlanProperties::new(equivalences, partitioning, EmissionType::Incremental, Boundedness::Bounded);
        Self { sources, wanted, shares, properties: Arc::new(properties) }
    }
}

impl ExecutionPlan for Scan {
    fn name(&self) -> &'static str {
        "Scan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// Reading blocks the thread that polls. That is all that the thread is for, in this process.
    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (sources, wanted) = (self.sources.clone(), self.wanted.clone());
        let batches: Batches = match &self.shares {
            Some(shares) => {
                let parts = shares.get(partition).cloned().unwrap_or_default();
                Box::new(parts.into_iter().flat_map(move |part| sources.read_part(&part, &wanted)))
            }
            None => sources.read_pages(&wanted),
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.wanted.columns.clone(), futures_util::stream::iter(batches))))
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], asked: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let rows = self.shares.as_ref().map_or(GUESSED_ROWS, |shares| {
            let counted =
                shares.iter().enumerate().filter(|(index, _)| asked.partition().is_none_or(|it| it == *index));
            counted.map(|(_, share)| rows_in(share) as usize).sum()
        });
        Ok(Arc::new(Statistics::new_unknown(&self.wanted.columns).with_num_rows(Precision::Inexact(rows))))
    }
}

impl DisplayAs for Scan {
    fn fmt_as(&self, _: DisplayFormatType, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Scan: table={}", self.wanted.table.name())?;
        let segments = self.shares.iter().map(|shares| shares.iter().map(Vec::len).sum::<usize>());
        segments.into_iter().try_for_each(|segments| write!(formatter, ", segments={segments}"))
    }
}

/// Gives each part, from the largest down, to the thread that has the fewest rows so far. There is always one share.
fn share_out(mut parts: Vec<Part>, threads: usize) -> Vec<Vec<Part>> {
    let mut shares = vec![(0, Vec::new()); threads.min(parts.len()).max(1)];
    parts.sort_by_key(|part| std::cmp::Reverse(part.segment.rows));
    for part in parts {
        if let Some((rows, share)) = shares.iter_mut().min_by_key(|(rows, _)| *rows) {
            *rows += part.segment.rows;
            share.push(part);
        }
    }
    shares.into_iter().map(|(_, share)| share).collect()
}

fn rows_in(parts: &[Part]) -> u64 {
    parts.iter().map(|part| part.segment.rows).sum()
}
