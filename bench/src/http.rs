//! The little HTTP and gRPC that the benchmark speaks itself.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{HeaderMap, Request, Response, body::Incoming, header::HeaderValue, service::service_fn};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{net::TcpListener, runtime::Runtime, task::JoinSet};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("threads can be started"));

/// Listens until the benchmark ends, and returns the URL. `take` gets each request's body, and the answer is a
/// success in HTTP and in gRPC.
pub fn serve(take: impl Fn(Bytes) + Send + Sync + 'static) -> Result<String> {
    let (listener, take) = (RUNTIME.block_on(TcpListener::bind("127.0.0.1:0"))?, Arc::new(take));
    let url = format!("http://{}", listener.local_addr()?);
    let answer = service_fn(move |request: Request<Incoming>| {
        let take = take.clone();
        async move {
            take(request.into_body().collect().await?.to_bytes());
            let status = HeaderMap::from_iter([("grpc-status".parse()?, HeaderValue::from(0))]);
            let empty_message = Full::new(Bytes::from_static(&[0; 5])).with_trailers(async { Some(Ok(status)) });
            anyhow::Ok(Response::builder().header("content-type", "application/grpc").body(empty_message)?)
        }
    });
    RUNTIME.spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let (answer, _) = (answer.clone(), socket.set_nodelay(true));
            let server = auto::Builder::new(TokioExecutor::new());
            tokio::spawn(async move { server.serve_connection(TokioIo::new(socket), answer).await });
        }
    });
    Ok(url)
}

/// Sends `count` requests over `connections` HTTP/2 connections, with `depth` at a time on each. All must succeed.
pub fn send(
    count: usize,
    (connections, depth): (usize, usize),
    request: impl Fn(usize) -> Result<Request<Full<Bytes>>> + Send + Sync + 'static,
) -> Result<()> {
    let (clients, request, lanes) =
        (Vec::from_iter((0..connections).map(|_| client())), Arc::new(request), connections * depth);
    RUNTIME.block_on(async {
        let mut senders = JoinSet::new();
        for lane in 0..lanes {
            let (client, request) = (clients[lane % connections].clone(), request.clone());
            senders.spawn(async move {
                for number in (lane..count).step_by(lanes) {
                    exchange(&client, request(number)?).await?;
                }
                Ok(())
            });
        }
        senders.join_all().await.into_iter().collect()
    })
}

/// Sends one request, which must succeed, and returns the answer's body. Each thread has connections of its own.
pub fn call(request: Request<Full<Bytes>>) -> Result<Bytes> {
    thread_local!(static CLIENT: Client<HttpConnector, Full<Bytes>> = client());
    CLIENT.with(|client| RUNTIME.block_on(exchange(client, request)))
}

pub fn get_json(url: &str) -> Result<serde_json::Value> {
    Ok(serde_json::from_slice(&call(Request::get(url).body(Default::default())?)?)?)
}

fn client() -> Client<HttpConnector, Full<Bytes>> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    Client::builder(TokioExecutor::new()).http2_only(true).build(connector)
}

async fn exchange(client: &Client<HttpConnector, Full<Bytes>>, request: Request<Full<Bytes>>) -> Result<Bytes> {
    let (head, body) = client.request(request).await?.into_parts();
    let body = body.collect().await?;
    let grpc = body.trailers().unwrap_or(&head.headers).get("grpc-status");
    ensure!(head.status.is_success() && grpc.is_none_or(|status| status == "0"), "refused: {head:?} {body:?}");
    Ok(body.to_bytes())
}
