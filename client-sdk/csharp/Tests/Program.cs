using System;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using Matchspool;

namespace Tests;

/// <summary>Plays the game that its argument names.</summary>
internal static class Program
{
    public static readonly TimeSpan Patience = TimeSpan.FromMinutes(2);

    public static void Check(bool holds, [CallerLineNumber] int line = 0)
    {
        if (!holds)
        {
            Console.Error.WriteLine($"the check in line {line} has failed");
            Environment.Exit(3);
        }
    }

    private static void Main(string[] arguments)
    {
        switch (arguments[0])
        {
            case "everything": Everything.Play(); break;
            case "garbage": Garbage.Measure(); break;
            case "async": PlayAsync().GetAwaiter().GetResult(); break;
            case "undisposed": Telemetry.Start().CreateRecorder().Tick(0.02); break;
            case "unloaded": Unloading.Play(); break;
            case "without-library": Everything.PlayWithoutLibrary(); break;
            default: Play(arguments[0]); break;
        }
    }

    private static void Play(string game)
    {
        using var telemetry = Telemetry.Start();
        using var recorder = Tick(telemetry);
        switch (game)
        {
            case "main": Step(); break;
            case "thread": OnAnotherThread(Step, recorder); break;
            case "wrapped": Task.WaitAll(Task.Run(Step), Task.Run(Step)); break;
            case "second":
                Telemetry.Start(Config.FromEnvironment().Set("server_id", "second")).Dispose();
                Step();
                break;
            case "reported": CatchMany(telemetry.Crash, 1); break;
            case "caught": CatchEverywhere(recorder); break;
            case "killed":
                CatchEverywhere(recorder);
                Console.Error.WriteLine("caught them all");
                CatchMany(_ => recorder.Tick(0.02), int.MaxValue);
                break;
            default: throw new ArgumentException(game);
        }
    }

    private static async Task PlayAsync()
    {
        using var telemetry = Telemetry.Start();
        using var recorder = Tick(telemetry);
        await Task.Yield();
        Step();
    }

    private static Recorder Tick(Telemetry telemetry)
    {
        var recorder = telemetry.CreateRecorder();
        for (var frame = 0; frame < 10; frame++)
        {
            recorder.Tick(0.02);
        }
        return recorder;
    }

    /// <summary>The main loop ticks on while the other thread dies.</summary>
    private static void OnAnotherThread(Action work, Recorder recorder)
    {
        var thread = new Thread(() => work());
        thread.Start();
        while (!thread.Join(1))
        {
            recorder.Tick(0.001);
        }
    }

    private static void CatchEverywhere(Recorder recorder)
    {
        OnAnotherThread(() => CatchMany(_ => { }, 200), recorder);
        CatchMany(_ => recorder.Tick(0.02), 200);
    }

    private static void CatchMany(Action<Exception> handle, int count)
    {
        for (var index = 0; index < count; index++)
        {
            try
            {
                Step();
            }
            catch (NullReferenceException exception)
            {
                handle(exception);
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Step() => Console.WriteLine(Aim(null));

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Aim(Target? target) => target!.Distance; // Bug: null

    private sealed class Target
    {
        public int Distance = 1;
    }
}
