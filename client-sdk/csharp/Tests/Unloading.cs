using System;
using System.Runtime.CompilerServices;
using Matchspool;

namespace Tests;

/// <summary>Starts a session in code that is then unloaded, as an editor does to reload a game.</summary>
internal static class Unloading
{
#if NET
    public static void Play()
    {
        var context = StartAndUnload();
        for (var attempt = 0; attempt < 100 && context.IsAlive; attempt++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        Program.Check(!context.IsAlive);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static WeakReference StartAndUnload()
    {
        var context = new System.Runtime.Loader.AssemblyLoadContext("game", isCollectible: true);
        var telemetry = context.LoadFromAssemblyPath(typeof(Telemetry).Assembly.Location).GetType(typeof(Telemetry).FullName!)!;
        telemetry.GetMethod(nameof(Telemetry.Start))!.Invoke(null, [null]);
        context.Unload();
        return new WeakReference(context);
    }
#else
    public static void Play()
    {
        var domain = AppDomain.CreateDomain("game");
        domain.ExecuteAssembly(typeof(Unloading).Assembly.Location, ["undisposed"]);
        AppDomain.Unload(domain);
    }
#endif
}
