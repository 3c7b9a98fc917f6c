using System;

namespace Matchspool;

internal static unsafe partial class Native
{
    /// <summary>
    /// Why the native library cannot be loaded, if it cannot. Every function of this class then does nothing.
    /// </summary>
    public static readonly string? LoadError = TryToLoad();

    private static string? TryToLoad()
    {
        try
        {
            Imports.matchspool_version();
            return null;
        }
        catch (Exception failure) when (failure is TypeLoadException or BadImageFormatException)
        {
            return $"the native library matchspool cannot be loaded: {failure.Message}";
        }
    }
}
