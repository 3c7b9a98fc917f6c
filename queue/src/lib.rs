//! A durable log with named cursors on redb.
