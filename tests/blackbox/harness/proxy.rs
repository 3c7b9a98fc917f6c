//! A TCP proxy whose connections a test can cut and stall.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::watch,
    task::{JoinHandle, JoinSet},
};

use super::block_on;

pub(crate) struct Proxy {
    pub(crate) url: String,
    connections: Arc<Mutex<JoinSet<()>>>,
    /// Whether requests, and whether answers, are held up.
    stalled: watch::Sender<[bool; 2]>,
    acceptor: JoinHandle<()>,
}

impl Proxy {
    /// Stands in front of the `http://` URL of a listener.
    pub(crate) fn start(url: &str) -> Self {
        let target = url.strip_prefix("http://").unwrap().to_owned();
        let (connections, stalled) = (Arc::<Mutex<JoinSet<()>>>::default(), watch::Sender::default());
        let (open, watched) = (connections.clone(), stalled.subscribe());
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let acceptor = tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    open.lock().unwrap().spawn(relay(client, target.clone(), watched.clone()));
                }
            });
            Self { url, connections, stalled, acceptor }
        })
    }

    /// Closes every connection, with whatever is held up in it.
    pub(crate) fn cut(&self) {
        *self.connections.lock().unwrap() = JoinSet::new();
    }

    pub(crate) fn stall(&self, requests: bool, answers: bool) {
        self.stalled.send_replace([requests, answers]);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.acceptor.abort();
        self.cut();
    }
}

async fn relay(client: TcpStream, target: String, stalled: watch::Receiver<[bool; 2]>) {
    let Ok(server) = TcpStream::connect(target).await else { return };
    let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
    tokio::select! {
        _ = copy(from_client, to_server, stalled.clone(), 0) => {}
        _ = copy(from_server, to_client, stalled, 1) => {}
    }
}

async fn copy(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    mut stalled: watch::Receiver<[bool; 2]>,
    direction: usize,
) -> Option<()> {
    let mut buffer = vec![0; 16 << 10];
    loop {
        let length = from.read(&mut buffer).await.ok().filter(|length| *length > 0)?;
        stalled.wait_for(|stalled| !stalled[direction]).await.ok()?;
        to.write_all(&buffer[..length]).await.ok()?;
    }
}
