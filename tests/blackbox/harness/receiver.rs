//! An HTTP server that stands in for a sink: it keeps every request, and answers as the test says.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{block_on, eventually};

#[derive(Debug, Clone)]
pub(crate) struct Received {
    pub(crate) method: Method,
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// What it was answered.
    pub(crate) status: StatusCode,
}

type Respond = Box<dyn FnMut(&Received) -> Response + Send>;

pub(crate) struct Receiver {
    pub(crate) url: String,
    state: Arc<Mutex<(Respond, Vec<Received>)>>,
    server: JoinHandle<()>,
}

impl Receiver {
    /// It answers `status` until it is told otherwise.
    pub(crate) fn start(status: u16) -> Self {
        Self::start_on("127.0.0.1", status)
    }

    /// Like [`start`](Self::start), on another of this machine's addresses.
    pub(crate) fn start_on(ip: &str, status: u16) -> Self {
        let respond: Respond = Box::new(move |_| code(status).into_response());
        let state = Arc::new(Mutex::new((respond, Vec::new())));
        let shared = state.clone();
        let routes = Router::new().fallback(async move |method, uri, headers, body| {
            let (respond, all) = &mut *shared.lock().unwrap();
            let received = Received { method, uri, headers, body, status: StatusCode::OK };
            let response = respond(&received);
            all.push(Received { status: response.status(), ..received });
            response
        });
        block_on(async {
            let listener = tokio::net::TcpListener::bind((ip, 0)).await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            Self { url, state, server: tokio::spawn(async { axum::serve(listener, routes).await.unwrap() }) }
        })
    }

    pub(crate) fn respond<R: IntoResponse>(&self, mut respond: impl FnMut(&Received) -> R + Send + 'static) {
        self.state.lock().unwrap().0 = Box::new(move |received| respond(received).into_response());
    }

    pub(crate) fn requests(&self) -> Vec<Received> {
        self.state.lock().unwrap().1.clone()
    }

    /// The requests that were answered with a success.
    pub(crate) fn taken(&self) -> Vec<Received> {
        self.requests().into_iter().filter(|request| request.status.is_success()).collect()
    }

    #[track_caller]
    pub(crate) fn await_taken(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests"), || Some(self.taken()).filter(|taken| taken.len() >= count))
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Received {
    #[track_caller]
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {:?}", self.headers)).to_str().unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub(crate) fn code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap()
}
