//! The wire format of matchspool.
