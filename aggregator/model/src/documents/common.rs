//! The parts that several documents have.

use std::collections::BTreeMap;

use matchspool_proto::v1;
use prost::Message;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Origin, values::Time};

/// What a document is called, and when and where it came about.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, required, tag = "2")]
    pub time: Time,
    #[prost(string, tag = "3")]
    pub project: String,
    #[prost(string, tag = "4")]
    pub session_id: String,
    #[prost(string, tag = "5")]
    pub server_id: String,
    #[prost(string, tag = "6")]
    pub build: String,
}

/// What a server says of itself.
#[derive(Clone, PartialEq, Message, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerIdentity {
    #[prost(string, tag = "1")]
    pub server_id: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub host: String,
    #[prost(string, tag = "4")]
    pub build: String,
    #[prost(string, tag = "5")]
    pub environment: String,
    #[prost(btree_map = "string, string", tag = "6")]
    pub labels: BTreeMap<String, String>,
}

impl Header {
    pub fn new(origin: &Origin, id: String, time_unix_us: i64) -> Self {
        Self {
            id,
            time: Time::from_us(time_unix_us),
            project: origin.project.clone(),
            session_id: origin.session_id.clone(),
            server_id: origin.server.id.clone(),
            build: origin.server.build.clone(),
        }
    }
}

impl From<v1::Server> for ServerIdentity {
    fn from(server: v1::Server) -> Self {
        let v1::Server { id, name, host, build, environment, labels } = server;
        Self { server_id: id, name, host, build, environment, labels }
    }
}
