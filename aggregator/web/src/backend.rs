//! What the routes are served from.

use std::sync::Arc;

use bytes::Bytes;
use matchspool_model::Facet;
use matchspool_query::{Access, Filters, ProjectSnapshot, Query, Reader, Snapshot, SqlRunner, Status};
use matchspool_tables::exchange::Format;

use crate::{
    answer::Answer,
    control::Control,
    error::{Result, WebError},
    params::{ListRequest, Params},
};

#[derive(Clone)]
pub(crate) struct Backend {
    pub(crate) reader: Reader,
    pub(crate) control: Arc<dyn Control>,
    /// `None` in a build without SQL.
    pub(crate) sql: Option<Arc<SqlRunner>>,
}

impl Backend {
    /// Reads the rest of `params`, for a list with these filters. A player's id may be raw.
    pub(crate) fn list_request(&self, params: Params, filters: Filters) -> Result<ListRequest> {
        let mut request = params.into_list_request(filters)?;
        self.hash_player_filter(&request.project, &mut request.query);
        Ok(request)
    }

    pub(crate) fn hash_player_filter(&self, project: &str, query: &mut Query) {
        query.facets.entry(Facet::Player).and_modify(|id| *id = self.control.hashed_id(project, id));
    }

    /// Fails unless the project is in the settings or has sent anything, so that a mistyped name is not taken for a
    /// project with nothing in it.
    pub(crate) async fn check_project(&self, project: &str) -> Result<()> {
        let has_sent_anything = || self.read(Access::Project(project.into()), |it| Ok(!it.ledger()?.is_empty()));
        let is_known = self.control.is_configured(project) || has_sent_anything().await?;
        if is_known { Ok(()) } else { Err(WebError::unknown_project(project)) }
    }

    /// The answer to a statement about one project.
    pub(crate) async fn sql(&self, project: &str, sql: String, format: Format) -> Result<Bytes> {
        let runner = self.sql.as_ref().ok_or(WebError::NoSql)?;
        Ok(runner.run(&Access::Project(project.into()), project, sql, format).await?)
    }

    /// The same, for a spreadsheet.
    pub(crate) async fn sql_as_csv(&self, project: &str, sql: String) -> Result<Vec<u8>> {
        let json = self.sql(project, sql, Format::Json).await?;
        self.reader.take_turn(move || Answer::read(&json)?.to_csv()).await?
    }

    /// Makes an answer from a snapshot, off the async threads.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        access: Access,
        answer: impl FnOnce(&Snapshot<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let read = self.reader.read(access, move |snapshot| match answer(snapshot) {
            // The reader must hear of its own errors.
            Err(WebError::Read(error)) => Err(error),
            answer => Ok(answer),
        });
        read.await?
    }

    /// The same, with access to one project.
    pub(crate) async fn read_project<T: Send + 'static>(
        &self,
        name: String,
        answer: impl FnOnce(&ProjectSnapshot<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read(Access::Project(name.clone()), move |snapshot| answer(&snapshot.project(&name)?)).await
    }

    /// The same, with access to every project and with the pipeline's status.
    pub(crate) async fn read_with_status<T: Send + 'static>(
        &self,
        answer: impl FnOnce(&Snapshot<'_>, &Status) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (trouble, cluster) = (self.control.trouble(), self.control.cluster_status());
        self.read(Access::AllProjects, move |snapshot| answer(snapshot, &snapshot.status(trouble, cluster)?)).await
    }
}
