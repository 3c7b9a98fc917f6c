//! Builds, with the totals by which they are compared.

use matchspool_model::Facet;
use matchspool_state::views::fleet::BUILDS;
use serde::Serialize;
use utoipa::ToSchema;

use super::totals::{Lifetime, Totals};
use crate::{
    error::Result,
    page::Page,
    project::ProjectSnapshot,
    query::{Filters, Listed, Query},
};

/// A build, with the totals of all its servers.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Build {
    /// Its name. It is empty for the servers that give none.
    #[serde(rename = "build")]
    pub name: String,
    /// Its totals.
    #[serde(flatten)]
    pub totals: Totals,
}

impl Listed for Build {
    fn filters() -> Filters {
        Filters { facets: &[Facet::Build], by_time: true }
    }
}

impl ProjectSnapshot<'_> {
    /// A page of builds. The one that was first seen last comes first.
    pub fn builds(&self, query: &Query) -> Result<Page<Build>> {
        let first_seen = |Lifetime { first_unix_us, last_unix_us }| {
            query.overlaps(first_unix_us, last_unix_us).then_some(first_unix_us)
        };
        let show = |name, totals| Build { name, totals: Totals::from(&totals) };
        self.latest_rows(&BUILDS, query, query.value_of(Facet::Build), first_seen, show)
    }
}
