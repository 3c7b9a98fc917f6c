using System;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>How delivery is going.</summary>
public readonly struct Status
{
    private readonly matchspool_status_t status;
    private readonly string text;

    internal Status(matchspool_status_t status, string text) => (this.status, this.text) = (status, text);

    /// <summary>A collector has answered, and the stream is still open.</summary>
    public bool IsConnected => status.connected != 0;

    /// <summary>Unsent batches are only in memory.</summary>
    public bool IsMemoryOnly => status.memory_only != 0;

    /// <summary>The batches that a collector has stored.</summary>
    public ulong StoredBatches => status.stored_batches;

    /// <summary>The batches without an ack, in memory and on disk.</summary>
    public ulong QueuedBatches => status.queued_batches;

    /// <summary>Their size.</summary>
    public ulong QueuedBytes => status.queued_bytes;

    /// <summary>The age of the oldest of them.</summary>
    public TimeSpan OldestUnsent => TimeSpan.FromMilliseconds(status.oldest_unsent_ms);

    /// <summary>The records given up since the start.</summary>
    public ulong DroppedRecords => status.dropped_records;

    /// <summary>Lines for a console, with the drops by reason and the latest responses.</summary>
    public override string ToString() => text ?? "";
}

/// <summary>What came of a call that can fail.</summary>
public enum Outcome
{
    /// <summary>It is done, or telemetry is switched off.</summary>
    Ok = matchspool_result_t.MATCHSPOOL_OK,

    /// <summary>The input is malformed or too large, so trying again changes nothing.</summary>
    Invalid = matchspool_result_t.MATCHSPOOL_INVALID,

    /// <summary>Too much is waiting to be sent. Nothing was dropped, so try again later.</summary>
    Full = matchspool_result_t.MATCHSPOOL_FULL,

    /// <summary>The deadline came first. What is unsent is kept.</summary>
    TimedOut = matchspool_result_t.MATCHSPOOL_TIMED_OUT,

    /// <summary>The collector does not accept the key. What is unsent is kept.</summary>
    KeyRefused = matchspool_result_t.MATCHSPOOL_KEY_REFUSED,

    /// <summary>Nothing is left to send, but records were given up since the previous flush.</summary>
    Dropped = matchspool_result_t.MATCHSPOOL_DROPPED,

    /// <summary>The SDK never started, or has shut down.</summary>
    ShutDown = matchspool_result_t.MATCHSPOOL_SHUT_DOWN,
}

/// <summary>How bad a diagnostic is.</summary>
public enum Severity : uint
{
    /// <summary>Of use only while looking for a fault.</summary>
    Debug = MATCHSPOOL_SEVERITY_DEBUG,

    /// <summary>Worth knowing.</summary>
    Info = MATCHSPOOL_SEVERITY_INFO,

    /// <summary>Something is off, and the game carries on.</summary>
    Warning = MATCHSPOOL_SEVERITY_WARNING,

    /// <summary>Something failed.</summary>
    Error = MATCHSPOOL_SEVERITY_ERROR,

    /// <summary>The game cannot carry on.</summary>
    Fatal = MATCHSPOOL_SEVERITY_FATAL,
}
