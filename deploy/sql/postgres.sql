-- The tables of a `postgrest` sink. Running this again changes nothing.
-- `document` is what the API serves for the item; the other columns are copies, for filters and indexes.
--
-- Row level security is on and has no policy, so that Supabase's public key reads nothing. Give the sink the key of
-- a role that bypasses it, such as service_role, or add policies of your own.

-- A scored match. A later revision replaces the row.
CREATE TABLE IF NOT EXISTS matches (
    project text NOT NULL,
    id text NOT NULL,
    time timestamptz,
    session_id text,
    server_id text,
    build text,
    environment text,
    revision numeric(20) NOT NULL,
    mode text,
    map text,
    status text,
    start_time timestamptz,
    end_time timestamptz,
    document jsonb,
    PRIMARY KEY (project, id)
);
CREATE INDEX IF NOT EXISTS matches_by_time ON matches (project, time);
ALTER TABLE matches ENABLE ROW LEVEL SECURITY;

-- One start of a game server. Its end and its count of runs come as later revisions.
CREATE TABLE IF NOT EXISTS telemetry_sessions (
    project text NOT NULL,
    id text NOT NULL,
    time timestamptz,
    session_id text,
    server_id text,
    build text,
    environment text,
    revision numeric(20) NOT NULL,
    end_time timestamptz,
    run_count bigint,
    tick_rate_hz double precision,
    document jsonb,
    PRIMARY KEY (project, id)
);
CREATE INDEX IF NOT EXISTS telemetry_sessions_by_time ON telemetry_sessions (project, time);
ALTER TABLE telemetry_sessions ENABLE ROW LEVEL SECURITY;

-- A run, first as partial summaries and then as the final one.
CREATE TABLE IF NOT EXISTS telemetry_runs (
    project text NOT NULL,
    id text NOT NULL,
    time timestamptz,
    session_id text,
    server_id text,
    build text,
    environment text,
    revision numeric(20) NOT NULL,
    run_id text,
    player_id text,
    is_final boolean,
    end_time timestamptz,
    duration_s double precision,
    outcome text,
    cause_of_death text,
    document jsonb,
    PRIMARY KEY (project, id)
);
CREATE INDEX IF NOT EXISTS telemetry_runs_by_time ON telemetry_runs (project, time);
ALTER TABLE telemetry_runs ENABLE ROW LEVEL SECURITY;

-- `kind` is heartbeat, frame, event, crash, or ring for one row of a crash's ring.
CREATE TABLE IF NOT EXISTS telemetry_samples (
    project text NOT NULL,
    id text NOT NULL,
    time timestamptz,
    session_id text,
    server_id text,
    build text,
    environment text,
    kind text,
    name text,
    run_id text,
    player_id text,
    fps double precision,
    document jsonb,
    PRIMARY KEY (project, id)
);
CREATE INDEX IF NOT EXISTS telemetry_samples_by_time ON telemetry_samples (project, time);
ALTER TABLE telemetry_samples ENABLE ROW LEVEL SECURITY;

-- Diagnostics.
CREATE TABLE IF NOT EXISTS client_diag_events (
    project text NOT NULL,
    id text NOT NULL,
    time timestamptz,
    session_id text,
    server_id text,
    build text,
    environment text,
    run_id text,
    player_id text,
    severity text,
    message text,
    document jsonb,
    PRIMARY KEY (project, id)
);
CREATE INDEX IF NOT EXISTS client_diag_events_by_time ON client_diag_events (project, time);
ALTER TABLE client_diag_events ENABLE ROW LEVEL SECURITY;

-- Encounters.
CREATE TABLE IF NOT EXISTS encounters (
    project text NOT NULL,
    id text NOT NULL,
    time timestamptz,
    session_id text,
    server_id text,
    build text,
    environment text,
    run_id text,
    player_id text,
    enemy_type text,
    outcome text,
    chain boolean,
    player_dashed boolean,
    closest_approach_px double precision,
    duration_s double precision,
    document jsonb,
    PRIMARY KEY (project, id)
);
CREATE INDEX IF NOT EXISTS encounters_by_time ON encounters (project, time);
ALTER TABLE encounters ENABLE ROW LEVEL SECURITY;

-- Supabase gives its roles no right to a new table. The sink's key stands for service_role, which needs these three for
-- an insert that may meet a row that is already there. On another server, grant the same to the sink's role.
DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = 'service_role') THEN
        EXECUTE format('GRANT USAGE ON SCHEMA %I TO service_role', current_schema());
        GRANT SELECT, INSERT, UPDATE
            ON matches, telemetry_sessions, telemetry_runs, telemetry_samples, client_diag_events, encounters
            TO service_role;
    END IF;
END
$$;
