//! The process that runs one statement, as the aggregator holds it.

use std::{io, process::Stdio};

use bytes::Bytes;
use matchspool_tables::exchange::{Call, Says, frame};
use prost::Message;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdin, ChildStdout, Command},
};

/// So much is read of what a process says as it dies.
const MAX_LAST_WORDS_BYTES: u64 = 4096;

/// It is killed when this is dropped.
pub(super) struct Process {
    child: Child,
    input: ChildStdin,
    output: ChildStdout,
}

impl Process {
    pub(super) fn start(command: std::process::Command) -> io::Result<Self> {
        let mut command = Command::from(command);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, input, output })
    }

    /// Sends `message`, and waits for what the process says next. An error means that it has died.
    pub(super) async fn tell(&mut self, message: impl Message) -> io::Result<Says> {
        let framed = frame(&message);
        drop(message);
        self.input.write_all(&framed).await?;
        drop(framed);

        let (length, mut encoded) = (self.output.read_u32().await?, Vec::new());
        (&mut self.output).take(length.into()).read_to_end(&mut encoded).await?;
        Call::decode(Bytes::from(encoded))?.says.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    /// How it has ended, and what it said before that.
    pub(super) async fn last_words(mut self) -> String {
        drop(self.input);
        let mut words = Vec::new();
        if let Some(errors) = self.child.stderr.take() {
            let _ = errors.take(MAX_LAST_WORDS_BYTES).read_to_end(&mut words).await;
        }
        let ending = self.child.wait().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        format!("{ending}: {}", String::from_utf8_lossy(&words).trim())
    }
}
