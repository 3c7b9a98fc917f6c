//! What the routes are served from.

use std::sync::Arc;

use matchspool_query::{Access, ProjectSnapshot, Reader, Snapshot, Status};

use crate::{
    control::Control,
    error::{Result, WebError},
};

#[derive(Clone)]
pub(crate) struct Backend {
    pub(crate) reader: Reader,
    pub(crate) control: Arc<dyn Control>,
}

impl Backend {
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
