//! Admits telemetry, stores it durably and forwards it.
