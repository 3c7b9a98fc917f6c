//! OTLP's 24 levels of severity, as the five that a diagnostic has.

use matchspool_proto::v1::Severity;

/// Goes by the number, else by the name. A record with neither is for information.
pub(super) fn of(number: i32, name: &str) -> Severity {
    match if number == 0 { number_of(name) } else { number } {
        1..=8 => Severity::Debug,
        13..=16 => Severity::Warning,
        17..=20 => Severity::Error,
        21..=24 => Severity::Fatal,
        _ => Severity::Info,
    }
}

/// The first number of the level with this name, or 0 if the name is not known.
pub(super) fn number_of(name: &str) -> i32 {
    let levels = [("trace", 1), ("debug", 5), ("info", 9), ("warn", 13), ("err", 17), ("fatal", 21), ("crit", 21)];
    let name = name.to_ascii_lowercase();
    levels.into_iter().find(|(start, _)| name.starts_with(start)).map_or(0, |(_, number)| number)
}
