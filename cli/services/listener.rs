//! One listening socket: HTTP/1 and HTTP/2, plain or behind TLS, with bounds on slow and idle clients.

use std::{
    net::SocketAddr,
    path::PathBuf,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Context as _;
use axum::{Router, http::Request};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::{
    failure::Failure,
    services::{CONNECTION_DRAIN_TIME, proxies::TrustedProxies},
    settings::{Context, ServiceFlags},
    tls::ServerTls,
};

/// How long a client gets for the TLS handshake, and for each request's headers.
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

/// A connection with no request for between one and two of these is closed.
const IDLE_TIME: Duration = Duration::from_secs(30);

/// A whole fleet reconnects at once when a collector comes back.
const BACKLOG: u32 = 8192;

const STREAMS_PER_CONNECTION: u32 = 64;

/// What HTTP/2 may send before it is read. A stream carries one window for each round trip.
#[derive(Clone, Copy)]
struct Windows {
    stream_bytes: u32,
    connection_bytes: u32,
    /// A sender makes a system call for each frame, and a connection keeps a buffer as large as its largest.
    frame_bytes: u32,
}

const USUAL_WINDOWS: Windows = Windows { stream_bytes: 1 << 20, connection_bytes: 1 << 20, frame_bytes: 256 << 10 };

/// It is still over a megabyte a second at 100 ms.
const NARROW_WINDOW_BYTES: u32 = 128 << 10;

/// Streams that wait must not use up the connection's window and starve one whose turn it is.
const CROWD_WINDOWS: Windows = Windows {
    stream_bytes: NARROW_WINDOW_BYTES,
    connection_bytes: NARROW_WINDOW_BYTES * STREAMS_PER_CONNECTION,
    frame_bytes: 16 << 10,
};

pub(crate) struct Listener {
    name: &'static str,
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<Arc<ServerTls>>,
    windows: Windows,
    proxies: TrustedProxies,
}

/// What an accepted socket is served with. It is passed in a box, since a future keeps the room for its arguments.
struct Connection {
    peer: SocketAddr,
    http: Arc<auto::Builder<TokioExecutor>>,
    proxies: TrustedProxies,
    routes: Router,
    stop: CancellationToken,
}

impl Listener {
    /// Binds `address`. `name` is the flag's, less `-listen`. With a `client_ca`, clients must show a certificate.
    pub(crate) fn bind(
        name: &'static str,
        address: SocketAddr,
        context: &Context,
        service: &ServiceFlags,
        client_ca: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        let tls = match service.identity().map_err(Failure::usage)? {
            Some(identity) => {
                Some(ServerTls::load(identity, client_ca).map_err(|error| Failure::usage(format!("{error:#}")))?)
            }
            None if client_ca.is_some() => {
                return Err(Failure::usage("--link-client-ca needs --tls-cert and --tls-key"));
            }
            None => None,
        };
        context.check_listener(name, address, service)?;
        let socket = listen(address).with_context(|| format!("cannot listen on {address} (--{name}-listen)"))?;
        let (tls, proxies) = (tls.map(Arc::new), TrustedProxies::new(&service.trusted_proxies));
        Ok(Self { name, address: socket.local_addr()?, socket, tls, windows: USUAL_WINDOWS, proxies })
    }

    /// For a listener with thousands of streams. Each that waits for its turn holds a window's worth of memory.
    pub(crate) fn for_crowds(self) -> Self {
        Self { windows: CROWD_WINDOWS, ..self }
    }

    pub(crate) fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves `routes` until `stop`, and then gives open requests a moment to finish.
    pub(crate) async fn serve(self, routes: Router, stop: CancellationToken) {
        tracing::info!(listener = self.name, url = self.url(), "listening");
        let (mut connections, http) = (JoinSet::new(), Arc::new(http_settings(self.windows)));
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.socket.accept() => match accepted {
                    Ok((socket, peer)) => {
                        let (proxies, routes, stop) = (self.proxies.clone(), routes.clone(), stop.child_token());
                        let connection = Box::new(Connection { peer, http: http.clone(), proxies, routes, stop });
                        // If `TCP_NODELAY` cannot be set, acks are only a little late, so the connection goes on.
                        let _ = socket.set_nodelay(true);
                        match self.tls.clone() {
                            Some(tls) => connections.spawn(serve_with_tls(socket, tls, connection)),
                            None => connections.spawn(serve_connection(socket, connection)),
                        };
                    }
                    Err(error) => {
                        tracing::warn!(listener = self.name, %error, "cannot accept a connection");
                        sleep(Duration::from_millis(250)).await;
                    }
                },
            }
        }
        drop(self.socket);
        let _ = timeout(CONNECTION_DRAIN_TIME, async { while connections.join_next().await.is_some() {} }).await;
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    // Each game server takes a descriptor, and the usual soft limit is 1,024. Failing to raise it is no reason to stop.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn http_settings(windows: Windows) -> auto::Builder<TokioExecutor> {
    let mut builder = auto::Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(HANDSHAKE_TIME);
    builder
        .http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(IDLE_TIME)
        .keep_alive_timeout(IDLE_TIME)
        .max_concurrent_streams(STREAMS_PER_CONNECTION)
        .max_frame_size(windows.frame_bytes)
        .initial_stream_window_size(windows.stream_bytes)
        .initial_connection_window_size(windows.connection_bytes);
    builder
}

async fn serve_with_tls(socket: TcpStream, tls: Arc<ServerTls>, connection: Box<Connection>) {
    let peer = connection.peer;
    // Boxed, so that a connection does not keep the room for its handshake.
    match timeout(HANDSHAKE_TIME, Box::pin(tls.acceptor().accept(socket))).await.map(|it| it.map(Box::new)) {
        Ok(Ok(stream)) => serve_connection(stream, connection).await,
        Ok(Err(error)) => tracing::debug!(%peer, %error, "a TLS handshake failed"),
        Err(_) => tracing::debug!(%peer, "a TLS handshake timed out"),
    }
}

async fn serve_connection(io: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, connection: Box<Connection>) {
    let Connection { peer, http, proxies, routes, stop } = *connection;
    // The value counts the requests so far. Each request holds a reference until its response has been sent, so the
    // number of references tells whether any is open.
    let requests = Arc::new(AtomicU64::new(0));
    let weak = Arc::downgrade(&requests);
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        let held = weak.upgrade().inspect(|requests| _ = requests.fetch_add(1, Ordering::Relaxed));
        proxies.mark(&mut request, peer);
        let answer = routes.clone().oneshot(request);
        async move {
            let hold = move |frame| {
                let _ = &held;
                frame
            };
            answer.await.map(|response| response.map(|body| body.map_frame(hold)))
        }
    });

    let mut connection = pin!(http.serve_connection(TokioIo::new(io), service));

    let idle = async {
        let mut seen = 0;
        loop {
            sleep(IDLE_TIME).await;
            let before = std::mem::replace(&mut seen, requests.load(Ordering::Relaxed));
            if before == seen && Arc::strong_count(&requests) == 1 {
                return;
            }
        }
    };
    tokio::select! {
        _ = &mut connection => return,
        () = idle => {}
        () = stop.cancelled() => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = timeout(CONNECTION_DRAIN_TIME, connection).await;
}
