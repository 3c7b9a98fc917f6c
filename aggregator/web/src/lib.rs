//! The aggregator's HTTP API and dashboard.
