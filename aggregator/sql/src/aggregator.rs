//! The aggregator, as the process sees it: the other end of two pipes.

use std::{
    io::{self, Read, Write},
    sync::mpsc::{Receiver, channel},
};

use bytes::Bytes;
use matchspool_tables::exchange::{Call, Says, frame};
use parking_lot::Mutex;
use prost::Message;

#[derive(Debug)]
pub(crate) struct Aggregator {
    /// It is held from a call until its reply, so replies cannot be mixed up.
    messages: Mutex<Receiver<Bytes>>,
}

impl Aggregator {
    /// A thread keeps reading, so that the process ends with the aggregator even if that is killed.
    pub(crate) fn connect() -> io::Result<Self> {
        let (sender, messages) = channel();
        std::thread::Builder::new().name("listener".into()).spawn(move || {
            while read_message().is_ok_and(|message| sender.send(message).is_ok()) {}
            std::process::exit(0)
        })?;
        Ok(Self { messages: Mutex::new(messages) })
    }

    /// Waits for a message that is no reply.
    pub(crate) fn listen<M: Message + Default>(&self) -> io::Result<M> {
        decode(&self.messages.lock())
    }

    /// Makes a call, and waits for its reply.
    pub(crate) fn ask<M: Message + Default>(&self, says: Says) -> io::Result<M> {
        let messages = self.messages.lock();
        write_call(says)?;
        decode(&messages)
    }

    /// Makes the last call. A scan that is no longer needed can still be waiting for a reply, and finishes that first.
    pub(crate) fn say(&self, says: Says) -> io::Result<()> {
        let _messages = self.messages.lock();
        write_call(says)
    }
}

fn decode<M: Message + Default>(messages: &Receiver<Bytes>) -> io::Result<M> {
    Ok(M::decode(messages.recv().map_err(io::Error::other)?)?)
}

fn write_call(says: Says) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(&frame(&Call { says: Some(says) }))?;
    output.flush()
}

fn read_message() -> io::Result<Bytes> {
    let (mut input, mut length) = (io::stdin().lock(), [0; size_of::<u32>()]);
    input.read_exact(&mut length)?;
    let mut message = vec![0; u32::from_be_bytes(length) as usize];
    input.read_exact(&mut message)?;
    Ok(message.into())
}
