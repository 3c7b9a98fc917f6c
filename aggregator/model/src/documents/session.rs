//! One start of the SDK.

use std::collections::BTreeMap;

use matchspool_proto::v1;
use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use super::common::{Header, ServerIdentity};
use crate::{
    Origin,
    values::{Scalar, Time},
};

/// One start of the SDK.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    #[prost(message, required, tag = "1")]
    #[serde(flatten)]
    pub header: Header,
    #[prost(message, required, tag = "2")]
    pub server: ServerIdentity,
    #[prost(message, required, tag = "3")]
    pub start_time: Time,
    /// Null until it has ended.
    #[prost(message, optional, tag = "4")]
    #[schema(required)]
    pub end_time: Option<Time>,
    #[prost(uint32, tag = "5")]
    pub run_count: u32,
    #[prost(double, optional, tag = "6")]
    #[schema(required)]
    pub tick_rate_hz: Option<f64>,
    #[prost(message, optional, tag = "7")]
    #[schema(required)]
    pub host: Option<Host>,
    #[prost(btree_map = "string, message", tag = "8")]
    pub context: BTreeMap<String, Scalar>,
    #[prost(string, tag = "9")]
    pub sdk: String,
}

/// The machine under a server.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Host {
    #[prost(string, tag = "1")]
    pub os: String,
    #[prost(string, tag = "2")]
    pub arch: String,
    #[prost(string, tag = "3")]
    pub cpu: String,
    #[prost(uint32, tag = "4")]
    pub cores: u32,
    #[prost(uint64, tag = "5")]
    pub memory_bytes: u64,
    #[prost(double, optional, tag = "6")]
    #[schema(required)]
    pub cpu_limit_cores: Option<f64>,
    #[prost(uint64, optional, tag = "7")]
    #[schema(required)]
    pub memory_limit_bytes: Option<u64>,
}

impl Session {
    pub fn new(origin: &Origin, record: v1::Session) -> Self {
        let start_unix_us = origin.unix_us(record.start_time_us);
        Self {
            header: Header::new(origin, origin.session_id.clone(), start_unix_us),
            server: origin.server.clone().into(),
            start_time: Time::from_us(start_unix_us),
            end_time: record.ended.then(|| Time::from_us(origin.unix_us(record.time_us))),
            run_count: record.run_count,
            tick_rate_hz: Some(record.tick_rate_hz).filter(|rate| *rate > 0.0),
            host: record.host.map(Host::from),
            context: Scalar::all_of(record.context),
            sdk: record.sdk,
        }
    }
}

impl From<v1::Host> for Host {
    fn from(host: v1::Host) -> Self {
        Self {
            os: host.os,
            arch: host.arch,
            cpu: host.cpu,
            cores: host.cores,
            memory_bytes: host.memory_bytes,
            cpu_limit_cores: Some(host.cpu_limit_cores).filter(|cores| *cores > 0.0),
            memory_limit_bytes: Some(host.memory_limit_bytes).filter(|bytes| *bytes > 0),
        }
    }
}
