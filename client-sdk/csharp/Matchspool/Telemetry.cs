using System;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>
/// A process's connection to the pipeline: one session, which ends when this is disposed or the process exits. An
/// unhandled exception is reported as a crash. Any thread can use it, and its methods may lock and allocate.
/// </summary>
public sealed unsafe class Telemetry : IDisposable
{
    private readonly Session session;

    private Telemetry(Session session) => this.session = session;

    private delegate uint NameRegistry(IntPtr telemetry, byte* name);

    private delegate nuint TextWriter(IntPtr telemetry, byte* buffer, nuint size);

    /// <summary>One that does nothing, for a game that carries on when <see cref="Start"/> fails.</summary>
    public static Telemetry Disabled { get; } = new(new Session(IntPtr.Zero));

    /// <summary>The native library's version, such as <c>0.1.0</c>.</summary>
    public static string Version => Arguments.Read(matchspool_version());

    /// <summary>The session's id as the API shows it, or the empty string without one.</summary>
    public string SessionId => ReadText(matchspool_session_id);

    /// <summary>Starts the background threads, and waits for neither the collector nor the disk.</summary>
    /// <param name="config">Without one, the <c>MATCHSPOOL_*</c> variables are the settings.</param>
    /// <exception cref="TelemetryException">The settings are wrong, or there is no native library for this system.</exception>
    public static Telemetry Start(Config? config = null) =>
        new(Sessions.Add((config ?? Config.FromEnvironment()).Start()));

    /// <summary>
    /// Makes a recorder for one thread. The first that ticks is the main loop. Dispose it when its loop ends.
    /// </summary>
    public Recorder CreateRecorder()
    {
        using var loan = session.Borrow();
        return new Recorder(matchspool_recorder_new(loan.Handle));
    }

    /// <summary>Registers an event with the keys of its attributes.</summary>
    public RegisteredEvent RegisterEvent(string name, params string[] keys) => RegisterSampledEvent(name, 1, keys);

    /// <summary>
    /// Registers an event of which a random share <paramref name="rate"/> is kept. Counts allow for that.
    /// </summary>
    public RegisteredEvent RegisterSampledEvent(string name, double rate, params string[] keys)
    {
        using var loan = session.Borrow();
        using var arguments = new Arguments();
        var texts = (byte**)arguments.Take<IntPtr>(keys.Length);
        for (var index = 0; index < keys.Length; index++)
        {
            texts[index] = arguments.Text(keys[index]);
        }
        return (RegisteredEvent)matchspool_register_event(loan.Handle, arguments.Text(name), texts,
            (nuint)keys.Length, rate);
    }

    /// <summary>Registers a part of the frame, such as <c>physics</c>. There can be 28.</summary>
    public Pass RegisterPass(string name) => (Pass)Register(matchspool_register_pass, name);

    /// <summary>Registers a gauge, such as <c>entities</c>. There can be 64.</summary>
    public Gauge RegisterGauge(string name) => (Gauge)Register(matchspool_register_gauge, name);

    /// <summary>Registers a counter, such as <c>guard_hits</c>. There can be 64.</summary>
    public Counter RegisterCounter(string name) => (Counter)Register(matchspool_register_counter, name);

    /// <summary>Registers a player outside any match, by a GUID or an account id.</summary>
    public Player RegisterPlayer(string id) => (Player)Register(matchspool_register_player, id);

    /// <summary>Adds a fact about the host to the session, such as its GPU or network.</summary>
    public void SetContext(string key, Value value)
    {
        using var loan = session.Borrow();
        using var arguments = new Arguments();
        matchspool_set_context(loan.Handle, arguments.Text(key), value.ToNative(arguments));
    }

    /// <summary>
    /// Sends a message. Its tags are short values to search by, and its extras are for whoever reads it.
    /// </summary>
    public void Diagnostic(Severity severity, string message, Field[]? tags = null, Field[]? extras = null)
    {
        using var loan = session.Borrow();
        using var arguments = new Arguments();
        var nativeTags = arguments.Fields(tags, out var tagCount);
        var nativeExtras = arguments.Fields(extras, out var extraCount);
        matchspool_diagnostic(loan.Handle, (uint)severity, arguments.Text(message), nativeTags, tagCount,
            nativeExtras, extraCount);
    }

    /// <summary>Sends an exception that the game has dealt with as an error, and not as a crash.</summary>
    public void Diagnostic(Exception exception) =>
        Diagnostic(Severity.Error, Crashes.Describe(exception.ToString),
            [("exception", exception.GetType().ToString())]);

    /// <summary>
    /// Dumps the flight recorder, and waits until the dump is safe. The game can carry on afterwards.
    /// </summary>
    public void Crash(string reason)
    {
        using var loan = session.Borrow();
        using var arguments = new Arguments();
        matchspool_crash(loan.Handle, arguments.Text(reason));
    }

    /// <summary>The same with an exception's stack. It is for an engine that catches every exception itself.</summary>
    public void Crash(Exception exception)
    {
        using var loan = session.Borrow();
        Crashes.Report(loan.Handle, exception, isFatal: false);
    }

    /// <summary>Sends a finished match as a JSON report, with its player ids hashed. It never waits.</summary>
    public Outcome SendReport(string json)
    {
        using var loan = session.Borrow();
        using var arguments = new Arguments();
        return (Outcome)matchspool_send_report(loan.Handle, arguments.Text(json));
    }

    /// <summary>
    /// Sends everything recorded so far, and waits until a collector has stored it or the time is up.
    /// </summary>
    public Outcome Flush(TimeSpan timeout)
    {
        using var loan = session.Borrow();
        return (Outcome)matchspool_flush(loan.Handle, Milliseconds(timeout));
    }

    /// <summary>How delivery is going.</summary>
    public Status GetStatus()
    {
        using var loan = session.Borrow();
        matchspool_status_t status = default;
        matchspool_status(loan.Handle, &status, (nuint)sizeof(matchspool_status_t));
        return new Status(status, ReadText(matchspool_status_text));
    }

    /// <summary>Like <see cref="Dispose"/>, with a deadline of its own.</summary>
    public void Shutdown(TimeSpan timeout)
    {
        using (var loan = session.Borrow())
        {
            matchspool_shutdown(loan.Handle, Milliseconds(timeout));
        }
        Dispose();
    }

    /// <summary>
    /// Ends the session within <c>shutdown_timeout_ms</c>, and spools what cannot be sent. Later calls do nothing.
    /// </summary>
    public void Dispose() => Sessions.End(session);

    private static uint Milliseconds(TimeSpan time) =>
        time == System.Threading.Timeout.InfiniteTimeSpan
            ? uint.MaxValue : (uint)Math.Max(0, Math.Min(time.TotalMilliseconds, uint.MaxValue));

    private uint Register(NameRegistry register, string name)
    {
        using var loan = session.Borrow();
        using var arguments = new Arguments();
        return register(loan.Handle, arguments.Text(name));
    }

    private string ReadText(TextWriter write)
    {
        using var loan = session.Borrow();
        using var arguments = new Arguments();
        // The text may have grown by the second call, which then cuts it.
        var size = (int)write(loan.Handle, null, 0) + 256;
        var buffer = arguments.Take<byte>(size);
        buffer[0] = 0;
        write(loan.Handle, buffer, (nuint)size);
        return Arguments.Read(buffer);
    }
}
