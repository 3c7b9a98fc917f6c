using System;
using System.Diagnostics;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>
/// One thread's way to record. Its methods take no lock and make no garbage, unless they say so. It keeps 256 bytes of a
/// text, and drops and counts what its buffer cannot take. Times are in seconds.
/// </summary>
public sealed unsafe partial class Recorder : IDisposable
{
    private readonly Arguments arguments = new(Arguments.ShortText);
    private IntPtr handle;
    private long? lastTick;

    internal Recorder(IntPtr handle) => this.handle = handle;

    /// <summary>
    /// Ends a frame, whose interval is the time since the last call of this. The first call only starts the clock.
    /// </summary>
    public void Tick()
    {
        var now = Stopwatch.GetTimestamp();
        if (lastTick is { } last)
        {
            Tick(Seconds(now - last));
        }
        lastTick = now;
    }

    /// <summary>Ends a frame. <paramref name="seconds"/> is the time since the frame before.</summary>
    public void Tick(double seconds) => matchspool_tick(handle, seconds);

    /// <summary>The same, with the part of the frame that was spent working rather than sleeping.</summary>
    public void Tick(double seconds, double busySeconds) => matchspool_tick_busy(handle, seconds, busySeconds);

    /// <summary>Adds to the time spent in a pass during the frame that the next tick ends.</summary>
    public void AddPassTime(Pass pass, double seconds) => matchspool_pass(handle, (uint)pass, seconds);

    /// <summary>Adds the time until the end of a <c>using</c> block to a pass.</summary>
    public PassTimer Time(Pass pass) => new(this, pass);

    /// <summary>Sets a gauge. Heartbeats, snapshots and the flight recorder carry its latest value.</summary>
    public void SetGauge(Gauge gauge, double value) => matchspool_set_gauge(handle, (uint)gauge, value);

    /// <summary>Raises a counter. Each heartbeat carries how much it rose.</summary>
    public void Count(Counter counter, long amount = 1) =>
        matchspool_count(handle, (uint)counter, (ulong)Math.Max(amount, 0));

    /// <summary>Sets the number of players that heartbeats report.</summary>
    public void SetPlayerCount(int players) => matchspool_set_player_count(handle, (uint)Math.Max(players, 0));

    /// <summary>
    /// Says that the game is loading until its next tick, so that the wait is neither a hang nor a slow frame.
    /// </summary>
    public void Loading() => matchspool_loading(handle);

    /// <summary>
    /// Like <see cref="Loading"/>, for a game that waits for something to do, such as for its first player.
    /// </summary>
    public void Idle() => matchspool_idle(handle);

    /// <summary>Reports blocking work that has just ended, such as loading a map.</summary>
    public void LongTask(string name, double seconds) => matchspool_long_task(BeginCall(), Text(name), seconds);

    /// <summary>
    /// Frees the recorder, which no other thread may be using. What it has recorded is still sent, and later calls do
    /// nothing.
    /// </summary>
    public void Dispose()
    {
        matchspool_recorder_free(System.Threading.Interlocked.Exchange(ref handle, IntPtr.Zero));
        arguments.Dispose();
    }

    internal static double Seconds(long stopwatchTicks) => (double)stopwatchTicks / Stopwatch.Frequency;

    /// <summary>
    /// Returns the handle, and makes room for texts. As a call's first argument, it runs before the others.
    /// </summary>
    internal IntPtr BeginCall()
    {
        arguments.Reset();
        return handle;
    }

    internal byte* Text(string? text) => arguments.Text(text);

    internal T* Take<T>(int count) where T : unmanaged => arguments.Take<T>(count);
}

/// <summary>What <see cref="Recorder.Time"/> returns.</summary>
public readonly struct PassTimer : IDisposable
{
    private readonly Recorder? recorder;
    private readonly Pass pass;
    private readonly long began;

    internal PassTimer(Recorder recorder, Pass pass) =>
        (this.recorder, this.pass, began) = (recorder, pass, Stopwatch.GetTimestamp());

    /// <summary>Adds the time since it was made.</summary>
    public void Dispose() => recorder?.AddPassTime(pass, Recorder.Seconds(Stopwatch.GetTimestamp() - began));
}
