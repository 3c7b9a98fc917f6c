//! Files that a release wrote must open whole in every later one. Add fixtures for a new format, and change none.
//!
//! In each folder of `tests/fixtures`, `expected.json` says when the files were made, and what the API served then. The
//! libraries open them on a clock set to that time, or retention would empty them.
//!
//! - `v1` is a backup of services that were fed by `simulate`, while a webhook was down and a match was open. The
//!   aggregator was stopped first, so the collector has the rest.
//! - `v1-cluster` is a results log with every kind of entry and of item, and the file of the aggregator that wrote it.
//!   The log is its entries, each after its length. `last-batch.binpb` ends the match that the log leaves open.
//! - `v2-cluster` is the same for version 2. Its file also has a held batch, and an erasure whose job has not run.
//! - `v3-cluster` goes on from that with version 3: inherited and settled matches, a void, a merge, a bar and a rescore.
//! - `v4-cluster` adds version 4: stacks, symbols that came late, an unfinished upload, decisions and slices.
//!   `symbols.binpb` is the one part of that table.
//! - `v5-segments` is a backup that carries segments of each kind, in version 1 of their format, and rows that wait for more.
//! - `v6-studio` is a replica of version 6 and its log of version 5, with an alert and its notice, silences, an audit log, a
//!   purged project and a stop that a supervisor reported.
//! - `v7-shared` is a replica of version 7 and its log of version 6, in a cluster with an object store. `objects` has the path
//!   and then the content of each shared segment, each after its length.
//! - `v2-restore` is a backup of an aggregator with Ada's match, the list that has her later erasure, and a backup of a
//!   collector with one more match. Their rows are tagged.
//! - `v1-full` is an aggregator whose limit on size had removed the first of eight matches, and which had set aside a
//!   batch of a newer format and one with an unknown kind of record.
//! - `v1-revised` is an aggregator in which revisions gave the match `replaced` other players, and `moved` another time.

mod answers;
mod clusters;
mod fixture;
mod ratings;
mod stores;
mod upgrade;
