//! One gRPC stream on a connection of its own, with just as much HTTP/2 as that takes.
//!
//! A full client spends more on a batch than the collector does, and would be what is measured.

use std::{
    io::{ErrorKind, Read, Write},
    net::TcpStream,
};

use anyhow::{Result, bail, ensure};
use bytes::{Buf, BufMut, BytesMut};
use matchspool_proto::{
    KEY_ID_METADATA,
    v1::{StreamRequest, StreamResponse},
};
use prost::Message;

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const FRAME_HEAD_BYTES: usize = 9;
const MESSAGE_PREFIX_BYTES: usize = 5;

/// What a server may send before it is told that there is room for more. No run comes near it.
const RECEIVING_WINDOW: u32 = 1 << 30;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;

const ACK: u8 = 1;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const INITIAL_WINDOW_SIZE: u16 = 4;

const THE_CONNECTION: u32 = 0;
const THE_STREAM: u32 = 1;

/// It does not count what it sends against the collector's window. A server that overran it would be a minute behind, and the
/// collector would end its stream, which fails the run.
pub struct Connection {
    socket: mio::net::TcpStream,
    frames: BytesMut,
    messages: BytesMut,
}

impl Connection {
    pub fn open(address: &str, key_id: &str) -> Result<Self> {
        let mut opening = PREFACE.to_vec();
        let window = [&INITIAL_WINDOW_SIZE.to_be_bytes()[..], &RECEIVING_WINDOW.to_be_bytes()].concat();
        put_frame(&mut opening, SETTINGS, 0, THE_CONNECTION, &window);
        put_frame(&mut opening, WINDOW_UPDATE, 0, THE_CONNECTION, &RECEIVING_WINDOW.to_be_bytes());
        let fields = [
            (":method", "POST"),
            (":scheme", "http"),
            (":path", "/matchspool.v1.IngestService/Stream"),
            (":authority", address),
            ("content-type", "application/grpc"),
            ("te", "trailers"),
            (KEY_ID_METADATA, key_id),
        ];
        // HPACK's literal field, which is short enough for a length of one byte.
        let literal = |(name, value): (&str, &str)| {
            [&[0, name.len() as u8], name.as_bytes(), &[value.len() as u8], value.as_bytes()].concat()
        };
        put_frame(&mut opening, HEADERS, END_HEADERS, THE_STREAM, &fields.map(literal).concat());

        let mut socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.write_all(&opening)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket: mio::net::TcpStream::from_std(socket), frames: BytesMut::new(), messages: BytesMut::new() })
    }

    pub fn socket(&mut self) -> &mut mio::net::TcpStream {
        &mut self.socket
    }

    /// The request must fit into one frame, of 16 KiB.
    pub fn send(&mut self, request: &StreamRequest) -> Result<()> {
        let mut message = Vec::with_capacity(MESSAGE_PREFIX_BYTES + request.encoded_len());
        message.put_u8(0);
        message.put_u32(request.encoded_len() as u32);
        request.encode(&mut message)?;
        self.write_frame(DATA, 0, THE_STREAM, &message)
    }

    /// The responses that have come. `buffer` is only room to read into.
    pub fn receive(&mut self, buffer: &mut [u8]) -> Result<Vec<StreamResponse>> {
        loop {
            let length = match self.socket.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                read => read?,
            };
            ensure!(length > 0, "the collector closed a connection");
            self.frames.extend_from_slice(&buffer[..length]);
            if length < buffer.len() {
                break;
            }
        }
        while let Some(length) = self.frames.get(..3).map(|mut it| it.get_uint(3) as usize)
            && self.frames.len() >= FRAME_HEAD_BYTES + length
        {
            let frame = self.frames.split_to(FRAME_HEAD_BYTES + length);
            self.take_frame(frame[3], frame[4], &frame[FRAME_HEAD_BYTES..])?;
        }
        let mut responses = Vec::new();
        while let Some(length) = self.messages.get(1..MESSAGE_PREFIX_BYTES).map(|mut it| it.get_u32() as usize)
            && self.messages.len() >= MESSAGE_PREFIX_BYTES + length
        {
            let message = self.messages.split_to(MESSAGE_PREFIX_BYTES + length);
            responses.push(StreamResponse::decode(&message[MESSAGE_PREFIX_BYTES..])?);
        }
        Ok(responses)
    }

    fn take_frame(&mut self, kind: u8, flags: u8, content: &[u8]) -> Result<()> {
        match kind {
            DATA => self.messages.extend_from_slice(content),
            SETTINGS if flags & ACK == 0 => self.write_frame(SETTINGS, ACK, THE_CONNECTION, &[])?,
            PING if flags & ACK == 0 => self.write_frame(PING, ACK, THE_CONNECTION, content)?,
            HEADERS if flags & END_STREAM != 0 => bail!("the collector ended a stream"),
            RST_STREAM | GOAWAY => bail!("the collector broke off a stream"),
            _ => {}
        }
        Ok(())
    }

    fn write_frame(&mut self, kind: u8, flags: u8, stream: u32, content: &[u8]) -> Result<()> {
        let mut frame = Vec::with_capacity(FRAME_HEAD_BYTES + content.len());
        put_frame(&mut frame, kind, flags, stream, content);
        Ok(self.socket.write_all(&frame)?)
    }
}

fn put_frame(bytes: &mut Vec<u8>, kind: u8, flags: u8, stream: u32, content: &[u8]) {
    bytes.put_uint(content.len() as u64, 3);
    bytes.extend([kind, flags]);
    bytes.put_u32(stream);
    bytes.extend_from_slice(content);
}
