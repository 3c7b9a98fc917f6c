//! The API and the dashboard together.

use std::{process::Command, sync::Arc};

use axum::Router;
use matchspool_query::{Reader, SqlLimits, SqlRunner};

use crate::{
    api::{self, Tails},
    backend::Backend,
    control::Control,
    dashboard,
};

/// An aggregator's HTTP routes. Clones share their open tails.
#[derive(Clone)]
pub struct Web {
    backend: Backend,
    tails: Tails,
}

impl Web {
    /// Routes that read through `reader`, and ask all else of `control`.
    pub fn new(reader: Reader, control: Arc<dyn Control>) -> Self {
        let backend = Backend { reader, control, sql: None };
        Self { tails: Tails::new(backend.clone()), backend }
    }

    /// The same, with SQL. `command` starts a process that runs one statement.
    pub fn with_sql(mut self, command: fn() -> Command, limits: SqlLimits) -> Self {
        self.backend.sql = Some(Arc::new(SqlRunner::new(self.backend.reader.clone(), command, limits)));
        self
    }

    /// The API and the dashboard. The caller guards them. The tail, and a correction that has to wait, need a runtime with timers.
    pub fn routes(&self) -> Router {
        api::routes(self.tails.clone()).merge(dashboard::routes()).with_state(self.backend.clone())
    }

    /// Ends every tail, which would otherwise hold up a shutdown.
    pub fn close_tails(&self) {
        self.tails.close();
    }
}
