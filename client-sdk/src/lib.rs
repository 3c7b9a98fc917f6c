//! Telemetry for game servers that the game never waits for.
