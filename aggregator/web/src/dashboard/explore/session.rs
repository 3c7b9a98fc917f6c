//! From an address to an answer. Statements take a while and run elsewhere, so this is done before the page is drawn.

use bytes::Bytes;
use matchspool_query::Access;
use matchspool_tables::exchange::Format;

use super::{
    catalog::Catalog,
    question::{Chart, Plan, Question, Source},
    ready_made::{VIEWS, View},
    statement::Statements,
};
use crate::{
    answer::Answer,
    backend::Backend,
    dashboard::{address::Address, visit::chosen_project},
    error::{Result, WebError},
    params::Params,
};

/// All that the page has found out.
pub(in crate::dashboard) struct Session {
    pub(super) catalog: Catalog,
    pub(super) question: Question,
    pub(super) chart: Chart,
    pub(super) view: Option<&'static View>,
    /// Set if the picks make sense.
    pub(super) plan: Option<Plan>,
    /// It is empty if there is no statement to show.
    pub(super) sql: String,
    /// The answer as JSON. It is `None` if there is nothing to ask about.
    pub(super) outcome: Result<Option<Bytes>>,
    project: String,
}

impl Session {
    /// A mistake in the question, or in its statement, is its `outcome`, so that the page can show it beside the form.
    pub(in crate::dashboard) async fn run(backend: &Backend, here: Address, params: Params) -> Result<Self> {
        let mut session = Self::begin(backend, here, params).await?;
        session.outcome = async {
            let has_statement = session.write_statement(backend).await?;
            let answer = has_statement.then(|| backend.sql(&session.project, session.sql.clone(), Format::Json));
            futures_util::future::OptionFuture::from(answer).await.transpose()
        }
        .await;
        Ok(session)
    }

    async fn begin(backend: &Backend, here: Address, params: Params) -> Result<Self> {
        let question = Question::read(params)?;
        let read = backend.read(Access::AllProjects, move |snapshot| {
            let project = chosen_project(&here, &snapshot.projects()?).to_owned();
            Ok((Catalog::read(&snapshot.project(&project)?)?, project))
        });
        let (catalog, project) = read.await?;
        let (view, usual_chart) = match &question.source {
            Source::ReadyMade(name) => {
                let view = VIEWS
                    .iter()
                    .find(|view| view.name == name)
                    .ok_or_else(|| WebError::NotFound("This view".into()))?;
                (Some(view), view.chart)
            }
            Source::Picks => (None, Chart::default()),
            Source::Written(_) => (None, Chart::Table),
        };
        let chart = question.chart.unwrap_or(usual_chart);
        Ok(Self { catalog, question, chart, view, plan: None, sql: String::new(), outcome: Ok(None), project })
    }

    /// Says whether there is one.
    async fn write_statement(&mut self, backend: &Backend) -> Result<bool> {
        let Question { source, scope, picks, .. } = &self.question;
        self.sql = match (source, self.view) {
            (Source::Written(sql), _) => sql.clone(),
            (_, Some(view)) => (view.sql)(&self.catalog, scope).unwrap_or_default(),
            _ => {
                let hash = |id: &str| backend.control.hashed_id(&self.project, id);
                let plan = self.plan.insert(picks.plan(&self.catalog, self.chart, hash)?);
                let (statements, mut surveyed) = (Statements { plan, scope, chart: self.chart }, Vec::new());
                if let Some(survey) = statements.survey() {
                    let json = backend.sql(&self.project, survey, Format::Json).await?;
                    surveyed = Answer::read(&json)?.rows().next().unwrap_or_default();
                }
                statements.main(&surveyed)
            }
        };
        Ok(!self.sql.is_empty())
    }
}

/// The view at an address, as CSV.
pub(in crate::dashboard) async fn download(backend: &Backend, here: Address, params: Params) -> Result<Vec<u8>> {
    let mut session = Session::begin(backend, here, params).await?;
    if !session.write_statement(backend).await? {
        return Err(WebError::NotFound("What this view is about".into()));
    }
    backend.sql_as_csv(&session.project, session.sql).await
}
