using System;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>Owns the native handle of a session, so that no thread frees it while another is using it.</summary>
internal sealed class Session(IntPtr handle)
{
    /// <summary>Guards the fields below and the handle. No native call is made under it.</summary>
    private readonly object gate = new();
    private int borrowers;
    private bool isReleased;

    /// <summary>The handle, which is not freed until the loan ends. It is zero once the session is released.</summary>
    public Loan Borrow()
    {
        lock (gate)
        {
            borrowers++;
            return new Loan(this, isReleased ? IntPtr.Zero : handle);
        }
    }

    public void Close()
    {
        using var loan = Borrow();
        matchspool_close(loan.Handle);
    }

    /// <summary>Has the handle freed with the last loan.</summary>
    public void Release()
    {
        using var loan = Borrow();
        lock (gate)
        {
            isReleased = true;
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
