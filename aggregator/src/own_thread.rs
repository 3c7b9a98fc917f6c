//! A thread for work that the runtime should not wait for when it ends, as it does for its own blocking tasks.
//!
//! The thread stays from one piece of work to the next, so that the allocator can give it the same memory again.

use std::sync::mpsc;

use tokio::sync::oneshot;

use crate::errors::Error;

type Work = Box<dyn FnOnce() + Send>;

/// It starts with its first work, and ends once this is dropped and that work is done.
pub(crate) struct OwnThread {
    name: &'static str,
    inbox: Option<mpsc::Sender<Work>>,
}

impl OwnThread {
    pub(crate) fn named(name: &'static str) -> Self {
        Self { name, inbox: None }
    }

    /// Has the thread do `work`, after any that it has been given before.
    pub(crate) async fn run<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> matchspool_queue::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let inbox = match &self.inbox {
            Some(inbox) => inbox,
            None => self.inbox.insert(start(self.name).map_err(matchspool_queue::Error::from)?),
        };
        let (sender, outcome) = oneshot::channel();
        inbox.send(Box::new(move || drop(sender.send(work())))).map_err(|_| Error::Died)?;
        Ok(outcome.await.map_err(|_| Error::Died)??)
    }
}

fn start(name: &str) -> std::io::Result<mpsc::Sender<Work>> {
    let (inbox, waiting) = mpsc::channel::<Work>();
    std::thread::Builder::new().name(name.into()).spawn(move || waiting.into_iter().for_each(|work| work()))?;
    Ok(inbox)
}
