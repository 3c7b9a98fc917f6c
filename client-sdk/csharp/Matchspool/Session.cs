using System;
using System.Threading;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>
/// Owns the native handle of a session, and ties its life to that of the process.
/// </summary>
/// <remarks>
/// On Mono, and with an <c>async Main</c> on .NET, an exception runs the game's <c>finally</c> blocks before it is known to
/// be unhandled. A <c>using</c> has then ended the session already. So the handle lingers, and can still report that crash.
/// </remarks>
internal sealed class Session : IDisposable
{
    private static readonly TimeSpan LingerTime = TimeSpan.FromSeconds(10);

    /// <summary>A crash is reported once, by the latest session.</summary>
    private static Session? latest;

    /// <summary>Guards the fields below. No native call is made under it.</summary>
    private readonly object gate = new();
    private IntPtr handle;
    private int borrowers;
    private Timer? lingering;
    private bool isReleased;

    public Session(IntPtr handle)
    {
        this.handle = handle;
        if (handle != IntPtr.Zero)
        {
            Volatile.Write(ref latest, this);
            AppDomain.CurrentDomain.UnhandledException += OnUnhandledException;
            AppDomain.CurrentDomain.ProcessExit += OnExit;
            AppDomain.CurrentDomain.DomainUnload += OnExit;
        }
    }

    /// <summary>The handle, which is not freed until the loan ends. It is zero once the session is gone.</summary>
    public Loan Borrow()
    {
        lock (gate)
        {
            borrowers++;
            return new Loan(this, isReleased ? IntPtr.Zero : handle);
        }
    }

    /// <summary>Ends the session, and frees the handle a little later.</summary>
    public void Dispose()
    {
        using (var loan = Borrow())
        {
            matchspool_close(loan.Handle);
        }
        lock (gate)
        {
            if (handle != IntPtr.Zero && !isReleased)
            {
                lingering ??= new Timer(_ => Release(), null, LingerTime, Timeout.InfiniteTimeSpan);
            }
        }
    }

    private void OnUnhandledException(object sender, UnhandledExceptionEventArgs unhandled)
    {
        if (Volatile.Read(ref latest) == this && unhandled.ExceptionObject is Exception exception)
        {
            using var loan = Borrow();
            Crashes.Report(loan.Handle, exception, unhandled.IsTerminating);
        }
    }

    private void OnExit(object sender, EventArgs exit)
    {
        Dispose();
        Release();
    }

    private void Release()
    {
        AppDomain.CurrentDomain.UnhandledException -= OnUnhandledException;
        AppDomain.CurrentDomain.ProcessExit -= OnExit;
        AppDomain.CurrentDomain.DomainUnload -= OnExit;
        using var loan = Borrow();
        lock (gate)
        {
            isReleased = true;
            lingering?.Dispose();
        }
    }

    private void Return()
    {
        var unused = IntPtr.Zero;
        lock (gate)
        {
            if (--borrowers == 0 && isReleased)
            {
                (unused, handle) = (handle, IntPtr.Zero);
            }
        }
        matchspool_free(unused);
    }

    internal readonly struct Loan(Session session, IntPtr handle) : IDisposable
    {
        public IntPtr Handle => handle;

        public void Dispose() => session.Return();
    }
}
