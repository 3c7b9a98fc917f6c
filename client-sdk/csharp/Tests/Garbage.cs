using System;
using Matchspool;

namespace Tests;

/// <summary>Prints how many bytes the calls of a game loop allocate.</summary>
internal static class Garbage
{
    public static void Measure()
    {
        // Both runtimes have this method, and netstandard2.0 does not.
        var allocated = (Func<long>)typeof(GC).GetMethod("GetAllocatedBytesForCurrentThread")!.CreateDelegate(typeof(Func<long>));
        using var telemetry = Telemetry.Start();
        using var recorder = telemetry.CreateRecorder();
        using var tracker = new EncounterTracker();
        var (shot, physics) = (telemetry.RegisterEvent("shot", "weapon", "damage", "range", "lethal"),
            telemetry.RegisterPass("physics"));
        var (match, longText) = (recorder.StartMatch("GT_DEATHMATCH", "pit"), new string('é', 255) + "🎯🎯");
        var ada = recorder.Join(match, "ada", "Ada");
        Value[] values = ["rocket", 1, 2f, ada];
        Enemy[] enemies = [new Enemy(1, "boar", new Body(9, 9, 1), EnemyPhase.Idle)];

        void Frames(int count)
        {
            for (var frame = 0; frame < count; frame++)
            {
                using (recorder.Time(physics))
                {
                    recorder.Event(shot, "railgun", frame, 2.5, true);
                    recorder.PlayerEvent(ada, shot, longText, 1L, 1f, ada);
                    recorder.MarkedEvent(shot, values);
                    recorder.AddMetric(match, ada, "frags");
                    tracker.Update(recorder, 0.016, new Body(0, 0, 1), enemies);
                }
                recorder.Tick();
                recorder.Tick(0.016, 0.004);
            }
        }

        // The first round has its code compiled. The allocation at the end shows that the count can rise.
        Frames(10_000);
        var before = allocated();
        Frames(10_000);
        var after = allocated();
        GC.KeepAlive(new byte[100_000]);
        Console.WriteLine($"{after - before} bytes, and counting works: {allocated() > after}");
    }
}
