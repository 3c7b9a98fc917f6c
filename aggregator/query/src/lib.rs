//! Typed reads of the aggregator's state.
