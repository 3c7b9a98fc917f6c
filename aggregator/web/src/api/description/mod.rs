//! The parts from which operations are described in the OpenAPI document.

pub(super) mod parameters;
pub(super) mod responses;
