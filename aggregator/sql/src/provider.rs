//! A table, as DataFusion plans with it.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::{
    arrow::datatypes::SchemaRef,
    catalog::{Session, TableProvider},
    error::Result,
    logical_expr::{Expr, TableProviderFilterPushDown, TableType},
    physical_plan::ExecutionPlan,
};
use matchspool_model::segments::Segment;
use matchspool_tables::catalog::Table;

use crate::{
    filters,
    scan::Scan,
    sources::{Sources, Wanted},
};

#[derive(Debug)]
pub(crate) struct Provider {
    pub(crate) sources: Arc<Sources>,
    pub(crate) table: Table,
    /// Set for the table of a single event.
    pub(crate) event_name: Option<String>,
    pub(crate) schema: SchemaRef,
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, conditions: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; conditions.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&[usize]>,
        conditions: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns =
            projection.map_or_else(|| Ok(self.schema()), |indexes| self.schema.project(indexes).map(Arc::new))?;
        let unix_us = filters::times(conditions);
        let is_wanted = |segment: &Segment| {
            let name = &segment.event_name;
            segment.first_unix_us <= *unix_us.end()
                && segment.last_unix_us >= *unix_us.start()
                && self.event_name.as_ref().is_none_or(|own| segment.may_have_events(own))
                && (name.is_empty() || conditions.iter().all(|condition| filters::allows_name(condition, name)))
        };
        let parts = self.table.segment_kind().map(|kind| self.sources.parts(kind)).transpose()?;
        let parts = parts.map(|parts| parts.iter().filter(|part| is_wanted(&part.segment)).cloned().collect());

        let wanted = Wanted { table: self.table, event_name: self.event_name.clone(), columns, unix_us };
        Ok(Arc::new(Scan::new(self.sources.clone(), wanted, parts, session.config().target_partitions())))
    }
}
