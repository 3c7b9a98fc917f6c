//! The API and the dashboard together.

use std::sync::Arc;

use axum::Router;
use matchspool_query::Reader;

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
        let backend = Backend { reader, control };
        Self { tails: Tails::new(backend.clone()), backend }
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
