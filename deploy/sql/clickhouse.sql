-- The tables of a `clickhouse` sink. Running this again changes nothing.
-- `document` is what the API serves for the item, as JSON; the other columns are copies.
--
-- A retried insert is dropped by its deduplication token, which needs the window below on tables that are not
-- replicated. After an aggregator's crash the same rows can come in other groups; merges remove those, and
-- SELECT ... FINAL never shows them.

-- A scored match. A later revision replaces the row.
CREATE TABLE IF NOT EXISTS matches (
    project LowCardinality(String),
    id String,
    time DateTime64(6, 'UTC'),
    session_id String,
    server_id LowCardinality(String),
    build LowCardinality(String),
    environment LowCardinality(String),
    revision UInt64,
    mode String,
    map Nullable(String),
    status String,
    start_time Nullable(DateTime64(6, 'UTC')),
    end_time Nullable(DateTime64(6, 'UTC')),
    document String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree(revision)
ORDER BY (project, id)
SETTINGS non_replicated_deduplication_window = 1000;

-- One start of a game server. Its end and its count of runs come as later revisions.
CREATE TABLE IF NOT EXISTS telemetry_sessions (
    project LowCardinality(String),
    id String,
    time DateTime64(6, 'UTC'),
    session_id String,
    server_id LowCardinality(String),
    build LowCardinality(String),
    environment LowCardinality(String),
    revision UInt64,
    end_time Nullable(DateTime64(6, 'UTC')),
    run_count Nullable(UInt64),
    tick_rate_hz Nullable(Float64),
    document String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree(revision)
ORDER BY (project, id)
SETTINGS non_replicated_deduplication_window = 1000;

-- A run, first as partial summaries and then as the final one.
CREATE TABLE IF NOT EXISTS telemetry_runs (
    project LowCardinality(String),
    id String,
    time DateTime64(6, 'UTC'),
    session_id String,
    server_id LowCardinality(String),
    build LowCardinality(String),
    environment LowCardinality(String),
    revision UInt64,
    run_id Nullable(String),
    player_id Nullable(String),
    is_final Nullable(Bool),
    end_time Nullable(DateTime64(6, 'UTC')),
    duration_s Nullable(Float64),
    outcome Nullable(String),
    cause_of_death Nullable(String),
    document String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree(revision)
ORDER BY (project, id)
SETTINGS non_replicated_deduplication_window = 1000;

-- `kind` is heartbeat, frame, event, crash, or ring for one row of a crash's ring.
CREATE TABLE IF NOT EXISTS telemetry_samples (
    project LowCardinality(String),
    id String,
    time DateTime64(6, 'UTC'),
    session_id String,
    server_id LowCardinality(String),
    build LowCardinality(String),
    environment LowCardinality(String),
    kind String,
    name String,
    run_id Nullable(String),
    player_id Nullable(String),
    fps Nullable(Float64),
    document String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (project, kind, name, time, id)
SETTINGS non_replicated_deduplication_window = 1000;

-- Diagnostics.
CREATE TABLE IF NOT EXISTS client_diag_events (
    project LowCardinality(String),
    id String,
    time DateTime64(6, 'UTC'),
    session_id String,
    server_id LowCardinality(String),
    build LowCardinality(String),
    environment LowCardinality(String),
    run_id Nullable(String),
    player_id Nullable(String),
    severity String,
    message Nullable(String),
    document String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (project, time, id)
SETTINGS non_replicated_deduplication_window = 1000;

-- Encounters.
CREATE TABLE IF NOT EXISTS encounters (
    project LowCardinality(String),
    id String,
    time DateTime64(6, 'UTC'),
    session_id String,
    server_id LowCardinality(String),
    build LowCardinality(String),
    environment LowCardinality(String),
    run_id Nullable(String),
    player_id Nullable(String),
    enemy_type Nullable(String),
    outcome Nullable(String),
    chain Nullable(Bool),
    player_dashed Nullable(Bool),
    closest_approach_px Nullable(Float64),
    duration_s Nullable(Float64),
    document String CODEC(ZSTD)
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(time)
ORDER BY (project, time, id)
SETTINGS non_replicated_deduplication_window = 1000;
