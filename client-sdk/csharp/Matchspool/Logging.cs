using System;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>Where the SDK's own log lines go.</summary>
internal static unsafe class Logging
{
    /// <summary>The SDK calls this for as long as it is set, so it must never be collected.</summary>
    private static readonly matchspool_logger_t Forward = OnLine;
    private static volatile Action<Severity, string>? logger;

    // The native library outlives a domain, and the code of `Forward` does not.
    static Logging() => AppDomain.CurrentDomain.DomainUnload += (_, _) => Set(null);

    public static void Set(Action<Severity, string>? chosen)
    {
        logger = chosen;
        matchspool_set_logger(chosen is null ? null : Forward, IntPtr.Zero);
    }

    private static void OnLine(IntPtr context, uint severity, byte* line)
    {
        try
        {
            logger?.Invoke((Severity)severity, Arguments.Read(line));
        }
        catch (Exception)
        {
            // An exception that reached the SDK's native thread would end the process.
        }
    }
}
