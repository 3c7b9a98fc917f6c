//! The signals that stop or reload a command. Both functions need a runtime.

use tokio_util::sync::CancellationToken;

/// A token that SIGTERM or Ctrl-C cancels. A second such signal ends the process at once.
pub(crate) fn shutdown() -> std::io::Result<CancellationToken> {
    let token = CancellationToken::new();
    let mut signals = os::Stop::listen()?;
    let cancel = token.clone();
    tokio::spawn(async move {
        signals.next().await;
        tracing::info!("stopping");
        cancel.cancel();
        signals.next().await;
        std::process::exit(1);
    });
    Ok(token)
}

pub(crate) use os::on_hangup;

#[cfg(unix)]
mod os {
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub(super) struct Stop(Signal, Signal);

    impl Stop {
        pub(super) fn listen() -> std::io::Result<Self> {
            Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
        }

        pub(super) async fn next(&mut self) {
            tokio::select! {
                _ = self.0.recv() => {}
                _ = self.1.recv() => {}
            }
        }
    }

    /// Calls `reload` at every SIGHUP.
    pub(crate) fn on_hangup(reload: impl Fn() + Send + 'static) -> std::io::Result<()> {
        let mut hangups = signal(SignalKind::hangup())?;
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                reload();
            }
        });
        Ok(())
    }
}

#[cfg(not(unix))]
mod os {
    pub(super) struct Stop;

    impl Stop {
        pub(super) fn listen() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub(super) async fn next(&mut self) {
            if tokio::signal::ctrl_c().await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// Does nothing, since this platform has no SIGHUP.
    pub(crate) fn on_hangup(_: impl Fn() + Send + 'static) -> std::io::Result<()> {
        Ok(())
    }
}
