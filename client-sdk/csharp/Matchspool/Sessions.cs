using System;
using System.Collections.Generic;
using System.Diagnostics;

namespace Matchspool;

/// <summary>
/// Ties the sessions to the life of the process: they hear of an unhandled exception, and end when it exits.
/// </summary>
/// <remarks>
/// On Mono, and with an <c>async Main</c> on .NET, an exception runs the game's <c>finally</c> blocks before it is known to
/// be unhandled. A <c>using</c> has then ended the session already. So the last to end is kept, and can still report that.
/// </remarks>
internal static class Sessions
{
    private static readonly TimeSpan LongestUnwinding = TimeSpan.FromSeconds(10);

    /// <summary>Its lock also guards the two fields below.</summary>
    private static readonly List<Session> Running = [];
    private static readonly Stopwatch SinceLastEnd = new();
    private static Session? lastEnded;

    static Sessions()
    {
        AppDomain.CurrentDomain.UnhandledException += OnUnhandledException;
        AppDomain.CurrentDomain.ProcessExit += OnExit;
        AppDomain.CurrentDomain.DomainUnload += OnExit;

        // Godot reloads a game by unloading its context, a type that netstandard2.0 and Mono lack.
        var contexts = Type.GetType("System.Runtime.Loader.AssemblyLoadContext, System.Runtime.Loader");
        var own = contexts?.GetMethod("GetLoadContext")?.Invoke(null, [typeof(Sessions).Assembly]);
        if (own is not null && contexts!.GetEvent("Unloading") is { } unloading)
        {
            var handler = Delegate.CreateDelegate(unloading.EventHandlerType, new Action<object>(EndAll).Method);
            unloading.AddEventHandler(own, handler);
        }
    }

    public static Session Add(IntPtr handle)
    {
        var session = new Session(handle);
        lock (Running)
        {
            Running.Add(session);
        }
        return session;
    }

    public static void End(Session session)
    {
        session.Close();
        Session? earlier = null;
        lock (Running)
        {
            if (Running.Remove(session))
            {
                (earlier, lastEnded) = (lastEnded, session);
                SinceLastEnd.Restart();
            }
        }
        earlier?.Release();
    }

    private static void OnUnhandledException(object sender, UnhandledExceptionEventArgs unhandled)
    {
        Session[] witnesses;
        lock (Running)
        {
            var hasJustEnded = Running.Count == 0 && lastEnded is not null && SinceLastEnd.Elapsed < LongestUnwinding;
            witnesses = hasJustEnded ? [lastEnded!] : [.. Running];
        }
        foreach (var session in witnesses)
        {
            using var loan = session.Borrow();
            var exception = unhandled.ExceptionObject as Exception
                ?? new InvalidOperationException($"{unhandled.ExceptionObject}");
            Crashes.Report(loan.Handle, exception, unhandled.IsTerminating);
        }
    }

    private static void OnExit(object sender, EventArgs exit) => EndAll(sender);

    private static void EndAll(object cause)
    {
        // These would keep a context that is unloaded in memory.
        AppDomain.CurrentDomain.UnhandledException -= OnUnhandledException;
        AppDomain.CurrentDomain.ProcessExit -= OnExit;
        AppDomain.CurrentDomain.DomainUnload -= OnExit;
        Session[] running;
        lock (Running)
        {
            running = [.. Running];
        }
        Array.ForEach(running, End);
        lastEnded?.Release();
    }
}
