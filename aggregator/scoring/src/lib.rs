//! Parses match reports and scores them by rules.
